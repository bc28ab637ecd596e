import shutil
from pathlib import Path

import numpy as np
import pytest

from dlcv_stream.blocks import FileSource, Recorder, run
from dlcv_stream.frames import Lost
from dlcv_stream.simulation import Link

FRAMES = list(Link(2, 1, 4, 6).frames(3))


def test_a_recording_cut_anywhere_gives_its_whole_frames_and_says_so(tmp_path, caplog):
    ends = []
    for count in range(4):
        run(FRAMES[:count], Recorder(tmp_path / f"{count}.dlcv"))
        ends.append((tmp_path / f"{count}.dlcv").stat().st_size)
    whole, cut = (tmp_path / "3.dlcv").read_bytes(), tmp_path / "cut.dlcv"
    for size in range(ends[0], len(whole) + 1, 7):
        cut.write_bytes(whole[:size])
        caplog.clear()
        count = np.searchsorted(ends, size, "right") - 1
        np.testing.assert_array_equal([f.rx_data for f in FileSource(cut)], [f.rx_data for f in FRAMES[:count]])
        assert (f"ends at byte {ends[count]}" in caplog.text) == (size not in ends)


def test_a_recording_is_never_overwritten(tmp_path):
    (tmp_path / "a.dlcv").write_text("mine")
    with pytest.raises(ValueError, match=r"a\.dlcv.*exists"):
        Recorder(tmp_path / "a.dlcv")
    assert (tmp_path / "a.dlcv").read_text() == "mine"


def test_a_stored_version_1_recording_opens_whole(tmp_path):
    """The file is fixed: every later release must read it."""
    source = FileSource(shutil.copy(Path(__file__).with_name("version-1.dlcv"), tmp_path))
    first, lost, second = source
    assert source.options["memory"] == 0.5
    np.testing.assert_array_equal(source.options["constellation"], [1, -1])
    assert (first.stream, first.seq, first.meta, first.arrival) == ("ue1", 0, {"cell": 7}, 100.0)
    np.testing.assert_array_equal(first.rx_pilots, [[2, -2, 2j]])
    assert isinstance(lost, Lost) and lost.count == 4
    np.testing.assert_array_equal(second.rx_data, [[1, 2, 3]])
