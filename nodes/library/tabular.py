"""Layers for the columns of a table."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Literal

import numpy as np

from ...engine.graph import BATCH, Value, ops
from ..declaration import FLAT, Builder, Family, Learner, ShapeConflict, Signal, WireType, WrongShape, setting
from ..runtime.inputs.numbers import Scaled

_NARROWEST_BIN = 1e-3
"""In standard deviations. A column with few different values has bins of no width."""


def number_steps(wire: WireType) -> dict[int, Scaled | None]:
    """Find the features that are numbers, by their position, with the step that scaled each.

    On a wire that does not come straight from a table, all features count as numbers.
    """
    if wire.field is None or len(wire.field.feature_names) != wire.shape[-1]:
        return dict.fromkeys(range(wire.shape[-1]))
    found: dict[int, Scaled | None] = {}
    position = 0
    for step in wire.field.steps:
        if isinstance(step, Scaled):
            found[position] = step
        position += len(step.features)
    return found | dict.fromkeys(range(position, wire.shape[-1]))


def _gathered(x: Value, positions: list[int]) -> Value:
    """Take these features, with one slice for each run of neighbours."""
    runs = np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1)
    parts = [ops.Slice(1, int(run[0]), int(run[-1]) + 1)(x) for run in runs]
    return ops.Concatenate(1)(*parts) if len(parts) > 1 else parts[0]


def _bin_edges(step: Scaled | None, bins: int) -> np.ndarray:
    """Edges with equally many training values between them or, where those are not known, of a normal distribution."""
    levels = np.linspace(0, 1, bins + 1)
    if step is None or not step.quantiles:
        return np.array([NormalDist().inv_cdf(level) for level in levels.clip(0.001, 0.999)])
    return np.asarray(np.interp(levels, np.linspace(0, 1, len(step.quantiles)), step.quantiles))


class NumberEmbedding(Learner):
    """Gives each numeric column a small learned vector, so that the network can follow sharp changes in it.

    Each number x is expanded to several terms, which a linear layer for that column maps to size values (Gorishniy et
    al., 2022). Periodic terms are cos(2π (f · x + p)), with learned frequencies f and phases p. Piecewise linear terms
    rise from 0 to 1 across each bin between the column's quantiles. The vectors are appended to the input, so features
    becomes features + numbers · size. One-hot categories get none.
    """

    name = "number_embedding"
    title = "Number embedding"
    aliases = ("periodic", "piecewise linear", "numerical embedding", "PLR", "PLE")
    family = Family.DENSE
    main_setting = "encoding"

    encoding: Literal["periodic", "piecewise_linear"] = setting("periodic", "How each number is expanded.")
    terms: int = setting(16, "The number of frequencies or bins for each column.", ge=1, le=1024)
    size: int = setting(4, "The length of each column's vector.", ge=1, le=1024)
    frequency_scale: float = setting(
        1.0, "The standard deviation of the initial frequencies, for the periodic encoding.", gt=0
    )

    def _parameter(self, builder: Builder, name: str, shape: tuple[int, ...], start: ops.Initializer) -> Value:
        return builder.graph.leaf(ops.Parameter(name, shape, start, decays=False))

    def _periodic(self, builder: Builder, numbers: Value) -> Value:
        shape = numbers.shape[0], self.terms, 1
        frequencies = self._parameter(builder, "frequency", shape, ops.Initializer(0, self.frequency_scale, "normal"))
        phases = self._parameter(builder, "phase", shape, ops.Initializer(0, 0.5))
        turns = ops.Add()(ops.Multiply()(numbers, frequencies), phases)
        return ops.Curve("cos")(ops.Affine(2 * math.pi)(turns))

    def _piecewise_linear(self, builder: Builder, numbers: Value, steps: list[Scaled | None]) -> Value:
        edges = np.array([_bin_edges(step, self.terms) for step in steps])[..., None]
        widths = np.maximum(np.diff(edges, axis=1), _NARROWEST_BIN)
        within = ops.Multiply()(
            ops.Subtract()(numbers, builder.constants(edges[:, :-1])), builder.constants(1 / widths)
        )
        return ops.Clamp(0.0, 1.0)(within)

    def build(self, builder: Builder, x: Signal) -> Signal:
        if len(x.shape) != 1:
            raise ShapeConflict(
                f"Number embedding needs one row of features, but gets {x.type}. Wire it to a table's features.",
                WrongShape(x.type, (None,)),
            )
        steps = number_steps(x.type)
        if not steps:
            return x.becomes(x.value)
        # The batch comes last, since the other axes are too short to fill the processor's vectors.
        numbers = ops.Reshape((len(steps), 1, BATCH))(ops.Permute((1, 0))(_gathered(x.value, list(steps))))
        if self.encoding == "periodic":
            expanded = self._periodic(builder, numbers)
        else:
            expanded = self._piecewise_linear(builder, numbers, list(steps.values()))
        start = ops.Initializer(spread=1 / math.sqrt(self.terms))
        weights = self._parameter(builder, "weight", (len(steps), self.size, self.terms), start)
        bias = self._parameter(builder, "offset", (len(steps), self.size, 1), start)
        vectors = ops.Reshape((len(steps) * self.size, BATCH))(ops.Add()(ops.MatMul()(weights, expanded), bias))
        return Signal(ops.Concatenate(1)(x.value, ops.Permute((1, 0))(vectors)), FLAT)

    def caption(self) -> str:
        return f"{self.encoding.replace('_', ' ')} · {self.size} each"


class FeatureScale(Learner):
    """Multiplies each feature by a learned factor, so that the network can quickly tune out those that do not help.

    y = gain · x, on the last axis. Every gain starts at 1.
    """

    name = "feature_scale"
    title = "Feature scale"
    aliases = ("scaling layer", "feature selection", "LayerScale")
    family = Family.NORMALIZE

    def build(self, builder: Builder, x: Signal) -> Signal:
        return x.becomes(ops.Multiply()(x.value, builder.vector("gain", x.shape[-1], 1.0)))


TYPES = (NumberEmbedding, FeatureScale)
