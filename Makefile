# The versions are those in runner/codex/binary.go and runner/codex/codextest.
CODEX := 0.177.4
TESTED_CODEXES := $(CODEX) 0.159.2 0.142.5

codex = .tools/codex-$(1)/node_modules/.bin/codex

.PHONY: build run test lint tools soak bench

build: ## Build bin/fcb.
	CGO_ENABLED=0 go build -o bin/fcb ./cmd/fcb

run: build $(if $(shell command -v codex),,$(call codex,$(CODEX))) ## Start the terminal UI.
	@PATH="$$PATH:$(CURDIR)/$(dir $(call codex,$(CODEX)))" bin/fcb chat $(ARGS)

test: tools ## Run every test, those with the real Codex included.
	go test -timeout 30m $(TESTFLAGS) ./...

lint: ## Needs golangci-lint 2.
	go vet ./...
	golangci-lint run

tools: $(foreach version,$(TESTED_CODEXES),$(call codex,$(version)))

$(call codex,%):
	npm install --silent --no-audit --no-fund --prefix .tools/codex-$* @openai/codex@$*

bench: tools ## Measure the built program; see docs/performance.md.
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 30m ./cmd/bench

soak: tools ## The fault simulation at full size; see docs/reliability.md.
	go test ./cmd/faults -run Simulation -v -timeout 1h -artifacts -outputdir $(CURDIR)/bin -soak -seed $(or $(SEED),0)
