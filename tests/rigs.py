"""Simulated recordings for tests."""

from functools import cache

import numpy as np

from edgerotor import load_model
from edgerotor_training.simulator import load_rotor, simulate_run

RATE_HZ = 20_000
rotor, model = cache(load_rotor), cache(load_model)


def run(label="healthy", seed=7, rig="three-span", **options):
    """With the same seed, every label is the same machine."""
    return simulate_run(rotor(rig), label, seed, **options).recording


def changed(recording, change):
    """A copy, after `change` has edited its samples in place or returned new ones."""
    samples = recording.samples.astype(float)
    returned = change(samples)
    return recording.with_samples(samples if returned is None else returned)


def noisy(recording, snr_db, seed=0):
    rng = np.random.default_rng(seed)
    return changed(
        recording,
        lambda x: (
            x + rng.normal(size=x.shape) * x.std(axis=1, keepdims=True) * 10 ** (-snr_db / 20)
        ),
    )


def joined(*recordings):
    return recordings[0].with_samples(np.hstack([each.samples for each in recordings]))
