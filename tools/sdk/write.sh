#!/bin/bash
# write.sh FOLDER writes the SDK as a module with the root module's path, and a go.mod that asks for little.
# Tests stay behind: `go mod tidy` would add what they import to the go.sum of every program that uses it.
set -euo pipefail
[ $# = 1 ] || { echo "usage: tools/sdk/write.sh FOLDER" >&2; exit 2; }
mkdir -p "$1"
out=$(cd "$1" && pwd -P)
cd "$(dirname "$0")/../.."
if [ -n "$(ls -A "$out")" ] && ! grep -qs 'make sdk' "$out/go.mod"; then
	echo "$1 is not empty, and holds no earlier SDK" >&2
	exit 1
fi

rm -rf "$out/instrumentation" "$out/semconv"
find instrumentation semconv -name '*.go' ! -name '*_test.go' | while read -r file; do
	mkdir -p "$out/${file%/*}"
	cp "$file" "$out/$file"
done
cp LICENSE "$out"
cp tools/sdk/sdk.mod "$out/go.mod"
cp tools/sdk/sdk.sum "$out/go.sum"
echo "go mod edit -replace github.com/otel-headroom/headroom=$(printf %q "$out")"
