"""One ONNX node as a converter sees it, and the table of converters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import onnx
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from .draft import joined
from .layout import Tensor, counted
from .reading import array_of

Operand = Tensor | NDArray[Any]

FAR = 1e30
"""It stands for infinity, which no setting or weight may be."""


class Unsupported(GradwireError):
    """The file is sound, but has something that no node does."""


def short(value: Any) -> float:
    """A float32 as it was written, and not with all the digits that it has as a float64."""
    return float(str(np.float32(value)))


def title_of(node: onnx.NodeProto) -> str:
    return f'{node.op_type} "{(node.name or next(iter(node.output), ""))[:80]}"'


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, onnx.TensorProto):
            return array_of(value)
        return value.decode() if isinstance(value, bytes) else short(value) if isinstance(value, float) else value

    return {one.name: plain(onnx.helper.get_attribute_value(one)) for one in node.attribute}


def parameter(values: NDArray[Any], frozen: bool = False) -> Tensor:
    """Constant values on a wire."""
    shape = values.shape[values.ndim > 1 and len(values) == 1 :] or (1,)
    link = joined("parameter", [], shape, shape=shape, frozen=frozen)
    return Tensor(link.holding(weight=values.reshape(shape).clip(-FAR, FAR)), counted(values.shape))


@dataclass(frozen=True)
class ConverterContext:
    node: onnx.NodeProto
    inputs: Sequence[Operand | None]
    attributes: dict[str, Any]
    opset: int
    batch: int
    """The size that the file fixes for its batch, where one sample of that batch is traced."""
    used: Sequence[bool]
    """For each output."""

    def refuse(self, what: str) -> NoReturn:
        raise Unsupported(f"{title_of(self.node)}: {what}")

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def require(self, name: str, *allowed: Any) -> Any:
        """An attribute that may have these values, of which the first is its default."""
        if (value := self.get(name, allowed[0])) not in allowed:
            self.refuse(f"{name} = {value}")
        return value

    def given(self, place: int) -> Operand | None:
        return self.inputs[place] if place < len(self.inputs) else None

    def operand(self, place: int) -> Operand:
        if (found := self.given(place)) is None:
            raise ValueError(f"its input {place + 1} is missing")
        return found

    def tensor(self, place: int = 0) -> Tensor:
        found = self.operand(place)
        return found if isinstance(found, Tensor) else parameter(found)

    def constant(self, place: int, name: str, default: Any = None) -> Any:
        """An input that must not depend on the data. Older opsets have many as an attribute of this name."""
        if isinstance(found := self.given(place), Tensor):
            self.refuse(f"{name} computed from the data")
        return self.get(name, default) if found is None else found

    def integers(self, place: int, name: str) -> list[int] | None:
        found = self.constant(place, name)
        return None if found is None else [int(value) for value in np.ravel(found)]

    def axis(self, axis: int, rank: int) -> int:
        if not -rank <= axis < rank:
            raise ValueError(f"a tensor of {rank} axes has no axis {axis}")
        return axis % rank


Convert = Callable[[ConverterContext], Operand | Sequence[Operand]]


@dataclass(frozen=True)
class Converter:
    convert: Convert
    attributes: frozenset[str]
    """Those that it heeds, or that have no bearing on a prediction. Any other is refused."""


CONVERTERS: dict[str, Converter] = {}


def converts(operators: str, attributes: str = "") -> Callable[[Convert], Convert]:
    def register(convert: Convert) -> Convert:
        known = frozenset([*attributes.split(), "consumed_inputs"])
        CONVERTERS.update(dict.fromkeys(operators.split(), Converter(convert, known)))
        return convert

    return register
