#!/bin/bash
# run.sh [GO_TEST_FLAGS] tests the module that `make sdk` writes, on the oldest Go and OpenTelemetry that it names.
#
# It installs that Go once: from conda-forge where there is micromamba, or else
# as one of Go's own toolchains. To use one that you have, set OLDEST_GO to its go command.
set -euo pipefail
cd "$(dirname "$0")"

version=1.23.12
if [ -z "${OLDEST_GO-}" ] && command -v micromamba >/dev/null; then
	prefix=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/go$version
	OLDEST_GO=$prefix/bin/go
	[ -x "$OLDEST_GO" ] || micromamba create -q -y -p "$prefix" -c conda-forge "go-nocgo=$version"
elif [ -z "${OLDEST_GO-}" ]; then
	OLDEST_GO=$(cd / && GOTOOLCHAIN=go$version go env GOROOT)/bin/go
fi
export OLDEST_GO
exec go test -count=1 -timeout 30m -tags adoption "$@" .
