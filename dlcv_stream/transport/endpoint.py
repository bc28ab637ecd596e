"""One end of a ZeroMQ connection: where, of what kind, and who may use it."""

import ipaddress
import socket
from dataclasses import dataclass
from pathlib import Path

from .keys import Access


@dataclass(frozen=True)
class Endpoint:
    address: str
    socket: str
    bind: bool
    access: Access

    def __post_init__(self) -> None:
        scheme, _, place = str(self.address).partition("://")
        port = place.rpartition(":")[2]
        valid_port = ":" in place and ((port.isascii() and port.isdigit() and int(port) < 65536) or port == "*")
        if not place or scheme not in ("tcp", "ipc") or (scheme == "tcp" and not valid_port):
            raise ValueError(f"address must be tcp://HOST:PORT or ipc://PATH, not {self.address!r}")
        if self.secured or self.access.insecure:
            return
        if self.access.key:
            wanted = "allow, the clients' public keys" if self.bind else "server_key, the peer's public key"
            raise ValueError(f"{self.address} needs {wanted}; or insecure, to leave this socket open")
        if self.bind and scheme == "tcp" and not is_loopback(place.rpartition(":")[0]):
            raise ValueError(
                f"binding {self.address} lets in other hosts: give key and allow, or insecure for peers without keys"
            )

    @property
    def secured(self) -> bool:
        return bool(self.access.allow if self.bind else self.access.server_key)

    def check_free(self) -> None:
        """ZeroMQ would take over an ipc path from a live process, or delete a file that lies there."""
        scheme, _, path = self.address.partition("://")
        if scheme != "ipc" or not Path(path).exists():
            return
        if not Path(path).is_socket():
            raise ValueError(f"cannot bind {self.address}: a file is in the way")
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                raise ValueError(f"cannot bind {self.address}: Address already in use")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host in ("localhost", "lo", "lo0")


def metrics_address(text: str | int, insecure: bool) -> tuple[str, int]:
    """PORT, on loopback, or HOST:PORT. Metrics have no keys."""
    host, _, port = str(text).rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 65536):
        raise ValueError(f"metrics must be PORT or HOST:PORT, not {text!r}")
    if host and not is_loopback(host) and not insecure:
        raise ValueError(f"metrics on {host} could be read from other hosts: add insecure if that is meant")
    return host.strip("[]") or "127.0.0.1", int(port)
