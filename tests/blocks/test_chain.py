import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream.blocks import Block, EqualizerBlock, Fan, FramerBlock, chain, run
from dlcv_stream.frames import Lost, Samples
from dlcv_stream.simulation import Link
from tests.oracles import error_db

FRAMES = list(Link(4, 2, 8, 20).frames(6))


class Pairs(Block):
    def __init__(self):
        self.held, self.closed = [], False

    def process(self, item):
        self.held.append(item)
        return self.flush() if len(self.held) == 2 else ()

    def flush(self):
        held, self.held = tuple(self.held), []
        return [held] if held else []

    def close(self):
        self.closed = True


def test_what_a_flush_gives_up_passes_the_later_blocks():
    assert list(chain("abcde", Pairs(), Pairs())) == [(("a", "b"), ("c", "d")), (("e",),)]
    assert list(chain([["a", "b", "c"]], Fan(Pairs(), Block()))) == [("a", "b"), "a", "b", "c", ("c",)]


def test_a_failure_closes_every_block_and_flushes_none():
    class Failing(Block):
        def process(self, item):
            raise RuntimeError("broken")

    first, last = Pairs(), Pairs()
    with pytest.raises(RuntimeError, match="broken"):
        run("abc", first, Failing(), last)
    assert first.closed and last.closed


@pytest.mark.parametrize("threads", [1, 2])
def test_each_stream_has_its_own_state(threads):
    streams = {name: list(Link(16, 2, 8, 200).frames(6, seed)) for seed, name in enumerate("abc")}
    mixed = [replace(streams[name][i], stream=name) for i in range(6) for name in streams]
    results = list(chain([mixed], EqualizerBlock(threads=threads)))
    assert [(r.stream, r.count) for r in results] == [(frame.stream, frame.seq) for frame in mixed]
    for offset, frames in enumerate(streams.values()):
        alone = dlcv.Equalizer()
        np.testing.assert_array_equal(
            [r.symbols for r in results[offset::3]], [alone.process(f).symbols for f in frames]
        )


def test_streams_are_bounded_in_number_and_expire():
    arrivals = [("a", 0), ("b", 1), ("c", 2), ("b", 9), ("c", 11), ("a", 12)]
    frames = [replace(FRAMES[0], stream=name, arrival=time) for name, time in arrivals]
    results = list(chain(frames, EqualizerBlock(max_streams=2, expire=10)))
    assert [result.status for result in results] == ["ok", "ok", "refused", "ok", "ok", "refused"]
    assert "2 streams" in results[2].error


def test_state_is_bounded_in_size():
    large = replace(next(Link(200, 2, 8).frames()), stream="large")
    results = list(chain([FRAMES[0], large, FRAMES[1]], EqualizerBlock(max_state=1)))
    assert [result.status for result in results] == ["ok", "refused", "ok"]
    assert "1 MiB" in results[1].error


def test_a_refused_frame_reserves_neither_state_nor_a_place():
    large = next(Link(100, 2, 8).frames())
    faulty = [replace(large, rx_pilots=large.rx_pilots[:, 1:], stream=f"typo {i}") for i in range(5)]
    results = list(chain([*faulty, replace(large, stream="good")], EqualizerBlock(max_state=1, max_streams=2)))
    assert all("last axes differ" in result.error for result in results[:5]) and results[5].status == "ok"


def test_state_that_a_stream_gives_up_is_free_for_others():
    large = next(Link(100, 2, 8).frames())
    frames = [
        replace(large, stream="a"),
        replace(large, stream="b"),
        replace(FRAMES[0], stream="a"),
        replace(large, stream="b"),
    ]
    assert [r.status for r in chain(frames, EqualizerBlock(max_state=1))] == ["ok", "refused", "ok", "ok"]


def test_threads_change_no_answer_when_room_is_short():
    sizes = {"a": 64, "b": 64, "c": 100}
    frames = [replace(frame, stream=name) for name, n in sizes.items() for frame in Link(n, 2, 8, 200).frames(4)]
    batches = [frames[i::4] for i in range(2)] + [frames[i:8:4] for i in (2, 3)]
    one, two = (
        [(r.error, r.symbols.tobytes()) for r in chain(batches, EqualizerBlock(max_state=1, threads=n))] for n in (1, 2)
    )
    assert one == two and [bool(error) for error, _ in one[:3]] == [False, False, True]


@pytest.mark.parametrize(
    ("shapes", "limit"),
    [
        ({"rx_data": (1 << 26, 1, 0)}, "links"),
        ({"pilots": (256, 1), "rx_pilots": (1, 1), "rx_data": (1, 1 << 21)}, "max_answer"),
        ({"pilots": (1, 1024), "rx_pilots": (16, 1024, 1024)}, "max_work"),
    ],
)
def test_a_frame_from_a_socket_is_priced_before_anything_is_allocated(shapes, limit):
    frame, block = dlcv.Frame(**{k: np.ones(shape, "i1") for k, shape in shapes.items()}, arrival=1.0), EqualizerBlock()
    tracemalloc.start()
    (result,) = block.process(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert limit in result.error and peak < 1 << 20


def test_a_whole_slot_of_a_large_array_is_within_the_limits_and_loses_nothing():
    links = list(Link(64, 8, 24, 144, 25, constellation="256qam", correlation=0, carrier_offset=0.01).frames(273))
    frame = dlcv.Frame(
        links[0].pilots, *(np.array([getattr(f, name) for f in links]) for name in ("rx_pilots", "rx_data"))
    )
    (served,) = EqualizerBlock(constellation="256qam").process(replace(frame, arrival=1.0))
    truth, unlimited = [link.tx_data for link in links], dlcv.Equalizer(constellation="256qam").process(frame)
    assert error_db(served.symbols, truth) == pytest.approx(error_db(unlimited.symbols, truth), abs=0.01)


def test_a_frame_whose_allowance_is_spent_is_still_honest():
    frames = list(Link(4, 2, 24, 600, 20, correlation=0, linewidth=3e-4).frames(30))
    free, spent = ([dlcv.Equalizer(constellation="qpsk").process(f, lambda _: s) for f in frames] for s in (1.0, 0.0))  # noqa: B023
    assert np.mean([r.mse for r in spent]) > 2 * np.mean([r.mse for r in free])
    assert np.mean([r.status == "ok" and (r.mse > 4 * r.noise_var).any() for r in spent]) < 0.1


def test_streams_of_samples_expire_and_give_up_their_frames():
    block = FramerBlock([1, -1], period=4, taps=3)
    assert not [f for i in range(70) for f in block.process(Samples(np.ones(4), stream=str(i), arrival=0.0))]
    assert block.ignored.count == 6
    assert len(block.process(Samples(np.ones(4), stream="late", arrival=601.0))) == 64 and block.ignored.count == 6


def test_data_after_a_drop_is_stale_even_without_seq():
    data = dlcv.Frame(rx_data=FRAMES[0].rx_data)
    results = list(chain([replace(FRAMES[0], seq=None), data, Lost(), data], EqualizerBlock()))
    assert (results[1].status, results[3].status) == ("ok", "stale")
