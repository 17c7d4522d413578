"""Two simulated recordings of one three-span rig, before and after a crack at 220 mm."""

from pathlib import Path

HEALTHY = Path(__file__).with_name("simulated-healthy.wav")
CRACKED = Path(__file__).with_name("simulated-crack.wav")
