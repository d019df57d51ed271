#!/bin/bash
# boot.sh IMAGE_DIR PAYLOAD_DIR v1|v2 boots the guest that image.sh built, with
# a read-only copy of PAYLOAD_DIR at /payload. The guest runs /payload/main as
# root and stops. This prints what main prints, and fails if main does. The
# guest has no network and its disk is not kept, so several can run at once.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
image=$1 payload=$2
case $3 in
v2) cgroups=cgroup_no_v1=all ;;
v1) cgroups="SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1 systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1" ;;
*) echo "unknown cgroup mode $3: use v1 or v2" >&2; exit 2 ;;
esac
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mke2fs -q -t ext4 -L payload -d "$payload" "$work/payload.img" 2G >/dev/null

# Under emulation on a busy host, systemd's usual time-outs are too short.
patience="systemd.default_timeout_start_sec=600 systemd.default_device_timeout_sec=600 nowatchdog no_timer_check"
# Fixed addresses let QEMU reuse the code that it has translated.
speed="norandmaps mitigations=off init_on_alloc=0 transparent_hugepage=never audit=0 cryptomgr.notests"
# /dev/vdb and /dev/vdc, which take any write and keep none.
scratch=driver=null-co,read-zeroes=on,size=1G,if=virtio
timeout --foreground 90m qemu-system-x86_64 -accel "${QEMU_ACCEL:-tcg,thread=multi}" -cpu Nehalem -smp 4 -m 4096 \
	-nodefaults -nic none -display none -no-reboot -device virtio-rng-pci \
	-serial "file:$work/console" -serial stdio -serial "file:$work/status" -kernel "$image/vmlinuz" \
	-drive "file=$image/root.img,format=raw,if=none,id=root,snapshot=on" -device nvme,serial=root,drive=root \
	-drive "file=$work/payload.img,format=raw,if=virtio,readonly=on" \
	-drive "$scratch" -drive "$scratch" \
	-append "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 systemd.unit=multi-user.target systemd.getty_auto=no $patience $speed $cgroups" \
	</dev/null | sed -u 's/\r$//' || true

status=$(tr -dc 0-9 <"$work/status")
if [ -z "$status" ]; then
	echo "the guest stopped before main did. Its console ends:" >&2
	tail -n 20 "$work/console" >&2
fi
exit "${status:-1}"
