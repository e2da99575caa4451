"""Generated points in the plane, in two classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ....engine.graph import random
from ...runtime.columns import Categorical, Columns
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.schema import Schema
from ..base_source import FieldPlan, Preview, RawRows, RowSource
from ..preprocessing import fitting

Pattern = Literal["spirals", "moons", "circles"]


def toy_columns(pattern: Pattern, points: int, noise: float, seed: int) -> Columns:
    """Generate the columns x, y and class."""
    second = np.arange(points) % 2 == 1
    along = random.uniform(seed, "toy position", points)
    if pattern == "spirals":
        radius = 0.1 + 0.9 * np.sqrt(along)
        plane = radius * np.exp(1j * np.pi * (3.5 * radius + second))
    elif pattern == "moons":
        arc = np.exp(1j * np.pi * along) - (0.5 + 0.25j)
        plane = np.where(second, -arc, arc)
    else:
        plane = np.where(second, 0.5, 1.0) * np.exp(2j * np.pi * along)
    jitter = noise * random.normal(seed, "toy noise", 2 * points).reshape(2, points)
    return {
        "x": plane.real + jitter[0],
        "y": plane.imag + jitter[1],
        "class": Categorical(second.astype(np.int32), ["A", "B"]),
    }


@dataclass(frozen=True, kw_only=True)
class ToySource(RowSource):
    """The source of a Toy data node."""

    pattern: Pattern
    points: int
    noise: float

    def look(self, preview: Preview) -> None:
        preview.rows = self.points

    def load(self, preview: Preview, schema: Schema | None = None) -> RawRows:
        plans = [
            FieldPlan("features", "input", {"x": ScaledNumber.standardizing, "y": ScaledNumber.standardizing}),
            FieldPlan("target", "target", {"class": fitting.class_index}),
        ]
        return RawRows(toy_columns(self.pattern, self.points, self.noise, self.split_seed), plans, generated=True)
