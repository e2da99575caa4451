"""An ONNX graph while it is written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ....engine.graph import BATCH, Shape


def element_type(dtype: DTypeLike) -> int:
    """Return ONNX's code for a NumPy dtype."""
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _described(name: str, dtype: DTypeLike, shape: Shape, about: str) -> ValueInfoProto:
    sizes = ["batch" if size == BATCH else size for size in shape]
    return helper.make_tensor_value_info(name, element_type(dtype), sizes, about)


class OnnxGraphBuilder:
    """Collects the nodes of an ONNX graph. Call it with an operator and its operands to add one.

    Values go by name. An operand that is not a name becomes a constant: float32, or int64 for whole numbers. A subgraph
    shares the names of its `outer` graph.
    """

    def __init__(self, outer: OnnxGraphBuilder | None = None) -> None:
        self.nodes: list[NodeProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self.constants: list[TensorProto] = []
        self.scope: str = outer.scope if outer else ""
        """What names begin with, such as the path of the node that is being written."""
        self._taken: set[str] = outer._taken if outer else set()
        self._batch = self._counted = ""

    def name(self, wanted: str) -> str:
        """Claim a unique name, which is `wanted` with a number if need be."""
        numbered = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
        name = next(name for name in numbered if name and name not in self._taken)
        self._taken.add(name)
        return name

    def input(self, wanted: str, dtype: DTypeLike, shape: Shape, about: str = "", default: Any = None) -> str:
        """Add an input, and return its name. With a `default`, it is optional."""
        name = self.name(wanted)
        self.inputs.append(_described(name, dtype, shape, about))
        if default is not None:
            self.constants.append(numpy_helper.from_array(np.asarray(default, dtype), name))
        return name

    def widen(self, name: str, width: int, about: str) -> None:
        """Set the size of an input's last axis, and its description."""
        (value,) = (value for value in self.inputs if value.name == name)
        value.type.tensor_type.shape.dim[-1].dim_value, value.doc_string = width, about

    def output(self, wanted: str, value: str, dtype: DTypeLike, shape: Shape, about: str = "") -> str:
        """Make a value an output, and return that output's name."""
        name = self.name(wanted)
        self.outputs.append(_described(name, dtype, shape, about))
        self.nodes.append(helper.make_node("Identity", [value], [name], f"{name}/output"))
        return name

    def constant(self, values: Any, dtype: DTypeLike | None = None, name: str = "") -> str:
        """Add an initialiser, and return its name."""
        array = np.asarray(values, dtype)
        if dtype is None and array.dtype.kind in "fi":
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        name = self.name(name or f"{self.scope}/constant")
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def multi_output(
        self, results: int, operator: str, *operands: Any, domain: str = "", **attributes: Any
    ) -> list[str]:
        """Add a node with this many results, and return their names."""
        given = [one if isinstance(one, str) else self.constant(one) for one in operands]
        names = [self.name(f"{self.scope}/{operator}") for _ in range(results)]
        self.nodes.append(helper.make_node(operator, given, names, names[0], domain=domain or None, **attributes))
        return names

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.multi_output(1, operator, *operands, **attributes)[0]

    def cast(self, value: str, dtype: DTypeLike) -> str:
        """Add a Cast."""
        return self("Cast", value, to=element_type(dtype))

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        """Add a Reshape to a constant shape."""
        return self("Reshape", value, np.array(shape, np.int64))

    def cut(self, value: str, axis: int, start: int, stop: int) -> str:
        """Add a Slice of one axis."""
        return self("Slice", value, [start], [stop], [axis])

    def pad(self, value: str, rank: int, sides: Mapping[int, tuple[int, int]], filling: float) -> str:
        """Add a Pad, with the amounts before and after by axis. It lists all axes, as OpenCV needs."""
        before, after = zip(*(sides.get(axis, (0, 0)) for axis in range(rank)), strict=True)
        return self("Pad", value, [*before, *after], float(filling))

    def count_by(self, value: str) -> None:
        """Take the batch's size from this value's first axis, if the first input's is not the batch."""
        self._counted = self._counted or value

    def sizes(self, shape: Shape) -> str:
        """Return a value that holds a shape, with the batch size of the first input in place of `BATCH`."""
        if BATCH not in shape:
            return self.constant(shape, np.int64)
        self._batch = self._batch or self("Shape", self._counted or self.inputs[0].name, end=1)
        return self("Concat", *(self._batch if size == BATCH else [size] for size in shape), axis=0)

    def finish(self, name: str) -> GraphProto:
        """Return the finished graph."""
        return helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.constants)
