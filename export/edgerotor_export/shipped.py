"""Rebuilds the shipped models and example recordings: `python -m edgerotor_export.shipped`."""

import sys
import tempfile
from pathlib import Path

from edgerotor import examples
from edgerotor.io.wav import write_wav
from edgerotor.model.file import SHIPPED
from edgerotor.verdicts import HEALTHY
from edgerotor_export.release import make_model
from edgerotor_training.data.recordings import recordings_in
from edgerotor_training.fit.recipes import ORDERS
from edgerotor_training.simulator import dataset, load_rotor, simulate_run

# Runs a label. The two-disc rig spans three times the speed, at a quarter of the sample rate.
_RUNS = {"three-span": 2000, "two-disc": 1500}
_SEED = 100  # the default seed of `simulate` is left for users' test sets
_EXAMPLE_SEED = 7


def rebuild_model(rig: str) -> None:
    """Does what `edgerotor simulate` and `edgerotor train` would."""
    rotor = load_rotor(rig)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, rig)
        folder.mkdir()
        dataset.write_set(folder, rotor, dataset.plan(rotor, _RUNS[rig], _SEED), None)
        model = make_model(recordings_in(folder), ORDERS, data=folder, log=print)
    model.save(SHIPPED / f"{rig}.erm")
    print(f"{rig}: {model.manifest.scores}")


def rebuild_examples() -> None:
    rotor = load_rotor("three-span")
    for path, label in ((examples.HEALTHY, HEALTHY), (examples.CRACKED, "crack-220mm")):
        write_wav(path, simulate_run(rotor, label, _EXAMPLE_SEED).recording)


if __name__ == "__main__":
    rebuild_examples()
    for name in sys.argv[1:] or _RUNS:
        rebuild_model(name)
