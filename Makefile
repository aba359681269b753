PYTHON ?= python3
PORT ?= 8080
BIN := .venv/bin
UV := $(BIN)/uv
LOCK := $(UV) pip compile pyproject.toml --quiet --universal --no-header --no-annotate
# A third worker keeps two cores busy while another waits for Airflow. tests/conftest.py deals out the files.
PARALLEL := --numprocesses 3 --no-loadscope-reorder
SECRETS := AIRFLOW_ADMIN_PASSWORD AIRFLOW_DB_PASSWORD AIRFLOW_JWT_SECRET AIRFLOW_SECRET_KEY \
	CASEWARD_API_TOKEN CASEWARD_DB_PASSWORD POSTGRES_PASSWORD REDIS_PASSWORD

# Otherwise every process of the tests compiles the development packages anew.
unexport PYTHONDONTWRITEBYTECODE

.DELETE_ON_ERROR:
.PHONY: install demo test quick lint bench lock docs

install: .venv/installed

demo: install
	@exec $(BIN)/caseward demo --port $(PORT)

# Lint fills only one core, so it runs beside the tests and speaks after them.
lint_and_test = $(MAKE) --no-print-directory lint > .venv/lint.log 2>&1 & \
	$(BIN)/pytest $(PARALLEL) $(1); tests=$$?; \
	wait $$!; lint=$$?; cat .venv/lint.log; [ $$tests = 0 ] && [ $$lint = 0 ]

test: .venv/installed-dev
	@$(call lint_and_test)

quick: .venv/installed-dev
	@$(call lint_and_test,-m "not slow")

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs CASEWARD_LOGS. For some of it: make bench PARTS="replay startup"
bench: install
	$(BIN)/python benchmarks/suite.py $(PARTS)

# Run after changing a setting, a command, or the help of either.
docs: install
	$(BIN)/python scripts/configuration_reference.py
	$(BIN)/python scripts/command_reference.py

# Run after changing a dependency in pyproject.toml. The image's comes first, since its extras limit the rest.
lock: $(UV)
	$(LOCK) --extra celery --extra fab --output-file requirements-image.txt
	$(LOCK) --extra airflow --constraints requirements-image.txt --output-file requirements.txt
	$(LOCK) --no-deps --constraints requirements.txt --output-file requirements-astro.txt
	$(LOCK) --extra celery --extra fab --group dev --constraints requirements-image.txt --output-file requirements-dev.txt

# The secrets of docker-compose.yaml. Docker would create a missing inbox as root's.
.env:
	@mkdir -p include/processes/inbox
	@umask 077 && $(PYTHON) -c 'import secrets, sys; [print(name, secrets.token_hex(32), sep="=") for name in sys.argv[1:]]' $(SECRETS) > $@
	@$(PYTHON) -c 'import secrets; print(f"AIRFLOW_FERNET_KEY={secrets.token_urlsafe(32)}=")' >> $@
	@echo "Wrote .env. Log in as admin, with its AIRFLOW_ADMIN_PASSWORD."

# Debian's Python comes without ensurepip, but the machine's own pip serves as well.
$(UV):
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit(1)' || \
		{ echo "Caseward needs Python 3.11 to 3.14. Name one, as in: make install PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv --without-pip .venv
	@if $(BIN)/python -m ensurepip >/dev/null 2>&1; then $(BIN)/python -m pip install --quiet uv; \
	elif $(PYTHON) -m pip --version >/dev/null 2>&1; then $(PYTHON) -m pip --python $(BIN)/python install --quiet uv; \
	else echo "$(PYTHON) has neither ensurepip nor pip. On Debian and Ubuntu, install python3-venv." >&2; exit 1; fi

# Compiling bytecode once halves the start of every Airflow process.
.venv/installed: requirements.txt pyproject.toml | $(UV)
	$(UV) pip install --python $(BIN)/python --quiet --compile-bytecode -r requirements.txt -e .
	@$(BIN)/python -m compileall -q include
	@$(BIN)/python -c 'import lightgbm' || \
		{ echo "LightGBM needs OpenMP: install libgomp1 (Debian, Ubuntu), libgomp (Red Hat) or libomp (macOS)." >&2; exit 1; }
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(UV) pip install --python $(BIN)/python --quiet -r requirements-dev.txt
	@touch $@
