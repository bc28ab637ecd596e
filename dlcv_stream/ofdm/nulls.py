"""What the data says of nulls that were measured: whether they serve on more symbols, and how much they let through."""

import numpy as np

from ..compiled.complexes import get, norm
from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, load, splat, store, total
from ..compiled.matrices import TINY, Array, sum_of
from ..receiver.chance import DOUBT, EXACT, HIT, exceeds
from .band import Band
from .interference import powers_in, rank_at, with_hits
from .reading import Layers, Reading, guesses_of, read, residuals_of
from .training import Context, Model

_RAISES = 2  # in a round; each costs a reading


@kernel
def same_interferer(
    band: Band, model: Model, context: Context, layers: Layers, hit: Array
) -> tuple[Model, Reading, bool]:
    """The model with the nulls that it has on more symbols, and whether they serve there.

    To learn them anew would blend pilots, which show all of an interferer, with data that hides a part of it.
    """
    noise = with_hits(model.noise, np.maximum(hit, model.noise.hit))
    other = Model(model.fit, model.symbols, model.track, noise, model.distortions)
    reading = read(band, other, context.motion, layers)
    guesses = guesses_of(band, reading, layers, np.full(len(hit), False))
    residuals = residuals_of(band, other, context.motion, reading, guesses)
    return other, reading, sum_of(powers_in(residuals.errors, noise)) < HIT * sum_of(residuals.free)


@kernel
def with_true_leaks(band: Band, model: Model, context: Context, layers: Layers, reading: Reading) -> Reading:
    """Raise the leaks where symbols lie further from their points than they should.

    Wrong decisions repeat the error of the nulls that they were made by, which then seem surer with each round.
    """
    noise, length = model.noise, len(band.data)
    for _ in range(_RAISES):
        beliefs, raised = reading.beliefs, False
        for at in range(0, len(noise.leaks), WIDTH):
            (side, f), misses, counts = divmod(at, band.width), splat(0.0), splat(0.0)
            for s in range(len(noise.hit) * (rank_at(noise, side, f) > 0)):
                for place in range(s * band.width + f, beliefs.symbols.size * (noise.hit[s] == side), length):
                    miss = norm(get(beliefs.symbols, place) - get(beliefs.means, place)) + load(beliefs.doubts, place)
                    data = load(band.data, place % length)
                    misses, counts = misses + data * miss / load(beliefs.variances, place), counts + data
            ratio = total(misses) / (total(counts) + TINY)
            if exceeds(ratio, total(counts), 1.0, EXACT, DOUBT):  # the next point hides much of a large error
                store(noise.leaks, at, (1.0 + load(noise.leaks, at)) * min(ratio, HIT) * ratio - 1.0, WIDTH)
                raised = True
        if not raised:
            break
        reading = read(band, model, context.motion, layers)
    return reading
