"""Grids and OFDM samples through files, sockets and flowgraph files give what Python gives."""

from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq
from scipy.io import loadmat, savemat

import dlcv_stream as dlcv
from benchmarks.slots import fading, slot_on
from dlcv_stream.blocks import EqualizerBlock
from dlcv_stream.framing import GridFramer
from dlcv_stream.wire.messages import decode_result, encode
from tests.framing.test_grids import PREFIX, USED, capture
from tests.peers import ANYWHERE, Client, address_of, open_socket, pack_array

_RNG = np.random.default_rng(0)
_CHANNEL = fading(_RNG, (3, 2, 14, 24))
SLOTS = [slot_on(_RNG, _CHANNEL, 20, "16qam") for _ in range(4)]
MASK, DATA = SLOTS[0].mask, np.arange(24) != 5
ARRAYS = {
    "grid": np.array([slot.grid for slot in SLOTS]),
    "pilots": np.array([slot.sent * MASK for slot in SLOTS]),
    "tx_data": np.array([slot.sent for slot in SLOTS]),
    "pilot_mask": MASK,
    "data_mask": DATA,
}


@pytest.fixture(scope="module")
def expected():
    equalizer = dlcv.GridEqualizer(MASK, DATA, constellation="16qam", llrs=True)
    return [equalizer.process(*slot[:2]) for slot in SLOTS]


@pytest.mark.parametrize("name", ["set.npz", "set.mat", "matlab.mat"])
def test_a_set_of_grids_is_replayed(dlcv_command, expected, name):
    arrays = {key: array.T if name == "matlab.mat" else array for key, array in ARRAYS.items()} | {
        "modulation": "16qam"
    }
    savemat(name, arrays) if name.endswith("mat") else np.savez(name, **arrays)
    out = Path(name).with_stem("out")
    assert "4 frames (4 ok), MSE -2" in dlcv_command("replay", name, "--llrs", "--weights", "--out", out)
    stored = loadmat(out) if name.endswith("mat") else np.load(out)
    for field in ("symbols", "noise_var", "gain", "llrs", "channel", "noise", "mean_delay", "carrier_offset"):
        np.testing.assert_array_equal(stored[field], [getattr(each, field) for each in expected], field)


def test_one_matlab_matrix_could_lie_either_way(dlcv_command):
    grid, sent, mask, _ = slot_on(np.random.default_rng(1), np.ones((1, 1, 14, 24)), 20)
    savemat("a.mat", {"grid": grid[0].T, "pilots": sent[0].T, "pilot_mask": mask.T})
    assert "give --time-axis" in dlcv_command("replay", "a.mat", fails=True)
    assert "1 ok" in dlcv_command("replay", "a.mat", "--time-axis", "last")


def test_streams_of_symbols_take_the_data_in_order(dlcv_command, expected):
    np.savez("set.npz", **ARRAYS)
    dlcv_command("replay", "set.npz", "--constellation", "16qam", "--out", "out.sigmf-meta")
    symbols = np.hstack([each.symbols[:, DATA & ~MASK] for each in expected])
    np.testing.assert_allclose(np.fromfile("out.sigmf-data", "c8").reshape(-1, 2).T, symbols, atol=1e-6)


