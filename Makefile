PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
NEWEST_PYTHON ?= python3.14
VENV := .venv
GNURADIO_PYTHON ?= /usr/bin/python3
GNURADIO_VENV := .venv-gnuradio
SIONNA_VENV := .venv-sionna
BENCHMARKS := accuracy cancellation grids hardships honesty safety talk front_end speed
# Each library and each interface once, without the long statistical runs.
SHORT_SUITE := blocks cli flowgraph/test_files.py flowgraph/test_batch.py framing loading ofdm recordings report wire \
	compiled/test_cache.py receiver/test_state.py receiver/test_decisions.py test_clock.py test_settings.py

.PHONY: demo test test-checked test-gnuradio test-oldest test-newest soak gnuradio-benchmark bursts sionna options lint $(BENCHMARKS)

demo: $(VENV)/.installed
	$(VENV)/bin/dlcv demo

test: $(VENV)/.installed-test
	$(VENV)/bin/python -m pytest -q

# The kernels with every index checked. `make test` runs a short form of them as plain Python.
test-checked: $(VENV)/.installed-test
	NUMBA_BOUNDSCHECK=1 $(VENV)/bin/python -m pytest -q tests/compiled/test_algebra.py tests/receiver tests/loading tests/ofdm

test-gnuradio: $(GNURADIO_VENV)/.installed
	$(GNURADIO_VENV)/bin/python -m pytest -q -o addopts="--import-mode=importlib -ra" tests/gnuradio

test-oldest:
	$(call test-wheel,$(OLDEST_PYTHON),.venv-oldest,--constraint .venv-oldest/floors.txt)

test-newest:
	$(call test-wheel,$(NEWEST_PYTHON),.venv-newest,)

# The built wheel, in a folder that has the tests and not the package. Each floor in pyproject.toml becomes a pin.
define test-wheel
	rm -rf $(2) && $(1) -m venv $(2) && mkdir $(2)/suite
	grep -oE '"[a-z0-9-]+(\[[a-z]+\])?>=[0-9.]+"' pyproject.toml | sed -E 's/"//g; s/\[.*\]//; s/>=/==/' > $(2)/floors.txt
	$(2)/bin/pip wheel --quiet --no-deps --wheel-dir $(2)/suite .
	$(2)/bin/pip install --quiet $(3) "$$(ls $(2)/suite/*.whl)[test]"
	cp -r README.md pyproject.toml benchmarks blocks docs flowgraphs tests $(2)/suite
	cd $(2)/suite && ../bin/python -m pytest -q --tb=short --maxfail 20 $(addprefix tests/,$(SHORT_SUITE))
endef

soak: $(VENV)/.installed-test
	$(VENV)/bin/python -m pytest -vs --soak --timeout 1200 tests/faults/test_soak.py

gnuradio-benchmark: $(GNURADIO_VENV)/.installed
	$(GNURADIO_VENV)/bin/python -m benchmarks.linear_equalizer

bursts: $(GNURADIO_VENV)/.installed
	$(GNURADIO_VENV)/bin/python -m benchmarks.bursts

sionna: $(SIONNA_VENV)/.installed
	$(SIONNA_VENV)/bin/python -m benchmarks.sionna_grids

options: $(VENV)/.installed
	$(VENV)/bin/python -m tests.option_tables > docs/options.md

lint: $(VENV)/.installed-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(BENCHMARKS): $(VENV)/.installed-test
	$(VENV)/bin/python -m benchmarks.$@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(VENV)/bin/pip install --quiet --editable '.[$*]'
	touch $@

$(SIONNA_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(SIONNA_VENV)
	$(SIONNA_VENV)/bin/pip install --quiet --editable . 'sionna-no-rt~=2.2'
	touch $@

# Debian's GNU Radio is built against NumPy 1.
$(GNURADIO_VENV)/.installed: pyproject.toml $(wildcard blocks/*.yml)
	$(GNURADIO_PYTHON) -c "import gnuradio.gr"
	$(GNURADIO_PYTHON) -m venv --system-site-packages $(GNURADIO_VENV)
	$(GNURADIO_VENV)/bin/pip install --quiet --editable . 'numpy<2' pytest pytest-timeout
	touch $@
