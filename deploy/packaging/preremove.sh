#!/bin/sh
# dpkg passes "remove" and rpm 0, unless this is an upgrade.
set -e
case "$1" in
remove | 0) [ ! -d /run/systemd/system ] || systemctl stop otelcol-headroom.service ;;
esac
