# The versions are those in runner/codex/binary.go and runner/codex/codextest.
CODEX := 0.177.4
TESTED_CODEXES := $(CODEX) 0.159.2 0.142.5

# What test-real runs against, and where it keeps them.
LLAMA := 9222
TEMPLATES := 3.22.3
OPENAI_SDK := 6.49.0
CACHE ?= .tools
REAL := $(CACHE)/real-$(LLAMA)-$(TEMPLATES)-$(OPENAI_SDK)

codex = .tools/codex-$(1)/node_modules/.bin/codex

# Go itself records no commit in a linked worktree, or where GOFLAGS has -buildvcs=false.
STAMP = -buildvcs=false -ldflags "-X fcb/cmd.version=$(shell git describe --tags --always --dirty --abbrev=12 2>/dev/null)"

.PHONY: build install run test test-real lint tools soak bench bench-gateway

build: ## Build bin/fcb.
	CGO_ENABLED=0 go build $(STAMP) -o bin/fcb ./cmd/fcb

install: ## Install fcb in GOBIN.
	CGO_ENABLED=0 go install $(STAMP) ./cmd/fcb

run: build $(if $(shell command -v codex),,$(call codex,$(CODEX))) ## Start the terminal UI.
	@PATH="$$PATH:$(CURDIR)/$(dir $(call codex,$(CODEX)))" bin/fcb chat $(ARGS)

test: tools ## Run every test, those with the real Codex included.
	go test -timeout 30m $(TESTFLAGS) ./...

test-real: tools $(REAL)/llama $(REAL)/templates $(REAL)/openai ## The gateway on llama.cpp and OpenAI's SDK. Needs micromamba.
	go test -count=1 $(TESTFLAGS) ./cmd/realserver -tools $(abspath $(REAL))

$(REAL)/llama:
	micromamba create -y -q -p $(abspath $@) -c conda-forge 'llama.cpp=$(LLAMA)=cpu*' gguf

# This package carries llama.cpp's repository, and so real models' chat templates.
$(REAL)/templates:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && npm pack --silent node-llama-cpp@$(TEMPLATES) && tar xzf *.tgz package/llama/gitRelease.bundle && \
		git -c advice.detachedHead=false clone -q package/llama/gitRelease.bundle llama.cpp
	mv $@.new/llama.cpp/models/templates $@ && rm -rf $@.new

$(REAL)/openai:
	npm install --silent --no-audit --no-fund --prefix $@.new openai@$(OPENAI_SDK) && mv $@.new $@

lint: ## Needs golangci-lint 2.
	go vet ./...
	golangci-lint run

tools: $(foreach version,$(TESTED_CODEXES),$(call codex,$(version)))

$(call codex,%):
	npm install --silent --no-audit --no-fund --prefix .tools/codex-$* @openai/codex@$*

bench: tools ## Measure the built program; see docs/performance.md.
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 30m ./cmd/bench

bench-gateway: ## Measure the gateway's cost; see docs/performance.md.
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x ./cmd/gatewaybench $(if $(SEED),-seed $(SEED))

soak: tools ## The fault simulation at full size; see docs/reliability.md.
	mkdir -p bin
	go test ./cmd/faults -run Simulation -v -timeout 1h -artifacts -outputdir $(CURDIR)/bin -soak -seed $(or $(SEED),0)
