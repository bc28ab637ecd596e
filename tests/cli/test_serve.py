import time
from dataclasses import replace

import numpy as np
import pytest
import zmq

import dlcv_stream as dlcv
from benchmarks import recordings as real
from dlcv_stream.simulation import Link
from tests.oracles import error_db
from tests.peers import ANYWHERE, Client, address_of, free_address, open_socket, pack, unpack

FRAMES = list(Link(4, 2, 8, 20).frames(12))


def test_answers_equal_the_python_api_whatever_comes_between(start, dlcv_command):
    client, equalizer = (
        Client(start, "--record", "live.dlcv", "--memory", "0.8", "--weights"),
        dlcv.Equalizer(memory=0.8),
    )
    live = []
    for frame in FRAMES:
        for _ in range(50):
            client.send(b"\xc1 not a frame", b"ue1")
        refused = client.ask(pack(frame, v=2), b"other")
        assert (refused["status"], refused["seq"], refused["count"]) == ("refused", frame.seq, frame.seq)
        answer, expected = client.ask(pack(frame, meta={"k": frame.seq}), b"ue1"), equalizer.process(frame)
        assert (answer["topic"], answer["count"], answer["meta"]) == (b"ue1\0", frame.seq, {"k": frame.seq})
        assert (answer["v"], answer["gamma"], answer["status"]) == (1, expected.gamma, "ok")
        np.testing.assert_array_equal(answer["symbols"], expected.symbols)
        np.testing.assert_array_equal(answer["weights"], expected.weights)
        live.append(answer["symbols"])
    client.sender.send(pack(FRAMES[0]))
    assert client.receive()["topic"] == b"\0"
    log = client.service.stop()
    assert "600 messages ignored" in log
    assert log.count("ignored a message") < 10

    dlcv_command("replay", "live.dlcv", "--out", "again.npz")
    again = np.load("again.npz")
    pieces = np.split(again["symbols"], again["offsets"][1:-1])
    np.testing.assert_array_equal(np.reshape(pieces[1:24:2], (12, 2, 20)), live)
    assert again["status"][:2].tolist() == ["refused", "ok"]


def test_real_recordings_through_the_service(start, recordings):
    client = Client(start)
    for name, frames, target in ((b"renew", real.renew(), -13.5), (b"hhi", real.hhi_short_frames(), -17.8)):
        symbols = [client.ask(pack(replace(frame, seq=seq)), name)["symbols"] for seq, frame in enumerate(frames)]
        assert error_db(symbols, [frame.tx_data for frame in frames]) < target


def test_pub_sub_over_ipc_picks_exactly_one_stream(start, tmp_path):
    sender = open_socket(zmq.XPUB, f"ipc://{tmp_path}/in", bind=True)
    receiver = open_socket(zmq.PULL, f"ipc://{tmp_path}/out", bind=True)
    sockets = (
        "--input",
        address_of(sender),
        "--input-socket",
        "sub",
        "--output",
        address_of(receiver),
        "--output-connect",
    )
    start("serve", *sockets, "--stream", "ue1", "--constellation", "qpsk", "--bits")
    assert sender.recv() == b"\x01ue1\0"
    for topic in (b"ue10\0", b"ue1\0"):
        sender.send_multipart([topic, pack(FRAMES[0])])
    topic, payload = receiver.recv_multipart()
    assert topic == b"ue1\0"
    np.testing.assert_array_equal(unpack(payload)["bits"][..., 0], FRAMES[0].tx_data.real < 0)


def test_record_passes_every_byte_on(start, dlcv_command):
    sender = open_socket(zmq.PUSH)
    recorder = start("record", "tap.dlcv", "--input", address_of(sender), "--output", ANYWHERE)
    receiver = open_socket(zmq.PULL, recorder.ready()[1])
    for frame in FRAMES:
        sender.send_multipart(message := [b"a\0", pack(frame, future="key")])
        assert receiver.recv_multipart() == message
    recorder.stop()
    assert "12 frames (12 ok)" in dlcv_command("replay", "tap.dlcv")


def test_record_without_an_output_subscribes(start):
    publisher = open_socket(zmq.XPUB)
    start("record", "tap.dlcv", "--input", address_of(publisher))
    assert publisher.recv() == b"\x01"


@pytest.mark.parametrize("scheme", ["tcp", "ipc"])
@pytest.mark.parametrize("kind", ["push", "pub"])
def test_a_sender_hands_everything_to_a_slow_receiver_before_it_exits(start, tmp_path, scheme, kind):
    address = free_address() if scheme == "tcp" else f"ipc://{tmp_path}/link"
    sender = start("simulate", "--output", address, "--output-socket", kind, "--frames", 300, "--data-length", 8)
    receiver = open_socket(zmq.SUB if kind == "pub" else zmq.PULL, address, rcvhwm=2, rcvtimeo=5000)
    if kind == "pub":
        receiver.subscribe(b"")
    received = []
    for seq in range(300):
        if seq == 270:  # by now a sender that did not wait for us could have hung up
            time.sleep(0.4)
        received.append(unpack(receiver.recv_multipart()[1])["seq"])
    assert received == list(range(300))
    assert sender.wait(20) == 0
