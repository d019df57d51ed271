#!/bin/bash
# Tests bin/otelcol-headroom and the SDK against real ResourceManagers on loopback.
# Needs JDK 17, Maven and MIT Kerberos (Debian: krb5-kdc and krb5-admin-server).
# HADOOP_VERSIONS picks the releases. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/yarn
mkdir -p "$cache"
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT

for version in ${HADOOP_VERSIONS:-3.5.0 3.3.6}; do
  echo "Hadoop $version"
  jars=$cache/classpath-$version
  if [[ ! $jars -nt pom.xml ]]; then
    rm -f "$jars"
    MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" mvn --batch-mode --quiet \
      -Dhadoop.version="$version" -Dmaven.repo.local="$cache/m2" -Dmdep.outputFile="$jars" \
      org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath
  fi
  javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -proc:none -nowarn -cp "$(<"$jars")" -d "$classes" driver/*.java
  tags=yarn
  if grep -q hadoop-yarn-server-router "$jars"; then # pom.xml has it for one release
    tags+=,router
  fi
  HADOOP_VERSION=$version HADOOP_CLASSPATH=$classes:$(<"$jars") go test -tags "$tags" -count=1 -timeout 30m -parallel 3 "$@" .
done
