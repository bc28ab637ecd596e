"""WAV files: I and Q in pairs of channels, or a receiver's audio."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..frames import Samples
from .files import FileError, blamed_on
from .raw import CHUNK_VALUES

ENDINGS = (".wav", ".w64", ".rf64")

_EXPECTED = "a WAV file"


def is_wav(path: Path) -> bool:
    with blamed_on(path, _EXPECTED), open(path, "rb") as file:
        start = file.read(12)
    return path.suffix.lower() in ENDINGS or (start[:4] in (b"RIFF", b"RF64") and start[8:] == b"WAVE")


class WavFile:
    """An even number of channels are pairs of I and Q, unless there are as many `antennas`.

    Audio that is saved in stereo loses nothing by that: it is then the real signal times a constant.
    """

    def __init__(self, path: Path, antennas: int | None) -> None:
        import soundfile

        self.files, self.progress = [path], 0.0
        with blamed_on(path, _EXPECTED), open(path, "rb") as file:
            info = soundfile.info(file)
        self._paired = info.channels % 2 == 0 and antennas != info.channels
        if antennas not in (None, info.channels // (1 + self._paired)):
            raise FileError(f"{path}: its {info.channels} channels are not {antennas} antennas, real or as I and Q")
        self._dtype = "float64" if info.subtype in ("DOUBLE", "PCM_32") else "float32"

    def __iter__(self) -> Iterator[Samples]:
        import soundfile

        with blamed_on(self.files[0], _EXPECTED), open(self.files[0], "rb") as file, soundfile.SoundFile(file) as sound:
            count = max(CHUNK_VALUES // sound.channels, 1024)
            while len(parts := sound.read(count, self._dtype, always_2d=True)):
                self.progress = sound.tell() / sound.frames
                values = parts.view(np.promote_types(parts.dtype, np.complex64)) if self._paired else parts
                yield Samples(values.T, rate=sound.samplerate)
