"""Symbols, or frames' samples, as interleaved complex64: raw `.cf32`, or SigMF with an annotation a frame."""

import json
import math
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from ..frames import Equalized, Frame
from .files import FileError, Pending, blamed_on, replacing

_SIGMF_VERSION = "1.2.0"
_NOTED = ("stream", "seq", "start", "time", "status", "gamma", "noise_var")


class RawWriter:
    def __init__(self, path: Path) -> None:
        self._path, self._pending, self.channels, self.length = path, Pending(path), 0, 0
        with blamed_on(path, "writable"):
            self._file = open(self._pending.temporary, "wb")  # noqa: SIM115

    def write(self, item: Equalized | Frame) -> None:
        if isinstance(item, Equalized):
            values = item.symbols
        else:
            values = np.concatenate(
                [np.asarray(part) for part in (item.rx_pilots, item.rx_data) if part is not None], -1
            )
        if not values.size:
            return
        rows = values.reshape(-1, values.shape[-1])
        if self.channels not in (0, len(rows)):
            raise FileError(f"{self._path}: frames of {self.channels} and of {len(rows)} layers need .npz or .mat")
        self.channels, self.length = len(rows), self.length + rows.shape[1]
        try:
            self._file.write(np.ascontiguousarray(rows.T, "<c8").data)
        except OSError as error:
            raise FileError(f"{self._path}: {error.strerror}") from None

    def finish(self) -> None:
        with blamed_on(self._path, "writable"):
            self._file.close()
            self._pending.commit()

    def close(self) -> None:
        self._pending.discard()
        self._file.raw.close()


class SigmfWriter(RawWriter):
    """The metadata is written as it comes: the reference library would hold every annotation in memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(path if path.suffix.lower() == ".sigmf" else path.with_suffix(".sigmf-data"))
        self._annotations = tempfile.TemporaryFile("w+", dir=path.parent)  # noqa: SIM115

    def write(self, item: Equalized | Frame) -> None:
        start = self.length
        super().write(item)
        note: dict[str, object] = {"core:sample_start": start, "core:sample_count": self.length - start}
        note |= {
            f"dlcv:{name}": _plain(getattr(item, name)) for name in _NOTED if getattr(item, name, None) is not None
        }
        self._annotations.write((",\n" if self._annotations.tell() else "") + json.dumps(note))

    def finish(self) -> None:
        if self._path.suffix.lower() != ".sigmf":
            with replacing(self._path.with_suffix(".sigmf-meta")) as meta:
                self._write_meta(meta)
                super().finish()
            return
        with replacing(self._path) as archive, tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            self._file.close()
            self._write_meta(meta := Path(folder, "meta"))
            with tarfile.open(archive, "w", format=tarfile.PAX_FORMAT) as tar:
                for file, ending in ((meta, "meta"), (self._pending.temporary, "data")):
                    tar.add(file, f"{self._path.stem}/{self._path.stem}.sigmf-{ending}")

    def _write_meta(self, path: Path) -> None:
        overall = {
            "core:datatype": "cf32_le",
            "core:version": _SIGMF_VERSION,
            "core:num_channels": self.channels or 1,
            "core:extensions": [{"name": "dlcv", "version": "1.0.0", "optional": True}],
        }
        self._annotations.seek(0)
        with open(path, "w") as file:
            file.write(
                f'{{"global": {json.dumps(overall)},\n"captures": [{{"core:sample_start": 0}}],\n"annotations": [\n'
            )
            file.writelines(self._annotations)
            file.write("\n]}\n")

    def close(self) -> None:
        self._annotations.close()
        super().close()


def _plain(value: object) -> object:
    """For JSON, which has no infinity."""
    if isinstance(value, np.ndarray):
        return [_plain(item) for item in value.ravel().tolist()]
    return None if isinstance(value, float) and not math.isfinite(value) else value
