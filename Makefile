PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock

# Container images often set this, and every command that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install develop lock benchmark

demo: install
	$(BIN)/refold demo

test: develop
	$(BIN)/refold setup
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: develop
	$(BIN)/python benchmarks/all.py $(PEERS)

install: $(BIN)/uv
	$(INSTALL) --editable '.[dafny]'

develop: $(BIN)/uv
	$(INSTALL) --editable '.[cluster,dafny,frames,mcp]' --group dev

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal \
		--python-version 3.11 --no-header --no-annotate --output-file requirements.lock

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "refold needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
