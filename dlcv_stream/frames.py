"""The values that everything passes: `Samples` become a `Frame`, and that an `Equalized`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

Method = Literal["auto", "temporal", "spatial", "fixed", "min-eigenvalue", "ledoit-wolf", "oas", "rblw"]
METHODS: tuple[str, ...] = get_args(Method)
STATUSES = ("refused", "non-finite", "silent", "untrained", "stale", "ambiguous-pilots", "no-signal", "mismatch", "ok")
LABELS = ("stream", "seq", "meta", "start", "time", "cut")  # the fields that a result repeats from its frame
UNKNOWN_GAP = -1
MAX_ANTENNAS, MAX_LAYERS, MAX_AXES = 1024, 256, 8
MAX_GRID_LAYERS, MAX_GRID_ELEMENTS = 64, 1 << 24


class Tag(NamedTuple):
    """A mark on a sample: a GNU Radio tag, or a SigMF annotation."""

    offset: int
    name: str | None = None
    length: int | None = None  # in samples
    value: Any = None  # of `rx_time`, as (whole seconds, fraction), and of `rx_rate`


class Samples(NamedTuple):
    """A chunk of a stream.

    Attributes:
        values: (N, n)
        start: The index of the first; by default the one after the last chunk. A jump is a gap.
        tags: Those on these samples.
        gap: Samples missing before these that `start` does not count, or `UNKNOWN_GAP`.
        time: Of the first, in seconds. With `rate`, in samples a second, it holds until the next.
        last: The stream breaks off after these, as after a burst.
        meta: For the frames that these samples complete.
        frequency: That to which the radio was tuned, in Hz.
    """

    values: Any
    start: int | None = None
    tags: Sequence[Tag] = ()
    gap: int = 0
    time: float | None = None
    rate: float | None = None
    stream: str = ""
    arrival: float | None = None
    last: bool = False
    meta: Any = None
    frequency: float | None = None


class Cut(NamedTuple):
    """How a framer cut a frame from samples.

    Attributes:
        taps: Of each antenna.
        delay: How many of them come after the symbol's own sample.
        conjugate: The conjugates of the inputs follow them.
        coarse_offset: The carrier offset that was found, in cycles a symbol. It is still in the samples.
        clock_offset: The share by which the symbols were found to be longer than stated.
        ambiguous: The pilots fit as well at another time or frequency.
        spare: Where the frame runs until its signal ends, how many of its last symbols may be past that end.
        symbol_rate: In baud, where the sample rate is known.
        frequency: That of the signal without its offset, in Hz, where the source knows its own.
    """

    taps: int = 1
    delay: int = 0
    conjugate: bool = False
    coarse_offset: float = 0.0
    clock_offset: float = 0.0
    ambiguous: bool = False
    spare: int = 0
    symbol_rate: float | None = None
    frequency: float | None = None


@dataclass(eq=False, slots=True)
class Frame:
    """Training, data or both, for N antennas and M layers. Leading axes are independent links.

    Attributes:
        pilots: (..., M, T) as sent, on the scale of the data. Without them the last ones hold.
        rx_pilots: (..., N, T) as received.
        rx_data: (..., N, D) as received.
        stream: The name of the sequence that this frame belongs to.
        seq: The frame's number. A step other than 1 shows that frames were lost.
        meta: Anything; passed through.
        reset: Forget the stream's past before this frame.
        constellation: Overrides the equalizer's, for this frame.
        tx_data: (..., M, D), the true symbols. Used only to score the result.
        start: The input sample of the first pilot, where a framer cut this frame.
        time: When the frame was on the air, in seconds, where the source knows.
        pilot_positions: (T,), which of the frame's T + D symbols were the pilots. By default the first.
        arrival: When it came off a socket, in Unix seconds.
        cut: What the framer found, where one cut this frame.
        grid: (..., N, symbols, subcarriers), in place of `rx_pilots` and `rx_data`. `pilots` and `tx_data` are then
            sent grids.
        pilot_mask: For a grid, (symbols, subcarriers).
        data_mask: For a grid, the same or (subcarriers,). By default all the rest is data.
    """

    pilots: ArrayLike | None = None
    rx_pilots: ArrayLike | None = None
    rx_data: ArrayLike | None = None
    stream: str = ""
    seq: int | None = None
    meta: Any = None
    reset: bool = False
    constellation: Any = None
    tx_data: ArrayLike | None = None
    start: int | None = None
    time: float | None = None
    pilot_positions: ArrayLike | None = None
    arrival: float | None = None
    cut: Cut | None = None
    grid: ArrayLike | None = None
    pilot_mask: ArrayLike | None = None
    data_mask: ArrayLike | None = None

    @property
    def carrier_offset(self) -> float:
        """What a framer found. A grid is without it already, and counts it in cycles a sample."""
        return self.cut.coarse_offset if self.cut else 0.0


@dataclass(eq=False, slots=True)
class Equalized:
    """One frame's result: symbols = gain·x + e, and noise_var = E|e|²/gain².

    Values per link are plain scalars for one link, and arrays over the leading axes otherwise.

    Attributes:
        symbols: (..., M, D) in the precision of the input.
        gamma: Per link, the loading of the averaged covariance.
        alpha: Per link, the weight of that covariance: 1 without `shrinkage`.
        method: Per link, the rule that chose γ.
        memory: Per link, the forgetting factor in use.
        status: Per link, one of `STATUSES`.
        age: Per link, frames since its training.
        gain: (..., M)
        noise_var: (..., M); infinite where the link is unusable.
        weights: (..., N, M). On pilots alone, symbols = (weightsᴴ·rx_data − dc_offset)·exp(−2πj·carrier_offset·t),
            with t counting from the first data symbol.
        bits: (..., M, D, K) hard decisions, K bits a symbol, on request.
        llrs: (..., M, D, K) values of log P(0)/P(1), on request.
        mse: (..., M) against the frame's `tx_data`, where it had that.
        carrier_offset: (..., M) in cycles a symbol, as removed.
        dc_offset: (..., M), the constant that was removed.
        power: (..., M), the mean |x|² of the data as sent. The SNR is power / noise_var.
        error: Why the frame was refused.
        count: This answer's number within its stream, where a block numbered it.
        arrival: That of the frame, where a block answered it.
        bytes: (..., M, B) hard decisions, packed with the first bit highest.
        cancelled: (..., M), with a constellation: whether neighbours were cancelled. `weights` are the linear part.
        data_mask: Only for a grid. Then `symbols`, `gain`, `noise_var`, `bits` and `llrs` are grids too, and they,
            `channel`, `noise` and `mean_delay` are as in an `EqualizedGrid`. `gamma` is the mean of `noise`.
    """

    symbols: np.ndarray
    gamma: Any
    alpha: Any
    method: Any
    memory: Any
    status: Any
    age: Any
    gain: np.ndarray
    noise_var: np.ndarray
    weights: np.ndarray | None = None
    stream: str = ""
    seq: int | None = None
    meta: Any = None
    start: int | None = None
    time: float | None = None
    bits: np.ndarray | None = None
    llrs: np.ndarray | None = None
    mse: np.ndarray | None = None
    carrier_offset: np.ndarray | None = None
    error: str | None = None
    count: int | None = None
    arrival: float | None = None
    dc_offset: np.ndarray | None = None
    power: np.ndarray | None = None
    cut: Cut | None = None
    bytes: np.ndarray | None = None
    cancelled: np.ndarray | None = None
    data_mask: np.ndarray | None = None
    channel: np.ndarray | None = None
    noise: np.ndarray | None = None
    mean_delay: np.ndarray | None = None


@dataclass(eq=False, slots=True)
class Unreadable:
    """A message that was meant as a frame but cannot be read as one. It is answered with `refused`."""

    error: str
    payload: bytes
    training: bool = True  # it may have held pilots
    stream: str = ""
    seq: int | None = None
    meta: Any = None
    start: int | None = None
    time: float | None = None
    arrival: float | None = None
    cut: Cut | None = None


@dataclass(eq=False, slots=True)
class Lost:
    """Stands in a stream where frames were dropped, so that what follows is known to be stale."""

    stream: str = ""
    count: int = 1
    arrival: float | None = None


def statuses_of(result: Equalized) -> list[str]:
    """Each link's status."""
    return [result.status] if isinstance(result.status, str) else result.status.ravel().tolist()


