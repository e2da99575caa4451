"""Going through a file's nodes, and making a graph with weights of what the converters give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...data.base_source import numbered_port
from ...data.sources.described import TensorConvention
from ...document import Graph, SetLabel, Sketch, tidy
from ...document import PortRef as Drawn
from ...library import REGISTRY
from ...storage.limits import MAX_COMPUTED_CONSTANTS
from ...storage.size_checks import require_memory
from . import norms, pointwise, products, shapes, windows  # noqa: F401  They register their converters.
from .context import CONVERTERS, ConverterContext, Operand, Unsupported, attributes_of, parameter, title_of
from .draft import DraftNode, DraftPort
from .folding import FOLDED, OF_SHAPES, fold
from .inputs_outputs import InputShapes, fixed_batch, input_conventions, input_tensor, output_wire, refused_inputs
from .layout import Tensor
from .merging import merged
from .patterns import with_gelu
from .reading import OWN_DOMAINS, SMALLER, DamagedOnnx, OnnxFile, array_of

_COPIES = 4
"""Weights are often cast, scaled and transposed before their use."""


@dataclass(frozen=True)
class Conversion:
    """An imported graph with its weights, and how the original laid out its inputs and outputs."""

    graph: Graph
    weights: dict[str, NDArray[Any]]
    inputs: dict[str, TensorConvention]
    """By the Input node's port."""
    outputs: dict[str, TensorConvention]
    """By Output node."""
    notices: list[str]


def _unsupported(original: OnnxFile, faults: Sequence[str]) -> Unsupported:
    advice = (
        "It is an export of Gradwire's with its preprocessing, so open the model or a bundle of it instead."
        if original.model.producer_name == "Gradwire"
        else "Export the network without those parts, or cut them off with onnx.utils.extract_model."
    )
    return Unsupported(f"{original.name} cannot be imported, since there is no node for {'; '.join(faults)}. {advice}")


def _needed(nodes: Sequence[onnx.NodeProto], outputs: Sequence[str]) -> tuple[list[onnx.NodeProto], set[str]]:
    """Return the nodes that lead to the outputs, and the names that are read."""
    read, found = set(outputs), []
    for node in reversed(nodes):
        if read.intersection(node.output):
            found.append(node)
            read.update(filter(None, node.input))
    return found[::-1], read


def _survey(original: OnnxFile, nodes: Sequence[onnx.NodeProto]) -> list[str]:
    """List all that is known to be unsupported before any shape is traced."""
    varying, faults = {value.name for value in original.inputs}, Counter[str]()
    for node in nodes:
        kind = node.op_type[:60] if node.domain in OWN_DOMAINS else f"{node.domain[:60]}.{node.op_type[:60]}"
        if (varying.isdisjoint(node.input) and kind in FOLDED) or kind in OF_SHAPES:
            continue
        varying.update(filter(None, node.output))
        if kind not in CONVERTERS:
            faults[kind] += 1
        else:
            known = CONVERTERS[kind].attributes
            faults.update(f"{kind} with {one.name[:60]}" for one in node.attribute if one.name not in known)
    listed = [name if count == 1 else f"{name} ({count} times)" for name, count in sorted(faults.items())]
    return listed + refused_inputs(original)


def _results(context: ConverterContext) -> Sequence[Operand]:
    kind = context.node.op_type
    try:
        if kind in OF_SHAPES or (kind in FOLDED and not any(isinstance(one, Tensor) for one in context.inputs)):
            return fold(context)
        found = CONVERTERS[kind].convert(context)
        return [found] if isinstance(found, Tensor | np.ndarray) else found
    except (Unsupported, DamagedOnnx, MemoryError):
        raise
    except GradwireError as error:
        context.refuse(str(error))
    except Exception as error:  # The file's shapes and attributes are whatever its writer made them.
        raise DamagedOnnx(f"{title_of(context.node)} does not fit its inputs ({str(error)[:200]})") from error


def _trace(
    original: OnnxFile, nodes: Sequence[onnx.NodeProto], read: set[str], values: dict[str, Operand], batch: int
) -> None:
    """Fill in the values. It goes on past a refusal as far as it can, to name all at once."""
    faults, lost = list[str](), set[str]()
    stored = sum(one.size for one in values.values() if isinstance(one, np.ndarray))
    allowed = MAX_COMPUTED_CONSTANTS + _COPIES * stored
    computed = held = copied = 0
    for node in nodes:
        if lost.intersection(node.input):
            lost.update(filter(None, node.output))
            continue
        if missing := [name for name in node.input if name and name not in values]:
            raise DamagedOnnx(f'{title_of(node)} reads "{missing[0][:80]}", which nothing before it gives')
        try:
            attributes = attributes_of(node)
        except ValueError:
            raise DamagedOnnx(f"the attributes of {title_of(node)} cannot be read") from None
        used = [name in read for name in node.output]
        context = ConverterContext(
            node, [values.get(name) for name in node.input], attributes, original.opset, batch, used
        )
        if any(isinstance(one, Tensor) for one in context.inputs):
            copied += sum(one.nbytes for one in context.inputs if isinstance(one, np.ndarray))
            require_memory(copied, f"With a copy of its weights for each use, {original.name}", SMALLER)
        try:
            results = _results(context)
            if any(used[len(results) :]):
                context.refuse(f"its output {used.index(True, len(results)) + 1}")
            values.update((name, result) for name, result in zip(node.output, results, strict=False) if name)
        except Unsupported as error:
            faults.append(str(error))
            lost.update(filter(None, node.output))
            continue
        made = [one for one in results if isinstance(one, np.ndarray) and node.op_type not in ("Constant", "Identity")]
        computed += sum(one.size for one in made)
        held += sum(one.nbytes for one in made)
        if computed > allowed:
            raise GradwireError(f"The constants that {original.name} works out have over {allowed:,} values. {SMALLER}")
        require_memory(held, f"What {original.name} works out as constants", SMALLER)
    if faults:
        raise _unsupported(original, faults)


