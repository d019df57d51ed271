#!/bin/bash
# apidiff.sh COMMIT prints how the root module's exported API differs from that
# commit's, and exits with 1 if code written against the commit could break.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# = 1 ] || { echo "usage: tools/apidiff.sh COMMIT" >&2; exit 2; }
base=$(git rev-parse --quiet --verify --end-of-options "$1^{commit}") || { echo "apidiff: $1 is not a commit" >&2; exit 2; }

apidiff=$(go tool -C tools/apidiff -n apidiff)
module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/base"
git archive "$base" | tar -x -C "$work/base"
(cd "$work/base" && "$apidiff" -m -w "$work/old" "$module")
"$apidiff" -m -w "$work/new" "$module"

changes=$("$apidiff" -m "$work/old" "$work/new" 2>&1 | sed '/^Ignoring internal package/d') || { echo "$changes" >&2; exit 2; }
echo "${changes:-The exported API is the same as at $1.}"
[[ $changes != *"Incompatible changes:"* ]]
