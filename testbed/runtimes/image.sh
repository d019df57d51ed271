#!/bin/bash
# image.sh prints the directory that holds the guest: vmlinuz and root.img, a
# Debian 13 with systemd and the container runtimes installed and none started.
# The first run builds it, which needs root, mmdebstrap, micromamba and mke2fs.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
out=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/runtimes/$(sha256sum <"$0" | cut -c1-12)
mkdir -p "$out"
echo "$out"
exec >&2 9>"$out/lock"
flock 9
[ ! -e "$out/root.img" ] || exit 0

for tool in mmdebstrap micromamba mke2fs; do
	command -v "$tool" >/dev/null || { echo "building the guest needs $tool"; exit 1; }
done
[ "$(id -u)" = 0 ] || { echo "building the guest needs root"; exit 1; }
work=$(mktemp -d "$out/build.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

packages=(
	systemd systemd-sysv udev dbus dbus-user-session libpam-systemd kmod procps iproute2 iptables
	busybox-static curl login passwd util-linux mount
	docker.io docker-cli containerd runc crun runsc podman uidmap catatonit containernetworking-plugins
	slurmd slurmctld slurm-client munge
)
# Debian 13's kernel is built without the v1 memory and cpuset controllers, so
# the kernel is Debian 12's. It has NVMe and ext4 built in and needs no initrd.
# shellcheck disable=SC2016
fetch_kernel='cd /tmp && apt-get download $(apt-cache depends linux-image-cloud-amd64/bookworm | sed -n "s/.*Depends: //p")'
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
TMPDIR=$work mmdebstrap --mode=root --variant=apt --include="${packages[*]}" \
	--keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
	--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--customize-hook="chroot \"\$1\" sh -c '$fetch_kernel' && mv \"\$1\"/tmp/*.deb '$work/kernel.deb'" \
	trixie "$root" "deb $mirror trixie main" "deb $mirror bookworm main"

dpkg-deb -x "$work/kernel.deb" "$work/kernel"
mkdir -p "$root/usr/lib/modules"
cp -a "$work"/kernel/lib/modules/* "$root/usr/lib/modules/"
chroot "$root" depmod "$(ls "$root/usr/lib/modules")"

micromamba create -q -y -p "$work/conda" -c conda-forge --no-deps 'kubernetes-node=1.34'
cp "$work/conda/bin/kubelet" "$root/usr/local/bin/"

rm -f "$root"/etc/systemd/system/{multi-user,sockets,timers,default,getty}.target.wants/* "$root/etc/resolv.conf"
: >"$root/etc/resolv.conf"
echo node1 >"$root/etc/hostname"
printf '127.0.0.1 localhost\n192.0.2.1 node1\n' >"$root/etc/hosts"
chroot "$root" useradd -m -u 1000 -s /bin/bash alice

# The second disk holds the tests. Their output goes to the second serial port, and their exit status to the third.
mkdir "$root/payload"
cat >"$root/etc/systemd/system/payload.service" <<'UNIT'
[Unit]
SuccessAction=reboot-immediate
FailureAction=reboot-immediate
[Service]
Environment=HOME=/root
ExecStart=/bin/sh -c 'until mount -o ro /dev/disk/by-label/payload /payload; do sleep 1; done; /payload/main >/dev/ttyS1 2>&1; echo $$? >/dev/ttyS2; sleep 1'
KillMode=process
UNIT
ln -s ../payload.service "$root/etc/systemd/system/multi-user.target.wants/"

mke2fs -q -t ext4 -d "$root" "$work/root.img" 6G
mv "$work"/kernel/boot/vmlinuz-* "$out/vmlinuz"
mv "$work/root.img" "$out/root.img"
