# From the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION="$(git describe --tags --always)" -t otelcol-headroom:dev .
#
# NVIDIA's library needs glibc, and the base's must be no older than the builder's.
ARG BUILDER=docker.io/library/golang:1.26-bookworm
ARG BASE=gcr.io/distroless/base-debian12

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/otelcol-headroom/go.mod cmd/otelcol-headroom/go.sum cmd/otelcol-headroom/
COPY receiver/kubernetesreceiver/go.mod receiver/kubernetesreceiver/go.sum receiver/kubernetesreceiver/
RUN go mod download -C cmd/otelcol-headroom
COPY . .
ARG VERSION=devel
RUN make build VERSION="$VERSION"

FROM ${BASE}
COPY --from=build /src/bin/otelcol-headroom /usr/bin/
COPY LICENSE /usr/share/otelcol-headroom/
# Not the usual 65532: through the host's /proc, processes of one user can read each other's files.
USER 10464:10464
# A published port cannot reach the container's loopback.
ENV HEADROOM_BIND_HOST=0.0.0.0
EXPOSE 4317 4318 9464 9465 13133
ENTRYPOINT ["/usr/bin/otelcol-headroom"]
