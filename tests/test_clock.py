from fractions import Fraction

import numpy as np
import pytest

from dlcv_stream.clock import Clock, stamp_of_pair, stamp_of_text
from dlcv_stream.frames import UNKNOWN_GAP, Frame, Lost
from dlcv_stream.framing import Framer, Samples, Tag

EPOCH = 1_790_000_000


def pair(sample, rate):
    seconds, fraction = divmod(Fraction(1, 4) + Fraction(sample) / Fraction(rate), 1)
    return EPOCH + seconds, float(fraction)


@pytest.mark.parametrize("rate", [2.4e6, 7.68e6, 1e8 / 3, 491.52e6])
def test_gaps_are_exact_to_the_sample_at_unix_times(rate):
    rng, clock, stored, sent = np.random.default_rng(0), Clock(), 0, 0
    clock.gap(0, stamp_of_pair(pair(0, rate)), rate)
    for _ in range(300):
        count, lost = int(10 ** rng.uniform(0, 10)), int(rng.choice([0, 0, 1, 12_345_678]))
        stored, sent = stored + count, sent + count + lost
        assert clock.gap(stored, stamp_of_pair(pair(sent, rate)), rate) == lost


@pytest.mark.parametrize(
    ("first", "second", "gap"),
    [
        ("00.000", "00.004", 0),
        ("00.000", "00.006", UNKNOWN_GAP),
        ("00", "01", 0),
        ("00.000000", "00.004097", UNKNOWN_GAP),
        ("00.000000000", "00.004097000", 1),
        ("00.000000000", "00.004000000", UNKNOWN_GAP),
    ],
)
def test_a_stamp_is_as_exact_as_its_digits(first, second, gap):
    clock = Clock()
    clock.gap(0, stamp_of_text(f"2026-01-01T00:00:{first}Z"), 1e6)
    assert clock.gap(4096, stamp_of_text(f"2026-01-01T00:00:{second}Z"), 1e6) == gap


@pytest.mark.parametrize(
    "text", ["2017-01-01T00:00:00Z", "2016-12-31t23:59:60z", "2017-01-01T00:00:00", "2016-12-31T18:30:00.0-0530"]
)
def test_times_are_utc_unless_they_say_otherwise(text):
    assert stamp_of_text(text)[:2] == (1_483_228_800, 0)


@pytest.mark.parametrize("chunk", [1, 7, 1000])
@pytest.mark.parametrize(("tagged_rate", "given_rate"), [(1e6, None), (4e6, 1e6)])
def test_a_fresh_rx_time_keeps_periodic_frames_in_place_and_counts_the_loss(chunk, tagged_rate, given_rate):
    values = np.delete(np.arange(200.0), slice(45, 73))
    tags = [Tag(0, "rx_time", value=pair(0, 1e6)), Tag(0, "rx_rate", value=tagged_rate)]
    tags += [Tag(at, "rx_time", value=pair(int(values[at]), 1e6)) for at in (21, 45, 100)]
    framer, items = Framer([1, -1], period=10, sample_rate=given_rate), []
    for at in range(0, len(values), chunk):
        items += framer.push(Samples(values[at : at + chunk], tags=[t for t in tags if at <= t.offset < at + chunk]))
    frames = [item for item in items if isinstance(item, Frame)]
    assert [(frame.seq, frame.rx_pilots[0, 0]) for frame in frames] == [(i, 10 * i) for i in (*range(4), *range(8, 20))]
    assert [item.count for item in items if isinstance(item, Lost)] == [4] == [framer.broken]
    assert frames[-1].time == pytest.approx(EPOCH + 0.25 + 190e-6, abs=1e-6, rel=0)
