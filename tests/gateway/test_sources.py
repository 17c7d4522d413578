import os
import socket
import threading
import tty
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from gateway.support import HEADER, HEALTHY, Clock, Pauses, machine, serving
from gateway_rig import until

from edgerotor.errors import ReadError
from edgerotor.recording import Recording
from edgerotor_gateway import config, protocol
from edgerotor_gateway.intake import QUEUE_BYTES, Intake
from edgerotor_gateway.sources import make_source, raw
from edgerotor_gateway.sources.chunk import Chunk, Source
from edgerotor_gateway.sources.node import Node
from edgerotor_gateway.sources.replay import replay

SCALE = float(np.abs(HEALTHY).max()) / 30_000
HELLO = protocol.encode_hello(0, protocol.Hello(HEADER, (SCALE,) * 3))
VALUES = np.rint(np.hstack([HEALTHY] * 2) / SCALE).astype(np.int16)
FRAMES = [protocol.encode_samples(at, VALUES[:, at : at + 500]) for at in range(0, 80_000, 500)]


def drain(intake):
    return [arrival.chunk for arrival in iter(lambda: intake.take(timeout_s=0), None)]


def test_corrupt_frames_over_tcp_are_counted_and_no_segment_spans_them():
    frames, results = list(FRAMES), []
    frames[10] = frames[10][:99] + frames[10][100:]
    frames[91] = b"\xe5\x7a\x01\x02\x00\x10 noise"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        rotor = machine()
        rotor.source = config.Tcp(*listener.getsockname())
        with (
            serving(config.Config([rotor]), emit=results.append) as service,
            listener.accept()[0] as node,
        ):
            assert node.recv(1) == protocol.START
            node.sendall(HELLO + b"".join(frames))
            until(lambda: service.watches["rotor"].intake.received == 79_000)
    status = service.watches["rotor"].status()
    assert [result["seconds"] for result in results] == [2, 1.7]
    lost = {"link": 1000, "fragment": 5000, "outage": 0, "overflow": 0, "error": 0}
    assert status["samples"] == {"judged": 74_000, "waiting": 0, "lost": lost}
    assert status["skipped_bytes"] == len(frames[10]) + len(frames[91])


def test_chunks_are_joined_up_to_a_segment_and_never_over_a_gap_or_a_new_header():
    clock, other = Clock(step_s=1), HEADER._replace(sample_rate_hz=5000)
    intake = Intake("rotor", Source(lambda stop: (), live=True), clock)
    for at, (header, gap) in enumerate(4 * [(HEADER, False)] + [(HEADER, True), (other, False)]):
        intake.put(Chunk(header, HEALTHY[:, 10 * at : 10 * at + 10], gap), threading.Event())
    arrivals = [*iter(lambda: intake.take(25, timeout_s=0), None)]
    found = [(each.chunk.samples.shape[1], each.chunk.after_gap, each.at_s) for each in arrivals]
    assert found == [(30, False, 3), (10, False, 4), (10, True, 5), (10, False, 6)]
    np.testing.assert_array_equal(np.hstack([e.chunk.samples for e in arrivals]), HEALTHY[:, :60])


def test_an_unplugged_serial_device_is_reopened(tmp_path):
    device, stop = tmp_path / "ttyACM0", threading.Event()
    intake = Intake("rotor", make_source(config.Serial(str(device))))
    reader = threading.Thread(target=intake.run, args=[stop])
    reader.start()
    try:
        for _ in range(2):
            until(lambda: intake.error)
            node, port = os.openpty()
            tty.setraw(port)
            device.symlink_to(os.ttyname(port))
            assert os.read(node, 1) == protocol.START
            os.write(node, HELLO + FRAMES[0])
            chunk = until(intake.take).chunk
            assert (chunk.after_gap, chunk.samples.shape, intake.error) == (True, (3, 500), None)
            device.unlink()
            os.close(node)
            os.close(port)
    finally:
        stop.set()
        reader.join()
    assert intake.lost["outage"] > 0


def test_a_silent_node_is_asked_again_and_then_given_up():
    sent = []
    link = SimpleNamespace(receive=lambda: b"", send=sent.append)
    with pytest.raises(ReadError, match="found none in 5 s"):
        list(Node(lambda: nullcontext(link), Clock(0.6)).read(threading.Event()))
    assert sent == [protocol.START] * 5


def test_a_failing_source_is_retried_ever_more_slowly_and_the_outage_counted():
    clock, stop, attempts = Clock(), Pauses(), iter(range(99))

    def read(_):
        attempt = next(attempts)
        clock.now_s += 1
        if attempt in (0, 10):
            yield Chunk(HEADER, HEALTHY[:, :100])
        if attempt < 10:
            raise Exception("unplugged")

    intake = Intake("rotor", Source(read, live=True), clock)
    intake.run(stop)
    assert stop.asked_s == [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30, 30]
    assert (intake.failures, intake.error, intake.lost["outage"]) == (10, None, 10 * 20_000 - 100)
    assert [chunk.after_gap for chunk in drain(intake)] == [True, True]


def test_a_stalled_consumer_costs_counted_samples_and_no_memory():
    intake, stop = Intake("rotor", Source(None, live=True)), threading.Event()
    for _ in range(100):
        intake.put(Chunk(HEADER, HEALTHY), stop)
    kept = drain(intake)
    assert (len(kept) - 1) * HEALTHY.nbytes < QUEUE_BYTES
    assert intake.lost["overflow"] == (100 - len(kept)) * 40_000
    for _ in range(2):
        intake.put(Chunk(HEADER, HEALTHY), stop)
    assert [chunk.after_gap for chunk in drain(intake)] == [True, False]


@pytest.mark.parametrize("kind", ["float32", "int16", "int32"])
def test_reads_that_end_within_a_sample_rotate_no_channel(kind, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(raw, "READ_BYTES", 7)
    values = np.arange(-15, 15).reshape(3, 10).astype(kind)
    (tmp_path / "pipe").write_bytes(values.T.tobytes() + b"\1\2\3")
    with (tmp_path / "pipe").open("rb") as pipe:
        wanted = config.Stdin(8000, 3, kind, scale=0.5, unit="g")
        chunks = list(raw.read_raw(wanted, pipe.fileno(), threading.Event()))
    np.testing.assert_array_equal(np.hstack([chunk.samples for chunk in chunks]), values / 2)
    assert chunks[0].header.units == ("g",) * 3
    assert "ends 3 bytes into a sample" in caplog.text


@pytest.mark.parametrize(("speed", "due_s"), [(2, [0.05, 0.075, 0.125, 0.15]), (0, [0, 0])])
def test_a_replay_keeps_its_pace_and_its_gaps(speed, due_s):
    stop, stream = Pauses(), Recording(np.zeros(300), 1000, gaps=[150]).stream()
    chunks = list(replay([stream], speed, stop, Clock()))
    assert stop.asked_s == pytest.approx(due_s)
    assert sum(chunk.samples.size for chunk in chunks) == 300
    assert sum(chunk.after_gap for chunk in chunks) == 2
