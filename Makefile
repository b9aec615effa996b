PYTHON ?= python3
VENV ?= .venv
READY := $(VENV)/.ready
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo test lint bench gpu-check demo-conda

demo: $(READY)
	smapflow run

test: $(READY)
	pytest --numprocesses 2 --dist loadfile

lint: $(READY)
	ruff check .
	ruff format --check .
	mypy
	snakefmt --check Snakefile workflow
	snakemake --lint

bench: $(READY)
	python benchmarks/kernel.py
	python benchmarks/preparing.py
	python benchmarks/workflow.py

gpu-check: $(READY)
	pytest tests/test_gpu.py
	python benchmarks/gpu.py

# From a driver that has Snakemake alone, so that nothing hides a package missing from envs/.
demo-conda:
	$(PYTHON) -m venv $(VENV)-driver
	$(VENV)-driver/bin/pip install --quiet --constraint constraints.txt snakemake
	$(VENV)-driver/bin/snakemake --cores all --sdm conda --forceall --config device=cpu

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
