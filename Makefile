# `make help` lists the targets.
MODULES := . receiver/kubernetesreceiver cmd/otelcol-headroom examples examples/controller testbed testbed/runtimes/cadvisor
# These hold no code to test or lint in place: they pin tools, or are a test's input.
OTHER_MODULES := tools tools/apidiff tools/nfpm tools/prometheus testbed/adoption/testdata/service
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# The last release. Its exported API, metrics and configurations must keep working, which apidiff and test check.
RELEASED := a3d377d5c9aa388b38cd3968dcaa9c4b1c0870fc
GOLANGCI_LINT ?= golangci-lint
# Where `make sdk` writes.
SDK := dist/headroom-sdk
# Extra flags for `go test`, such as -v.
TESTFLAGS ?=
# Every suite's build tag, so that lint and vet see all the code.
TAGS := guest,inside,ocb,yarn,runtimes,endurance,cost,browser,backends,rollout,adoption,slurm,kubernetes,kueue,router,gateway,detection

# NVIDIA's binding wraps dozens of deprecated calls, which would fill the screen with warnings.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

each = for m in $(or $(2),$(MODULES)); do (cd $$m && $(1)) || exit 1; done
suite = cd testbed && go test -count=1 -timeout 30m -tags $(1) $(2) $(TESTFLAGS) ./$(1)/...

.DEFAULT_GOAL := help
.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*/\1/p' Makefile)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/otelcol-headroom
	go build -C cmd/otelcol-headroom -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o ../../bin/otelcol-headroom .

example: ## Build bin/example-scheduler
	go build -C examples -trimpath -o ../bin/example-scheduler ./scheduler

sdk: ## Write the SDK alone to dist/headroom-sdk, for Go 1.23 and OpenTelemetry 1.32 or later
	tools/sdk/write.sh "$(SDK)"

run: build ## Report this host on localhost, or a cluster with SCHEDULER=slurm, kubernetes or yarn
	bin/otelcol-headroom $(if $(SCHEDULER),--config builtin:$(SCHEDULER))

demo: build example ## Run the example scheduler beside the collector
	examples/demo.sh

test: build ## Run the tests that need only Go and gcc
	$(call each,go test -race -count=1 -timeout 20m $(TESTFLAGS) ./...,. examples testbed)
	$(call each,go test -trimpath -count=1 $(TESTFLAGS) ./...,receiver/kubernetesreceiver cmd/otelcol-headroom)

test-guest: build ## Test on pure cgroup v2 in a small QEMU guest
	$(call suite,guest)

test-endurance: build ## Test under churn, overload and faults (as root; TESTFLAGS=-short for the short form)
	$(call suite,endurance)

test-gateway: build ## Test a gateway under load and faults
	$(call suite,gateway)

test-ocb: ## Build a collector from the manifest in the docs, with and without cgo
	$(call suite,ocb)

test-detection: ## Build that collector with resource detection too (slow the first time)
	cd testbed && go test -count=1 -timeout 60m -tags ocb,detection -run Detection $(TESTFLAGS) ./ocb

test-sdk: build ## Test the SDK on the oldest Go and OpenTelemetry, and in a controller-runtime manager
	testbed/adoption/run.sh $(TESTFLAGS)
	go test -C examples/controller -count=1 $(TESTFLAGS) ./...

test-yarn: build ## Test against real Hadoop (needs Java, Maven and a KDC)
	testbed/yarn/run.sh $(TESTFLAGS)

test-slurm: build ## Test against a real Slurm controller (as root; needs Slurm and MUNGE, or SLURM_ROOT)
	$(call suite,slurm,$(if $(SLURM_ROOT),-exec $(CURDIR)/testbed/slurm/chroot.sh)) $(SLURMFLAGS)

# `make test` leaves the race detector off for this module, whose second build would take a minute.
test-kubernetes: build ## Test against a real etcd, API server and scheduler (needs micromamba)
	go test -C receiver/kubernetesreceiver -race -count=1 $(TESTFLAGS) .
	$(call suite,kubernetes) $(KUBEFLAGS)

