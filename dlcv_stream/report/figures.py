"""A report's pictures of one stream. Users' text never enters them, where it would be read as mathematics."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..loading.spectrum import RANK_FLOOR
from ..receiver.curves import cost_curve
from .history import StreamHistory

_BLUE, _ORANGE = "#0072b2", "#e69f00"


def figures_of(stream: StreamHistory) -> Iterator[tuple[str, bytes]]:
    """Each one's caption and PNG."""
    if stream.points:
        yield "Constellations", _png(_constellations(stream))
        yield "Error and loading over time", _png(_over_time(stream))
    if stream.example:
        yield f"The choice of γ in frame {stream.example[1].seq}, first link", _png(_choice(*stream.example))


def _png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", dpi=100)
    return file.getvalue()


def _constellations(stream: StreamHistory) -> Figure:
    layers = max(len(point.symbols) for point in stream.points)
    figure = Figure(figsize=(10, 2.7), layout="constrained")
    for layer, axes in enumerate(figure.subplots(1, layers, squeeze=False)[0]):
        symbols = np.concatenate([point.symbols[layer] for point in stream.points if layer < len(point.symbols)])
        reach = 1.3 * float(np.percentile(abs(symbols), 99)) or 1.0
        axes.plot(symbols.real, symbols.imag, ".", markersize=1.5, color=_BLUE)
        axes.set(title=f"layer {layer}", xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    return figure


def _over_time(stream: StreamHistory) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    errors, loadings = figure.subplots(1, 2)
    numbers, gammas, noise_vars, mses = (
        np.array(column, float) for column in list(zip(*stream.points, strict=True))[:4]
    )
    style: dict[str, Any] = {"marker": ".", "markersize": 3, "linewidth": 1}
    errors.plot(numbers, 10 * np.log10(noise_vars + 1e-30), color=_BLUE, label="reported noise_var (−SNR)", **style)
    if not np.isnan(mses).all():
        errors.plot(numbers, 10 * np.log10(mses + 1e-30), color=_ORANGE, label="MSE", **style)
    errors.set(xlabel="frame", ylabel="dB")
    errors.legend()
    loadings.plot(numbers, gammas, color=_BLUE, **style)
    loadings.set(xlabel="frame", ylabel="γ", yscale="log" if gammas.any() else "linear")
    for axes in (errors, loadings):
        axes.grid(alpha=0.3)
    return figure


def _choice(frame: Any, result: Any, state: Any) -> Figure:
    def first(value: Any, axes: int) -> Any:
        return np.reshape(value, (-1, *np.shape(value)[np.ndim(value) - axes :]))[0]

    x, y, data = (first(np.atleast_2d(part), 2) for part in (frame.pilots, frame.rx_pilots, frame.rx_data))
    state = type(state)(
        *(first(part, axes) for part, axes in zip(vars(state).values(), (2, 2, 0, 0, 1, 2), strict=True))
    )
    values = state.singular_values[state.singular_values > RANK_FLOOR * state.singular_values[0]]
    gammas, chosen = np.geomspace(1e-3 * values[-1], 100 * values[0], 200), first(result.gamma, 0)
    label = "in use"
    figure = Figure(figsize=(10, 3), layout="constrained")
    curves, spectrum = figure.subplots(1, 2)
    for method, given, colour in (("temporal", None, _BLUE), ("spatial", data, _ORANGE)):
        costs = 10 * np.log10(np.maximum(cost_curve(np.append(gammas, chosen or gammas[0]), x, y, given, state), 1e-30))
        curves.semilogx(gammas, costs[:-1] - costs[:-1].min(), color=colour, label=method)
        if method == first(result.method, 0):
            curves.plot(chosen, costs[-1] - costs[:-1].min(), "o", color="black", label=label)
    curves.set(xlabel="γ", ylabel="cost on the pilots, dB over its least", ylim=(-0.5, 15))
    curves.legend()
    spectrum.semilogy(np.arange(1, len(values) + 1), values, "o", color=_BLUE, label="eigenvalues of Cyy")
    spectrum.xaxis.get_major_locator().set_params(integer=True)
    if chosen > 0:
        spectrum.axhline(chosen, color="black", linestyle="--", label="γ")
    spectrum.legend()
    for axes in (curves, spectrum):
        axes.grid(alpha=0.3)
    return figure
