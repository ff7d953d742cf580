PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest

.PHONY: install demo test lint lowest

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

demo: install
	$(BIN)/affordlab demo

# Not `python -m pytest`, under which this folder's datasets/ would shadow an installed package of that name.
# One thread for each process, since they already share the cores.
# Bytecode is cached whatever the environment says, since the tests start Python dozens of times.
# tests/conftest.py orders the files.
test: install
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest \
		--numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

# Runs the demo with every dependency, those of the extras too, at its lower bound in pyproject.toml.
# Use PYTHON=python3.11: the oldest versions have no wheels for newer Pythons.
lowest: $(LOWEST)/installed
	rm -rf $(LOWEST)/demo
	$(LOWEST)/bin/pip install --quiet --no-deps --editable .
	$(LOWEST)/bin/pip check
	$(LOWEST)/bin/affordlab demo --out $(LOWEST)/demo

# Exact pins, so that bounds which contradict each other fail instead of being raised in silence.
define PRINT_LOWEST
import tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = [needs for name, needs in project["optional-dependencies"].items() if name != "dev"]
for requirement in sum(extras, project["dependencies"]):
    print(requirement.replace(">=", "=="))
endef
export PRINT_LOWEST

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) -c "$$PRINT_LOWEST" > $(LOWEST)/requirements.txt
	$(LOWEST)/bin/pip install --quiet --no-compile --requirement $(LOWEST)/requirements.txt
	touch $@
