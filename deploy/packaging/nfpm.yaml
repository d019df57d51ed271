# package.sh sets the variables, and runs nfpm in a directory laid out as the installed system.
name: ${NAME}
arch: ${ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
section: admin
maintainer: The Headroom authors
homepage: https://github.com/otel-headroom/headroom
license: Apache-2.0
description: |
  OpenTelemetry collector for capacity, allocation and use
  Reports a host's containers by resource type and partition.
  ${ABOUT_GPUS}
conflicts: ["${OTHER_NAME}"]
contents:
  - {src: usr/bin/otelcol-headroom, dst: /usr/bin/otelcol-headroom}
  - {src: usr/lib/systemd/system/otelcol-headroom.service, dst: /usr/lib/systemd/system/otelcol-headroom.service}
  - {src: usr/lib/sysusers.d/otelcol-headroom.conf, dst: /usr/lib/sysusers.d/otelcol-headroom.conf}
  - {src: usr/share/otelcol-headroom, dst: /usr/share/otelcol-headroom, type: tree}
  - {dst: /etc/otelcol-headroom, type: dir}
  - {src: etc/otelcol-headroom/config.yaml, dst: /etc/otelcol-headroom/config.yaml, type: config|noreplace}
  - {src: etc/otelcol-headroom/environment, dst: /etc/otelcol-headroom/environment, type: config|noreplace}
scripts:
  postinstall: ../packaging/postinstall.sh
  preremove: ../packaging/preremove.sh
  postremove: ../packaging/postremove.sh
rpm:
  buildhost: localhost
overrides:
  deb:
    depends: [systemd, "${DEB_LIBC}"]
    replaces: ["${OTHER_NAME}"]
  rpm:
    depends: [systemd, "${RPM_LIBC}"]
