#!/bin/sh
# After dpkg's "remove" the unit stays enabled, for a later install. The other
# variant of the package may own the unit by now.
set -e
case "$1" in
purge | 0)
	if [ ! -e /usr/lib/systemd/system/otelcol-headroom.service ]; then
		rm -f /etc/systemd/system/multi-user.target.wants/otelcol-headroom.service
	fi
	;;
esac
[ ! -d /run/systemd/system ] || systemctl daemon-reload
