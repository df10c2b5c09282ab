PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-wheel test-oldest lint wheel docs bench

demo: .venv/with-base
	mkdir -p demo
	$(BIN)/python examples/make_points.py demo/points.csv
	$(BIN)/shoal cluster demo/points.csv --method dbscan -o demo/labels.csv --plot demo/clusters.png

# The property tests run a second time, with every array access in the kernels checked.
test: lint
	$(BIN)/pytest -q -n auto --dist loadfile
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto --dist loadfile -m twin

# The main job, from the wheel in a clean environment with the oldest dependencies allowed.
test-wheel: wheel build/oldest.txt
	$(BIN)/python tools/check_install.py dist/*.whl --constraint build/oldest.txt

# Old releases use what their own, newest, dependencies deprecate, so those warnings pass here.
test-oldest: build/oldest.txt
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python build/oldest
	$(BIN)/uv pip install --quiet --python build/oldest --constraint $< --editable '.[dev]'
	NUMBA_CACHE_DIR=$(CURDIR)/build/oldest/kernels \
		build/oldest/bin/pytest -q -n auto --dist loadfile -W ignore::DeprecationWarning

# Each dependency's floor or, on a Python that is newer than that, its first release with a wheel.
build/oldest.txt: .venv/with-dev
	$(BIN)/uv pip compile --quiet pyproject.toml --extra distributed --no-deps \
		--resolution lowest-direct --only-binary :all: --upgrade --output-file $@

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The sdist, and the wheel from the sdist.
wheel: .venv/with-dev
	$(BIN)/uv build --quiet --clear

docs: .venv/with-dev
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/site

# Commands are timed with the bytecode that an install has, and slow rows only once.
bench: .venv/with-bench
	$(BIN)/python -m compileall -q src
	$(BIN)/shoal compile
	$(BIN)/python -m benchmarks $(ROWS)

.venv/with-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	touch $@
