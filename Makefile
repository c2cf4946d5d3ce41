PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test test-gpu lint peers bench leaderboard

demo: .venv/installed
	$(BIN)/pdegen generate burgers -o datasets/burgers.nc --force
	$(BIN)/mcno bench datasets/burgers.nc --models mcno,fno,linear --workers 2 -o results/demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

test-gpu: .venv/installed-dev
	$(BIN)/python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'torch finds no GPU.')"
	$(BIN)/pytest -m cuda

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict pdegen mcno baselines cli

# The Well's reader runs without the rest of its requirements, which are large.
peers: .venv/installed-peers
	$(INSTALL) --no-deps the_well==1.2.0 einops

bench: .venv/installed-peers
	$(BIN)/python -m benchmarks $(ARGS)

leaderboard: .venv/installed
	$(BIN)/python -m leaderboards $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[$*]"
	touch $@
