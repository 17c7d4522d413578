"""The compliance that an open, straight-fronted crack adds to a solid round shaft.

The cracked face is cut into strips, each taken as an edge-cracked plate, and the energy that they
release is summed (Dimarogonas and Papadopoulos).
"""

import math

import numpy as np

from edgerotor_training.simulator.rotor import Material

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(32)
_POINTS, _WEIGHTS = (_POINTS + 1) / 2, _WEIGHTS / 2


def relative_compliance(depth_ratio: float) -> tuple[float, float]:
    """Returns compliance times E R^3 / (1 - nu^2), for bending across and along the crack's front.

    >>> np.round(relative_compliance(0.25), 3)
    array([1.222, 0.123])
    """
    if depth_ratio < 1e-6:
        return 0.0, 0.0
    # Lengths are in radii. x runs along half of the front, and y into each strip.
    half_front = math.sqrt(1 - (1 - 2 * depth_ratio) ** 2)
    x = half_front * _POINTS[:, None]
    height = 2 * np.sqrt(1 - x**2)
    depth = height / 2 - (1 - 2 * depth_ratio)
    y = depth * _POINTS
    angle = np.pi / 2 * y / height
    common = np.sqrt(np.tan(angle) / angle) / np.cos(angle)
    # Tada's shape factors for an edge crack in a strip.
    in_bending = common * (0.923 + 0.199 * (1 - np.sin(angle)) ** 4)
    in_tension = common * (0.752 + 2.02 * y / height + 0.37 * (1 - np.sin(angle)) ** 3)
    weights = 32 / np.pi * y * half_front * depth * np.outer(_WEIGHTS, _WEIGHTS)
    across = 2 * np.sum(weights * (1 - x**2) * in_bending**2)
    along = np.sum(weights * x**2 * in_tension**2)  # only the half in tension opens
    return float(across), float(along)


def compliance_rad_n_m(
    depth_ratio: float, diameter_mm: float, material: Material
) -> tuple[float, float]:
    """The jump in slope for a unit of bending moment, across and along the front."""
    scale = (1 - material.poisson**2) / (material.young_gpa * 1e9 * (diameter_mm / 2e3) ** 3)
    across, along = relative_compliance(depth_ratio)
    return scale * across, scale * along