def _drawn(original: OnnxFile, parts: list[DraftNode]) -> tuple[Graph, dict[str, NDArray[Any]], dict[DraftNode, str]]:
    sketch, weights, names, counts = Sketch(REGISTRY), {}, dict[DraftNode, str](), Counter[str]()
    for part in parts:
        counts[part.type] += 1
        names[part] = name = f"{part.type}_{counts[part.type]}"
        try:
            sketch.add(part.type, name, *(Drawn(names[link.part], link.port) for link in part.inputs), **part.settings)
        except GradwireError as error:
            raise Unsupported(f"{original.name} has a {REGISTRY[part.type].title} beyond our limits. {error}") from None
        if part.label:
            sketch.graph.apply(SetLabel(name, part.label))
        for key, values in part.weights.items():
            weights[f"{name}/{key}"] = values = np.array(values, np.float32, order="C")
            if not np.isfinite(values).all():
                raise DamagedOnnx(f"some weights of a {REGISTRY[part.type].title} are not finite numbers")
    sketch.graph.apply(tidy(sketch.graph))
    sketch.graph.description = f"Imported from {original.name}."
    return sketch.graph, weights, names


def convert(original: OnnxFile, sizes: InputShapes, *, batched: bool = True, pixels: str = "unit") -> Conversion:
    """Convert an ONNX model to a graph with weights.

    Args:
        original: The file, as `read_onnx` gives it.
        sizes: Shapes for inputs that have free sizes.
        batched: Whether the inputs have a batch axis. If not, all that an input holds is one sample.
        pixels: The Input node's setting for the range of pixel values.

    Raises:
        Unsupported: If no node does what an operator does.
        DamagedOnnx: If the file contradicts itself.
    """
    graph, notices = original.model.graph, list[str]()
    constants = {tensor.name: array_of(tensor) for tensor in graph.initializer}
    nodes, read = _needed(with_gelu(graph.node, constants), [value.name for value in graph.output])
    faults = _survey(original, nodes)
    if graph.sparse_initializer:
        faults.append("sparse weights")
    if faults:
        raise _unsupported(original, faults)
    taken = input_conventions(original, sizes, batched, notices)
    described = {
        "names": [one.name for one in taken],
        "shapes": [one.text for one in taken],
        "layouts": [one.layout for one in taken],
        "types": [one.dtype for one in taken],
    }
    source = DraftNode("input", [], {**described, "pixels": pixels})
    inputs = {numbered_port("input", place): one for place, one in enumerate(taken)}
    values: dict[str, Operand] = dict(constants)
    values |= {one.name: input_tensor(DraftPort(source, one.shape, port), one) for port, one in inputs.items()}
    _trace(original, nodes, read, values, fixed_batch(original) or 0 if batched else 1)

    outputs: dict[DraftNode, TensorConvention] = {}
    for value in graph.output:
        if (found := values.get(value.name)) is None:
            raise DamagedOnnx(f'nothing gives its output "{value.name[:80]}"')
        if not isinstance(found, Tensor) and (found.dtype.kind != "f" or not found.size):
            raise _unsupported(original, [f'the output "{value.name[:80]}", which is no result of the data'])
        tensor = found if isinstance(found, Tensor) else parameter(found, frozen=True)
        link, one = output_wire(original, tensor, value, batched)
        if len(one.with_batch(1)) > found.ndim:
            notices.append(f'The output "{one.name}" has no axis for the batch, and gets one: it is {one.text}.')
        settings = {"called": one.name, "shape": one.text, "layout": one.layout, "type": one.dtype}
        outputs[DraftNode("output", [link], settings)] = one
    parts = merged(list(outputs))
    if source not in parts:
        raise Unsupported(f"No output of {original.name} depends on its inputs. Choose a network that takes data.")
    drawn, weights, names = _drawn(original, [source, *(part for part in parts if part is not source)])
    return Conversion(drawn, weights, inputs, {names[part]: one for part, one in outputs.items()}, notices)
