"""Which layers of one network can take the weights of which layers of another."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict

from ....engine.graph import Shape, ops, shape_text
from ....nodes.lowering import Analysis
from ....nodes.runtime.wording import listed

_NAMED = 4


@dataclass(frozen=True)
class _Layer:
    type: str
    shapes: dict[str, Shape]
    parameters: int
    after: tuple[object, ...] = ()
    """For a layer of vectors alone, the shapes of the one that feeds it. Norms of one width are otherwise all alike."""

    @property
    def form(self) -> tuple[object, ...]:
        return self.type, *sorted(self.shapes.items()), self.after

    def misfit(self, other: _Layer) -> str:
        """Why it cannot take the other's weights. A bias that only one of them has does not count."""
        if self.type != other.type:
            return f"it is a {self.type} here, and a {other.type} in the model"
        for name, shape in self.shapes.items():
            if other.shapes.get(name, shape) != shape:
                return f"its {name} is {shape_text(shape)} here, and {shape_text(other.shapes[name])} in the model"
        return "" if self.shapes.keys() & other.shapes.keys() else "the model's layer has different weights"


def _layers(analysis: Analysis) -> dict[str, _Layer]:
    """The nodes that own weights, in running order."""
    found: dict[str, _Layer] = {}
    for path, node in analysis.nodes.items():
        if shapes := {name.rpartition("/")[2]: state.shape for name, state in node.owned.items()}:
            count = sum(math.prod(state.shape) for state in node.owned.values() if isinstance(state, ops.Parameter))
            vectors = node.wires and all(len(shape) < 2 for shape in shapes.values())
            feeder = found.get(analysis.origin(node.wires[0])[0]) if vectors else None
            found[path] = _Layer(node.settings.name, shapes, count, tuple(feeder.shapes.values())[:1] if feeder else ())
    return found


class WeightMatch(TypedDict):
    """Which of a graph's layers take weights from a model."""

    matched: list[dict[str, str]]
    """Each has the graph's "node", and the model's that it takes its weights "from"."""
    misfits: list[dict[str, str]]
    """Each has the graph's "node", and "why" the model's weights do not fit it."""
    fresh: list[str]
    unused: list[str]
    parameters: int
    total_parameters: int


@dataclass(frozen=True)
class LayerMatch:
    """Which layers get weights from which of a model's, by path. One takes all that its partner has, or nothing."""

    pairs: dict[str, str]
    """For each layer that gets weights, the model's layer that they come from."""
    misfits: dict[str, str]
    """For each layer whose namesake in the model does not fit, why."""
    fresh: list[str]
    """The layers for which the model has nothing."""
    unused: list[str]
    """The model's layers that nothing takes."""
    names: dict[str, str]
    """As `pairs`, by the weights' own names."""
    parameters: int
    """The number of parameters in the layers that get weights."""
    total: int

    def as_data(self) -> WeightMatch:
        """Describe the match for a run's record and for JSON."""
        return {
            "matched": [{"node": ours, "from": theirs} for ours, theirs in self.pairs.items()],
            "misfits": [{"node": path, "why": why} for path, why in self.misfits.items()],
            "fresh": self.fresh,
            "unused": self.unused,
            "parameters": self.parameters,
            "total_parameters": self.total,
        }

    def sentences(self, source: str) -> list[str]:
        """Describe the match for the user. `source` names the model."""
        layers = len(self.pairs) + len(self.misfits) + len(self.fresh)
        lines = [
            f"{source} has weights for {len(self.pairs):,} of {layers:,} layers "
            f"({self.parameters:,} of {self.total:,} parameters)."
        ]
        if renamed := [f"{ours} ← {theirs}" for ours, theirs in self.pairs.items() if ours != theirs]:
            lines.append(f"Matched by order and shape: {listed(renamed, _NAMED)}.")
        misfits = list(self.misfits.items())
        lines += [f"{path} does not fit, and starts with new weights: {why}." for path, why in misfits[:_NAMED]]
        if more := [path for path, _ in misfits[_NAMED:]]:
            lines.append(f"These do not fit either: {listed(more, _NAMED)}.")
        if self.fresh:
            lines.append(f"Not in the model, so starting with new weights: {listed(self.fresh, _NAMED)}.")
        if self.unused:
            lines.append(f"Unused layers of the model: {listed(self.unused, _NAMED)}.")
        return lines


def _by_count(ours: dict[str, _Layer], theirs: dict[str, _Layer], pairs: dict[str, str]) -> dict[str, str]:
    """Where both have equally many layers of one form left, those pair off in order."""
    left: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, (layers, taken) in enumerate(((ours, set(pairs)), (theirs, set(pairs.values())))):
        for path, layer in layers.items():
            if path not in taken:
                left[layer.form][side].append(path)
    even = (sides for sides in left.values() if len(sides[0]) == len(sides[1]))
    return {mine: other for sides in even for mine, other in zip(*sides, strict=True)}


def _by_order(ours: dict[str, _Layer], theirs: dict[str, _Layer], pairs: dict[str, str]) -> dict[str, str]:
    """Between two pairs that are settled, each layer takes the next of its form. So added depth comes last."""
    taken, others, mine = set(pairs.values()), list(theirs), list(ours)
    places = {path: place for place, path in enumerate(others)}
    found, start = {}, 0
    for index, path in enumerate(mine):
        if path in pairs:
            start = places[pairs[path]] + 1
            continue
        end = next((places[pairs[later]] for later in mine[index:] if later in pairs), len(others))
        free = (other for other in others[start:end] if other not in taken and theirs[other].form == ours[path].form)
        if other := next(free, None):
            found[path], start = other, places[other] + 1
            taken.add(other)
    return found


def match_layers(wanted: Analysis, given: Analysis, useless: Mapping[str, str]) -> LayerMatch:
    """Pair layers by path where type and shapes agree, and the others by type, shapes and order.

    `useless` has the given layers whose weights mean nothing for the new data, each with the reason.
    """
    ours, theirs = _layers(wanted), _layers(given)
    pairs = {path: path for path, layer in ours.items() if path in theirs and not layer.misfit(theirs[path])}
    pairs |= _by_count(ours, theirs, pairs)
    pairs |= _by_order(ours, theirs, pairs)
    taken, misfits = set(pairs.values()), {}
    for path, layer in ours.items():
        if pairs.get(path) in useless:
            misfits[path] = useless[pairs[path]]
        elif path in theirs and path not in pairs and path not in taken:
            misfits[path] = layer.misfit(theirs[path])
    pairs = {path: pairs[path] for path in ours if path in pairs and path not in misfits}
    return LayerMatch(
        pairs,
        misfits,
        [path for path in ours if path not in pairs and path not in misfits],
        [path for path in theirs if path not in taken and path not in misfits],
        {
            f"{path}/{name}": f"{other}/{name}"
            for path, other in pairs.items()
            for name in ours[path].shapes
            if name in theirs[other].shapes
        },
        sum(ours[path].parameters for path in pairs),
        sum(layer.parameters for layer in ours.values()),
    )
