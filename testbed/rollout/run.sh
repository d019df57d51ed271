#!/bin/bash
# run.sh [GO_TEST_FLAGS] tests the packages, the manifests, a fresh clone and `make apidiff`.
# docs/testing.md lists what each test needs. A test fetches or builds the rest when it first runs.
set -euo pipefail
cd "$(dirname "$0")"
export PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2086 # several flags
exec go test -count=1 -timeout 2h -tags rollout ${TESTFLAGS-} "$@" .
