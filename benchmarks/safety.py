"""Whether any automatic feature ever does harm: each is swept against the same equalizer without it."""

import itertools
from dataclasses import replace

import numpy as np

import dlcv_stream as dlcv
from dlcv_stream.constellations import NAMES
from dlcv_stream.simulation import Link

from .links import describe
from .tables import decibels, print_table

SHAPES = [
    Link(2, 1, 4, pilots="random"),
    Link(4, 1, 16, pilots="random", jammers=1, jnr=20),
    Link(4, 2, 2),
    Link(4, 2, 12),
    Link(8, 4, 4),
    Link(8, 4, 8, pilots="random"),
    Link(8, 2, 16, jammers=1, jnr=20),
    Link(16, 4, 24, pilots="random", jammers=2, jnr=30),
    Link(20, 20, 24, 24),
]


def errors(runs, **options):
    """The MSE of each frame of each run."""
    equalizers = (dlcv.Equalizer(**options) for _ in runs)
    return np.array([[eq.process(frame).mse.mean() for frame in run] for eq, run in zip(equalizers, runs, strict=True)])


def draw(link, frames=30, seed=0):
    """More runs of small links, whose fades are deeper."""
    return [list(link.frames(frames, [seed, run])) for run in range(max(8, 128 // link.antennas))]


def summary(name, losses):
    worst = max(losses, key=losses.get)
    return [name, len(losses), float(np.mean(list(losses.values()))), losses[worst], describe(worst)]


def memory_loss(runs, frames=slice(None)):
    return decibels(errors(runs)[:, frames]) - decibels(errors(runs, memory=0)[:, frames])


def swapped(frame):
    """The first two layers have changed places at the transmitter's ports, and the pilots do not say so."""
    order = [1, 0, *range(2, len(frame.pilots))]
    return replace(frame, pilots=frame.pilots[order], tx_data=frame.tx_data[order])


def memory_rows():
    links = [replace(shape, snr=snr) for shape in SHAPES for snr in (0, 10, 25)]
    fading = [replace(link, correlation=rho) for link in links for rho in (0, 0.5, 0.9, 0.97, 0.99, 0.997, 0.9995, 1)]
    still = [replace(link, correlation=1) for link in links]
    hopping = [replace(link, phase_hops=True) for link in still]
    yield summary("memory: fading", {link: memory_loss(draw(link)) for link in fading})
    yield summary("memory: phase hops", {link: memory_loss(draw(link)) for link in hopping})

    def jump(link):
        runs = [run for seed in range(4) for run in draw(link, 16, seed)]
        return [[*run, replace(other[0], seq=None)] for run, other in zip(runs, runs[1:] + runs[:1], strict=True)]

    def swap(link):
        return [[*run[:-1], swapped(run[-1])] for seed in range(4) for run in draw(link, 17, seed)]

    yield summary("memory: the frame after a jump", {link: memory_loss(jump(link), -1) for link in still})
    yield summary(
        "memory: the frame after layers swap",
        {link: memory_loss(swap(link), -1) for link in still if link.layers > 1},
    )


def option_loss(link, without, **options):
    runs = draw(link, 12)
    return decibels(errors(runs, **without, **options)) - decibels(errors(runs, **without))


def option_rows():
    for memory, correlation in ((0, 0), ("auto", 0.999)):
        links = (
            replace(shape, snr=snr, constellation=name, correlation=correlation)
            for shape, snr, name in itertools.product(SHAPES, (-5, 0, 5, 10, 20, 30), NAMES)
        )
        losses = {link: option_loss(link, {"memory": memory}, constellation=link.constellation) for link in links}
        yield summary(f"constellation, memory={memory}", losses)
    links = [replace(shape, snr=snr, correlation=0) for shape in SHAPES for snr in (-5, 0, 10, 20, 30)]
    for method in ("auto", "temporal", "spatial"):
        losses = {link: option_loss(link, {"method": method}, shrinkage=True) for link in links}
        yield summary(f"shrinkage, {method}", losses)


def main():
    header = ["feature", "cases", "mean", "worst", "worst case"]
    print_table("MSE with a feature, in dB above that without it", header, [*memory_rows(), *option_rows()])
    still = draw(Link(16, 2, 8, snr=0, correlation=1, jammers=1, jnr=20), 60)
    print(f"\nOn a still 16×2 link (T=8, 0 dB, one jammer at 20 dB) memory gains {-memory_loss(still):.2f} dB.")


if __name__ == "__main__":
    main()
