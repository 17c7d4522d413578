"""Signals, clocks and a machine that tests drive by hand."""

import json
import shutil
import subprocess
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest

import edgerotor
from edgerotor import examples
from edgerotor_gateway.backoff import Backoff
from edgerotor_gateway.config import AlarmConfig, MachineConfig, StoreConfig, Tcp
from edgerotor_gateway.history.recorder import Recorder
from edgerotor_gateway.intake import Intake
from edgerotor_gateway.service import Service
from edgerotor_gateway.sources.chunk import Chunk, Source
from edgerotor_gateway.watch import Clocks, Watch

HEALTHY = edgerotor.read(examples.HEALTHY).samples  # one segment each
CRACKED = edgerotor.read(examples.CRACKED).samples
DEAD = HEALTHY * np.float32([[1], [0], [1]])
HEADER = edgerotor.read(examples.HEALTHY).header
CRACK = "crack-220mm"
SEGMENT = HEALTHY.shape[1]
ALARM = {"time": "now", "condition": "fault", "label": "crack", "raised": True, "reasons": []}


class Clock:
    """Moves by `step_s` each time that it is read, and otherwise only when it is set."""

    def __init__(self, step_s=0.0):
        self.now_s, self.step_s = 0.0, step_s

    def __call__(self):
        self.now_s += self.step_s
        return self.now_s


class Pauses(threading.Event):
    """A stop event that notes each wait in place of waiting."""

    def __init__(self):
        super().__init__()
        self.asked_s = []

    def wait(self, timeout=None):
        self.asked_s.append(timeout)
        return self.is_set()


def machine(name="rotor", alarms=None, **options):
    """Its source is never opened."""
    rules = AlarmConfig(**{"raise_after": 3, "clear_after": 3} | (alarms or {}))
    options = {"model": "three-span"} | options
    return MachineConfig(name, Tcp("127.0.0.1", 1), alarms=rules, **options)


class Bench:
    """A watch and its recorder, with no threads."""

    def __init__(self, folder, **options):
        self.clock, self.wall, self.results, self._chunks = Clock(), Clock(), [], []
        self.recorder = Recorder(StoreConfig(str(folder)))
        source = Source(lambda stop: (chunk for chunk in self._chunks), live=False)
        self.intake = Intake("rotor", source, self.clock)
        clocks = Clocks(self.clock, self.wall)
        try:
            self.watch = Watch(
                machine(**options), self.intake, self.recorder, self.results.append, clocks
            )
        except BaseException:
            self.recorder.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.recorder.close()

    def feed(self, *signals, header=HEADER, lost=0):
        for samples in signals:
            self.intake.put(Chunk(header, samples, lost > 0, lost), threading.Event())
            self.watch.take(self.intake.take())
            self.recorder.write()
        return self.watch.status()

    def alarms(self):
        self.recorder.write()
        return self.recorder.store.trends.alarms("rotor", 100)

    def capture(self, alarm):
        return self.recorder.captures.path(alarm["id"], "rotor")


def stored(recorder):
    rows = recorder.store.database.rows("SELECT body FROM events ORDER BY id")
    return [json.loads(body) for (body,) in rows]


def commit(recorder, *events):
    for name, kind, body in events:
        recorder.add(name, kind, {"machine": name} | body)
    recorder.write()


def certify(folder):
    """Writes key.pem, and ca.pem: a certificate for 127.0.0.1 that is its own authority."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is absent")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def sound_card(folder, monkeypatch, signal):
    """Returns what plugs in "sensor", an ALSA device that plays a signal of full scale 1."""
    if not shutil.which("arecord"):
        pytest.skip("arecord is absent")
    np.rint(signal.T * 2.0**31).astype("<i4").tofile(folder / "signal")
    (settings := folder / "asound.conf").touch()
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(settings))
    return lambda: settings.write_text(
        "pcm.sensor { type file; slave.pcm { type null }; format raw; hint.show on; "
        f'file "/dev/null"; infile "{folder}/signal" }}'
    )


@contextmanager
def in_thread(run, *arguments):
    stop = threading.Event()
    thread = threading.Thread(target=run, args=[stop, *arguments])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def delivering(courier):
    return in_thread(courier.run, Backoff(0.02, 0.1))


def held_open(*signals, header=HEADER):
    """A source that gives the signals, and then nothing until it is stopped."""

    def read(stop):
        yield from (Chunk(header, samples) for samples in signals)
        stop.wait()

    return Source(read, live=False)


@contextmanager
def serving(config, **options):
    with closing(Service(config, **options)) as service:
        thread = threading.Thread(target=service.run)
        thread.start()
        try:
            yield service
        finally:
            service.stop()
            thread.join()
