# Each target sets up what it needs in .venv, with the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c requirements.lock

.PHONY: demo test lint faults stack benchmarks lock

demo: .venv/plain
	$(BIN)/moodwatch demo

test: .venv/full
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/full node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

faults: .venv/full
	deploy/local/install
	PYTHONPATH=tests $(BIN)/python -m stack.faults

stack: .venv/full
	deploy/local/install
	PYTHONPATH=tests $(BIN)/python -m stack

BENCHMARKS := sentiment run runners shapes interfaces endurance storage ingest reading places replay soak \
	detector explanations stories burst_latency estimates estimates_accuracy dashboard open_pages \
	cluster attitudes superdiversity superdiversity_speed bots features words correlation

benchmarks: .venv/full
	deploy/local/install
	$(BIN)/python -m compileall -q src
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py "$(DATA)"; done

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --group dev --group benchmarks --universal \
		--python-version 3.11 --no-header --no-annotate -o requirements.lock

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --silent --no-audit --no-fund

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/plain: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/full: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) -e . -r requirements.lock
	touch $@
