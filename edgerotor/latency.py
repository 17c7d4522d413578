"""Times the pipeline on this device, stage by stage, and says what the device is."""

import platform
import re
import resource
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle, pairwise
from pathlib import Path

import msgspec
import numpy as np

from edgerotor.diagnosis.pooling import pool
from edgerotor.errors import InputError
from edgerotor.model.manifest import Manifest
from edgerotor.pipeline import Pipeline, Setup
from edgerotor.recording import Block, Recording

WHOLE = "whole segment"
BLOCK_SAMPLES = 2048
_WARM_UP_SEGMENTS, _FEWEST_SEGMENTS = 2, 5


class Latency(msgspec.Struct, frozen=True):
    p50_ms: float
    p99_ms: float
    worst_ms: float


class Timing(msgspec.Struct, frozen=True):
    segment_seconds: float
    segments: int
    stages: dict[str, Latency]
    real_time_factor: float  # seconds of signal that are judged in a second
    keeps_up: bool  # even the slowest segment took less time than it lasts
    runtime: str | None = None  # of the model, if there is one


def probe_signal(manifest: Manifest, sample_rate_hz: float) -> Recording:
    """One segment of shaft harmonics under noise, which takes every stage of the pipeline."""
    rng, channels = np.random.default_rng(0), len(manifest.sensors)
    # Whole turns, so that the shaft runs on from one repeat to the next.
    turns = round(np.mean(manifest.rpm_range or 1770) / 60 * manifest.segment_seconds)
    hz = turns / manifest.segment_seconds
    time_s = np.arange(round(manifest.segment_seconds * sample_rate_hz)) / sample_rate_hz
    vectors = np.array([1, 0.3, 0.1]) * np.exp(2j * np.pi * rng.random((channels, 3)))
    signals = (vectors @ np.exp(2j * np.pi * hz * np.outer([1, 2, 3], time_s))).real
    signals += rng.normal(0, 0.3, signals.shape)
    signals *= 2 * np.array(manifest.quietest_rms)[:, None]
    if manifest.features.change:  # which needs a keyphasor
        signals = np.vstack([signals, (hz * time_s + 0.5) % 1 < 0.1])
    return Recording(signals.astype(np.float32), sample_rate_hz)


def time_pipeline(
    setup: Setup,
    signal: Recording,
    seconds: float,
    clock: Callable[[], float] = time.perf_counter,
) -> Timing:
    """Pushes `signal` through again and again for `seconds`, in blocks as a sensor would."""
    marks: list[tuple[str, float]] = []
    pipeline = Pipeline(signal.header, setup, lambda stage: marks.append((stage, clock())))
    starts = range(0, signal.samples.shape[1], BLOCK_SAMPLES)
    blocks = cycle([Block(signal.samples[:, at : at + BLOCK_SAMPLES]) for at in starts])
    segments = (judgement for block in blocks for _, judgement in pipeline.push(block))
    laps: dict[str, list[float]] = defaultdict(list)
    end = clock() + seconds
    while clock() < end or len(laps.get(WHOLE, ())) < _WARM_UP_SEGMENTS + _FEWEST_SEGMENTS:
        marks[:] = [("start", clock())]
        doubts = pool([judgement := next(segments)], pipeline.detectors).doubts
        marks.append(("verdict", clock()))
        ran = "front end" in dict(marks) if setup.classifier else judgement.valid
        if "mismatch" in judgement.problems or not (ran or laps):
            why = doubts[0].reason if doubts else "the signal is not steady"
            raise InputError(f"not every detector ran, so there is nothing to time: {why}")
        for (_, before), (stage, after) in pairwise(marks):
            laps[stage].append(after - before)
        laps[WHOLE].append(marks[-1][1] - marks[0][1])

    warm = {stage: np.array(times[_WARM_UP_SEGMENTS:] or times) for stage, times in laps.items()}
    stages = {
        stage: Latency(*(1000 * np.percentile(times, [50, 99, 100])).tolist())
        for stage, times in warm.items()
    }
    whole, lasts_s = warm[WHOLE], judgement.seconds
    return Timing(
        lasts_s, len(whole), stages, float(lasts_s / whole.mean()), bool(whole.max() < lasts_s)
    )


# The bits of `vcgencmd get_throttled`. Sixteen places higher, each says that it has happened.
_THROTTLING = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")


def description() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text(errors="replace") if cpuinfo.exists() else ""
    found = re.search(r"^Model\s*: (.+)", text, re.M) or re.search(
        r"^model name\s*: (.+)", text, re.M
    )
    return found[1] if found else platform.machine()


def peak_memory_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def throttling() -> list[str] | None:
    """What holds a Raspberry Pi back, or None on a board that does not report it."""
    if not shutil.which("vcgencmd"):
        return None
    answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True).stdout
    if not (found := re.match(r"throttled=(0x[0-9a-fA-F]+)", answer)):
        return None
    bits = int(found[1], 16)
    return [
        f"{name} {'now' if bits >> place & 1 else 'since boot'}"
        for place, name in enumerate(_THROTTLING)
        if bits >> place & 0x10001
    ]
