GO ?= go
# The race detector needs cgo, and so a C compiler. Nothing else does.
RACE := $(shell command -v "$$($(GO) env CC)" >/dev/null 2>&1 && [ "$$($(GO) env CGO_ENABLED)" = 1 ] && echo -race)
RQLITED ?= rqlited

.PHONY: build demo demo-fleet test test-fleet generate lint clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags=-s -o bin/ ./rigd ./ops/rigctl ./entities/rig-keeper

demo demo-fleet: build
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/ ./ops/rig-demo
	@exec bin/rig-demo $(if $(findstring fleet,$@),-fleet)

test:
	$(GO) test $(RACE) -count=1 -timeout 15m ./...
	@[ -n "$(RACE)" ] || echo "Skipped: the race detector, which needs a C compiler."
	@command -v "$(RQLITED)" >/dev/null || echo "Skipped: every test on rqlite and of a fleet, since rqlited is not on PATH and RQLITED does not name it."
	@bwrap --unshare-all --ro-bind / / --proc /proc true 2>/dev/null || echo "Skipped: the sandbox, which needs bubblewrap and user namespaces."
	@[ "$$RIG_TEST_FLEET" != skip ] || echo "Skipped: every test on rqlite and of a fleet, since RIG_TEST_FLEET is skip."

# The tests that need a real rqlited. They run one package at a time, since each starts a cluster.
test-fleet:
	@command -v "$(RQLITED)" >/dev/null || { echo "rqlited is not on PATH, and RQLITED does not name it; see docs/fleet.md." >&2; exit 1; }
	RIG_TEST_FLEET=require $(GO) test $(RACE) -count=1 -p 1 ./internal/store ./loom ./agora
	RIG_TEST_FLEET=require $(GO) test $(RACE) -count=1 -timeout 12m -parallel 2 -run '^TestFleet' ./integration

# Rewrites the files that are made from code: the configuration's schema and the OpenAPI document.
generate:
	RIG_GENERATE=1 $(GO) test -count=1 -run 'IsCurrent' ./configs ./integration

lint:
	$(GO) vet ./...
	golangci-lint run

clean:
	rm -rf bin
