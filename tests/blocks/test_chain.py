from dataclasses import replace

import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream.blocks import Block, EqualizerBlock, Fan, chain, run
from dlcv_stream.frames import Lost
from dlcv_stream.simulation import Link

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


def test_data_after_a_drop_is_stale_even_without_seq():
    data = dlcv.Frame(rx_data=FRAMES[0].rx_data)
    results = list(chain([replace(FRAMES[0], seq=None), data, Lost(), data], EqualizerBlock()))
    assert (results[1].status, results[3].status) == ("ok", "stale")
