"""A report's pictures of one stream. Users' text never enters them, where it would be read as mathematics."""

import io
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..framing.framer import Framer
from ..loading.spectrum import RANK_FLOOR
from ..receiver.curves import cost_curve
from .capture import BINS, Capture
from .history import StreamHistory, share_of

_BLUE, _ORANGE = "#0072b2", "#e69f00"
_NO_TICKS: dict[str, Any] = {"xticks": [], "yticks": []}


def figures_of(stream: StreamHistory) -> Iterator[tuple[str, bytes]]:
    """Each one's caption and PNG."""
    if stream.points:
        yield "Constellations", _png(_constellations(stream))
        yield "Error and loading over time", _png(_over_time(stream))
    if stream.grid:
        yield f"Slot {stream.grid.seq}, first link", _png(_slot(stream.grid))
    if stream.example:
        yield f"The choice of γ in frame {stream.example[1].seq}, first link", _png(_choice(*stream.example))


def _png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", dpi=100)
    return file.getvalue()


def _constellations(stream: StreamHistory) -> Figure:
    layers = max(len(point.symbols) for point in stream.points)
    columns = min(layers, max(4, math.isqrt(layers)))
    rows, shares = -(-layers // columns), [share_of(point.symbols, len(stream.points)) for point in stream.points]
    few = columns <= 4
    figure = Figure(figsize=(10, 2.7 * rows if few else 10 * rows / columns), layout="constrained" if few else None)
    for layer in range(layers):
        symbols = np.concatenate([share[layer] for share in shares if layer < len(share)])
        reach, axes = 1.3 * float(np.percentile(abs(symbols), 99)) or 1.0, figure.add_subplot(rows, columns, layer + 1)
        axes.plot(symbols.real, symbols.imag, ".", markersize=1.5 if few else 0.5, color=_BLUE)
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", **{} if few else _NO_TICKS)
        axes.set_title(f"layer {layer}" if few else str(layer), fontsize=None if few else 6, pad=None if few else 1)
    return figure


def figures_of_capture(capture: Capture, framer: Framer) -> Iterator[tuple[str, bytes]]:
    yield "Spectrum", _png(_spectrum(capture, framer))
    if framer.seen.threshold and capture.scores:
        yield "Detection", _png(_detection(capture, framer.seen.threshold))


def _spectrum(capture: Capture, framer: Framer) -> Figure:
    figure, layout = Figure(figsize=(10, 3), layout="constrained"), framer.layout
    axes, rate = figure.subplots(), layout.sample_rate or 1
    frequencies = np.fft.fftshift(np.fft.fftfreq(BINS)) * rate
    for powers, colour, label in ((capture.peak, _ORANGE, "peak"), (capture.total / capture.count, _BLUE, "mean")):
        axes.plot(frequencies, 10 * np.log10(np.fft.fftshift(powers) + 1e-30), color=colour, linewidth=1, label=label)
    half = (1 + (framer.framing.rolloff or 0)) / 2 / layout.sps
    axes.axvspan((layout.center - half) * rate, (layout.center + half) * rate, alpha=0.1, label="expected signal")
    axes.set(xlabel="Hz" if layout.sample_rate else "cycles a sample", ylabel="dB", xlim=(-rate / 2, rate / 2))
    axes.legend()
    axes.grid(alpha=0.3)
    return figure


def _detection(capture: Capture, threshold: float) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    axes, (scores, samples) = figure.subplots(), zip(*sorted(capture.scores.values(), key=lambda p: p[1]), strict=True)
    axes.plot(samples, scores, color=_BLUE, linewidth=0.7, label="best score")
    axes.axhline(threshold, color="black", linestyle="--", label="needed for a frame")
    axes.set(xlabel="sample", ylabel="score", ylim=(0, 1.15 * max(threshold, *scores)))
    axes.legend(loc="upper right")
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


def _slot(result: Any) -> Figure:
    data = result.data_mask
    power = np.ravel(result.power)[0]
    maps = {"SNR of layer 0": power / np.where(data, result.noise_var.reshape(-1, *data.shape)[0], np.nan)}
    maps["noise beside the nulls"] = np.where(data, result.noise.reshape(-1, *data.shape)[0], np.nan)
    if result.channel is not None:
        gains = result.channel.reshape(-1, *result.channel.shape[-4:])[0, :, 0]
        maps["channel of layer 0"] = np.where(data.any(0), (abs(gains) ** 2).mean(0), np.nan)
    figure = Figure(figsize=(10, 1.9 * len(maps)), layout="constrained")
    for axes, (title, values) in zip(figure.subplots(len(maps), sharex=True), maps.items(), strict=True):
        image = axes.imshow(10 * np.log10(values + 1e-30), aspect="auto", interpolation="nearest")
        figure.colorbar(image, label="dB", pad=0.01)
        axes.set(title=title, ylabel="symbol")
    axes.set(xlabel="subcarrier")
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
