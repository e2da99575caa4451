"""One ONNX node as a converter sees it, and the table of converters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import onnx
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from .draft import add_node
from .layout import Tensor, flat_indices
from .reading import array_of

Operand = Tensor | NDArray[Any]

FAR = 1e30
"""It stands for infinity, which no setting or weight may be."""


class Unsupported(GradwireError):
    """Raised for a valid file that has something which no node does."""


def short_float(value: Any) -> float:
    """Return a float32 with its shortest digits, not with all that it has as a float64."""
    return float(str(np.float32(value)))


def title_of(node: onnx.NodeProto) -> str:
    """Name an ONNX node for a message."""
    return f'{node.op_type} "{(node.name or next(iter(node.output), ""))[:80]}"'


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    """Return an ONNX node's attributes as Python values and arrays."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, onnx.TensorProto):
            return array_of(value)
        if isinstance(value, bytes):
            return value.decode()
        return short_float(value) if isinstance(value, float) else value

    return {one.name: plain(onnx.helper.get_attribute_value(one)) for one in node.attribute}


def parameter(values: NDArray[Any], frozen: bool = False) -> Tensor:
    """Put constant values on a wire, as a Free parameter node."""
    has_batch = values.ndim > 1 and len(values) == 1
    shape = values.shape[1:] if has_batch else values.shape or (1,)
    link = add_node("parameter", [], shape, shape=shape, frozen=frozen)
    return Tensor(link.holding(weight=values.reshape(shape).clip(-FAR, FAR)), flat_indices(values.shape))


@dataclass(frozen=True)
class ConverterContext:
    """One ONNX node with its inputs, each of which is a traced Tensor or a constant array."""

    node: onnx.NodeProto
    inputs: Sequence[Operand | None]
    attributes: dict[str, Any]
    opset: int
    batch: int
    """The size that the file fixes for its batch, where one sample of that batch is traced."""
    used: Sequence[bool]
    """For each output."""
    subgraph: Callable[[onnx.GraphProto, Mapping[str, Operand], Iterable[str]], list[Operand]]
    """Traces a body or a branch of this node with values for its inputs, and gives the values of some names."""
    notices: list[str]

    def note(self, notice: str) -> None:
        """Tell the user something about the import, unless that has been told."""
        if notice not in self.notices:
            self.notices.append(notice)

    def refuse(self, what: str) -> NoReturn:
        """Raise Unsupported, saying `what` about this node cannot be converted."""
        raise Unsupported(f"{title_of(self.node)}: {what}")

    def get(self, name: str, default: Any = None) -> Any:
        """Return an attribute."""
        return self.attributes.get(name, default)

    def require(self, name: str, *allowed: Any) -> Any:
        """Return an attribute, and refuse the node unless it is one of `allowed`. The first is its default."""
        if (value := self.get(name, allowed[0])) not in allowed:
            self.refuse(f"{name} = {value}")
        return value

    def given(self, place: int) -> Operand | None:
        """Return an optional input, or None."""
        return self.inputs[place] if place < len(self.inputs) else None

    def operand(self, place: int) -> Operand:
        """Return a required input."""
        if (found := self.given(place)) is None:
            raise ValueError(f"its input {place + 1} is missing")
        return found

    def tensor(self, place: int = 0) -> Tensor:
        """Return a required input as a Tensor. A constant is put on a wire."""
        found = self.operand(place)
        return found if isinstance(found, Tensor) else parameter(found)

    def constant(self, place: int, name: str, default: Any = None) -> Any:
        """Return an input that must not depend on the data. Older opsets have many as an attribute of this name."""
        found = self.given(place)
        if isinstance(found, Tensor):
            self.refuse(f"{name} computed from the data")
        return self.get(name, default) if found is None else found

    def integers(self, place: int, name: str) -> list[int] | None:
        """Return such a constant as a list of integers, or None if it is absent."""
        found = self.constant(place, name)
        return None if found is None else [int(value) for value in np.ravel(found)]

    def axis(self, axis: int, rank: int) -> int:
        """Check an axis, and return it counted from 0."""
        if not -rank <= axis < rank:
            raise ValueError(f"a tensor of {rank} axes has no axis {axis}")
        return axis % rank


Convert = Callable[[ConverterContext], Operand | Sequence[Operand]]


@dataclass(frozen=True)
class Converter:
    """The function that converts an ONNX operator."""

    convert: Convert
    attributes: frozenset[str]
    """Those that it heeds, or that have no bearing on a prediction. Any other is refused."""


CONVERTERS: dict[str, Converter] = {}


def converts(operators: str, attributes: str = "") -> Callable[[Convert], Convert]:
    """Register a converter for some operators, with the attributes that it knows. Both are separated by spaces."""

    def register(convert: Convert) -> Convert:
        known = frozenset([*attributes.split(), "consumed_inputs"])
        CONVERTERS.update(dict.fromkeys(operators.split(), Converter(convert, known)))
        return convert

    return register
