"""A user's capture through the commands: what comes out, and what they say when nothing does."""

import json
import re
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import sigmf
import soundfile
import zmq
from scipy.io import loadmat, wavfile

from benchmarks import recordings as real
from dlcv_stream.blocks import lookout
from dlcv_stream.framing.sight import Sight
from tests.peers import ANYWHERE, Client, open_socket, unpack
from tests.radio import SYNC, Radio, symbols_of
from tests.report.test_page import Page

RADIO = Radio(symbols_of(bytes.fromhex(SYNC)), sizes=(20, 60), count=12, offsets=(0.05,))
LINK = "--pilots", f"0x{SYNC}", "--constellation", "qpsk", "--rolloff", 0.35


def save(samples, rate=4e6, **overall):
    samples.T.astype("<c8").tofile("in.sigmf-data")
    overall |= {"core:datatype": "cf32_le", "core:version": "1.0.0", "core:sample_rate": rate}
    captures = [{"core:sample_start": 0, "core:frequency": 915e6}]
    Path("in.sigmf-meta").write_text(json.dumps({"global": overall, "captures": captures, "annotations": []}))
    return "in.sigmf-meta"


def lines_of(path):
    return [bytes.fromhex(line) for line in Path(path).read_text().splitlines()]


def test_one_command_gives_packets_and_says_what_it_saw(dlcv_command):
    said = dlcv_command("replay", save(RADIO.samples), *LINK, "--sps", 4, "--out", "out.npz")
    found = re.fullmatch(
        r"12 frames \(12 ok\)\nSNR (\S+) .* offset (\d+) .*Hz, length \d+ \((\d+) to (\d+)\) .*\n", said
    )
    snr, offset, shortest, longest = map(float, found.groups())
    sizes = [4 * len(packet) for packet in RADIO.packets]
    assert abs(snr - 20) < 0.7 and abs(offset - 50_000) < 50
    assert 0 <= shortest - min(sizes) < 9 and 0 <= longest - max(sizes) < 9
    out = np.load("out.npz")
    assert [part.tobytes() for part in np.split(out["bytes"], out["bytes_offsets"][1:-1])] == RADIO.packets
    assert out["taps"].shape == (12,) and set(out["symbol_rate"]) == {1e6}

    dlcv_command("replay", "in.sigmf-meta", *LINK, "--symbol-rate", 1e6, "--out", "out.mat")
    assert loadmat("out.mat")["bytes"].tobytes() == b"".join(RADIO.packets)
    assert "constellation" in dlcv_command(
        "replay", "in.sigmf-meta", "--pilots", f"qpsk:0x{SYNC}", "--sps", 4, "--out", "no.hex", fails=True
    )
    assert not Path("no.hex").exists()


def test_sigmf_results_keep_the_rate_the_frequency_and_each_offset(dlcv_command):
    dlcv_command("replay", save(RADIO.samples), *LINK, "--sps", 4, "--out", "out.sigmf-meta")
    out = sigmf.fromfile("out.sigmf-meta")
    out.validate()
    assert (out.get_global_field("core:sample_rate"), out.get_captures()[0]["core:frequency"]) == (1e6, 915e6)
    offsets = [note["dlcv:carrier_offset_hz"] for note in out.get_annotations()]
    np.testing.assert_allclose(offsets, np.full((12, 1), 50_000), atol=400)


def test_a_flowgraph_file_gives_the_same(dlcv_command):
    save(RADIO.samples)
    Path("graph.toml").write_text(
        f"""version = 1
        blocks.file = {{type = "file-source", path = "in.sigmf-meta", pilots = "0x{SYNC}", sps = 4, rolloff = 0.35}}
        blocks.equalizer = {{type = "equalizer", input = "file", constellation = "qpsk"}}
        blocks.out = {{type = "file-sink", input = "equalizer", path = "out.hex"}}"""
    )
    dlcv_command("run", "graph.toml")
    assert lines_of("out.hex") == RADIO.packets


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("kind", ["iq", "audio", "stereo audio"])
def test_wav_files(dlcv_command, kind, subtype):
    radio = Radio(RADIO.pilots, sps=20, snr=25, count=3)
    (samples,), options = radio.samples / 8, ["--symbol-rate", 2400, "--out", "out.hex"]
    audio = (samples * np.exp(2j * np.pi * 9000 / 48000 * np.arange(len(samples)))).real
    parts = {"iq": [samples.real, samples.imag], "audio": [audio], "stereo audio": [audio, audio]}[kind]
    soundfile.write("in.WAV", np.transpose(parts), 48000, subtype)
    said = dlcv_command("replay", "in.WAV", *LINK, *options, "--center", 0 if kind == "iq" else 9000)
    assert lines_of("out.hex") == radio.packets and "offset 72" in said


