PYTHON ?= python3
BIN := .venv/bin
NODE_OPCUA := tests/profiles/node_opcua
CONSOLE_TOOLS := tests/console/node_modules/.package-lock.json
ENGINES := .venv-ot2/installed .venv-flex/installed
PEERS := sila2 pylabrobot flowchem
VERSION_sila2 := 0.14.0
VERSION_pylabrobot := 0.2.2
VERSION_flowchem := 1.1.6

.PHONY: demo test peers test-systemd lint docs bench node-opcua console-tools

demo: .venv/installed
	$(BIN)/stationd demo

# More workers than cores, since most tests wait for a device. Bytecode is kept, since
# hundreds of processes import the same modules.
test: .venv/installed
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 5 --dist loadfile --no-loadscope-reorder

# Other people's software, for CI. Without it, the tests against it skip.
peers: .venv-peers/installed .venv-harbor/installed .venv-labware/installed $(ENGINES) node-opcua console-tools

# Needs root.
test-systemd:
	tests/systemd/boot.sh

lint: .venv/installed console-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	tests/console/node_modules/.bin/eslint --config tests/console/eslint.config.mjs edge/bundled/console

docs: .venv/installed
	$(BIN)/python -m docs.generate

bench: .venv/installed .venv-ot2/installed $(PEERS:%=.venv-bench/%/installed)
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.transfers
	$(BIN)/python -m benchmarks.growth --only sizes
	$(BIN)/python -m benchmarks.twin_fit
	$(BIN)/python -m benchmarks.report
	$(BIN)/python -m benchmarks.streams

# Needs Node.js 20.19 or later.
node-opcua:
	npm ci --prefix $(NODE_OPCUA) --ignore-scripts --no-audit --no-fund

# ESLint and axe-core.
console-tools: $(CONSOLE_TOOLS)

$(CONSOLE_TOOLS): tests/console/package-lock.json
	npm ci --prefix $(<D) --ignore-scripts --no-audit --no-fund

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

.venv-peers/installed: tests/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r $<
	touch $@

# Only its validator and loader are used, which need neither its other dependencies nor a newer Python.
.venv-harbor/installed: tests/runs/harbor-requirements.txt
	$(PYTHON) -m venv .venv-harbor
	.venv-harbor/bin/pip install --quiet --no-deps --ignore-requires-python -r $<
	touch $@

# Only its labware files are read. It pins an old numpy, so it stays out of every environment.
.venv-labware/installed: tests/profiles/labware-requirements.txt | .venv/installed
	rm -rf $(@D)
	$(BIN)/pip install --quiet --no-deps --ignore-requires-python --target $(@D) -r $<
	touch $@

# No one release of Opentrons' software runs both robots, and each needs an old numpy.
$(ENGINES): .venv-%/installed: tests/opentrons_engine/%-requirements.txt | .venv/installed
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --no-deps --no-compile -r $<
	touch $@

.venv-bench/%/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $*==$(VERSION_$*)
	touch $@
