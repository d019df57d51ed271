#!/usr/bin/env bash
# Runs the collector and the example scheduler until Ctrl-C, or until either exits.
set -eu
cd "$(dirname "$0")/.."

for program in bin/otelcol-headroom bin/example-scheduler; do
  if [ ! -x "$program" ]; then
    echo "$program is missing: run 'make demo'" >&2
    exit 1
  fi
done

# The scheduler stops first, so that its last export has somewhere to go.
stop() {
  trap '' INT TERM
  for pid in ${scheduler-} ${collector-}; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" || true
  done
}
trap stop EXIT
trap 'exit 0' INT TERM

# With job control, Ctrl-C reaches only this script.
set -m
bin/otelcol-headroom </dev/null &
collector=$!
OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf \
  OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="http://localhost:${HEADROOM_OTLP_HTTP_PORT:-4318}/v1/metrics" \
  bin/example-scheduler </dev/null &
scheduler=$!
set +m

cat <<TEXT

The example scheduler is reporting to the collector. In a few seconds, open
http://localhost:${HEADROOM_STATUS_PORT:-9465}, or try:

  curl -s localhost:${HEADROOM_PROMETHEUS_PORT:-9464}/metrics | grep -E '^headroom_(cluster|queue|dispatcher)'

Press Ctrl-C to stop both.

TEXT

while kill -0 "$collector" 2>/dev/null && kill -0 "$scheduler" 2>/dev/null; do
  sleep 1
done
echo "the collector or the scheduler has exited" >&2
exit 1
