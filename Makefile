PYTHON ?= python3
BIN := .venv/bin
OOFSTACK := $(BIN)/oofstack

# help, run, plan, tune and submit are those of every workspace.
include src/oofstack/init/template/pipeline.mk

.PHONY: test test-slow lint lock

setup: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dask,dev]'
	@touch $@

# PyTorch is large, so only the tests that need it install it.
.venv/extras: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[torch,foundation,embed]'
	@touch $@

test: setup ## Run the tests
	$(BIN)/pytest -q -n 2 --dist loadfile -m 'not slow'

test-slow: .venv/extras ## Run the longer tests: DVC, upgrades, kills, a cluster, a browser, PyTorch
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow

lint: setup ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lock: ## Pin the versions that .venv has now
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
