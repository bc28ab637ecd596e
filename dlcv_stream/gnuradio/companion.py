"""Putting our block definitions where GNU Radio Companion looks for them."""

import shutil
from importlib import metadata
from pathlib import Path


def blocks_folder() -> Path:
    """The user's own folder of blocks, which differs between releases: this GNU Radio is asked."""
    try:
        from gnuradio.grc.core.Config import Config
    except ImportError:
        raise ValueError("this Python cannot import gnuradio: see docs/gnuradio.md, or give --folder") from None
    return Path(Config.hier_block_lib_dir)


def definitions() -> list[Path]:
    files = metadata.files("dlcv-stream") or []
    return sorted(Path(str(file.locate())) for file in files if file.name.endswith(".block.yml"))


def install(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy(definition, folder)) for definition in definitions()]


def uninstall(folder: Path) -> list[Path]:
    installed = [folder / definition.name for definition in definitions() if (folder / definition.name).exists()]
    for file in installed:
        file.unlink()
    return installed
