PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --config-settings editable_mode=strict
# The install is a tree of links, made again when a file comes or goes.
SOURCES := $(shell find workbench actors messages policies scenarios -type f -not -path '*/__pycache__/*' | sort)
LINKED := .venv/linked-$(firstword $(shell echo $(SOURCES) | cksum))

.PHONY: run test lint bench compare judge fuzz install

run:
	@$(MAKE) --no-print-directory install EXTRAS=
	$(BIN)/sparksim run rides

test: install
	$(BIN)/pytest -n auto --dist loadgroup $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python benchmarks/engine.py

# Ten thousand scenarios on real Spark. It needs Java 17.
compare:
	$(MAKE) install EXTRAS=dev,spark
	$(BIN)/python -m tests.oracle.compare

# One scenario on a real cluster: make judge SCENARIO=mine.yaml. With JUDGE=driver, on Spark's driver classes alone.
judge:
	$(MAKE) install EXTRAS=dev,spark
	$(BIN)/python -m tests.cluster.compare --judge $(or $(JUDGE),cluster) $(SCENARIO)

# The long searches: Spark's historical bugs on five seeds, then the scheduler as it is.
fuzz: install
	$(BIN)/python benchmarks/fuzz_bugs.py
	$(BIN)/sparksim fuzz --examples 100000

install: $(LINKED)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/extras-$(EXTRAS): pyproject.toml | $(BIN)/pip
	$(INSTALL) 'setuptools>=77' --editable '.$(if $(EXTRAS),[$(EXTRAS)])'
	touch $@

$(LINKED): .venv/extras-$(EXTRAS)
	$(INSTALL) --no-deps --no-build-isolation --editable .
	rm -f .venv/linked-*
	touch $@
