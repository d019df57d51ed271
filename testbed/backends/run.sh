#!/bin/bash
# run.sh [GO_TEST_FLAGS] tests deploy/prometheus and deploy/grafana against the real Prometheus that prometheus.sh gives.
set -euo pipefail
PROMETHEUS_DIR=$("$(dirname "$0")/prometheus.sh")
export PROMETHEUS_DIR
cd "$(dirname "$0")"
# shellcheck disable=SC2086 # several flags
exec go test -count=1 -timeout 30m -tags backends ${TESTFLAGS-} "$@" .
