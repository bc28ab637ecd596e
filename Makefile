PYTHON ?= python3
VENV := .venv
GNURADIO_PYTHON ?= /usr/bin/python3
GNURADIO_VENV := .venv-gnuradio
BENCHMARKS := accuracy hardships honesty safety talk front_end speed soak

.PHONY: demo test test-checked test-gnuradio gnuradio-benchmark lint $(BENCHMARKS)

demo: $(VENV)/.installed
	$(VENV)/bin/dlcv demo

test: $(VENV)/.installed-test
	$(VENV)/bin/python -m pytest -q

# The kernels with every index checked. `make test` runs a short form of them as plain Python.
test-checked: $(VENV)/.installed-test
	NUMBA_BOUNDSCHECK=1 $(VENV)/bin/python -m pytest -q tests/compiled/test_algebra.py tests/receiver tests/loading

test-gnuradio: $(GNURADIO_VENV)/.installed
	$(GNURADIO_VENV)/bin/python -m pytest -q -o addopts="--import-mode=importlib -ra" tests/gnuradio

gnuradio-benchmark: $(GNURADIO_VENV)/.installed
	$(GNURADIO_VENV)/bin/python -m benchmarks.linear_equalizer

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

# Debian's GNU Radio is built against NumPy 1.
$(GNURADIO_VENV)/.installed: pyproject.toml $(wildcard blocks/*.yml)
	$(GNURADIO_PYTHON) -c "import gnuradio.gr"
	$(GNURADIO_PYTHON) -m venv --system-site-packages $(GNURADIO_VENV)
	$(GNURADIO_VENV)/bin/pip install --quiet --editable . 'numpy<2' pytest pytest-timeout
	touch $@
