GO ?= go
# The race detector needs cgo, and so a C compiler. Nothing else does.
# It leaves out SQLite's transpiled C, which makes Loom's tests four times as fast. Leave out no package that
# uses a generic type of sync: the linker may keep that copy, and races are then reported where there are none.
RACE := $(shell command -v "$$($(GO) env CC)" >/dev/null 2>&1 && [ "$$($(GO) env CGO_ENABLED)" = 1 ] && echo -race -gcflags=modernc.org/sqlite/lib=-race=false)
RQLITED ?= rqlited

# The programs that are built, installed and packed.
PACKAGES := ./rigd ./ops/rigctl ./entities/rig-keeper ./rigd/rig-agent
PROGRAMS := $(notdir $(PACKAGES))
BIN := bin
DIST := dist
PREFIX ?= /usr/local
ARCHES ?= amd64 arm64
NFPM ?= $(GO) run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# The nearest tag; before the first, the count of commits. It is empty without git.
VERSION := $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || \
	{ n=$$(git rev-list --count HEAD 2>/dev/null) && echo v0.0.0-$$n-g$$(git describe --always --dirty --exclude '*'); })
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags='-s -X github.com/rig/rig/internal/release.stamp=$(VERSION)'

.PHONY: build install uninstall dist demo demo-fleet test test-fleet test-agents test-dist soak bench generate lint clean

build:
	$(BUILD) -o $(BIN)/ $(PACKAGES)

# So that "sudo make install" builds nothing after a "make", and needs no Go on root's PATH.
$(BIN)/rigd: $(shell find go.mod agora configs entities internal loom ops rigd watchdog -type f ! -name '*_test.go' ! -path '*/testdata/*')
	$(BUILD) -o $(BIN)/ $(PACKAGES)
	@touch $@

install: $(BIN)/rigd
	RIGCTL=$(BIN)/rigctl ops/packaging/stage.sh '$(DESTDIR)$(PREFIX)' '$(PREFIX)' $(BIN) $(PROGRAMS)

# It stops nothing, and leaves the configuration and the data.
uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -rf $(PROGRAMS:%=bin/%) $(PROGRAMS:%=share/man/man1/%.1) share/rigd share/doc/rigd \
		lib/systemd/system/rigd.service lib/systemd/user/rigd.service lib/sysusers.d/rigd.conf \
		share/bash-completion/completions/rigctl share/zsh/site-functions/_rigctl share/fish/vendor_completions.d/rigctl.fish

dist: build
	@echo '$(VERSION)' | grep -Eqx 'v[0-9][0-9A-Za-z.+-]*' || { echo 'There is no version to pack; give one, as in "make dist VERSION=v1.2.3".' >&2; exit 1; }
	mkdir -p $(DIST) && rm -f $(DIST)/rig-*.tar.gz $(DIST)/rigd_*.deb
	for arch in $(ARCHES); do \
		GOOS=linux GOARCH=$$arch $(BUILD) -o $(BIN)/$$arch/ $(PACKAGES) && \
		GO='$(GO)' NFPM='$(NFPM)' PACKAGES='$(PACKAGES)' RIGCTL=$(BIN)/rigctl VERSION=$(VERSION) SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) \
			ops/packaging/dist.sh $(DIST) $$arch $(BIN)/$$arch $(PROGRAMS) || exit; \
	done
	cd $(DIST) && sha256sum rig-*.tar.gz rigd_*.deb >SHA256SUMS

demo demo-fleet: build
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/ ./ops/rig-demo
	@exec bin/rig-demo $(if $(findstring fleet,$@),-fleet)

test:
	$(GO) test $(RACE) -count=1 -timeout 15m ./...
	@[ -n "$(RACE)" ] || echo "Skipped: the race detector, which needs a C compiler."
	@command -v "$(RQLITED)" >/dev/null || echo "Skipped: every test on rqlite and of a fleet, since rqlited is not on PATH and RQLITED does not name it."
	@bwrap --unshare-all --ro-bind / / --proc /proc true 2>/dev/null || echo "Skipped: the sandbox, which needs bubblewrap and user namespaces."
	@command -v promtool >/dev/null && command -v amtool >/dev/null || echo "Skipped: the alert rules, which need Prometheus and Alertmanager."
	@command -v chromium >/dev/null || echo "Skipped: the console in a browser, which needs Chromium."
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

# Unpacks what "make dist" has made, and takes the package from installation to purge in a scratch root.
test-dist: dist
	RIG_TEST_DIST=$(abspath $(DIST)) $(GO) test -count=1 -run '^TestDist' ./integration

# Three hosts under seeded faults; see docs/soak.md. BREAK=fencing, leases or deduplication has to make it fail.
SEED ?= 1
FOR ?= 8m
soak:
	RIG_SOAK_SEED=$(SEED) RIG_SOAK_FOR=$(FOR) RIG_SOAK_BREAK=$(BREAK) $(if $(RIG_SOAK_LOGS),RIG_SOAK_LOGS='$(abspath $(RIG_SOAK_LOGS))') \
		$(GO) test -count=1 -v -timeout 0 -run '^TestSoak$$' ./integration

# Rig beside its peers; see docs/performance.md. ONLY is a pattern for some parts, and LOCOMO a file on which to score recall.
bench: build
	$(GO) run ./integration/bench -bin $(BIN) -only '$(ONLY)'
	$(if $(LOCOMO),RIG_LOCOMO='$(abspath $(LOCOMO))' $(GO) test -run xxx -bench LoCoMo -benchtime 1x ./loom)

# Rewrites the files that are made from code: the configuration's schema, the OpenAPI document and the units.
generate:
	RIG_GENERATE=1 $(GO) test -count=1 -run 'IsCurrent' ./configs ./integration ./ops/internal/systemd

lint:
	$(GO) vet ./...
	golangci-lint run

clean:
	rm -rf bin dist
