GO ?= go
# The race detector needs cgo, and so a C compiler. Nothing else does.
RACE := $(shell command -v "$$($(GO) env CC)" >/dev/null 2>&1 && [ "$$($(GO) env CGO_ENABLED)" = 1 ] && echo -race)
RQLITED ?= rqlited

.PHONY: build demo test generate lint clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags=-s -o bin/ ./rigd ./ops/rigctl ./entities/rig-keeper

demo: build
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/ ./ops/rig-demo
	@exec bin/rig-demo

test:
	$(GO) test $(RACE) -count=1 -timeout 12m ./...
	@[ -n "$(RACE)" ] || echo "Skipped: the race detector, which needs a C compiler."
	@command -v "$(RQLITED)" >/dev/null || echo "Skipped: every test on rqlite, since rqlited is not on PATH and RQLITED does not name it."

# Rewrites the files that are made from code: the configuration's schema and the OpenAPI document.
generate:
	RIG_GENERATE=1 $(GO) test -count=1 -run 'IsCurrent' ./configs ./integration

lint:
	$(GO) vet ./...
	golangci-lint run

clean:
	rm -rf bin
