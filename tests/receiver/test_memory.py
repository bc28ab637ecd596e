import itertools
from dataclasses import replace

import numpy as np
import pytest

import dlcv_stream as dlcv
from benchmarks.safety import draw, memory_loss, swapped
from dlcv_stream.simulation import Link, gaussian

LINKS = [Link(4, 2, 2, snr=15), Link(8, 2, 16, snr=10, jammers=1), Link(16, 4, 24, snr=25, pilots="random")]


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("correlation", [0, 0.9, 0.99, 0.999])
def test_memory_never_costs_much(link, correlation):
    assert memory_loss(draw(replace(link, correlation=correlation))) < 0.3


@pytest.mark.parametrize("link", LINKS)
def test_memory_survives_phase_hops(link):
    assert memory_loss(draw(replace(link, correlation=1, phase_hops=True))) < -0.4


@pytest.mark.parametrize("link", LINKS)
def test_the_frame_after_a_jump_or_a_swap_is_not_harmed(link):
    runs = draw(replace(link, correlation=1), 16)
    jumps = [[*run, other[0]] for run, other in itertools.pairwise(runs)]
    assert memory_loss(jumps, -1) < 0.3
    assert memory_loss([[*run[:-1], swapped(run[-1])] for run in runs], -1) < 0.3


def test_memory_gains_on_a_still_link():
    assert memory_loss(draw(Link(16, 2, 8, snr=0, correlation=1, jammers=1, jnr=20), 60)) < -2.5


@pytest.mark.parametrize("constellation", [None, "qpsk"])
def test_a_long_memory_is_given_up_when_the_channel_starts_to_move(constellation):
    losses = []
    for seed in range(20):
        rng, channel = np.random.default_rng(seed), 0
        equalizers = [dlcv.Equalizer(constellation=constellation, memory=memory) for memory in ("auto", 0)]
        for number in range(70):
            step = 1.0 if not number else 0.05 * (number >= 50)
            channel, sent = (
                channel + step * gaussian(rng, 8, 2),
                rng.choice(dlcv.constellation_points("qpsk"), (2, 116)),
            )
            samples = channel @ sent + 0.2 * gaussian(rng, 8, 116)
            frame = dlcv.Frame(sent[:, :16], samples[:, :16], samples[:, 16:], tx_data=sent[:, 16:])
            errors = [equalizer.process(frame).mse.mean() for equalizer in equalizers]
            losses += [10 * np.log10(errors[0] / errors[1])] * (number >= 50)
    assert np.reshape(losses, (20, -1)).mean(0).max() < 0.3
