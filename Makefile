PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/train
	$(BIN)/paraaf demo

test: lint
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each file records that the extra of its name is installed.
.venv/train .venv/dev: setup.cfg pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$(@F)]"
	touch $@
