"""The three experiments of the talk (Tong et al., ICASSP 2016), as a table and as docs/talk.png."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import dlcv_stream as dlcv
from dlcv_stream.simulation import Link

from .rivals import adjoint, large_system
from .tables import decibels, mse, print_table

SETTING = Link(antennas=20, layers=20, pilot_length=24, data_length=24, snr=10, constellation=None, correlation=0)
RULES = {
    "γ = 0": {"method": "fixed", "gamma": 0},
    "10·λmin": {"method": "min-eigenvalue"},
    "Ledoit-Wolf": {"method": "ledoit-wolf"},
    "OAS": {"method": "oas"},
    "RBLW": {"method": "rblw"},
    "temporal": {"method": "temporal"},
    "spatial": {"method": "spatial"},
    "auto": {},
}
GOALS = {"large-system MSE": "mse", "large-system SINR": "sinr"}
NAMES = [*GOALS, *RULES]


def hindsight(pilots, rx_pilots, rx_data, tx_data):
    """Each frame's least MSE over a dense grid of γ."""
    values, vectors = np.linalg.eigh(rx_pilots @ adjoint(rx_pilots))
    cross, rotated = pilots @ adjoint(rx_pilots) @ vectors, adjoint(vectors) @ rx_data
    errors = [
        np.mean(abs(cross / (values + share * values[:, -1:])[:, None] @ rotated - tx_data) ** 2, (1, 2))
        for share in np.logspace(-7, 2, 91)
    ]
    return np.min(errors, axis=0)


def compare(link, frames=400, gaussian_pilots=False):
    """The MSE in dB at the best γ, then under each rule."""
    if gaussian_pilots:  # the data of a longer frame serve as pilots
        drawn = list(replace(link, data_length=link.pilot_length + link.data_length).frames(frames, seed=1))
        (x, truth), (y, data) = (
            np.dsplit(np.array([getattr(frame, name) for frame in drawn], complex), [link.pilot_length])
            for name in ("tx_data", "rx_data")
        )
    else:
        drawn = list(link.frames(frames, seed=1))
        x, y, data, truth = (
            np.array([getattr(frame, name) for frame in drawn], complex)
            for name in ("pilots", "rx_pilots", "rx_data", "tx_data")
        )
    ours = [mse(dlcv.equalize(x, y, data, **options).symbols, truth) for options in RULES.values()]
    theirs = [mse(large_system(x, y, data, goal), truth) for goal in GOALS.values()]
    return [decibels(value) for value in (hindsight(x, y, data, truth), *theirs, *ours)]


def main():
    snrs, lengths = range(0, 35, 5), (20, 24, 32, 40, 60, 80, 120)
    by_snr = [compare(replace(SETTING, snr=snr)) for snr in snrs]
    by_length = [compare(replace(SETTING, pilot_length=length)) for length in lengths]
    alike = [compare(replace(SETTING, pilot_length=length), gaussian_pilots=True) for length in lengths]
    rows = [[snr, best, *(value - best for value in rest)] for snr, (best, *rest) in zip(snrs, by_snr, strict=True)]
    print_table("The talk's setting: dB above the best γ", ["SNR", "MSE at the best γ", *NAMES], rows[::2])

    figure = Figure(figsize=(13, 4), layout="constrained")
    panels = [
        ("DFT pilots, T = 24", "SNR (dB)", snrs, by_snr),
        ("DFT pilots, 10 dB", "pilots T", lengths, by_length),
        ("Pilots distributed like the data, 10 dB", "pilots T", lengths, alike),
    ]
    for axes, (title, label, positions, results) in zip(figure.subplots(1, 3), panels, strict=True):
        best, *curves = np.transpose(results)
        for name, curve in zip(NAMES, curves, strict=True):
            axes.plot(positions, curve, "o" if name == "auto" else "-", label=name, markersize=5)
        axes.plot(positions, best, "k--", label="best γ in hindsight")
        axes.set(
            title=title,
            xlabel=label,
            ylabel="MSE (dB)",
            ylim=(best.min() - 0.5, min(np.max(curves), 4) + 0.5),
        )
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="center right", bbox_to_anchor=(1, 0.5))
    figure.get_layout_engine().set(rect=(0, 0, 0.86, 1))
    figure.savefig(Path(__file__).parents[1] / "docs" / "talk.png", dpi=90)


if __name__ == "__main__":
    main()
