"""No command opens a socket unless it is configured to.

strace makes each attempt fail, so even a command that breaks the rule sends nothing.
"""

import os
import subprocess
import sys

import pytest

import edgerotor
from edgerotor.examples import CRACKED, HEALTHY

MONITOR = ["monitor", "--source", "stdin", "--rate", "20000", "--channels", "3", "--unit", "um"]
COMMANDS = {
    "info": ["info", CRACKED],
    "baseline": ["baseline", HEALTHY, "-o", "rig.baseline"],
    "export": ["export", "three-span"],
}
WITH_RUNTIME = {
    "diagnose": ["diagnose", "--example"],
    "monitor": [*MONITOR, "--model", "three-span", "--json"],
}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def traced(home, *arguments):
    """Runs Python; returns its output, and the sockets that it or its children asked for."""
    log = home.with_name("calls")
    strace = ["strace", "-fqq", "-o", log, "--signal=none", "--trace=socket"]
    # The tests and the Makefile turn onnxruntime's telemetry off. Here the product has to.
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    done = subprocess.run(
        [*strace, "--inject=socket:error=EACCES", sys.executable, *arguments],
        input=edgerotor.read(CRACKED).samples.T.astype("<f4").tobytes(),
        cwd=home.parent,
        env=env,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode(), [
        line for line in log.read_text().splitlines() if "socket(" in line
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_opens_no_socket(command, home):
    _, sockets = traced(home, "-m", "edgerotor", *COMMANDS[command])
    assert sockets == []


@pytest.mark.parametrize("runtime", ["tflite", "onnx"])
@pytest.mark.parametrize("command", WITH_RUNTIME)
def test_a_runtime_opens_no_socket(command, runtime, home):
    output, sockets = traced(home, "-m", "edgerotor", *WITH_RUNTIME[command], "--runtime", runtime)
    assert "crack-220mm" in output
    assert sockets == []
    # Telemetry may wait longer than a command runs, but it stores its device id at once.
    assert list(home.iterdir()) == []


def test_a_socket_in_a_thread_is_seen_and_refused(home):
    code = "import socket, threading; threading.Thread(target=socket.socket).start()"
    _, (call,) = traced(home, "-c", code)
    assert "AF_INET" in call
    assert "EACCES" in call
