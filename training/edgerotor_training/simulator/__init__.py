"""A finite-element rotor that gives labelled recordings. See docs/simulator.md.

>>> rotor = load_rotor("three-span")
>>> simulate_run(rotor, "crack-220mm", seed=1).recording
<Recording: probe-40mm, probe-360mm, probe-680mm; 40000 samples; 20000 Hz>
"""

from edgerotor_training.simulator.loading import load_rotor, shipped_rigs
from edgerotor_training.simulator.rotor import HEALTHY, Rotor
from edgerotor_training.simulator.runs import Run, run_seed, simulate_run
from edgerotor_training.simulator.sketching import sketch_of

__all__ = [
    "HEALTHY",
    "Rotor",
    "Run",
    "load_rotor",
    "run_seed",
    "shipped_rigs",
    "simulate_run",
    "sketch_of",
]
