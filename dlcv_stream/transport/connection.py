"""A ZeroMQ socket, set up for an `Endpoint`."""

import selectors
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq
from zmq.auth.thread import ThreadAuthenticator
from zmq.utils.monitor import recv_monitor_message

from ..recordings.files import FileError
from ..wire.messages import MAX_MESSAGE_BYTES
from .endpoint import Endpoint
from .keys import load_key
from .stop import Stop

POLL_MS = 50

# High-water marks count messages, whatever their size, and changing one on a live socket can stall it for good.
# So they are low from the start. The kernel's buffers, which count bytes, hold runs of small frames.
_MAX_QUEUED = 16
_CALM_POLLS = 5
_KINDS = {"pull": zmq.PULL, "sub": zmq.SUB, "push": zmq.PUSH, "pub": zmq.XPUB}
_EVENTS = zmq.EVENT_ACCEPTED | zmq.EVENT_CONNECTED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class Connection:
    """One socket with a context of its own, so that it can be drained and closed alone.

    Attributes:
        address: As bound, with a port of `*` filled in.
        abandoned: ZeroMQ has dropped the connection and will not try again.
    """

    def __init__(self, endpoint: Endpoint, options: dict[int, Any]) -> None:
        self._endpoint = endpoint
        self._peers: set[int] = set()
        self._authenticator: ThreadAuthenticator | None = None
        self._context = zmq.Context()
        self.abandoned = False
        self.socket = self._context.socket(_KINDS[endpoint.socket])
        self._monitor = self.socket.get_monitor_socket(_EVENTS)
        try:
            self._open(options)
        except BaseException:
            self.close()
            raise

    def _open(self, options: dict[int, Any]) -> None:
        endpoint = self._endpoint
        # Far above our own limit, which refuses with an answer where this one hangs up.
        common = {
            zmq.MAXMSGSIZE: 4 * MAX_MESSAGE_BYTES,
            zmq.IPV6: "[" in endpoint.address,
            zmq.TCP_KEEPALIVE: 1,
        }
        for option, value in (common | options).items():
            self.socket.setsockopt(option, value)
        self.socket.hwm = _MAX_QUEUED
        if endpoint.secured:
            self._secure()
        try:
            if endpoint.bind:
                endpoint.check_free()
                self.socket.bind(endpoint.address.replace("tcp://localhost:", "tcp://127.0.0.1:"))
            else:
                self.socket.connect(endpoint.address)
        except zmq.ZMQError as error:
            action = "bind" if endpoint.bind else "connect to"
            raise ValueError(f"cannot {action} {endpoint.address}: {zmq.strerror(error.errno or 0)}") from None
        self.address = self.socket.getsockopt_string(zmq.LAST_ENDPOINT) if endpoint.bind else endpoint.address

    def _secure(self) -> None:
        access = self._endpoint.access
        assert access.key is not None
        public, secret = load_key(access.key)
        if secret is None:
            raise FileError(f"{access.key}: key must be a secret key file, and this is a public one")
        self.socket.curve_publickey, self.socket.curve_secretkey = public, secret
        if not self._endpoint.bind:
            self.socket.curve_serverkey = load_key(access.server_key)[0]
            return
        allow = Path(str(access.allow))
        listed = {load_key(file)[0] for file in (sorted(allow.glob("*.key")) if allow.is_dir() else [allow])}
        if not listed:
            raise FileError(f"{allow}: the folder holds no .key file, so nobody could connect")
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback("*", _Listed(listed))
        self.socket.curve_server = True

    def read_events(self) -> None:
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)
            self.abandoned = event["event"] == zmq.EVENT_DISCONNECTED and not self._endpoint.bind
            if event["event"] in (zmq.EVENT_ACCEPTED, zmq.EVENT_CONNECTED):
                self._peers.add(int(event["value"]))
            elif event["event"] == zmq.EVENT_DISCONNECTED:
                self._peers.discard(int(event["value"]))

    def reconnect(self) -> None:
        self.socket.disconnect(self.address)
        self.socket.connect(self.address)
        self.abandoned = False

    def hand_over(self, stop: Stop) -> bool:
        """Close once the peers have taken everything. Returns False if the stop's deadline came first."""
        self.read_events()
        handles = [socket.socket(fileno=socket.dup(peer)) for peer in self._peers]

        def drain() -> None:
            # Lingering is not enough under back pressure. The sender drops a last write that did not fit, and a
            # receiver with a full queue drops what is in transit at a hang-up. So wait for room before closing,
            # and keep each connection open through a second handle until the peer has read to its end.
            with selectors.DefaultSelector() as writable:
                for handle in handles:
                    writable.register(handle, selectors.EVENT_WRITE)
                calm = 0
                while calm < _CALM_POLLS and handles:
                    time.sleep(0.01)
                    calm = calm + 1 if len(writable.select(0)) == len(handles) else 0
            self.close(linger=-1 if handles else 0)
            for handle in handles:
                with handle, suppress(OSError):  # the peer may have gone
                    handle.shutdown(socket.SHUT_WR)
                    handle.setblocking(True)
                    while handle.recv(4096):
                        pass

        draining = threading.Thread(target=drain, daemon=True)
        draining.start()
        while draining.is_alive() and stop.seconds_left > 0:
            draining.join(POLL_MS / 1000)
        draining.join(POLL_MS / 1000)
        return not draining.is_alive()

    def close(self, linger: int = 0) -> None:
        if self.socket.closed:
            return
        self.socket.disable_monitor()
        self._monitor.close(0)
        self.socket.close(linger)
        if self._authenticator:
            self._authenticator.stop()
        self._context.term()


class _Listed:
    def __init__(self, keys: set[bytes]) -> None:
        self._keys = keys

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self._keys
