PYTHON ?= python3
PORT ?= 8080
BIN := .venv/bin
UV := $(BIN)/uv
LOCK := $(UV) pip compile pyproject.toml --quiet --universal --no-header --no-annotate --extra airflow

.PHONY: install demo test quick lint lock docs

install: .venv/installed

demo: install
	@exec $(BIN)/caseward demo --port $(PORT)

test: lint
	$(BIN)/pytest

quick: lint
	$(BIN)/pytest -m "not slow"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run after changing a setting or its docstring.
docs: install
	$(BIN)/python scripts/configuration_reference.py

# Run after changing a dependency in pyproject.toml.
lock: $(UV)
	$(LOCK) --output-file requirements.txt
	$(LOCK) --extra celery --constraints requirements.txt --output-file requirements-image.txt
	$(LOCK) --extra celery --group dev --constraints requirements-image.txt --output-file requirements-dev.txt

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# Compiling bytecode once halves the start of every Airflow process.
.venv/installed: requirements.txt pyproject.toml | $(UV)
	$(UV) pip install --python $(BIN)/python --quiet --compile-bytecode -r requirements.txt -e .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(UV) pip install --python $(BIN)/python --quiet -r requirements-dev.txt
	@touch $@
