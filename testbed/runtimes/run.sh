#!/bin/bash
# run.sh [MODE[:RUNTIME,...]]... runs this package's tests as root in a QEMU
# guest, which is booted once for each argument. MODE is v1 or v2, and RUNTIME is
# Docker, Podman, Slurm, Kubernetes or GVisor; with none, all are tested. A
# longer name, such as DockerCounters, picks one test. The Podman, Kubernetes and
# GVisor tests expect v2.
set -euo pipefail
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- v2 v1:Docker,Slurm
image=$(./image.sh)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -m 755 "$work/payload"
install -m 755 "${HEADROOM_BINARY:-../../bin/otelcol-headroom}" "$work/payload/otelcol-headroom"
go test -c -tags runtimes -o "$work/payload/tests" .
CGO_ENABLED=0 go build -tags runtimes -o "$work/payload/load" ./load
go build -C cadvisor -o "$work/payload/cadvisor" .
prometheus=$(../backends/prometheus.sh)
cp "$prometheus/prometheus" "$work/payload/"
cp -r ../../deploy/prometheus "$work/payload/deploy"

status=0
for run; do
	mode=${run%%:*} tests=.
	[ "$run" = "$mode" ] || tests=${run#*:}
	cat >"$work/payload/main" <<-MAIN
		#!/bin/bash
		# Go's spinning threads and garbage collection are costly to emulate.
		export GOMAXPROCS=1 GOGC=400
		systemctl import-environment GOMAXPROCS GOGC
		HEADROOM_BINARY=/payload/otelcol-headroom /payload/tests -test.v -test.timeout 85m -test.run $(printf %q "${tests//,/|}")
	MAIN
	chmod +x "$work/payload/main"
	echo "== cgroup $mode"
	if ! ./boot.sh "$image" "$work/payload" "$mode" | tee "$work/log" || ! grep -q '^--- PASS' "$work/log"; then
		echo "== $run failed, or names no runtime" >&2
		status=1
	fi
done
exit $status
