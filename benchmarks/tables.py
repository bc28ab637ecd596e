"""Printing results."""

import platform
from importlib.metadata import version
from pathlib import Path

import numpy as np


def decibels(power):
    return float(10 * np.log10(np.mean(power)))


def mse(symbols, truth):
    return np.mean(abs(np.asarray(symbols) - np.asarray(truth)) ** 2)


def geometric_mean(values):
    return np.exp(np.mean(np.log(values), axis=0))


def print_table(title, header, rows, digits=2):
    def cell(value):
        return f"{value:.{digits}f}".replace("-", "−") if isinstance(value, float) else str(value)

    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)


def print_machine():
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    cpu = f"{names[0].split(': ')[1]}, {len(names)} cores" if names else platform.processor()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba"))
    print(f"{cpu}; Python {platform.python_version()}, {libraries}")
