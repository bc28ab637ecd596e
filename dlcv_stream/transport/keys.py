"""CURVE keys: who holds which, and their files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from ..recordings.files import FileError, blamed_on
from ..settings import File, Settings


@dataclass(frozen=True, eq=False, kw_only=True)
class Access(Settings):
    """CURVE keys, as `dlcv keys` makes them. The side that binds checks who connects.

    Attributes:
        key: This process's secret key file. It turns on encryption.
        allow: A public key file, or a folder of them, for the clients that may connect to us.
        server_key: The public key file of the peer that we connect to.
        insecure: Allow sockets without keys: bound beyond loopback, or beside others that have keys.
    """

    key: File | None = None
    allow: File | None = None
    server_key: File | None = None
    insecure: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.key and (self.allow or self.server_key):
            raise ValueError("allow and server_key need key, this process's own secret key")


class AccessKeywords(TypedDict, total=False):
    """The same, for type checkers."""

    key: File | None
    allow: File | None
    server_key: File | None
    insecure: bool


def make_keys(names: list[Path]) -> list[tuple[str, str]]:
    """NAME.key and NAME.key_secret for each name, unless any of those exists."""
    from zmq.auth import create_certificates

    for file in (Path(f"{name}{ending}") for name in names for ending in (".key", ".key_secret")):
        if os.path.lexists(file):
            raise FileError(f"{file}: it exists, and a key is never overwritten")
    pairs = []
    for name in names:
        mask = os.umask(0o077)  # so that the secret is private from its first byte
        try:
            name.parent.mkdir(parents=True, exist_ok=True)
            pairs.append(create_certificates(name.parent, name.name))
        finally:
            os.umask(mask)
        os.chmod(pairs[-1][0], 0o666 & ~mask)
    return pairs


def load_key(path: Any) -> tuple[bytes, bytes | None]:
    """The public key in a file, and the secret one if it has that too."""
    from zmq.auth import load_certificate

    with blamed_on(path, "a key file from `dlcv keys`"):
        keys = load_certificate(path)
        if any(key is not None and len(key) != 40 for key in keys):
            raise ValueError("a key has 40 characters")
        return keys
