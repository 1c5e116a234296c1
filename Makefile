PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test bounds kernel-list lint bench

demo: $(VENV)/.base
	$(BIN)/robirt demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto --dist loadfile

# Every kernel, compiled afresh with its indices checked.
bounds: $(VENV)/.test
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$$cache" $(BIN)/pytest tests/engine/test_every_kernel.py

# The kernels that a first run compiles ahead. Run it when a default task's kernels change.
kernel-list: $(VENV)/.base
	list=$$($(BIN)/python tests/engine/kernel_list.py) && echo "$$list" > src/robirt/engine/kernel_list.json

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
