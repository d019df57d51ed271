#!/bin/sh
# dpkg passes "configure [OLD_VERSION]", and rpm the number of versions installed.
set -e
unit=otelcol-headroom.service

systemd-sysusers otelcol-headroom.conf
case "$1:${2-}" in
configure: | 1:) systemctl enable $unit ;;
esac

[ -d /run/systemd/system ] || exit 0 # an image is being built
systemctl daemon-reload
if systemctl is-enabled --quiet $unit; then
	systemctl restart $unit
else
	systemctl try-restart $unit
fi
