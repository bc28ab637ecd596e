"""Benchmarks, each run as `python -m benchmarks.NAME`. They print the tables that the docs hold."""

import os

for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"  # rivals and ours get one thread each; NumPy reads this on import
