"""The demo's picture: several equalizers on one stream, before and after a jammer appears."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

_COLOURS = ("#999999", "#e69f00", "#0072b2", "#cc79a7", "#009e73")
_FRAMES_SHOWN = 10


def save_comparison(results: Mapping[str, Sequence[Any]], jammer_start: int, path: Path) -> None:
    figure = Figure(figsize=(11, 5.8), layout="constrained")
    top, bottom = figure.subfigures(2, 1, squeeze=False)[:, 0]
    top.suptitle("Symbols under the jammer")
    errors, loadings = bottom.subplots(1, 2)
    for axes, colour, (name, run) in zip(top.subplots(1, len(results)), _COLOURS, results.items(), strict=True):
        symbols = np.concatenate([result.symbols.ravel() for result in run[-_FRAMES_SHOWN:]])
        axes.plot(symbols.real, symbols.imag, ".", markersize=1.5, color=colour)
        axes.set(title=name, xlim=(-1.6, 1.6), ylim=(-1.6, 1.6), aspect="equal", xticks=[], yticks=[])
        errors.plot([10 * np.log10(np.mean(result.mse)) for result in run], color=colour, linewidth=1)
        if run[0].gamma > 0:
            loadings.semilogy([result.gamma for result in run], color=colour, linewidth=1)
    for axes, label in ((errors, "MSE (dB)"), (loadings, "loading γ")):
        axes.axvspan(jammer_start, len(run), color="red", alpha=0.06)
        axes.set(xlabel="frame (shaded: jammed)", ylabel=label, xlim=(0, len(run)))
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=90)
