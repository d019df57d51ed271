#!/bin/sh
# Runs a test binary in $SLURM_ROOT, a root file system with another release of Slurm. The mounts end with it.
set -eu
if [ "$1" != inside ]; then
	exec unshare --mount "$0" inside "$@"
fi
shift
mount --bind "$SLURM_ROOT" "$SLURM_ROOT"
for dir in /proc /sys /dev; do
	mount --rbind "$dir" "$SLURM_ROOT$dir"
done
for dir in "${TMPDIR:-/tmp}" "$(cd ../.. && pwd)"; do
	mkdir -p "$SLURM_ROOT$dir"
	mount --bind "$dir" "$SLURM_ROOT$dir"
done
touch "$SLURM_ROOT/etc/hosts"
mount --bind /etc/hosts "$SLURM_ROOT/etc/hosts"
exec unshare --root "$SLURM_ROOT" --wd "$PWD" "$@"
