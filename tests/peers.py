"""The other ends of our sockets, written from docs/wire.md without importing the package."""

import signal
import socket
import subprocess

import msgpack
import numpy as np
import zmq

ANYWHERE = "tcp://127.0.0.1:*"
TIMEOUT_MS = 20_000


class Process(subprocess.Popen):
    def ready(self):
        """Wait for the line that says so, and return the addresses in it."""
        for line in self.stderr:
            if line.startswith("ready:"):
                return [word for word in line.split() if "://" in word]
        raise AssertionError(f"the process ended with {self.wait()} before it was ready")

    def stop(self, number=signal.SIGTERM):
        """Return what it logged, once it has exited cleanly."""
        self.send_signal(number)
        log = self.communicate(timeout=20)[1]
        assert self.returncode == 0, log
        return log


def open_socket(kind, address=ANYWHERE, bind=None, **options):
    socket = zmq.Context.instance().socket(kind)
    for name, value in {"linger": 0, "rcvtimeo": TIMEOUT_MS, "sndtimeo": TIMEOUT_MS, **options}.items():
        setattr(socket, name, value)
    (socket.bind if bind or (bind is None and address == ANYWHERE) else socket.connect)(address)
    return socket


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def address_of(socket):
    return socket.last_endpoint.decode()


def pack_array(array):
    return {"dtype": array.dtype.str, "shape": list(array.shape), "data": array.tobytes()}


def pack(frame, **fields):
    arrays = {name: getattr(frame, name) for name in ("pilots", "rx_pilots", "rx_data")}
    body = {"v": 1, "seq": frame.seq} | {name: pack_array(a) for name, a in arrays.items() if a is not None}
    return msgpack.packb(body | fields)


def unpack(payload):
    def array(value):
        if value.keys() != {"dtype", "shape", "data"}:
            return value
        return np.frombuffer(value["data"], value["dtype"]).reshape(value["shape"])

    return msgpack.unpackb(payload, object_hook=array)


class Client:
    """Starts `dlcv serve`, and stands on both sides of it."""

    def __init__(self, start, *options, **process_options):
        self.sender = open_socket(zmq.PUSH)
        self.service = start(
            "serve", "--input", address_of(self.sender), "--output", ANYWHERE, *options, **process_options
        )
        self.addresses = self.service.ready()
        self.receiver = open_socket(zmq.PULL, self.addresses[1])

    def send(self, payload, stream=b""):
        self.sender.send_multipart([stream + b"\0", payload])

    def receive(self):
        topic, payload = self.receiver.recv_multipart()
        return unpack(payload) | {"topic": topic}

    def ask(self, payload, stream=b""):
        self.send(payload, stream)
        return self.receive()
