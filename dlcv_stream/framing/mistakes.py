"""When samples give no frame: the usual mistakes, each tried on an excerpt."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..frames import Samples
from ..settings import values_of
from .framer import Framer
from .keywords import MAX_SPS, Framing
from .layout import Layout

_EXCERPT = 1 << 19  # values
_PIECE = 1 << 14  # samples that are pushed at a time
_ENOUGH = 4  # frames
_USUAL_SPS = 1, 2, 3, 4, 5, 8, 10, 16
_USUAL_CHANNELS = 1, 2, 3, 4, 5, 6, 8, 16
_FALSE_ALARMS = 1e-11  # so that all trials together give a false hint once in 10,000 files
_AS_GOOD = 0.3  # nats a pilot, or 1.3 dB: remedies that are so close cannot be told apart
_BINS = 1024
_RISE = 2.0  # times the floor: a band that holds a signal


def excerpt_of(chunks: Iterable[Samples]) -> np.ndarray:
    """The loudest stretch, which is the likeliest to hold bursts."""
    held: list[tuple[np.ndarray, float]] = []
    best, loudest = held, -1.0
    for chunk in chunks:
        values = np.nan_to_num(chunk.values, posinf=0, neginf=0)
        held = [*held, (values, float((abs(values) ** 2).sum()))]
        while sum(part.size for part, _ in held[1:]) >= _EXCERPT or len(held[0][0]) != len(values):
            held = held[1:]
        if (energy := sum(each for _, each in held)) > loudest:
            best, loudest = held, energy
    return np.hstack([part for part, _ in best])


def remedy_for(layout: Layout, values: np.ndarray, interleaved: bool) -> str | None:
    """The options under which these samples give the best frames. If `interleaved`, their channels may be wrong."""
    given = values_of(layout.framing, Framing) | {"sample_rate": layout.sample_rate, "false_alarms": _FALSE_ALARMS}
    given["data_length"], found = int(layout.positions[-1]) + 1 - len(layout.positions), []
    for changes in _trials(layout, values, interleaved):
        options: dict[str, Any] = given | changes
        channels, sps = options.pop("channels", len(values)), options["sps"]
        if layout.framing.symbol_rate and layout.sample_rate:
            sps = layout.sample_rate / options["symbol_rate"]
        options["rolloff"] = options["rolloff"] if sps >= 1 + (options["rolloff"] or 0) else None
        samples = values.T.ravel()[: values.size // channels * channels].reshape(-1, channels).T
        try:
            lead = _lead_of(Framer(layout.pilots, **options), samples)
        except ValueError:  # such as too few pilots for so many channels
            continue
        if lead is not None:
            found.append((lead, " ".join(_flag(*change) for change in changes.items())))
    return ", or with ".join([flags for lead, flags in found if lead > max(found)[0] - _AS_GOOD][:2]) or None


def _lead_of(framer: Framer, samples: np.ndarray) -> float | None:
    """The best score less its threshold, if there is a frame."""
    for start in range(0, samples.shape[1], _PIECE):
        framer.push(samples[:, start : start + _PIECE])
        if framer.frames >= _ENOUGH:
            break
    framer.flush()
    return framer.seen.best[0] - (framer.seen.threshold or 0) if framer.frames else None


def _trials(layout: Layout, values: np.ndarray, interleaved: bool) -> Iterator[dict[str, Any]]:
    """The likeliest first."""
    framing, rate = layout.framing, layout.sample_rate
    center = _center_of(values)
    measured = _sps_of(values)

    def spaced(sps: float) -> dict[str, Any]:
        return {"symbol_rate": float(f"{rate / sps:.6g}")} if framing.symbol_rate and rate else {"sps": sps}

    others = [sps for sps in dict.fromkeys([*measured, *_USUAL_SPS]) if sps != layout.sps]
    yield from map(spaced, others)
    if not framing.conjugate and np.iscomplexobj(values):
        yield {"conjugate": True}
    if framing.max_offset < 0.5:
        yield {"max_offset": 0.5}
    if interleaved:
        yield from ({"channels": count} for count in _USUAL_CHANNELS if count != len(values))
    if rate and abs(center - layout.center) * max([layout.sps, *measured]) > framing.max_offset:
        tuned = {"center": float(f"{center * rate:.4g}")}
        yield from (tuned, *(tuned | spaced(sps) for sps in measured if sps in others))


def _center_of(values: np.ndarray) -> float:
    """The middle of the strongest band, in cycles a sample; for real samples a positive one."""
    from scipy.signal import welch

    frequencies, powers = welch(
        values, nperseg=min(_BINS, values.shape[1]), return_onesided=not np.iscomplexobj(values)
    )
    order = frequencies.argsort()
    frequencies, powers = frequencies[order], powers.sum(0)[order]
    if not (strong := powers > max(_RISE * np.quantile(powers, 0.1), np.quantile(powers, 0.99) / _RISE**2)).any():
        return 0.0
    return float(np.average(frequencies[strong], weights=powers[strong]))


def _sps_of(values: np.ndarray) -> list[float]:
    """As the lines in the signal's power show it, which rises and falls once a symbol."""
    from scipy.ndimage import uniform_filter1d
    from scipy.signal import hilbert

    powers = (abs(values if np.iscomplexobj(values) else hilbert(values)) ** 2).sum(0, dtype=float)
    # Bursts differ in timing, so short pieces add their spectra, and a line stands out against its neighbours.
    length = min(16 * _BINS, len(powers))
    pieces = powers[: len(powers) // length * length].reshape(-1, length)
    lines = (abs(np.fft.rfft(pieces - pieces.mean(1, keepdims=True))) ** 2).sum(0)
    lines = uniform_filter1d(lines, 3) / (uniform_filter1d(lines, 129) + 1e-300)
    lines[: max(length // MAX_SPS, 32)] = 0
    if not lines.max() > _RISE:
        return []
    sps = length / int(lines.argmax())
    return [round(sps) if abs(sps - round(sps)) < 2e-3 * sps else round(sps, 3)]


def _flag(name: str, value: Any) -> str:
    return f"--{name.replace('_', '-')}" + ("" if value is True else f" {value:.10g}")
