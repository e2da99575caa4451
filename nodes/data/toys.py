"""Generated points in the plane, in two classes."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from ...engine.graph import draws
from .steps import Coded

Pattern = Literal["spirals", "moons", "circles"]


def toy_columns(pattern: Pattern, points: int, noise: float, seed: int) -> dict[str, Any]:
    second = np.arange(points) % 2 == 1
    along = draws.uniform(seed, "toy position", points)
    if pattern == "spirals":
        radius = 0.1 + 0.9 * np.sqrt(along)
        plane = radius * np.exp(1j * np.pi * (3.5 * radius + second))
    elif pattern == "moons":
        arc = np.exp(1j * np.pi * along) - (0.5 + 0.25j)
        plane = np.where(second, -arc, arc)
    else:
        plane = np.where(second, 0.5, 1.0) * np.exp(2j * np.pi * along)
    jitter = noise * draws.normal(seed, "toy noise", 2 * points).reshape(2, points)
    return {
        "x": plane.real + jitter[0],
        "y": plane.imag + jitter[1],
        "class": Coded(second.astype(np.int32), ["A", "B"]),
    }
