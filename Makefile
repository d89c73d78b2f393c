PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

# uv compiles no bytecode, so Python must keep what it compiles. Otherwise each import of torch would take a minute.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test check bench

run: .venv/.base
	$(BIN)/lexiloom demo $(FILE)

test: .venv/.dev .venv/.gensim
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.bench .venv/.gensim
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.base: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable ".[$*]"
	touch $@

.venv/.gensim: scripts/build_gensim.py | .venv/.dev
	$(BIN)/python scripts/build_gensim.py
	touch $@
