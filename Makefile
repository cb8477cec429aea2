PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
# Two workers. Each keeps to one thread, and to whole files, whose tests share fixtures.
PYTEST := -m pytest -n 2 --dist loadfile
test test-lowest: export OPENBLAS_NUM_THREADS = 1
# The tests that lean hardest on other people's libraries.
LOWEST_TESTS := tests/formats tests/modal tests/networks tests/reports tests/structures/test_loading.py \
	tests/structures/test_matrices.py tests/simulation/test_cluster.py tests/cli/test_identify.py \
	tests/training/test_export.py tests/training/test_own_scripts.py \
	tests/gateway/test_server.py tests/gateway/test_mqtt.py tests/gateway/test_site.py

.PHONY: demo test lint test-lowest

demo: .venv/train
	$(BIN)/paraaf demo

test: lint
	$(BIN)/python $(PYTEST)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The same code on the oldest versions that setup.cfg allows.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/python $(PYTEST) $(LOWEST_TESTS)

$(LOWEST)/installed: .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[all]"
	$(BIN)/uv pip install --quiet --python $(LOWEST) --editable ".[test]"
	touch $@

# Each file records that the extra of its name is installed.
.venv/train .venv/dev: setup.cfg pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$(@F)]"
	touch $@
