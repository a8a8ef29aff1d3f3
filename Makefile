BIN := node_modules/.bin
SOURCE := $(shell find hooks schemas) tsconfig.json
RUN := node --import tsx

.PHONY: build crds lint format test unit coverage demo cluster soak bench e2e version release clean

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

UNIT := $(shell find test/unit -name '*.test.ts' | sort)
RANDOM := $(patsubst %,test/unit/eviction/%.test.ts,properties holds hazards with-and-without)
PROGRAM := $(wildcard test/program/*.test.ts)
# The longest come first, so that no core waits at the end.
FIRST := $(patsubst %,test/cluster/%.test.ts,gitops install drains floors budgets upgrade busy-upgrade)
FIRST += test/unit/eviction/all.test.ts test/unit/eviction/properties.test.ts
ALL := $(FIRST) $(filter-out $(FIRST),$(wildcard test/cluster/*.test.ts) $(PROGRAM) $(UNIT))

unit: build
	@$(RUN) test/run.ts $(UNIT)

# Some thirty programs share the cores. If a process that wakes preempts no other, and timers may be 2 ms late, they switch less.
test: build
	@chrt --batch --pid 0 $$$$; echo 2000000 >/proc/self/timerslack_ns; exec $(RUN) test/run.ts $(ALL)

# The lines that FILES do not run. The built program counts too, through its source maps, unless a test kills it.
coverage: FILES = $(UNIT) $(PROGRAM)
coverage: build
	$(BIN)/tsc --sourceMap --noCheck && rm dist/.built
	$(BIN)/tap --no-disable-coverage --node-arg=--import=tsx --coverage-map=test/coverage-map.js \
		--coverage-report=text --coverage-report=lcovonly $(FILES)

demo: build
	@$(RUN) test/demo.ts

cluster: build
	@exec $(RUN) test/keep-cluster.ts

# The property tests with twenty times the random runs, and then drains with faults.
soak: build
	@ROUNDS=20 $(RUN) test/run.ts $(RANDOM)
	@$(RUN) test/soak/main.ts

bench: build
	@$(RUN) test/bench/main.ts

# Real nodes and real traffic. The network namespace has no way out, and goes with its last process.
e2e: build
	@exec $(RUN) test/e2e/install.ts
	@exec unshare --map-root-user --net $(RUN) test/e2e/main.ts

# The npm package and the chart's archive, in release/. The version is that of package.json.
HELM ?= helm
VERSION = $(shell node -p "require('./package.json').version")

# `npm version` runs this. Helm and kustomize cannot read package.json.
version:
	perl -pi -e 's/^( *(version|appVersion|newTag):).*/$$1 $(VERSION)/' manifests/Chart.yaml manifests/base/kustomization.yaml
	git add manifests/Chart.yaml manifests/base/kustomization.yaml

release: build
	rm -rf release
	mkdir -p release/npm release/chart
	npm pack --ignore-scripts --pack-destination release/npm
	$(HELM) package manifests --version $(VERSION) --app-version $(VERSION) --destination release/chart

clean:
	rm -rf dist release .tap .cluster
