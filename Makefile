PYTHON ?= python3
BIN := .venv/bin
SITE ?= _build/html

.PHONY: install lock book test test-lowest test-arm64 lint verify check-site picture

install: .venv/installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --require-hashes --requirements requirements.lock
	$(BIN)/uv pip install --quiet --python .venv --no-deps --editable .
	touch $@

# It keeps the versions that still fit. To move them all: make lock LOCK=--upgrade
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dask --extra test --group pyldavis --universal \
		--generate-hashes --custom-compile-command 'make lock' --output-file requirements.lock $(LOCK)

book: install
	$(BIN)/ldarepro build

test: install
	$(BIN)/pytest

# On the lowest versions that pyproject.toml allows, without the slowest tests.
# Two versions of numba would overwrite each other's cache.
test-lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python .venv .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --compile-bytecode --resolution lowest-direct \
		--editable '.[dask,test]' --group pyldavis
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/cache .venv-lowest/bin/pytest -p no:cacheprovider \
		-k "not instruction_set" $(patsubst %,--ignore tests/test_%.py,build checkpoints jit scoring_rule topic_count)

test-arm64: install
	.ci/arm64

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

verify: install
	$(BIN)/ldarepro verify

check-site: install
	LDAREPRO_SITE=$(SITE) $(BIN)/pytest tests/site --ignore tests/site/test_refit.py

picture: install
	$(BIN)/python -m book.support.figures.picture