def test_a_wav_file_that_is_cut_off_or_none(dlcv_command):
    wavfile.write("in.wav", 48000, RADIO.samples[0].view("f4").reshape(-1, 2))
    whole = Path("in.wav").read_bytes()
    Path("in.wav").write_bytes(whole[: 8 * int(RADIO.starts[6]) - 101])  # as a recorder that was killed leaves it
    dlcv_command("replay", "in.wav", *LINK, "--sps", 4, "--out", "out.hex")
    assert lines_of("out.hex") == RADIO.packets[:6]
    assert "2 channels are not 3 antennas" in dlcv_command(
        "replay", "in.wav", *LINK, "--sps", 4, "--channels", 3, fails=True
    )
    Path("in.wav").write_bytes(whole[100:])
    assert "WAV" in dlcv_command("replay", "in.wav", *LINK, "--sps", 4, fails=True)


def test_the_satellite(dlcv_command, recordings):
    dlcv_command("replay", recordings / "by701.wav", *real.SATELLITE.split(), "--out", "out.npz")
    frames, errors = real.satellite_errors("out.npz")
    assert frames == 14 and errors < 0.026
    assert real.SATELLITE in Path(__file__).parents[2].joinpath("docs/tutorial.md").read_text(encoding="utf-8")


MISTAKES = {
    "--sps 8": Radio(RADIO.pilots, sps=8, count=20).samples,
    "--sps 5.3": Radio(RADIO.pilots, sps=5.3, count=20).samples,
    "--conjugate": RADIO.samples.conj(),
    "--max-offset 0.5": Radio(RADIO.pilots, offsets=(0.3,)).samples,
    "--channels 3": Radio(RADIO.pilots, antennas=3).samples,
    "--center": Radio(RADIO.pilots, offsets=(1.1,), count=20).samples,
}


@pytest.mark.parametrize("remedy", MISTAKES)
def test_a_file_that_gives_no_frame_names_the_option_that_does(dlcv_command, remedy):
    command = "replay", save(MISTAKES[remedy]), *LINK, "--sps", 4
    named = re.search(r"best score was .* needs .* With (.*) there are frames", dlcv_command(*command, fails=True))[1]
    assert remedy in named
    for flags in named.split(", or with "):
        assert re.match(r"(\d+) frames \(\1 ok\)", dlcv_command(*command, *flags.split()))


@pytest.mark.parametrize("samples", [Radio().samples, np.zeros((1, 5000)), np.full((1, 9), np.nan)])
def test_a_report_shows_a_capture_that_has_no_frame(dlcv_command, samples):
    assert "No usual option finds any" in dlcv_command("report", save(samples), *LINK, "--sps", 4)
    page = Page("in.html")
    assert len(page.sources) == 1 + (samples.size > 9) and any("no frame found" in text for text in page.texts)


def test_a_service_shows_what_it_sees_and_answers_with_bytes(start, dlcv_command):
    client = Client(
        start,
        "--format",
        "stream",
        "--output-format",
        "dlcv",
        "--channels",
        1,
        *LINK,
        "--sps",
        4,
        "--metrics",
        "127.0.0.1:0",
    )
    client.sender.send(RADIO.samples.tobytes())
    answers = [client.receive() for _ in RADIO.packets]
    assert [answer["bytes"].tobytes() for answer in answers] == RADIO.packets
    assert answers[0]["cut"]["coarse_offset"] == pytest.approx(0.05, abs=2e-3)

    with urllib.request.urlopen(client.addresses[2]) as page:
        figures = dict(re.findall(r'^dlcv_(\w+){stream=""} (\S+)', page.read().decode(), re.MULTILINE))
    assert float(figures["samples_total"]) == RADIO.samples.size
    assert float(figures["level_decibels"]) == pytest.approx(10 * np.log10(np.mean(abs(RADIO.samples) ** 2)), abs=0.3)
    assert float(figures["score"]) > 2 * float(figures["threshold"]) > 0
    assert f"{float(figures['threshold']):.2f}" in dlcv_command("monitor", client.addresses[2], "--once")
    assert f"{RADIO.samples.size} samples at" in client.service.stop()


def test_frames_that_are_sent_to_a_service_keep_what_the_framer_found(start, dlcv_command):
    service = start("serve", "--input", ANYWHERE, "--input-bind", "--output", ANYWHERE, "--constellation", "qpsk")
    inlet, outlet = service.ready()
    receiver = open_socket(zmq.PULL, outlet)
    options = "--pilots", f"qpsk:0x{SYNC}", "--sps", 4, "--rolloff", 0.35, "--output", inlet, "--output-connect"
    dlcv_command("replay", save(Radio(RADIO.pilots, offsets=(0.09,)).samples), *options)
    assert [unpack(receiver.recv_multipart()[1])["bytes"].tobytes() for _ in range(6)] == Radio().packets


def test_a_live_framer_that_finds_nothing_says_so_ever_more_seldom(monkeypatch, caplog):
    seen, now = Sight(threshold=0.5), 1.0
    monkeypatch.setattr(lookout.time, "monotonic", lambda: now)
    watcher = lookout.Lookout(seen, "ue1")
    for _ in range(100):
        seen.add_samples(np.full((2, 160), 0.1))
        seen.add_score(0, 0.25)
        watcher.look()
        now += 1
    assert [int(message.split()[5]) for message in caplog.messages] == [5, 10, 20, 40]
    assert caplog.messages[0].endswith("960 samples at -20.0 dB, best score 0.25 of 0.50 needed")
