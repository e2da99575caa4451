"""Which of the engine's arrays each PyTorch tensor holds, and in what layout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import ops
from .classes import Constructor


@dataclass(frozen=True)
class WeightLayout:
    """How PyTorch's tensor is derived from one of the engine's arrays."""

    order: tuple[int, ...] = ()
    """PyTorch's axes among the engine's, if they differ."""
    as_filters: bool = False
    """Whether a matrix is held as 1×1 filters."""
    before: int = 0
    """Zeros ahead of a vector."""

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """Convert the engine's array to this layout."""
        values = values.transpose(self.order) if self.order else values
        values = values[..., None, None] if self.as_filters else values
        return np.pad(values, (self.before, 0)) if self.before else values


SAME, MATRIX, FILTERS = WeightLayout(), WeightLayout((1, 0)), WeightLayout((3, 2, 0, 1))


@dataclass(frozen=True)
class Binding:
    """Links one entry of the state dict to the engine's array that fills it."""

    key: str
    """Its place in the state dict, from the module that is being written."""
    name: str
    """Bindings of one name are one tensor. It is the engine's name, unless there are `values`."""
    layout: WeightLayout = SAME
    rule: ops.State | None = None
    """How it learns."""
    values: NDArray[Any] | None = field(default=None, compare=False)
    owner: Constructor | None = None
    """The module that holds it."""

    def array(self, weights: Mapping[str, NDArray[Any]]) -> NDArray[np.float32]:
        """Return this entry's values, given the engine's weights."""
        return np.array(self.layout.of(weights[self.name]) if self.values is None else self.values, "f4", order="C")


def covering(bindings: Sequence[Binding], chosen: Callable[[Binding, ops.Parameter], object]) -> list[str]:
    """Return the fewest modules and tensors that hold the chosen parameters, and no others."""
    verdicts = {one.key: chosen(one, one.rule) for one in bindings if isinstance(one.rule, ops.Parameter)}

    def prefixes(key: str) -> list[str]:
        return [key.rsplit(".", cut)[0] for cut in range(key.count("."), -1, -1)]

    mixed = {prefix for key, verdict in verdicts.items() if not verdict for prefix in prefixes(key)}
    found = (next(one for one in prefixes(key) if one not in mixed) for key, verdict in verdicts.items() if verdict)
    return list(dict.fromkeys(found))


def attribute(key: str) -> str:
    """Return the expression for a key of the state dict, such as `self.blocks[0].weight`."""
    return "self" + "".join(f"[{part}]" if part.isdecimal() else f".{part}" for part in key.split("."))


def ties(bindings: Sequence[Binding]) -> list[str]:
    """Return the statements that tie shared weights. Whole modules are tied where possible, since `to` separates
    buffers.
    """
    held: dict[str, list[Binding]] = defaultdict(list)
    for binding in bindings:
        held[binding.key.rpartition(".")[0]].append(binding)
    modules: dict[object, str] = {}
    tensors: dict[str, str] = {}
    pairs = []
    for module, own in held.items():
        if (twin := modules.setdefault((own[0].owner, *(one.name for one in own)), module)) != module:
            pairs.append((module, twin))
        else:
            pairs += [(one.key, first) for one in own if (first := tensors.setdefault(one.name, one.key)) != one.key]
    return [f"{attribute(key)} = {attribute(first)}" for key, first in pairs]
