GO ?= go
# The race detector needs cgo, and so a C compiler. Nothing else does.
# It leaves out SQLite's transpiled C, which makes Loom's tests four times as fast. Leave out no package that
# uses a generic type of sync: the linker may keep that copy, and races are then reported where there are none.
RACE := $(shell command -v "$$($(GO) env CC)" >/dev/null 2>&1 && [ "$$($(GO) env CGO_ENABLED)" = 1 ] && echo -race -gcflags=modernc.org/sqlite/lib=-race=false)
RQLITED ?= rqlited

.PHONY: build demo demo-fleet test test-fleet test-agents generate lint clean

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
	@echo 'Skipped: the tests on the real Claude Code and Codex, which "make test-agents" runs.'

# The tests that need a real rqlited. They run one package at a time, since each starts a cluster.
test-fleet:
	@command -v "$(RQLITED)" >/dev/null || { echo "rqlited is not on PATH, and RQLITED does not name it; see docs/fleet.md." >&2; exit 1; }
	RIG_TEST_FLEET=require $(GO) test $(RACE) -count=1 -p 1 ./internal/store ./loom ./agora
	RIG_TEST_FLEET=require $(GO) test $(RACE) -count=1 -timeout 12m -parallel 2 -run '^TestFleet' ./integration

# The tests that run the real Claude Code and Codex, where they can reach only loopback. RECORD=1 rewrites the
# streams that "make test" replays. The first go command fetches the modules, which cannot be done in there.
AGENT_TESTS = $(sort $(dir $(shell grep -rl --include='*_test.go' 'agenttest\.Require' .)))
test-agents:
	@for cli in claude codex; do command -v $$cli >/dev/null || { echo "$$cli is not on PATH; see docs/runtimes.md." >&2; exit 1; }; done
	@unshare --map-root-user --net ip link set lo up || { echo "Cannot make a network namespace; that needs unshare, ip and user namespaces." >&2; exit 1; }
	@$(GO) list -deps -test ./... >/dev/null
	RIG_TEST_AGENTS=$(if $(RECORD),record,run) unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' sh \
		$(GO) test $(RACE) -count=1 -p 1 -timeout 12m -run '^TestAgents' $(AGENT_TESTS)

# Rewrites the files that are made from code: the configuration's schema and the OpenAPI document.
generate:
	RIG_GENERATE=1 $(GO) test -count=1 -run 'IsCurrent' ./configs ./integration

lint:
	$(GO) vet ./...
	golangci-lint run

clean:
	rm -rf bin
