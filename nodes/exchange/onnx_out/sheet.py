"""An ONNX graph while it is written."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ....engine.graph import BATCH, Shape


def element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _described(name: str, dtype: DTypeLike, shape: Shape, about: str) -> ValueInfoProto:
    sizes = ["batch" if size == BATCH else size for size in shape]
    return helper.make_tensor_value_info(name, element_type(dtype), sizes, about)


class OnnxGraphBuilder:
    """Values go by name. Where an operand is no name, it becomes a constant: float32, or int64 for whole numbers."""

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
        numbered = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
        self._taken.add(name := next(name for name in numbered if name and name not in self._taken))
        return name

    def input(self, wanted: str, dtype: DTypeLike, shape: Shape, about: str = "", default: Any = None) -> str:
        self.inputs.append(_described(name := self.name(wanted), dtype, shape, about))
        if default is not None:
            self.constants.append(numpy_helper.from_array(np.asarray(default, dtype), name))
        return name

    def output(self, wanted: str, value: str, dtype: DTypeLike, shape: Shape, about: str = "") -> str:
        self.outputs.append(_described(name := self.name(wanted), dtype, shape, about))
        self.nodes.append(helper.make_node("Identity", [value], [name], f"{name}/output"))
        return name

    def constant(self, values: Any, dtype: DTypeLike | None = None, name: str = "") -> str:
        array = np.asarray(values, dtype)
        if dtype is None and array.dtype.kind in "fi":
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, name := self.name(name or f"{self.scope}/constant")))
        return name

    def several(self, results: int, operator: str, *operands: Any, domain: str = "", **attributes: Any) -> list[str]:
        given = [one if isinstance(one, str) else self.constant(one) for one in operands]
        names = [self.name(f"{self.scope}/{operator}") for _ in range(results)]
        self.nodes.append(helper.make_node(operator, given, names, names[0], domain=domain or None, **attributes))
        return names

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.several(1, operator, *operands, **attributes)[0]

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self("Cast", value, to=element_type(dtype))

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        return self("Reshape", value, np.array(shape, np.int64))

    def cut(self, value: str, axis: int, start: int, stop: int) -> str:
        return self("Slice", value, [start], [stop], [axis])

    def count_by(self, value: str) -> None:
        """Take the batch's size from this value's first axis, if the first input's is not the batch."""
        self._counted = self._counted or value

    def sizes(self, shape: Shape) -> str:
        """With the batch's size, as the first input has it."""
        if BATCH not in shape:
            return self.constant(shape, np.int64)
        self._batch = self._batch or self("Shape", self._counted or self.inputs[0].name, end=1)
        return self("Concat", *(self._batch if size == BATCH else [size] for size in shape), axis=0)

    def graph(self, name: str) -> GraphProto:
        return helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.constants)