def in_order(result: Equalized) -> Equalized:
    """A grid's result as a frame's: its data symbol after symbol, with each layer's mean gain and error."""
    if (data := result.data_mask) is None or not result.symbols.size:
        return result
    gain = result.gain[..., data]
    # The mean of unbiased errors has no bound in a fade. That of the errors that the gains leave has.
    power = 1.0 if result.power is None else result.power[..., None]
    with np.errstate(all="ignore"):
        left = np.mean(1 / (1 + result.noise_var[..., data] / power), -1, keepdims=True)
        noise_var = (power * (1 / left - 1))[..., 0]
    symbols = result.symbols[..., data]
    return replace(
        result, symbols=symbols, gain=gain.mean(-1), noise_var=noise_var, bits=None, llrs=None, data_mask=None
    )


def snr_of(result: Equalized) -> float:
    """In dB, over all links and layers."""
    result = in_order(result)
    noise = sum(result.noise_var.ravel().tolist())
    signal = result.noise_var.size if result.power is None else sum(result.power.ravel().tolist())
    ratio = signal / noise if noise else math.inf
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


def refusal(frame: Frame | Unreadable, error: str) -> Equalized:
    """The answer to a frame that could not be processed."""
    return Equalized(
        symbols=np.zeros((0, 0), np.complex64),
        gamma=0.0,
        alpha=1.0,
        method="",
        memory=0.0,
        status="refused",
        age=0,
        gain=np.zeros(0),
        noise_var=np.zeros(0),
        error=error,
        **{name: getattr(frame, name) for name in LABELS},
    )
