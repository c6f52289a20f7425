# MPI is mpich or openmpi. Each has its own environment, because the two cannot share one.
MPI ?= mpich
PYTHON ?= python3
VENV := .venv-$(MPI)
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: demo test lint

demo: $(VENV)/.has-$(MPI)
	$(VENV)/bin/mpirun -n 2 memm-mpi train -o sample-model.h5
	head -n 3 data/sample_heldout.txt | tr -d ' ' | $(VENV)/bin/memm-mpi segment -m sample-model.h5
	$(VENV)/bin/memm-mpi evaluate -m sample-model.h5 data/sample_heldout.txt

test: $(VENV)/.has-$(MPI) $(VENV)/.has-test
	$(VENV)/bin/pytest $(PYTEST_FLAGS)

lint: $(VENV)/.has-lint $(VENV)/.has-plot
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# The package with one of its extras.
$(VENV)/.has-%: pyproject.toml | $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[$*]'
	touch $@

$(VENV):
	$(PYTHON) -m venv $@
