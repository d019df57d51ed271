#!/bin/bash
# usage: boot.sh COLLECTOR TEST_BINARY [FLAG...]
# Runs a test binary as root in a QEMU guest on pure cgroup v2, and fails if it does.
# The guest can make veth pairs, and has an empty disk, which HEADROOM_SCRATCH_DISK names.
# If GUEST_OUT names a directory, what the tests write to /out comes back in it.
# Needs qemu-system-x86 and cpio. The kernel and busybox are fetched from Debian's packages, once.
set -euo pipefail
collector=$1 tests=$2
shift 2

# Checkouts share the cache, so its name says what it holds.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/small-guest-veth
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ ! -e "$cache/vmlinuz" ]; then
	kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2 }')
	(cd "$work" && apt-get -qq download busybox-static "$kernel")
	for deb in "$work"/*.deb; do dpkg-deb -x "$deb" "$work/debs"; done
	install -D "$(find "$work/debs" -type f -name busybox -perm -u+x -size +100k)" "$cache/busybox"
	install "$(find "$work/debs" -name 'veth.ko*')" "$cache/veth.ko"
	install "$work"/debs/boot/vmlinuz-* "$cache/vmlinuz.$$"
	mv "$cache/vmlinuz.$$" "$cache/vmlinuz"
fi

root=$work/root
mkdir -p "$root"/{bin,dev,etc,out,proc,sys,tmp}
echo "127.0.0.1 localhost" >"$root/etc/hosts"
cp "$cache/busybox" "$root/bin/"
cp "$cache/veth.ko" "$root/"
cp "$collector" "$root/otelcol"
cp "$tests" "$root/tests"
for lib in $(ldd "$collector" "$tests" 2>/dev/null | grep -o '/[^ ]*\.so[^ ]*' | sort -u); do install -D "$lib" "$root$lib"; done
cat >"$root/init" <<INIT
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +cpu +cpuset +memory +io >/sys/fs/cgroup/cgroup.subtree_control
ip link set lo up
insmod /veth.ko
ulimit -n ${GUEST_FILES:-524288} # as systemd and the runtimes allow; the kernel's own limit is 4096
for _ in \$(seq 100); do [ -b /dev/nvme0n1 ] || sleep 0.1; done
PATH=/bin HEADROOM_BINARY=/otelcol HEADROOM_SCRATCH_DISK=/dev/nvme0n1 /tests ${*@Q}
echo GUEST_EXIT=\$?
tar -cf /dev/nvme0n1 -C /out .
reboot -f
INIT
chmod +x "$root/init"
(cd "$root" && find . | cpio -o -H newc --quiet) >"$work/initrd"
truncate -s 256M "$work/disk"

timeout "${GUEST_TIMEOUT:-600}" qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -m "${GUEST_MIB:-1024}" \
	-nodefaults -nic none -display none -serial stdio -no-reboot -kernel "$cache/vmlinuz" -initrd "$work/initrd" \
	-drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=scratch \
	-append 'console=ttyS0 loglevel=1 panic=-1 cgroup_no_v1=all psi=1 mitigations=off cryptomgr.notests' </dev/null |
	stdbuf -oL tr -d '\r' | tee "$work/console"
[ -z "${GUEST_OUT:-}" ] || tar -xf "$work/disk" -C "$GUEST_OUT" --no-same-owner --no-overwrite-dir
grep -qx GUEST_EXIT=0 "$work/console"
