PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test benchmarks

demo: install
	$(BIN)/lookabout demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

benchmarks: .venv/installed-benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml package-lock.json | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml package-lock.json | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
