PYTHON ?= python3
VENV := .venv
BENCHMARKS := accuracy safety talk front_end speed

.PHONY: demo test lint $(BENCHMARKS)

demo: $(VENV)/.installed
	$(VENV)/bin/dlcv demo

test: $(VENV)/.installed-test
	$(VENV)/bin/python -m pytest -q

lint: $(VENV)/.installed-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(BENCHMARKS): $(VENV)/.installed-test
	$(VENV)/bin/python -m benchmarks.$@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(VENV)/bin/pip install --quiet --editable '.[$*]'
	touch $@
