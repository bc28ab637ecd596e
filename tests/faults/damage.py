"""Ways to harm bytes and processes."""

import resource


def mutated(rng, data):
    """A few changes, mostly to the bytes that give structure."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 5)):
        at = int(rng.integers(len(data) + 1))
        patch = [rng.bytes(1), rng.bytes(4), b"\xff" * 8, b"\0" * 4, b"", bytes(data[at // 2 : at // 2 + 20])][
            rng.integers(6)
        ]
        data[at : at + int(rng.choice([0, len(patch), len(patch), len(patch), 8]))] = patch
    return bytes(data[: rng.integers(len(data) + 1)] if rng.random() < 0.05 else data)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
