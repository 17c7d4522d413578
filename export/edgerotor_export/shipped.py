"""Rebuilds the shipped models and example recordings: `python -m edgerotor_export.shipped`."""

from edgerotor import examples
from edgerotor.io.wav import write_wav
from edgerotor.verdicts import HEALTHY
from edgerotor_training.simulator import load_rotor, simulate_run

_EXAMPLE_SEED = 7


def write_examples() -> None:
    rotor = load_rotor("three-span")
    for path, label in ((examples.HEALTHY, HEALTHY), (examples.CRACKED, "crack-220mm")):
        write_wav(path, simulate_run(rotor, label, _EXAMPLE_SEED).recording)