def test_the_service_answers_grids_and_its_recording_replays(start, dlcv_command, expected):
    client = Client(start, "--constellation", "16qam", "--llrs", "--record", "served.dlcv", "--metrics", 0)
    masks = {"pilot_mask": pack_array(MASK.astype("i1")), "data_mask": pack_array(DATA.astype("f8"))}
    for seq, (slot, out) in enumerate(zip(SLOTS, expected, strict=True)):
        arrays = {"grid": pack_array(slot.grid), "pilots": pack_array(slot.sent[:, MASK])}
        answer = client.ask(msgpack.packb({"v": 1, "seq": seq} | masks | arrays))
        assert answer["status"] == "ok" and "channel" not in answer
        np.testing.assert_array_equal(answer["llrs"], out.llrs)
    answer = client.ask(msgpack.packb({"v": 1, "seq": 4} | arrays))
    assert answer["status"] == "refused" and "pilot_mask" in answer["error"]
    client.service.stop()
    assert "4 ok, 1 refused" in dlcv_command("replay", "served.dlcv", "--out", "out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["symbols"], np.ravel([each.symbols for each in expected]))
    for name in ("served.dlcv", "out.npz"):
        dlcv_command("report", name, "--out", "page.html")
        assert "Slot 3, first link" in Path("page.html").read_text()


def test_a_result_crosses_the_wire_whole():
    frame = dlcv.Frame(**{name: array if "mask" in name else array[:2] for name, array in ARRAYS.items()})
    (result,) = EqualizerBlock(constellation="16qam", bits=True).process(frame)
    back = decode_result(encode(result, weights=True))
    for name in ("symbols", "status", "bits", "mse", "data_mask", "channel", "noise", "mean_delay", "gamma"):
        np.testing.assert_array_equal(getattr(back, name), getattr(result, name), name)
    with pytest.raises(ValueError, match="holds a grid"):
        dlcv.Equalizer().process(frame)


@pytest.mark.parametrize("limit", ["max_work", "max_answer", "max_state"])
def test_a_grid_past_a_limit_is_refused(limit):
    frame = dlcv.Frame(SLOTS[0].sent, grid=SLOTS[0].grid, pilot_mask=MASK, arrival=1.0)
    (result,) = EqualizerBlock(**{limit: 1e-4}).process(frame)
    assert result.status == "refused" and "limit" in result.error


@pytest.fixture
def burst_symbols(dlcv_command):
    samples, _, sent, mask = capture("cover codes", 1.3 / 128)
    np.savez("sent.npz", pilots=sent[0] * mask, pilot_mask=mask, data_mask=USED)
    np.save("samples.npy", samples)
    framer, equalizer = GridFramer(sent[0], mask, PREFIX, USED), dlcv.GridEqualizer(mask, USED, constellation="qpsk")
    results = [equalizer.process(frame.grid, frame.pilots) for frame in framer.push(samples) + framer.flush()]
    return np.array([out.symbols for out in results]), USED & ~mask


def test_samples_become_grids_in_a_command_and_in_a_flowgraph_file(dlcv_command, burst_symbols):
    finding = "samples.npy", "--pilots", "sent.npz", "--prefix", "11,9*13", "--constellation", "qpsk"
    printed = dlcv_command("replay", *finding, "--sample-rate", 128e3, "--out", "out.npz")
    assert "3 ok" in printed and "offset 13" in printed
    Path("graph.toml").write_text(
        f'[blocks.a]\ntype = "file-source"\npath = "samples.npy"\npilots = "sent.npz"\nprefix = {PREFIX}\n'
        '[blocks.b]\ntype = "file-sink"\ninput = "a"\npath = "grids.mat"\n'
    )
    dlcv_command("run", "graph.toml")
    dlcv_command("replay", "grids.mat", "--constellation", "qpsk", "--out", "again.npz")
    for name in ("out.npz", "again.npz"):
        np.testing.assert_array_equal(np.load(name)["symbols"], burst_symbols[0])
    assert np.load("out.npz")["bytes"].shape == (3, 2, 12 * 72 // 4)
    dlcv_command("report", *finding)
    assert "Slot 2" in Path("samples.html").read_text()


def test_the_service_takes_ofdm_samples(start, burst_symbols):
    sender, (symbols, data) = open_socket(zmq.PUSH), burst_symbols
    options = "--format stream --channels 4 --pilots sent.npz --prefix 11,9*13 --constellation qpsk"
    service = start("serve", "--input", address_of(sender), "--output", ANYWHERE, *options.split())
    receiver = open_socket(zmq.PULL, service.ready()[1])
    sender.send(np.load("samples.npy").T.tobytes())
    np.testing.assert_array_equal(np.frombuffer(receiver.recv(), "c8").reshape(-1, 2).T, symbols[0][:, data])
