"""Making a graph with weights of what the converters give for a file's nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...data.base_source import numbered_port
from ...data.sources.described import TensorConvention
from ...document import Graph, SetLabel, Sketch, tidy
from ...document import PortRef as Drawn
from ...library import REGISTRY
from .classifiers import other_model
from .context import Operand, Unsupported, parameter
from .draft import DraftNode, DraftPort
from .inputs_outputs import InputShapes, fixed_batch, input_conventions, input_tensor, output_wire, refused_inputs
from .layout import Tensor
from .merging import merged
from .patterns import with_gelu
from .reading import DamagedOnnx, OnnxFile, array_of
from .structure import leading_to
from .tracing import Tracer, survey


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
    if other := other_model(original.model.graph.node):
        return Unsupported(
            f"{original.name} holds {other}, not a neural network, so it cannot be imported. Linear models and "
            "multilayer perceptrons can. Run this one with onnxruntime, or train a network on its data."
        )
    advice = "Export the network without those parts, or cut them off with onnx.utils.extract_model."
    if original.model.producer_name == "Gradwire":
        advice = (
            "It was exported from Gradwire with its preprocessing, so open the model or a bundle of it instead. "
            "An unchanged plain export can be imported too."
        )
    elif original.model.producer_name == "skl2onnx":
        advice = (
            "From scikit-learn, linear models and multilayer perceptrons on numeric inputs can be imported, with "
            "their scalers."
        )
    return Unsupported(f"{original.name} cannot be imported, since there is no node for {'; '.join(faults)}. {advice}")


def _drawn(original: OnnxFile, parts: list[DraftNode]) -> tuple[Graph, dict[str, NDArray[Any]], dict[DraftNode, str]]:
    sketch, weights, names, counts = Sketch(REGISTRY), {}, dict[DraftNode, str](), Counter[str]()
    for part in parts:
        counts[part.type] += 1
        names[part] = name = f"{part.type}_{counts[part.type]}"
        try:
            sketch.add(part.type, name, *(Drawn(names[link.part], link.port) for link in part.inputs), **part.settings)
        except GradwireError as error:
            raise Unsupported(
                f"{original.name} has a {REGISTRY[part.type].title} that exceeds Gradwire's limits. {error}"
            ) from None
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
    nodes, read = leading_to(with_gelu(graph.node, constants), [value.name for value in graph.output])
    faults = survey(original, nodes) + refused_inputs(original)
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
    tracer = Tracer(original, constants, fixed_batch(original) or 0 if batched else 1)
    if faults := tracer.trace(nodes, read, values):
        raise _unsupported(original, faults)
    notices += tracer.notices

    outputs: dict[DraftNode, TensorConvention] = {}
    for value in graph.output:
        if (found := values.get(value.name)) is None:
            raise DamagedOnnx(f'nothing produces its output "{value.name[:80]}"')
        if not isinstance(found, Tensor) and (found.dtype.kind != "f" or not found.size):
            raise _unsupported(original, [f'the output "{value.name[:80]}", which does not depend on the inputs'])
        tensor = found if isinstance(found, Tensor) else parameter(found, frozen=True)
        link, one = output_wire(original, tensor, value, batched)
        if len(one.with_batch(1)) > found.ndim:
            notices.append(f'The output "{one.name}" has no batch axis, so one is added: it is {one.text}.')
        settings = {"called": one.name, "shape": one.text, "layout": one.layout, "type": one.dtype}
        outputs[DraftNode("output", [link], settings)] = one
    parts = merged(list(outputs))
    if source not in parts:
        raise Unsupported(f"No output of {original.name} depends on its inputs. Choose a network that takes data.")
    drawn, weights, names = _drawn(original, [source, *(part for part in parts if part is not source)])
    return Conversion(drawn, weights, inputs, {names[part]: one for part, one in outputs.items()}, notices)
