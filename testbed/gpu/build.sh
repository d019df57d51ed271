#!/bin/sh
# Writes bin/gpu-test, a directory to copy to a machine with an NVIDIA GPU. It needs `make build` first.
set -eu
cd "$(dirname "$0")"
out=../../bin/gpu-test
mkdir -p "$out"
cp ../../bin/otelcol-headroom "$out/"
go build -ldflags '-s -w' -o "$out/gpu-compare" ./compare
${CC:-gcc} -O2 -Wall -o "$out/gpu-load" load/load.c -ldl
echo "Copy bin/gpu-test to a machine with an idle NVIDIA GPU, and run gpu-compare in it."
