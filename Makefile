PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-agents test-browser test-cluster test-install test-sweeps simulate lint bench constraints

demo: .venv/product
	$(BIN)/tfdflow demo

test: .venv/tools
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

test-agents: .venv/tools
	tests/agents/run $(ARGS)

test-browser: .venv/tools
	$(BIN)/pytest -m browser $(ARGS)

test-cluster: .venv/tools
	tests/cluster/run $(ARGS)

test-sweeps: .venv/tools
	$(BIN)/pytest --numprocesses auto --dist worksteal -m sweep $(ARGS)

simulate: .venv/product
	$(BIN)/python -m simulation $(ARGS)

test-install: .venv/product
	PYTHON=$(CURDIR)/$(BIN)/python tests/install

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/tools
	$(BIN)/python -m bench $(ARGS)

constraints: .venv/product
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable ".[dev]"
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } >constraints.new
	mv constraints.new constraints.txt

INSTALL = $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.venv/product: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 15) and sys.exit("tfdflow needs Python 3.15 or later: make PYTHON=python3.15 ...")'
	$(PYTHON) -m venv --clear .venv
	$(INSTALL) .
	touch $@

.venv/tools: .venv/product
	$(INSTALL) ".[dev]"
	touch $@
