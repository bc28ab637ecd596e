"""Timing rivals side by side."""

import time

import numpy as np


def interleaved(contenders, rounds=7, seconds=0.02):
    """Each contender's median seconds a call. They take turns, warm, so that the machine's moods hit all alike."""
    repeats = {}
    for name, call in contenders.items():
        call()
        repeats[name] = max(1, int(seconds / _seconds(call, 1)))
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            samples[name].append(_seconds(call, repeats[name]))
    return {name: float(np.median(times)) for name, times in samples.items()}


def _seconds(call, repeats):
    began = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - began) / repeats
