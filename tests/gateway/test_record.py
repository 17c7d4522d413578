import re
import signal
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from gateway.support import CRACK, CRACKED, HEADER, HEALTHY, machine, sound_card
from gateway_rig import running

import edgerotor
from edgerotor import examples
from edgerotor.cli import main
from edgerotor.errors import ReadError
from edgerotor_gateway.history.store import Store
from edgerotor_gateway.recordings import Excerpt
from edgerotor_gateway.sources.chunk import Chunk, Source

CONFIG = f"""
store = {{folder = "store"}}
[[machine]]
name = "pump"
machine_file = "machine.toml"
[machine.source]
type = "audio"
device = "sensor"
channels = 3
sample_rate_hz = 20000
full_scale = 16
unit = "V"
[[machine]]
name = "fan"
source = {{type = "replay", files = ["{examples.HEALTHY}"], repeat_last = true, speed = 0}}
[[machine]]
name = "mill"
source = {{type = "stdin", channels = 3, sample_rate_hz = 20000}}
"""


@pytest.fixture
def words(tmp_path):
    (tmp_path / "gateway.toml").write_text(CONFIG)
    tables = (f'[[channels]]\nname = "{n}"\nsensitivity = "8 mV/um"\n' for n in HEADER.channels)
    (tmp_path / "machine.toml").write_text("".join(tables))
    return ["record", "--folder", str(tmp_path / "out"), str(tmp_path / "gateway.toml")]


def test_volts_become_a_dated_file_that_needs_no_other(words, tmp_path, monkeypatch, capsys):
    sound_card(tmp_path, monkeypatch, CRACKED * 0.008 / 16)()
    before = datetime.now(UTC)
    assert main([*words, "pump", "--seconds", "2"]) == 0
    path = capsys.readouterr().out.strip()
    assert re.search(r"/out/pump-\d{4}-\d\d-\d\dT\d{6}Z\.wav$", path)
    recording = edgerotor.read(path)
    assert (recording.channels, recording.units) == (HEADER.channels, ("um",) * 3)
    assert abs((recording.start_time - before).total_seconds()) < 600
    np.testing.assert_allclose(recording.samples, CRACKED, atol=1e-4)
    assert edgerotor.diagnose(path, "three-span").verdict == CRACK


def test_gaps_are_kept_and_no_file_is_overwritten(words, tmp_path):
    assert [main([*words, "fan", "--seconds", "5"]) for _ in range(3)] == [0] * 3
    recordings = [edgerotor.read(path) for path in (tmp_path / "out").iterdir()]
    assert [(each.gaps, each.simulated) for each in recordings] == [((40_000, 80_000), True)] * 3


def test_ctrl_c_saves_what_has_come(words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with running([sys.executable, "-m", "edgerotor", *words, "mill"], **pipes) as process:
        process.stdin.write(HEALTHY[:, :100].T.tobytes())
        process.stdin.flush()
        assert b"recording 60 s" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        saved = edgerotor.read(process.stdout.readline().decode().strip())
        assert process.wait() == 0
    np.testing.assert_array_equal(saved.samples, HEALTHY[:, :100])


def test_other_channels_end_the_recording_and_spoil_none_of_it():
    headers = (HEADER, HEADER._replace(units=("g",) * 3))
    source, excerpt = (
        Source(lambda stop: (Chunk(h, HEALTHY) for h in headers), True),
        Excerpt(machine()),
    )
    with pytest.raises(ReadError, match="changed its channels"):
        excerpt.read(source, 60, threading.Event())
    np.testing.assert_array_equal(excerpt.recording().samples, HEALTHY)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ([], "one of the machines pump, fan, mill; found none"),
        (["fan", "--seconds", "nan"], "--seconds of 1 or more"),
        (["fan", "--seconds", "1e5"], "2083 s at most"),
        (["pump"], "stop it first"),
    ],
)
def test_wrong_calls(words, tmp_path, capsys, monkeypatch, more, message):
    sound_card(tmp_path, monkeypatch, HEALTHY * 0)
    with closing(Store(tmp_path / "store")):
        assert main([*words, *more]) == 2
    assert message in capsys.readouterr().err
    assert not [*tmp_path.glob("out/*")]
