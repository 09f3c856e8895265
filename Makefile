PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# OSRM and Valhalla come as wheels for Python 3.12 and later.
BENCH_PYTHON ?= $(shell for p in $(PYTHON) python3.12 python3.13 python3.14 ~/.pyenv/versions/3.1[2-9]*/bin/python; do \
	$$p -c 'import sys; assert sys.version_info >= (3, 12)' 2>/dev/null && echo $$p && break; done)
BENCH = .venv-bench/bin

.PHONY: demo test lint accuracy bench data-folder

demo: $(VENV)/.has-serve
	$(BIN)/roadclock demo

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

accuracy: data-folder $(VENV)/.has-test
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/logs.py
	$(BIN)/python benchmarks/live.py replays
	$(BIN)/python benchmarks/tours.py
	$(BIN)/python benchmarks/streets.py

bench: data-folder .venv-bench/.has-peers
	$(BENCH)/python benchmarks/speed.py $(SECTIONS)

data-folder:
	@test -d "$(ROADCLOCK_DATA)" || { echo "Set ROADCLOCK_DATA to the folder that docs/contributing.md describes." >&2; exit 1; }

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

.venv-bench/.has-peers: pyproject.toml
	@test -n "$(BENCH_PYTHON)" || { echo "The peers need Python 3.12 or later. Set BENCH_PYTHON." >&2; exit 1; }
	$(BENCH_PYTHON) -m venv .venv-bench
	$(BENCH)/python -m pip install --quiet --editable ".[serve]" osrm-bindings pyvalhalla
	@touch $@
