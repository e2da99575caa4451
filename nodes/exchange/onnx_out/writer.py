"""Walking the tensor graph. Images stay channels first between the operators that want them so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ....engine.backends.reference import KERNELS
from ....engine.graph import BATCH, Call, Op, Value, ops
from ..deployment import Deployment
from .graph_builder import OnnxGraphBuilder

TO_PLANES, FROM_PLANES = (0, 3, 1, 2), (0, 2, 3, 1)
_MAX_FOLDED = 2**16
"""Numbers by which working a result out beforehand may grow the file."""


class Planar(str):
    """The name of a result whose channels come first."""


@dataclass(frozen=True)
class StoredWeights:
    """The initialiser that holds some weights, which have been reshaped and then transposed by `order`."""

    initializer: str
    order: tuple[int, ...]


Rule = Callable[..., str | Sequence[str]]
"""Gets the op, the writer and the inputs. It gives the first result, or all."""
RULES: dict[type[Op], Rule] = {}
_Rule = TypeVar("_Rule", bound=Rule)


def rule(*kinds: type[Op]) -> Callable[[_Rule], _Rule]:
    """Register the decorated function as the ONNX form of these op types."""

    def register(write: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(kinds, write))
        return write

    return register


class OnnxWriter:
    """Writes the calls of a tensor graph as ONNX nodes.

    `given` has the names of the encoded inputs by port, and `noise` those of the inputs for random numbers by stream.
    A stream that has none gets an optional one.
    """

    call: Call

    def __init__(
        self, graph: OnnxGraphBuilder, deployment: Deployment, given: Mapping[str, str], noise: dict[str, str]
    ) -> None:
        self.graph, self._deployment, self._given, self.noise = graph, deployment, given, noise
        self.known: dict[Value, NDArray[Any]] = {}
        """What follows from the weights alone."""
        self.stored: dict[str, StoredWeights] = {}
        """The weights that the file holds whole, by their names."""
        self._names: dict[tuple[Value, bool], str] = {}
        self._titles: dict[Value, str] = {}
        tensors = deployment.tensors
        self.reads = Counter([*tensors.outputs.values(), *(value for call in tensors.calls for value in call.inputs)])

    def can_write(self, call: Call) -> bool:
        """Return whether a call has an ONNX form."""
        others = {value for value in call.outputs[1:] if self.reads[value]}
        written = type(call.op) in RULES and (not others or isinstance(call.op, ops.SoftmaxLoss))
        return written or isinstance(call.op, ops.Input | ops.State | ops.Constant | ops.Constants)

    def is_planar(self, value: Value) -> bool:
        """Return whether a value has been written with its channels first."""
        return value not in self.known and (value, True) in self._names

    def _constant(self, value: Value, order: Sequence[int], shape: Sequence[int]) -> str:
        title = self._titles.get(value, "")
        name = self.graph.constant(self.known[value].reshape(shape).transpose(order), name=title)
        if title:
            self.stored[title] = StoredWeights(name, tuple(order))
        return name

    def arranged(self, value: Value, order: Sequence[int], shape: Sequence[int] | None = None) -> str:
        """Return the name of a value transposed by `order`, having first been reshaped if a `shape` is given."""
        if value in self.known:
            return self._constant(value, order, value.shape if shape is None else shape)
        whole = self.plain(value) if shape is None else self.graph.reshape(self.plain(value), shape)
        return self.graph("Transpose", whole, perm=order)

    def plain(self, value: Value) -> str:
        """Return the name of a value in the engine's layout, with its channels last."""
        if (value, False) not in self._names:
            self._names[value, False] = (
                self._constant(value, range(len(value.shape)), value.shape)
                if value in self.known
                else self.graph("Transpose", self._names[value, True], perm=FROM_PLANES)
            )
        return self._names[value, False]

    def planar(self, value: Value) -> str:
        """Return the name of a value with its channels first. One of fewer axes broadcasts against images as before."""
        if not value.shape:
            return self.plain(value)
        if len(value.shape) < 4:
            return self.arranged(value, TO_PLANES, (1,) * (4 - len(value.shape)) + value.shape)
        if (value, True) not in self._names:
            self._names[value, True] = self.arranged(value, TO_PLANES)
        return self._names[value, True]

    def alike(self, *values: Value) -> tuple[list[str], type[str]]:
        """Return the names of some values in one layout, and the type that marks a result of that layout."""
        if len(self.call.output.shape) == 4 and any(map(self.is_planar, values)):
            return list(map(self.planar, values)), Planar
        return list(map(self.plain, values)), str

    def _fold(self, call: Call) -> bool:
        if not all(value in self.known for value in call.inputs) or any(BATCH in one.shape for one in call.outputs):
            return False
        if call.output.type.size() > sum(value.type.size() for value in call.inputs) + _MAX_FOLDED:
            return False
        arrays = [self.known[value] for value in call.inputs]
        with np.errstate(all="ignore"):
            found = arrays[0] if isinstance(call.op, ops.Reshape) else KERNELS[type(call.op)](call.op, np, *arrays)
        for value, array in zip(call.outputs, found if isinstance(found, tuple) else [found], strict=True):
            array = np.asarray(array, np.float64 if value.type.dtype == "float" else np.int64)
            fits = array.size == value.type.size()
            self.known[value] = array.reshape(value.shape) if fits else np.broadcast_to(array, value.shape)
        if isinstance(call.op, ops.Reshape) and call.inputs[0] in self._titles:
            self._titles[call.output] = self._titles[call.inputs[0]]
        return True

    def write(self) -> None:
        """Write every call. Those that depend on the weights alone are folded into constants."""
        for call in self._deployment.tensors.calls:
            self.call, self.graph.scope, op = call, call.origin, call.op
            if isinstance(op, ops.State):
                self.known[call.output] = np.asarray(self._deployment.weights[op.name], np.float64)
                self._titles[call.output] = op.name
            elif isinstance(op, ops.Input):
                if op.name != ops.STEP_KEY:
                    self._keep(call.output, self._given[op.name])
            elif not self._fold(call):
                names = RULES[type(op)](op, self, *call.inputs)
                for value, name in zip(call.outputs, [names] if isinstance(names, str) else names, strict=False):
                    self._keep(value, name)

    def _keep(self, value: Value, name: str) -> None:
        self._names[value, isinstance(name, Planar)] = str(name)
