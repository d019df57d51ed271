#!/bin/bash
# run.sh [GO_TEST_FLAGS] tests deploy/prometheus and deploy/grafana against a real Prometheus.
#
# It builds Prometheus and promtool from their Go module, once. To use ready
# ones, set PROMETHEUS_DIR to the directory that holds both.
set -euo pipefail
[ -z "${PROMETHEUS_DIR-}" ] || PROMETHEUS_DIR=$(realpath "$PROMETHEUS_DIR")
cd "$(dirname "$0")"

if [ -z "${PROMETHEUS_DIR-}" ]; then
	tool=../../tools/prometheus
	PROMETHEUS_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/prometheus/$(sha256sum <$tool/go.mod | cut -c1-12)
	if [ ! -x "$PROMETHEUS_DIR/prometheus" ] || [ ! -x "$PROMETHEUS_DIR/promtool" ]; then
		echo "building Prometheus in $PROMETHEUS_DIR, which takes minutes"
		# The tag leaves out the clouds' service discovery, a third of the code.
		go build -C $tool -tags remove_all_sd -o "$PROMETHEUS_DIR/" tool
	fi
fi
export PROMETHEUS_DIR
# shellcheck disable=SC2086 # several flags
exec go test -count=1 -timeout 30m -tags backends ${TESTFLAGS-} "$@" .
