PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/with-base
	mkdir -p demo
	$(BIN)/python examples/make_points.py demo/points.csv
	$(BIN)/shoal cluster demo/points.csv --method dbscan -o demo/labels.csv --plot demo/clusters.png

# The property tests run a second time, with every array access in the kernels checked.
test: lint
	$(BIN)/pytest -q -n auto --dist loadfile
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto --dist loadfile -m twin

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ROWS)

.venv/with-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	touch $@
