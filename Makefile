BIN := node_modules/.bin
SOURCE := $(shell find hooks schemas) tsconfig.json
RUN := node --import tsx

.PHONY: build crds lint format test unit demo cluster soak bench release clean

build: dist/.built

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts

dist/.built: node_modules/.package-lock.json $(SOURCE)
	@rm -rf dist
	@$(BIN)/tsc
	@chmod +x dist/hooks/cli/main.js
	@touch $@

crds: node_modules/.package-lock.json
	$(RUN) schemas/generate.ts

lint: build
	$(BIN)/oxlint --type-aware --deny-warnings hooks schemas test
	$(BIN)/prettier --check .
	$(RUN) schemas/generate.ts --check

format: node_modules/.package-lock.json
	$(BIN)/prettier --write --log-level warn .

# In each list, the files that take longest come first.
UNIT := $(wildcard test/unit/eviction/*.test.ts test/unit/*/all.test.ts) $(shell find test/unit -name '*.test.ts')
CLUSTER := $(addprefix test/cluster/,gitops.test.ts outages.test.ts soak.test.ts no-harm.test.ts) $(wildcard test/cluster/*.test.ts)

unit: build
	$(RUN) test/run.ts $(UNIT)

# Each cluster test starts a control plane of its own, and mostly waits. So two run at a time.
test: build
	ROUNDS=4 $(RUN) test/run.ts $(UNIT) $(wildcard test/program/*.test.ts)
	$(RUN) test/run.ts --jobs=2 $(CLUSTER)

demo: build
	@$(RUN) test/demo.ts

cluster: build
	@exec $(RUN) test/keep-cluster.ts

soak: build
	@$(RUN) test/soak/main.ts

bench: build
	@$(RUN) test/bench/main.ts

# The npm package and the chart's archive, in release/. The version is that of package.json.
HELM ?= helm
VERSION = $(shell node -p "require('./package.json').version")

release: build
	rm -rf release
	mkdir -p release/npm release/chart
	npm pack --ignore-scripts --pack-destination release/npm
	$(HELM) package manifests --version $(VERSION) --app-version $(VERSION) --destination release/chart

clean:
	rm -rf dist release .tap .cluster
