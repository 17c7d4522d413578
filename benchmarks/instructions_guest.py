"""The half of instructions.py that runs under the emulator: RECORDING MODEL...

Each call of getppid is a mark, at which the plugin prints its count.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# The plugin has one counter, and idle BLAS threads would spin into it.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from edgerotor import Machine, learn_baseline, read
from edgerotor.diagnosis.pooling import pool
from edgerotor.diagnosis.recordings import load_setup
from edgerotor.latency import BLOCK_SAMPLES, probe_signal
from edgerotor.machine.description import Bearing
from edgerotor.model.file import Model, load_model
from edgerotor.model.runtimes import RUNTIMES
from edgerotor.pipeline import Pipeline, Setup
from edgerotor.recording import Block, Recording
from edgerotor.rotor.loading import shipped_rigs

SAMPLE_RATE_HZ = 20_000


def marked_run(setup: Setup, signal: Recording) -> dict[str, Any]:
    """Judges the signal's first segment again and again, and marks the stages of the last time."""
    marks: list[str] = []

    def mark(stage: str) -> None:
        if marks or stage == "start":
            marks.append(stage)
            os.getppid()

    pipeline = Pipeline(signal.header, setup, mark)
    samples = signal.samples[:, : pipeline.measurer.segment_length]
    starts = range(0, samples.shape[1], BLOCK_SAMPLES)
    blocks = [Block(samples[:, start : start + BLOCK_SAMPLES]) for start in starts]
    for block in blocks * 2:
        list(pipeline.push(block))
    mark("start")
    judgements = [judgement for block in blocks for _, judgement in pipeline.push(block)]
    doubts = pool(judgements, pipeline.detectors).doubts
    mark("verdict")
    if not judgements or judgements[0].problems or (setup.classifier and "front end" not in marks):
        sys.exit(f"not every detector ran on a whole segment: {[doubt.reason for doubt in doubts]}")
    return {
        "channels": len(samples),
        "sample_rate_hz": pipeline.measurer.sample_rate_hz,
        "seconds": samples.shape[1] / pipeline.measurer.sample_rate_hz,
        "marks": marks,
    }


def of_model(model: Model, recording: str) -> Iterator[dict[str, Any]]:
    """With a baseline too and, if the model is that of a shipped rig, with its drawing."""
    signal = read(recording) if recording else probe_signal(model.manifest, SAMPLE_RATE_HZ)
    baseline, rotor = learn_baseline(signal), model.name if model.name in shipped_rigs() else None
    for runtime in RUNTIMES:
        run = marked_run(load_setup(model, baseline, runtime=runtime, rotor=rotor), signal)
        yield {
            "model": Path(model.name).name,
            "recipe": model.manifest.recipe,
            "runtime": runtime,
        } | run


def of_accelerometers() -> dict[str, Any]:
    """Three of them with a baseline and a bearing, whose envelopes the rules then search."""
    samples = probe_signal(load_model("three-span").manifest, SAMPLE_RATE_HZ).samples
    signal = Recording(samples, SAMPLE_RATE_HZ, units=["m/s2"] * len(samples))
    machine = Machine(bearings=(Bearing(elements=9, element_mm=7.94, pitch_mm=39.04),))
    run = marked_run(load_setup(None, learn_baseline(signal), machine), signal)
    return {"model": "accelerometers", "recipe": None, "runtime": None} | run


def main(recording: str, *names: str) -> None:
    runs = [run for model in map(load_model, names) for run in of_model(model, recording)]
    print(json.dumps([*runs, of_accelerometers()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
