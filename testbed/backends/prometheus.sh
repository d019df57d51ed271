#!/bin/bash
# prometheus.sh prints the directory that holds prometheus and promtool.
#
# It builds them from their Go module, once. To use ready ones, set PROMETHEUS_DIR to their directory.
set -euo pipefail
[ -z "${PROMETHEUS_DIR-}" ] || exec realpath "$PROMETHEUS_DIR"
tool=$(dirname "$0")/../../tools/prometheus
dir=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/prometheus/$(sha256sum <"$tool/go.mod" | cut -c1-12)
if [ ! -x "$dir/prometheus" ] || [ ! -x "$dir/promtool" ]; then
	echo "building Prometheus in $dir, which takes minutes" >&2
	# The tag leaves out the clouds' service discovery, a third of the code.
	go build -C "$tool" -tags remove_all_sd -o "$dir/" tool
fi
echo "$dir"
