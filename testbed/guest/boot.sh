#!/bin/bash
# usage: boot.sh COLLECTOR TEST_BINARY [FLAG...]
# Runs a test binary as root in a QEMU guest on pure cgroup v2, and fails if it does.
# Needs qemu-system-x86 and cpio. The kernel and busybox are fetched from Debian's packages, once.
set -euo pipefail
collector=$1 tests=$2
shift 2

cache=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/small-guest
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ ! -e "$cache/vmlinuz" ]; then
	kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2 }')
	(cd "$work" && apt-get -qq download busybox-static "$kernel")
	for deb in "$work"/*.deb; do dpkg-deb -x "$deb" "$work/debs"; done
	install -D "$(find "$work/debs" -type f -name busybox -perm -u+x -size +100k)" "$cache/busybox"
	install -D "$work"/debs/boot/vmlinuz-* "$cache/vmlinuz"
fi

root=$work/root
mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp}
echo "127.0.0.1 localhost" >"$root/etc/hosts"
cp "$cache/busybox" "$root/bin/"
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
PATH=/bin HEADROOM_BINARY=/otelcol /tests ${*@Q}
echo GUEST_EXIT=\$?
reboot -f
INIT
chmod +x "$root/init"
(cd "$root" && find . | cpio -o -H newc --quiet) >"$work/initrd"

timeout "${GUEST_TIMEOUT:-600}" qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -m "${GUEST_MIB:-1024}" \
	-nodefaults -nic none -display none -serial stdio -no-reboot -kernel "$cache/vmlinuz" -initrd "$work/initrd" \
	-append 'console=ttyS0 loglevel=1 panic=-1 cgroup_no_v1=all psi=1 mitigations=off cryptomgr.notests' </dev/null |
	tr -d '\r' | tee "$work/console"
grep -qx GUEST_EXIT=0 "$work/console"
