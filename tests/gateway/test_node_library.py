"""The node's C, compiled for this computer, against the Python side; and in the emulator."""

import ctypes as c
import shutil
import subprocess

import numpy as np
import pytest
from gateway.support import machine, serving
from gateway_rig import NODE, emulated_node, until

from edgerotor.recording import Header
from edgerotor_gateway import protocol
from edgerotor_gateway.config import Config, Serial
from edgerotor_gateway.sources.node import Receiver
from edgerotor_training.simulator import load_rotor, simulate_run

WRITE = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t)


class Channel(c.Structure):
    _fields_ = (("scale", c.c_float), ("name", c.c_char_p), ("unit", c.c_char_p))


class NodeConfig(c.Structure):
    _fields_ = (
        ("rate_millihz", c.c_uint32),
        ("value_bytes", c.c_uint8),
        ("channel_count", c.c_uint8),
        ("simulated", c.c_bool),
        ("channels", c.POINTER(Channel)),
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not (shutil.which("make") and shutil.which("cc")):
        pytest.skip("make or a C compiler is absent")
    target = tmp_path_factory.mktemp("node") / "er_link.so"
    subprocess.run(["make", "-s", "-C", NODE, f"BUILD={target.parent}", target], check=True)
    return c.CDLL(str(target))


class Node:
    def __init__(self, library, rate_millihz=26_666_667, width=2, count=2, name=b"x" * 16):
        self.library, self.sent = library, bytearray()
        channels = (Channel * 17)(Channel(0.25, name, b"um"), Channel(-2, b"y", None))
        self.config = NodeConfig(rate_millihz, width, count, True, channels)
        self.write = WRITE(lambda _, data, size: self.sent.extend(c.string_at(data, size)))
        self.link = (c.c_uint64 * 16)()
        library.er_link_init.restype = c.c_bool
        self.accepted = library.er_link_init(self.link, c.byref(self.config), self.write, None)

    def ask(self):
        self.library.er_link_receive(self.link, protocol.START[0])

    def send(self, values):
        self.library.er_link_send(self.link, values.T.tobytes(), c.c_size_t(values.shape[1]))


@pytest.mark.parametrize("kind", [np.int16, np.int32])
def test_c_writes_the_same_bytes_as_python(library, kind):
    limits = np.iinfo(kind)
    values = np.array([[limits.min, -1, 0], [1, 258, limits.max]], kind)
    node = Node(library, width=values.itemsize)
    node.send(values)
    assert node.accepted
    assert not node.sent
    node.ask()
    library.er_link_skip(node.link, c.c_uint64(2**32))
    node.send(values)
    header = Header(26_666.667, ("x" * 16, "y"), ("um", None), named=True, simulated=True)
    hello = protocol.encode_hello(2**32 + 3, protocol.Hello(header, (0.25, -2), values.itemsize))
    assert node.sent == hello + protocol.encode_samples(2**32 + 3, values)


def test_a_long_block_is_split_and_the_hello_repeated(library):
    node, values = (
        Node(library, rate_millihz=1_000_000),
        np.arange(5000, dtype=np.int16).reshape(2, -1),
    )
    node.ask()
    node.send(values)
    assert [frame.type for frame in protocol.decode(bytes(node.sent)).frames] == [1, 2] * 3
    [chunk] = Receiver().feed(bytes(node.sent))
    np.testing.assert_array_equal(chunk.samples, values * [[0.25], [-2]])


@pytest.mark.parametrize(
    "wrong",
    [{"count": 0}, {"count": 17}, {"width": 3}, {"rate_millihz": 20_000}, {"name": b"x" * 17}],
)
def test_c_refuses_what_the_protocol_cannot_express(library, wrong):
    assert not Node(library, **wrong).accepted


@pytest.mark.skipif(
    not all(map(shutil.which, ["make", "arm-none-eabi-gcc", "qemu-system-arm"])),
    reason="the ARM compiler or the emulator is absent",
)
def test_the_emulated_firmware_feeds_the_service(tmp_path):
    run, results = simulate_run(load_rotor("three-span"), "healthy", 1, seconds=60), []
    with emulated_node(tmp_path, run.recording) as device:
        config = machine(model=None)
        config.source = Serial(device)
        with serving(Config([config]), emit=results.append) as service:
            until(lambda: sum(result["seconds"] == 2 for result in results) >= 2)
    result = next(result for result in results if result["seconds"] == 2)
    assert result["simulated"]
    assert result["rpm"] == pytest.approx(run.rpm, rel=0.01)
    levels = [channel["rms"] for channel in result["channels"]]
    assert levels == pytest.approx(run.recording.samples.std(axis=1), rel=0.1)
    assert service.watches["rotor"].status()["samples"]["waiting"] == 0
