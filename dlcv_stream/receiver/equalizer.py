"""The equalizer that every interface calls."""

import copy
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from ..checks import as_array
from ..frames import MAX_ANTENNAS, MAX_LAYERS, Equalized, Frame
from ..settings import configured, with_keywords
from .engine import Engine
from .extent import Extent
from .inputs import DOUBLE, check_positions, check_training, for_each_link, precision_of, stacked
from .options import OptionKeywords, Options
from .snapshot import Snapshot, snapshot
from .state import LADDER, LAYER, LINK, State, empty_state, shapes_of, with_room_for

MAX_STATE_BYTES = 1 << 31


def _without_training(links: int) -> State:
    return empty_state((0.0,), shapes_of(links, (0.0,), 0, 0, 0, False))


_STATELESS = _without_training(0)


class Equalizer:
    """Equalizes one stream of frames, and remembers as much of the past as helps.

    Its keywords are described in `Options`. It can be copied and pickled at any point in a stream.

    >>> from dlcv_stream.simulation import Link
    >>> equalizer = Equalizer(constellation="qpsk")
    >>> results = [equalizer.process(frame) for frame in Link(jammers=1).frames(20)]
    >>> results[-1].status, results[-1].symbols.shape
    ('ok', (2, 144))
    """

    @configured(Options)
    def __init__(self, options: Options) -> None:
        self.options = options
        self._engine = Engine(self.options)
        self._factors = LADDER if self.options.memory == "auto" else (float(self.options.memory),)
        self.reset()

    def __copy__(self) -> "Equalizer":
        """Kernels change the state in place, so even a shallow copy needs its own."""
        return copy.deepcopy(self)

    def reset(self) -> None:
        """Forget the training, the pilots and the memory."""
        self._state = _STATELESS
        self._shape: tuple[int, ...] = ()  # (..., N) of the training
        self._pilots: np.ndarray | None = None
        self._pilots_stale = False
        self._real = False
        self._room = 0, False  # the pilots, and the constellation or none, that the state was last made fit for
        self._seq: int | None = None

    @property
    def state(self) -> Snapshot | None:
        """A copy of the rolling covariances in use, with their SVD; None before any training."""
        return snapshot(self._state, self._shape[:-1]) if self._shape else None

    @property
    def nbytes(self) -> int:
        """How much is held between frames."""
        return sum(array.nbytes for array in self._state) + getattr(self._pilots, "nbytes", 0)

    def bytes_for(self, pilots: tuple[int, ...], rx_pilots: tuple[int, ...]) -> int:
        """The most that `nbytes` is after a first training of these shapes."""
        (layers, _), (antennas, length) = (1, 1, *pilots)[-2:], (1, 1, *rx_pilots)[-2:]
        links = math.prod(rx_pilots[:-2]) if length else 0
        shapes = shapes_of(links, self._factors, layers, antennas, length, True)
        records = LINK.itemsize + layers * LAYER.itemsize + 8 * shapes["xy"][1] * (layers + 1)
        return 16 * sum(map(math.prod, (pilots, *shapes.values()))) + links * records

    def process(self, frame: Frame, admit: Callable[[Extent], float] | None = None) -> Equalized:
        """Train on the frame's pilots if it has any, and equalize its data if it has any.

        `admit` sees the frame's size before anything is allocated, and may refuse it with a `ValueError`. It returns
        the seconds that the search for better candidates may take.

        Raises:
            ValueError: naming the field at fault. The frame then counts as missed, and changes nothing else.
        """
        try:
            pilots, rx_pilots, rx_data = self._check(frame)
            shape = rx_pilots.shape[:-1]
            held = self._state.filters.shape[1] if self._shape and not frame.reset else 0
            training = rx_pilots.shape[-1] > 0
            layers = pilots.shape[-2] if training or not held else held
            request = self._engine.request(frame, layers, rx_data, trained=training or held > 0)
            allowance = math.inf
            if admit:
                size, points = precision_of(rx_data.dtype).itemsize, request[0].points.shape[1]
                allowance = admit(Extent(pilots.shape, rx_pilots.shape, layers, rx_data.shape[-1], size, points))
            sent = for_each_link(pilots, shape[:-1]) if training else np.zeros((1, layers, 0), DOUBLE)
            afresh = shape != self._shape or layers != held
            state = self._new_state(shape, layers, rx_pilots.shape[-1]) if afresh else self._state
        except ValueError:
            self.miss(frame.seq, frame.rx_pilots is not None or frame.pilots is not None or frame.reset)
            raise

        if frame.reset:
            self.reset()
        self._follow(frame.seq)
        if frame.pilots is not None:
            self._pilots, self._pilots_stale = pilots.copy(), False
        room = rx_pilots.shape[-1], len(request[0].shapes) > 0
        if (training or held) and (afresh or room != self._room):
            shapes = shapes_of(len(state.links), self._factors, layers, shape[-1], *room)
            self._state, self._room = with_room_for(state, shapes), room
            state = self._state
        if training:
            self._shape, self._real = shape, pilots.dtype.kind != "c" and rx_pilots.dtype.kind != "c"
        if self._pilots_stale:
            state.links["stale_pilots"] = True
        real = self._real and rx_data.dtype.kind != "c"
        return self._engine.run(frame, request, state, sent, stacked(rx_pilots, DOUBLE), rx_data, real, allowance)

    def miss(self, seq: int | None, training: bool = True) -> None:
        """Note a frame that could not be processed. If it held training, what is held here is now stale."""
        self._follow(seq)
        if training:
            self._go_stale()

    def _follow(self, seq: Any) -> None:
        if isinstance(seq, int | np.integer):
            if self._seq is not None and seq != self._seq + 1:
                self._go_stale()
            self._seq = int(seq)
        elif self._seq is not None:
            self._seq += 1

    def _go_stale(self) -> None:
        self._pilots_stale = True
        self._state.links["stale_training"] = True

    def _check(self, frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pilots in force, and the received arrays; those that the frame lacks have no columns."""
        if frame.seq is not None and not isinstance(frame.seq, int | np.integer):
            raise ValueError(f"seq must be an integer, not {type(frame.seq).__name__}")
        if frame.grid is not None:
            raise ValueError("the frame holds a grid: give it to a GridEqualizer or an EqualizerBlock")
        pilots = None if frame.reset else self._pilots
        if frame.pilots is not None:
            pilots = as_array("pilots", frame.pilots, MAX_LAYERS)
        if frame.rx_pilots is not None:
            if pilots is None:
                raise ValueError("pilots are not held for this stream: resend them with rx_pilots")
            arrays = check_training(pilots, frame.rx_pilots, frame.rx_data)
            if frame.pilot_positions is not None:
                check_positions(frame.pilot_positions, pilots.shape[-1], arrays[2].shape[-1])
            return arrays
        shape = () if frame.reset else self._shape
        if frame.rx_data is not None:
            rx_data = as_array("rx_data", frame.rx_data, MAX_ANTENNAS)
            if shape and rx_data.shape[:-1] != shape:
                raise ValueError(f"rx_data has shape {rx_data.shape}, but the training had {(*shape, 'T')}")
        elif frame.pilots is not None or frame.reset:
            rx_data = np.empty((*(shape or (1,)), 0), np.complex64)
        else:
            raise ValueError("the frame has none of pilots, rx_pilots and rx_data")
        return np.empty((1, 0)) if pilots is None else pilots, rx_data[..., :0], rx_data

    def _new_state(self, shape: tuple[int, ...], layers: int, length: int) -> State:
        if not length:  # data before any training needs no sums
            return _without_training(math.prod(shape[:-1]))
        links, antennas = math.prod(shape[:-1]), shape[-1]
        size = self.bytes_for((layers, length), (*shape, length))
        if size > MAX_STATE_BYTES:
            raise ValueError(
                f"rx_pilots of {links} links and {antennas} antennas need {size >> 20} MiB of state, "
                f"and the limit is {MAX_STATE_BYTES >> 20} MiB; memory=0 needs less"
            )
        return empty_state(self._factors, shapes_of(links, self._factors, layers, antennas, length, False))


@with_keywords(Options)
def equalize(
    pilots: ArrayLike, rx_pilots: ArrayLike, rx_data: ArrayLike, **options: Unpack[OptionKeywords]
) -> Equalized:
    """Equalize one frame on its own: symbols = Wᴴ rx_data, with W = (α Cyy + γ I)⁻¹ Cyx.

    Args:
        pilots: (..., M, T), as sent.
        rx_pilots: (..., N, T), as received.
        rx_data: (..., N, D), as received.
        options: Those of `Options`. With one frame, `memory` has no effect.

    >>> pilots = np.array([1, -1, -1, 1, 1, -1])
    >>> channel = np.array([[0.5j], [2.0]])
    >>> equalize(pilots, channel * pilots, channel * [1, 1, -1]).symbols.real.round(2)
    array([[ 1.,  1., -1.]])
    """
    engine = _engine_for(options) if options else _DEFAULT_ENGINE
    pilots, rx_pilots, rx_data = check_training(as_array("pilots", pilots, MAX_LAYERS), rx_pilots, rx_data)
    real = rx_data.dtype.kind != "c" and rx_pilots.dtype.kind != "c" and pilots.dtype.kind != "c"
    request = engine.request(_UNLABELLED, pilots.shape[-2], rx_data)
    sent = for_each_link(pilots, rx_pilots.shape[:-2])
    return engine.run(_UNLABELLED, request, _STATELESS, sent, stacked(rx_pilots, DOUBLE), rx_data, real)


_UNLABELLED, _DEFAULT_ENGINE = Frame(), Engine(Options())


def _engine_for(options: OptionKeywords) -> Engine:
    if isinstance(options.get("constellation"), str | None):
        try:
            return _shared_engine(**options)
        except TypeError:  # an unhashable value, which `Options` will name
            pass
    return Engine(Options(**options))


@functools.lru_cache(maxsize=64, typed=True)
def _shared_engine(**options: Any) -> Engine:
    return Engine(Options(**options))
