#!/bin/bash
# version.sh VERSION SECONDS turns what `git describe` prints, and the commit's time,
# into a package's version. dpkg and rpm then sort v1.2.0-rc.1, v1.2.0 and
# v1.2.0-3-gabc1234 in that order, and builds with no tag before them all, by date.
set -euo pipefail
tag=$1 after=
if [[ $tag =~ ^(.*)-([0-9]+-g[0-9a-f]+(-dirty)?)$ || $tag =~ ^(.*)-(dirty)$ ]]; then
	tag=${BASH_REMATCH[1]} after=+${BASH_REMATCH[2]}
fi
if [[ $tag =~ ^v?([0-9]+\.[0-9]+\.[0-9]+)(-(.+)|(\+.+))?$ ]]; then
	echo "${BASH_REMATCH[1]}${BASH_REMATCH[3]:+~}${BASH_REMATCH[3]}${BASH_REMATCH[4]}$after"
else
	echo "0.0.0+$(date -u -d "@$2" +%Y%m%d%H%M%S).$1"
fi | tr - .
