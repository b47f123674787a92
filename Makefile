PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
# The floors are those of Kaggle's image, and have no builds for a later Python than its own.
OLDEST_PYTHON ?= PYENV_VERSION=3.12 python3.12
BIN := .venv/bin
# The pipeline runs in the active environment if that has oofstack. Tests always run in .venv.
ACTIVE := $(shell command -v oofstack)
OOFSTACK := $(if $(ACTIVE),oofstack,$(BIN)/oofstack)

# help, run, plan, tune and submit are those of every workspace.
include src/oofstack/init/template/pipeline.mk

.PHONY: test test-slow test-floors lint lock

setup: $(if $(ACTIVE),,.venv/installed)

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dask,dev]'
	@touch $@

# PyTorch is large, so only the tests that need it install it.
.venv/extras: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[torch,foundation,embed]'
	@touch $@

test: .venv/installed ## Run the tests
	$(BIN)/pytest -q -n 2 --dist loadfile -m 'not slow'

test-slow: .venv/extras ## Run the longer tests: DVC, upgrades, kills, a cluster, a browser, PyTorch
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow

test-floors: ## Run the tests on the oldest versions that pyproject.toml allows
	$(OLDEST_PYTHON) -m venv .venv-floors
	sed -nE '/^dependencies/,/^]/s/^ +"([^>]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv-floors/pins
	.venv-floors/bin/pip install --quiet --constraint .venv-floors/pins --editable '.[dask,dev]'
	.venv-floors/bin/pytest -q -n 2 --dist loadfile -m 'not slow'

lint: .venv/installed ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lock: ## Pin the versions that .venv has now
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