test-kueue: build ## Test against Kueue's real controller too (slow the first time)
	cd testbed && go test -count=1 -timeout 60m -tags kubernetes,kueue -run Kueue $(TESTFLAGS) ./kubernetes/... $(KUBEFLAGS)

test-runtimes: build ## Test beside real Docker, Podman, Slurm, a kubelet and gVisor in a QEMU guest (slow)
	testbed/runtimes/run.sh $(RUNTIMES)

test-browser: build example ## Test the status page in headless Chromium
	$(call suite,browser)

test-backends: build example ## Test the rules and the dashboard against a real Prometheus
	testbed/backends/run.sh

test-rollout: ## Test the packages, the Kubernetes manifests and a fresh clone (slow)
	testbed/rollout/run.sh

test-gpu: build ## Build bin/gpu-test, to be run on a machine with a GPU
	testbed/gpu/build.sh

bench: build ## Compare the receiver's cost with cAdvisor's (as root; slow)
	go test -C testbed -c -tags cost -o ../bin/cost ./cost
	bin/cost -test.bench . -test.benchtime 1x $(BENCHFLAGS)

bench-guest: build ## The same on cgroup v2 with memory, networks and a disk, in the small QEMU guest
	go test -C testbed -c -tags cost -o ../bin/cost ./cost
	GUEST_MIB=4096 GUEST_TIMEOUT=7200 testbed/guest/boot.sh bin/otelcol-headroom bin/cost -test.bench . -test.benchtime 1x -containers 100,1000 $(BENCHFLAGS)

bench-gpu: build ## Measure the collector with 8 divided cards and 200 processes, on stand-ins
	go test -C testbed -run '^$$' -bench . -benchtime 1x -timeout 20m ./gpu

bench-gateway: build ## Measure a gateway at 1,000 to 10,000 hosts
	go test -C testbed -tags gateway -run '^$$' -bench . -benchtime 1x -timeout 60m ./gateway $(BENCHFLAGS)

bench-sdk: ## Compare the SDK's cost with its peers'
	cd testbed && go test -run '^$$' -bench . ./sdk/

bench-kubernetes: build ## Measure the kubernetes receiver at 5,000 nodes and 150,000 pods, on a stand-in API server
	go test -C receiver/kubernetesreceiver -run '^$$' -bench . -benchtime 50x .
	go test -C testbed -tags kubernetes -run '^$$' -bench . -benchtime 1x -timeout 30m ./kubernetes

package: ## Write tarballs, .deb and .rpm packages to dist
	VERSION=$(VERSION) deploy/package.sh

apidiff: ## Compare the exported API with the last release's, or with BASE=COMMIT
	tools/apidiff.sh $(or $(BASE),$(RELEASED))

# No -trimpath here: with it, checkouts share cgo's cached output, which names the files of whichever was built first.
# golangci-lint keys its cache by content but stores absolute paths, so findings made in another directory escape //nolint.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache/$(firstword $(shell pwd -P | cksum))
lint: ## Run go vet and golangci-lint on all code
	$(call each,go vet -tags $(TAGS) ./... && $(GOLANGCI_LINT) run --build-tags $(TAGS) ./...)

generate: ## Regenerate code from the metadata.yaml files and the ocb manifest
	$(call each,GOFLAGS=-trimpath go generate ./...,. receiver/kubernetesreceiver)
	mkdir -p bin
	cd cmd/otelcol-headroom && GOFLAGS=-trimpath go tool -modfile=../../tools/go.mod builder --config manifest.yaml --skip-compilation --skip-get-modules
	gofmt bin/ocb/components.go >cmd/otelcol-headroom/components.go
	rm -r bin/ocb

tidy: ## Tidy every go.mod
	$(call each,go mod tidy,$(MODULES) $(OTHER_MODULES))

clean: ## Remove what was built
	rm -rf bin dist
