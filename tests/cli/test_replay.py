import io
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zmq

import dlcv_stream as dlcv
from dlcv_stream.blocks import Recorder, run
from dlcv_stream.simulation import Link
from tests.oracles import error_db
from tests.peers import address_of, open_socket, unpack

FRAMES = list(Link(4, 2, 8, 20).frames(5))
SET = {name: np.array([getattr(f, name) for f in FRAMES]) for name in ("pilots", "rx_pilots", "rx_data", "tx_data")}


def symbols_of(frames, **options):
    equalizer = dlcv.Equalizer(**options)
    return [equalizer.process(frame).symbols for frame in frames]


@pytest.mark.parametrize("name", ["link.npz", "link é.DLCV"])
def test_simulate_then_replay(dlcv_command, name):
    dlcv_command("simulate", "--out", name, "--frames", 5, "--antennas", 4, "--pilot-length", 8, "--data-length", 20)
    printed = dlcv_command("replay", name, "--out", "out.npz")
    out = np.load("out.npz")
    np.testing.assert_array_equal(out["symbols"], symbols_of(FRAMES))
    assert f"MSE {error_db(out['symbols'], SET['tx_data']):.2f} dB" in printed
    assert (out["status"].tolist(), out["seq"].tolist(), out["noise_var"].shape) == (
        ["ok"] * 5,
        [0, 1, 2, 3, 4],
        (5, 2),
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"pilots": SET["pilots"][0]},
        {"pilots": SET["pilots"][:1]},
        {k: np.asfortranarray(v) for k, v in SET.items()},
    ],
)
def test_frame_sets_as_people_save_them(dlcv_command, changes):
    np.savez_compressed("in.npz", **SET | changes, notes=np.array([{}]))
    dlcv_command("replay", "in.npz", "--out", "out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["symbols"], symbols_of(FRAMES))


@pytest.mark.parametrize(("options", "used"), [((), "qpsk"), (("--constellation", "none"), None)])
@pytest.mark.parametrize("modulation", [["qpsk"] * 5, "QPSK", [b"qpsk"] * 5])
def test_modulation_is_honoured_unless_overridden(dlcv_command, modulation, options, used):
    np.savez("in.npz", **SET, modulation=modulation)
    dlcv_command("replay", "in.npz", "--out", "out.npz", *options)
    np.testing.assert_array_equal(np.load("out.npz")["symbols"], symbols_of(FRAMES, constellation=used))


def test_frames_that_differ_come_out_flat(dlcv_command):
    batch = dlcv.Frame(SET["pilots"], SET["rx_pilots"].astype(complex), SET["rx_data"].astype(complex), meta={"a": 1})
    frames = [FRAMES[0], replace(FRAMES[1], rx_data=None, tx_data=None), batch, *FRAMES[2:] * 1000]
    run(frames, Recorder("in.dlcv"))
    dlcv_command("replay", "in.dlcv", "--out", "out.npz")
    out = dict(np.load("out.npz"))
    for i, expected in enumerate(symbols_of(frames)):
        flat = out["symbols"][out["offsets"][i] : out["offsets"][i + 1]]
        np.testing.assert_array_equal(flat.reshape(out["shapes"][i]).squeeze(), expected.squeeze())
    assert out["meta"][:3].tolist() == ["null", "null", '{"a": 1}']
    assert out["gamma_offsets"][:4].tolist() == [0, 1, 2, 7]


def test_replay_to_a_socket_keeps_the_recorded_pace(dlcv_command):
    run([replace(frame, arrival=50 + 0.1 * frame.seq) for frame in FRAMES], Recorder("in.dlcv"))
    receiver, began = open_socket(zmq.PULL), time.monotonic()
    dlcv_command("replay", "in.dlcv", "--output", address_of(receiver), "--output-connect", "--pace")
    assert time.monotonic() - began >= 0.4
    np.testing.assert_array_equal([unpack(receiver.recv_multipart()[1])["rx_data"] for _ in FRAMES], SET["rx_data"])


def lying_header(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<c8", "fortran_order": False, "shape": (10**6,) * 3})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rx_data.npy", header.getvalue())


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("in.npz", lambda path: None, "No such file"),
        ("in.npz", lambda path: path.write_text("text"), "not a NumPy"),
        ("in.dlcv", lambda path: path.write_text("text"), "not a .dlcv"),
        ("in.dlcv", lambda path: path.touch(), "not a .dlcv"),
        ("in.npz", lambda path: np.savez(path, rx_data=SET["rx_data"]), "pilots, rx_pilots"),
        (
            "in.npz",
            lambda path: np.savez(path, **SET | {"rx_pilots": SET["rx_pilots"][:3]}),
            "rx_pilots has 3 frames",
        ),
        (
            "in.npz",
            lambda path: np.savez(path, **SET | {"rx_data": SET["rx_data"][:, :3]}),
            "frame 0: rx_data",
        ),
        ("in.npz", lambda path: np.savez(path, **SET | {"pilots": SET["pilots"].astype(object)}), "pickled"),
        (
            "in.npz",
            lambda path: np.savez(path, **SET, modulation=["qpsk"] * 4 + ["fm"]),
            "frame 4: constellation",
        ),
        ("in.npz", lying_header, "declares shape"),
    ],
)
def test_a_bad_file_is_named_and_the_old_output_stays(dlcv_command, name, make, cause):
    make(Path(name))
    Path("out.npz").write_text("old")
    printed = dlcv_command("replay", name, "--out", "out.npz", fails=True)
    assert name in printed and cause in printed
    assert Path("out.npz").read_text() == "old"
    assert {path.name for path in Path().iterdir()} <= {name, "out.npz"}


def test_no_output_replaces_an_input(dlcv_command):
    np.savez("in.npz", **SET)
    Path("alias.npz").symlink_to("in.npz")
    assert "replace an input" in dlcv_command("replay", "in.npz", "--out", "alias.npz", fails=True)
