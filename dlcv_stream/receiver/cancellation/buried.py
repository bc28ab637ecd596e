"""A start for layers that the others hide from any linear receiver, however strong they are at the antennas."""

from ...compiled.jit import kernel
from ...compiled.matrices import TINY, Array, abs2, energy, matrix, resized, scaled, sum_of
from ..decisions.model import Segment
from .likelihood import inputs_of, leverages_of, unexplained
from .propagation import Beliefs


@kernel
def unearth(
    segment: Segment, beliefs: Beliefs, turns: Array, layers: Array, buried: Array, rows: Array, loading: float
) -> None:
    """Estimate each `buried` layer from its pilots, with the others' decisions as more inputs, if that errs less."""
    (antennas, length), witness = rows.shape, segment.witness[segment.lead :]
    inputs, sent = resized(rows, antennas + len(layers), length), matrix(len(layers), length)
    size = (energy(rows) / length) ** 0.5  # as loud as all antennas together, so that the loading spares them
    for k in range(len(layers)):
        for i in range(length):
            inputs[antennas + k, i] = scaled(beliefs.means[k, i] * turns[k, i], size * (1 - buried[k]))
            sent[k, i] = segment.sent[layers[k], segment.lead + i] * turns[k, i]
    fitted = inputs_of(inputs, witness, loading * sum_of(witness) / length)
    errors, leverages = unexplained(sent, fitted), leverages_of(fitted, witness)
    for k in range(len(layers)):
        shared = power = estimated = TINY
        for i in range(length):  # the errors become the estimates, with each pilot held out
            z = errors[k, i] = sent[k, i] - scaled(errors[k, i], 1 / (1 - leverages[i]))
            shared += witness[i] * (z * sent[k, i].conjugate()).real
            power, estimated = power + witness[i] * abs2(sent[k, i]), estimated + witness[i] * abs2(z)
        gain = shared / power
        variance = (estimated / gain**2 - power) / sum_of(witness)
        if buried[k] and gain > 0 and 0 < variance < beliefs.variances[k, 0]:
            for i in range(length):
                beliefs.symbols[k, i], beliefs.variances[k, i] = scaled(errors[k, i] / turns[k, i], 1 / gain), variance
