"""A finite-element rotor that gives labelled recordings. See docs/simulator.md.

>>> rotor = load_rotor("three-span")
>>> simulate_run(rotor, "crack-220mm", seed=1).recording
<Recording: probe-40mm, probe-360mm, probe-680mm; 40000 samples; 20000 Hz>
"""

from edgerotor.rotor.drawing import Rotor, sketch_of
from edgerotor.rotor.loading import shipped_rigs
from edgerotor.verdicts import HEALTHY
from edgerotor_training.simulator.runs import (
    Run,
    load_rotor,
    run_seed,
    simulate_run,
    simulate_sweep,
)

__all__ = [
    "HEALTHY",
    "Rotor",
    "Run",
    "load_rotor",
    "run_seed",
    "shipped_rigs",
    "simulate_run",
    "simulate_sweep",
    "sketch_of",
]
