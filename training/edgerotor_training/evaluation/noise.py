"""Noise added to a test recording, before anything else sees it."""

from typing import Literal

import msgspec
import numpy as np

from edgerotor.machine.wiring import wire
from edgerotor.recording import Recording
from edgerotor_training.data.recordings import ReadingOptions
from edgerotor_training.evaluation.band import low_passed

Kind = Literal["white", "in-band"]


class Noise(msgspec.Struct, frozen=True):
    snr_db: float | None = None  # against each channel's power without its offset; None is clean
    kind: Kind = "white"  # in-band noise has the same power, all of it in the shaft's band

    def __str__(self) -> str:
        return "clean" if self.snr_db is None else f"{self.snr_db:g} dB {self.kind}"


CLEAN = Noise()


def noisy(
    recording: Recording,
    options: ReadingOptions,
    noise: Noise,
    band_hz: float,
    rng: np.random.Generator,
) -> Recording:
    """Adds independent Gaussian noise to each vibration channel. A tachometer gets none."""
    if noise.snr_db is None:
        return recording
    header = recording.header
    wiring = wire(
        header, machine=options.machine, channels=options.channels, first_block=recording.samples
    )
    rows, samples = list(wiring.rows), recording.samples.copy()
    added = rng.standard_normal((len(rows), samples.shape[1]), np.float32)
    if noise.kind == "in-band":
        added = low_passed(added, band_hz / (recording.sample_rate_hz or np.inf))
    finite = np.ma.masked_invalid(samples[rows])
    rms = finite.std(axis=1, keepdims=True, dtype=np.float64).filled(0) * 10 ** (-noise.snr_db / 20)
    samples[rows] += added * (rms / added.std(axis=1, keepdims=True))
    return recording.with_samples(samples, recording.gaps)
