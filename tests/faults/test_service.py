import resource
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zmq
import zmq.auth

from dlcv_stream.blocks import FileSource
from dlcv_stream.simulation import Link
from tests.peers import ANYWHERE, Client, address_of, open_socket, pack, unpack

FRAME = next(Link(4, 2, 8, 20).frames())


def test_a_service_that_has_lost_the_pilots_asks_for_them(start):
    answer = Client(start).ask(pack(replace(FRAME, pilots=None)))
    assert answer["status"] == "refused" and "resend" in answer["error"]


def test_oversize_messages_are_refused_and_the_connection_lives_on(start):
    client = Client(start)
    assert "limit" in client.ask(pack(FRAME, padding=bytes(65 << 20)))["error"]
    client.send(bytes(257 << 20))  # so large that ZeroMQ itself hangs up
    for _ in range(50):
        client.send(pack(FRAME))
        if client.receiver.poll(200):
            break
    assert client.receive()["status"] == "ok"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_service_whose_downstream_is_gone(start, tmp_path, number):
    sender = open_socket(zmq.PUSH)
    service = start("serve", "--input", address_of(sender), "--output", ANYWHERE, "--record", "a.dlcv")
    service.ready()
    for _ in range(3):
        sender.send(pack(FRAME))
    time.sleep(0.3)
    log = service.stop(number)
    recorded = len(list(FileSource(tmp_path / "a.dlcv")))
    assert recorded > 0 and f"{recorded} messages could not be delivered" in log
    assert recorded == 3 or f"{3 - recorded} messages unread" in log


def test_a_full_disk_is_a_clear_error_and_leaves_a_recording(start, tmp_path):
    client = Client(
        start, "--record", "a.dlcv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
    )
    for _ in range(3):
        client.ask(pack(FRAME))
    for _ in range(3):
        client.send(pack(FRAME))
    log = client.service.communicate(timeout=20)[1]
    assert client.service.returncode == 1 and "a.dlcv: File too large" in log and "Traceback" not in log
    assert len(list(FileSource(tmp_path / "a.dlcv"))) in (3, 4)


@pytest.mark.parametrize("scheme", ["tcp", "ipc"])
def test_an_address_in_use_is_refused(dlcv_command, tmp_path, scheme):
    with open_socket(zmq.PUSH, ANYWHERE if scheme == "tcp" else f"ipc://{tmp_path}/a", bind=True) as owner:
        assert "already in use" in dlcv_command("simulate", "--output", address_of(owner), fails=True)


def test_an_ipc_path_never_replaces_a_file(dlcv_command):
    Path("notes").write_text("mine")
    assert "in the way" in dlcv_command("simulate", "--output", "ipc://notes", fails=True)
    assert Path("notes").read_text() == "mine"


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]"])
def test_binding_beyond_loopback_needs_keys_or_a_flag(dlcv_command, host):
    assert "insecure" in dlcv_command("simulate", "--output", f"tcp://{host}:5555", fails=True)


def test_only_listed_clients_can_send_or_receive(start, dlcv_command):
    dlcv_command("keys", "service", "clients/friend", "stranger")
    assert Path("service.key_secret").stat().st_mode & 0o777 == 0o600
    assert "exists" in dlcv_command("keys", "service", fails=True)
    sockets = "--input", ANYWHERE, "--input-bind", "--output", ANYWHERE
    frames_at, answers_at = start("serve", *sockets, "--key", "service.key_secret", "--allow", "clients").ready()

    def peer(name):
        keys = {}
        if name:
            public, secret = zmq.auth.load_certificate(f"{name}.key_secret")
            keys = {"curve_publickey": public, "curve_secretkey": secret}
            keys["curve_serverkey"] = zmq.auth.load_certificate("service.key")[0]
        return open_socket(zmq.PUSH, frames_at, **keys), open_socket(zmq.PULL, answers_at, **keys)

    strangers, (sender, receiver) = [peer(None), peer("stranger")], peer("clients/friend")
    for their_sender, _ in strangers:
        their_sender.send(pack(FRAME, seq=666))
    time.sleep(0.3)
    for seq in range(6):
        sender.send(pack(FRAME, seq=seq))
    assert [unpack(receiver.recv_multipart()[1])["seq"] for _ in range(6)] == list(range(6))
    assert not any(socket.poll(100) for socket in (receiver, *(pair[1] for pair in strangers)))

    ours = "--key", "clients/friend.key_secret", "--server-key", "service.key"
    dlcv_command("simulate", "--frames", 1, "--output", frames_at, "--output-connect", *ours)
    assert np.shape(unpack(receiver.recv_multipart()[1])["symbols"]) == (2, 144)
