"""The real recordings, which are not part of this repository. `docs/accuracy.md` gives their sources."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import firwin

from dlcv_stream import Frame
from dlcv_stream.framing import Framer

FOLDER = Path(os.environ.get("DLCV_RECORDINGS", Path(__file__).parents[2] / "shared" / "data"))
SATELLITE = "--pilots 0x45e57a6687523 --constellation bpsk --symbol-rate 9600 --center 11450 --data-length 2000"


def renew(pilot_length=8):
    """240 frames: 48 subcarriers of each of 5 captures, with the last `pilot_length` pilots."""
    with np.load(FOLDER / "renew_ofdm_8x2.npz") as file:
        columns = [file[name] for name in ("pilots", "rx_pilots", "rx_data", "tx_data", "modulation")]
    return [
        Frame(x[:, -pilot_length:], y[:, -pilot_length:], rx_data, tx_data=tx_data, constellation=str(name))
        for x, y, rx_data, tx_data, name in zip(*columns, strict=True)
    ]


def hhi_short_frames():
    """52 frames: each of 4 captures cut into 13 runs of 288 symbols, the first 16 of them pilots."""
    with np.load(FOLDER / "hhi_sc_16x6.npz") as file:
        captures = zip(file["tx_data"], file["rx_data"], file["modulation"], strict=True)
    frames = []
    for sent, received, name in captures:
        for start in range(0, 13 * 288, 288):
            x, y = sent[:, start : start + 288], received[:, start : start + 288]
            frames.append(Frame(x[:, :16], y[:, :16], y[:, 16:], tx_data=x[:, 16:], constellation=str(name)))
    return frames


def hhi_whole_frames():
    """4 frames of 685 pilots and 3,840 data symbols."""
    with np.load(FOLDER / "hhi_sc_16x6.npz") as file:
        columns = [file[name] for name in ("pilots", "rx_pilots", "rx_data", "tx_data", "modulation")]
    return [Frame(x, y, d, tx_data=sent, constellation=str(name)) for x, y, d, sent, name in zip(*columns, strict=True)]


def radio_over_fibre():
    """240 frames of 32 pilots and 384 symbols of 16-QAM, with 11 taps and their conjugates."""
    with np.load(FOLDER / "arof_16qam_burst.npz") as file:
        samples, symbols = file["samples"], file["symbols"][: 240 * 416].reshape(240, 1, 416)
    frames = Framer(symbols[..., :32], period=416, taps=11, conjugate=True).push(samples)
    return [replace(f, tx_data=sent[:, 32:], constellation="16qam") for f, sent in zip(frames, symbols, strict=True)]


def satellite():
    """14 BPSK frames of 52 pilots and 2,000 symbols, from audio at 5 samples a symbol. The Doppler shift is left in."""
    rate, audio = wavfile.read(FOLDER / "by701.wav")
    baseband = audio * np.exp(-2j * np.pi * 11_450 / rate * np.arange(len(audio)))
    baseband = np.convolve(baseband, firwin(61, 6000, fs=rate), "same")
    with np.load(FOLDER / "by701_truth.npz") as file:
        pilots, starts, symbols = (file[name] for name in ("pilots", "starts", "symbols"))
    frames = []
    for start, sent in zip(starts, symbols, strict=True):
        inputs = baseband[start + 5 * np.arange(len(pilots) + len(sent)) + np.arange(-6, 8, 2)[:, None]]
        frames.append(Frame(pilots, *np.hsplit(inputs, [len(pilots)]), tx_data=sent[None], constellation="bpsk"))
    return frames


def satellite_errors(path):
    """In the results of a replay: how many of the satellite's known frames there are, and their share of wrong bits."""
    with np.load(FOLDER / "by701_truth.npz") as truth, np.load(path) as out:
        distances = abs(out["start"] - truth["starts"][:, None])
        found = distances.min(1) <= 5
        bits = np.unpackbits(out["bytes"][distances.argmin(1), 0], axis=1)[:, :2000]
        return found.sum(), np.mean((bits != (truth["symbols"] < 0))[found])
