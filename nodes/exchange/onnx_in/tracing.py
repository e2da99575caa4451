"""Going through a file's nodes with one sample, and handing each to constant folding or to its converter."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping, MutableMapping, Sequence

import numpy as np
import onnx

from ....engine.errors import GradwireError
from ...storage.limits import MAX_COMPUTED_CONSTANTS, MAX_ONNX_NODES
from ...storage.size_checks import require_memory
from . import classical, conditions, control, norms, pointwise, products, shapes, windows  # noqa: F401  They register.
from .context import CONVERTERS, ConverterContext, Operand, Unsupported, attributes_of, title_of
from .folding import FOLDED, OF_SHAPES, fold
from .layout import Tensor
from .reading import SMALLER, DamagedOnnx, OnnxFile, array_of
from .structure import kind_of, leading_to, names_read

Scope = MutableMapping[str, Operand]

_COPIES = 4
"""Weights are often cast, scaled and transposed before their use."""


def _unknown_parts(node: onnx.NodeProto) -> list[str]:
    """Name a node's operator if it has no converter, and otherwise the attributes that its converter does not know."""
    if (kind := kind_of(node)) not in CONVERTERS:
        return [kind]
    return [f"{kind} with {one.name[:60]}" for one in node.attribute if one.name not in CONVERTERS[kind].attributes]


def survey(original: OnnxFile, nodes: Sequence[onnx.NodeProto]) -> list[str]:
    """List the operators and attributes that are known to be unsupported before any shape is traced."""
    varying, faults = {value.name for value in original.inputs}, Counter[str]()
    for node in nodes:
        kind = kind_of(node)
        if (varying.isdisjoint(node.input) and kind in FOLDED) or kind in OF_SHAPES:
            continue
        varying.update(filter(None, node.output))
        faults.update(_unknown_parts(node))
    return [name if count == 1 else f"{name} ({count} times)" for name, count in sorted(faults.items())]


def _results(context: ConverterContext) -> Sequence[Operand]:
    kind = kind_of(context.node)
    try:
        if kind in OF_SHAPES or (kind in FOLDED and not any(isinstance(one, Tensor) for one in context.inputs)):
            return fold(context)
        if unknown := _unknown_parts(context.node):  # The survey does not look into loops and branches.
            raise Unsupported("; ".join(unknown))
        found = CONVERTERS[kind].convert(context)
        return [found] if isinstance(found, Tensor | np.ndarray) else found
    except (Unsupported, DamagedOnnx, MemoryError):
        raise
    except GradwireError as error:
        context.refuse(str(error))
    except Exception as error:  # The file's shapes and attributes are whatever its writer made them.
        raise DamagedOnnx(f"{title_of(context.node)} does not fit its inputs ({str(error)[:200]})") from error


class Tracer:
    """Traces the nodes of one file, and keeps count of the work and the memory that this takes."""

    def __init__(self, original: OnnxFile, constants: Mapping[str, Operand], batch: int) -> None:
        self._original, self._batch = original, batch
        self._allowed = MAX_COMPUTED_CONSTANTS + _COPIES * sum(one.size for one in constants.values())
        self._traced = self._computed = self._held = self._copied = 0
        self.notices: list[str] = []

    def trace(self, nodes: Sequence[onnx.NodeProto], read: set[str], values: Scope) -> list[str]:
        """Fill in the values, and return the refusals. It continues past one as far as it can, to name all at once."""
        faults, lost = list[str](), set[str]()
        for node in nodes:
            names = names_read(node)
            if lost & names:
                lost.update(filter(None, node.output))
                continue
            if missing := [name for name in names if name not in values]:
                raise DamagedOnnx(f'{title_of(node)} reads "{min(missing)[:80]}", which no earlier node produces')
            try:
                results = self._convert(node, read, values)
            except Unsupported as error:
                faults.append(str(error))
                lost.update(filter(None, node.output))
                continue
            values.update((name, result) for name, result in zip(node.output, results, strict=False) if name)
            self._count(node, results)
        return faults

    def _convert(self, node: onnx.NodeProto, read: set[str], values: Scope) -> Sequence[Operand]:
        try:
            attributes = attributes_of(node)
        except ValueError:
            raise DamagedOnnx(f"the attributes of {title_of(node)} cannot be read") from None

        def subgraph(graph: onnx.GraphProto, given: Mapping[str, Operand], wanted: Iterable[str]) -> list[Operand]:
            own: dict[str, Operand] = {tensor.name: array_of(tensor) for tensor in graph.initializer}
            return self._subgraph(graph, ChainMap({**own, **given}, values), list(wanted))

        used, inputs = [name in read for name in node.output], [values.get(name) for name in node.input]
        context = ConverterContext(
            node, inputs, attributes, self._original.opset, self._batch, used, subgraph, self.notices
        )
        if any(isinstance(one, Tensor) for one in inputs):
            self._copied += sum(one.nbytes for one in inputs if isinstance(one, np.ndarray))
            require_memory(self._copied, f"With a copy of its weights for each use, {self._original.name}", SMALLER)
        results = _results(context)
        if any(used[len(results) :]):
            context.refuse(f"its output {used.index(True, len(results)) + 1}")
        return results

    def _subgraph(self, graph: onnx.GraphProto, values: ChainMap[str, Operand], wanted: list[str]) -> list[Operand]:
        nodes, read = leading_to(graph.node, wanted)
        self._traced += 1 + len(nodes)
        if self._traced > MAX_ONNX_NODES:
            raise GradwireError(f"with all steps of its loops, the file has over {MAX_ONNX_NODES:,} nodes")
        if faults := self.trace(nodes, read, values):
            raise Unsupported("; ".join(faults))
        return [values[name] for name in wanted]

    def _count(self, node: onnx.NodeProto, results: Sequence[Operand]) -> None:
        made = [one for one in results if isinstance(one, np.ndarray) and node.op_type not in ("Constant", "Identity")]
        self._computed += sum(one.size for one in made)
        self._held += sum(one.nbytes for one in made)
        name = self._original.name
        if self._computed > self._allowed:
            raise GradwireError(f"The constants that {name} computes have over {self._allowed:,} values. {SMALLER}")
        require_memory(self._held, f"Computing the constants of {name}", SMALLER)
