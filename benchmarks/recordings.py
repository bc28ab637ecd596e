"""The real recordings, which are not part of this repository. `docs/accuracy.md` gives their sources."""

import os
from pathlib import Path

import numpy as np

from dlcv_stream import Frame

FOLDER = Path(os.environ.get("DLCV_RECORDINGS", Path(__file__).parents[2] / "shared" / "data"))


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
