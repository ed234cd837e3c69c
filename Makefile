# The first Python that is new enough; set PYTHON to choose another.
PYTHON ?= $(shell for p in python3 python3.11 python3.12 python3.13 python3.14 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
PACKAGES := arena db pages plots rl_core rlboard
# The folders are listed too, since they change when a file is deleted.
SOURCE := hatch_build.py $(shell find .streamlit $(PACKAGES) -name __pycache__ -prune -o -print)

.PHONY: run install test quick lint bench interop lock

run: .venv/.built
	@$(BIN)/rlboard $(ARGS)

install: .venv/.built

# Tests start hundreds of processes. Where Python may not write bytecode, each would compile it all.
test: .venv/.installed-dev .venv/.built
	$(BIN)/python -m compileall -q $(PACKAGES)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

quick: .venv/.installed-dev
	$(BIN)/python -m pytest --numprocesses 2 -m "not slow" -k "not postgresql" \
		tests/arena tests/rl_core tests/plots tests/db/decoding tests/db/readers tests/rlboard/cli $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ARGS names some of the modules in benchmarks/cases.
bench: .venv/.installed-dev .venv/.built .venv-peers/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# The real tools, one suite for each folder of interop/. SUITES picks some, and ARGS goes to pytest.
SUITES ?= $(patsubst interop/%/requirements.txt,%,$(wildcard interop/*/requirements.txt))
INTEROP_PIP := .venv-interop/bin/python -m pip --disable-pip-version-check install --quiet

interop: $(SUITES:%=.venv-interop/.installed-%) .venv-interop/.built
	.venv-interop/bin/python -m pytest $(SUITES:%=interop/%) $(ARGS)

# After changing dependencies in pyproject.toml. Needs uv.
lock:
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) pyproject.toml --extra test --extra lint -c requirements.txt -o requirements-dev.txt

.venv/.installed: requirements.txt pyproject.toml
	@test -n "$(PYTHON)" || { echo "rlboard needs Python 3.11 or newer."; exit 1; }
	@echo "Setting up .venv. The first time takes a minute or two."
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv .venv
	$(PIP) -r requirements.txt -c requirements-dev.txt hatchling
	@touch $@

# The wheel, which is built again when the source changes. That needs no network.
.venv/.built .venv-interop/.built: %/.built: %/.installed $(SOURCE)
	@echo "Installing rlboard into $*."
	@$*/bin/python -m pip --disable-pip-version-check install --quiet --no-deps --no-build-isolation .
	@touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(PIP) -r requirements-dev.txt
	@touch $@

.venv-interop/.installed: requirements.txt pyproject.toml
	@test -n "$(PYTHON)" || { echo "rlboard needs Python 3.11 or newer."; exit 1; }
	$(PYTHON) -m venv .venv-interop
	$(INTEROP_PIP) -r requirements.txt -c requirements-dev.txt hatchling pytest
	@touch $@

.venv-interop/.installed-%: interop/%/requirements.txt .venv-interop/.installed
	$(INTEROP_PIP) -r $<
	@touch $@

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip --disable-pip-version-check install --quiet -r $<
	@touch $@
