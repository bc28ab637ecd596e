"""All that an equalizer holds from frame to frame, as arrays that the kernels change in place."""

from typing import Any, NamedTuple

import numpy as np

from ..compiled.jit import inlined, kernel
from ..compiled.matrices import Array, assign, resized
from ..loading.spectrum import Sums

LADDER = (0.0, 0.5, 0.8, 0.95)  # the forgetting factors of `memory="auto"`
TAIL = 128  # estimates that the next segment reads again, enough to measure a phase loop and a variance on


def record(**fields: Any) -> np.dtype:
    """A type for array elements with named fields, compiled or not."""
    return np.dtype((np.record, list(fields.items())), align=True)


LINK = record(
    age=int,
    stale_pilots=bool,
    stale_training=bool,
    allowance=float,  # see `effort`
    spare=int,  # of this frame's data: see `Input`
    # The held training
    length=int,  # 0 if there is none
    kept=int,  # pilots that were not dropped
    inputs=int,
    rank=int,
    interpolates=bool,
    symbols=float,  # in its sums
    validation=int,  # the method that chose `loading`
    loading=float,
    cost=float,
    ambiguous=bool,
    pending=bool,  # no data has followed it yet
    novelty=float,  # of its held-out pilots
    freedom=float,  # the complex samples that its held-out errors are worth
    # The weights in use
    method=int,
    applied=float,  # their loading
    gamma=float,
    alpha=float,
    constant=float,  # the value of the constant input
    learned=bool,  # from decisions
    gathered=int,  # symbols decided since they were fitted
    tail=int,
    # Memory
    rung=int,
    downward=bool,  # which neighbour is scored next
    steps=(float, len(LADDER) - 1),  # smoothed log(cost of rung i + 1 / cost of rung i)
    losses=(int, 2),  # in a row, of each rival to the past in use: see `memory.is_due`
    keeps_past=bool,  # the decisions still train on the rung in use
    turning=float,  # the usual error of held weights that is due to new phases; 0 until known
    noise=float,  # at the inputs, over recent frames
    noise_freedom=float,
    crosstalk_noise=float,  # the same by another witness: see `whiteness`
    crosstalk_freedom=float,
)
LAYER = record(
    gain=float,
    variance=float,  # of the output over the gain
    expected=float,  # that variance, as the pilots had it
    usual_error=float,  # on pilots, over recent frames; 0 until known
    heard=bool,  # the pilots are predicted better than by chance
    power=float,  # of the pilots
    data_power=float,
    tone=complex,  # the pilots' correlation with their predecessors
    centre=float,  # the offset that acquisition found, about which the search goes
    fitted_offset=float,  # that the held training was turned by
    lost=bool,  # the phase has been lost since the pilots
    slips=bool,  # cancellation did not foretell the last pilots
    unit=float,  # the constellation's scale
    # The output is gain·exp(level + j·(phase + offset·t))·x + e, with t = clock at the next symbol.
    clock=float,
    level=float,
    phase=float,
    phase_variance=float,
    offset=float,
    offset_variance=float,
    # All evidence on the offset, which is used only once it is proven
    belief=float,
    precision=float,
    belief_freedom=float,
)


class State(NamedTuple):
    """For L links and F forgetting factors. Filters and sums have a last column for the constant input."""

    links: Array  # (L,) of LINK
    layers: Array  # (L, M) of LAYER
    factors: Array  # (F,)
    filters: Array  # (L, M, N + 1)
    training: Array  # (L, room): see `training.hold`
    tails: Array  # (L, M, TAIL)
    yy: Array  # (L, ·, N + 1, N + 1): the newest frame's, then a past for each factor but 0
    xy: Array  # (L, F + 1, M, N + 1): a past for each factor, then the newest frame's
    xx: Array  # (L, F + 1, M + 1): each layer's Σ|x|², then the number of symbols


def shapes_of(
    links: int, factors: tuple[float, ...], layers: int, antennas: int, length: int, deciding: bool
) -> dict[str, tuple[int, ...]]:
    """Of the complex arrays that training of this `length` needs."""
    inputs, sets = antennas + 1, len(factors) * any(factors) + 1
    rank = inputs if any(factors) else min(inputs, length)
    summed = inputs if deciding or any(factors) else 0
    return {
        "filters": (links, layers, inputs),
        "training": (links, rank * (1 + inputs + layers + length) + length * (antennas + layers + 1)),
        "tails": (links, layers, TAIL * deciding),
        "yy": (links, 1 + sum(factor > 0 for factor in factors), summed, summed),
        "xy": (links, sets, layers, summed),
    }


def empty_state(factors: tuple[float, ...], shapes: dict[str, tuple[int, ...]]) -> State:
    links, sets, layers, _ = shapes["xy"]
    return State(
        links=np.zeros(links, LINK),
        layers=np.zeros((links, layers), LAYER),
        factors=np.array(factors),
        xx=np.zeros((links, sets, layers + 1)),
        **{name: np.zeros(shape, np.complex128) for name, shape in shapes.items()},
    )


def with_room_for(state: State, shapes: dict[str, tuple[int, ...]]) -> State:
    """The same state, with arrays at least this large."""
    for name, shape in shapes.items():
        array = getattr(state, name)
        if shape[-1] > array.shape[-1]:
            widths = [(0, max(wanted - size, 0)) for wanted, size in zip(shape, array.shape, strict=True)]
            state = state._replace(**{name: np.pad(array, widths)})
    return state


@kernel
def scratch_state(like: State, layers: int, antennas: int, deciding: bool) -> State:
    """For one link and one frame. It holds no training."""
    summed = (antennas + 1) * deciding
    return State(
        np.zeros(1, LINK),
        np.zeros((1, layers), LAYER),
        like.factors,
        np.empty((1, layers, antennas + 1), np.complex128),
        np.empty((1, 0), np.complex128),
        np.empty((1, layers, TAIL * deciding), np.complex128),
        np.empty((1, 1, summed, summed), np.complex128),
        np.empty((1, 1, layers, summed), np.complex128),
        np.zeros((1, 1, layers + 1)),
    )


@inlined
def remembers(state: State) -> bool:
    return state.factors[-1] > 0


@inlined
def newest_of(state: State, link: int) -> Sums:
    return Sums(state.yy[link, 0], state.xy[link, -1], state.xx[link, -1, :-1], state.xx[link, -1, -1])


@inlined
def past_of(state: State, link: int, rung: int) -> Sums:
    size = state.xx[link, rung, -1] if remembers(state) else 0.0
    return Sums(state.yy[link, rung - len(state.factors)], state.xy[link, rung], state.xx[link, rung, :-1], size)


@kernel
def set_newest(state: State, link: int, sums: Sums) -> None:
    layers, inputs = state.xy.shape[2:]
    assign(state.yy[link, 0], resized(sums.yy, inputs, inputs), 1.0)
    assign(state.xy[link, -1], resized(sums.xy, layers, inputs), 1.0)
    for m in range(layers):
        state.xx[link, -1, m] = sums.xx[m]
    state.xx[link, -1, -1] = sums.size
