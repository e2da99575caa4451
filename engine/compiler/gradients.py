"""Reverse-mode differentiation. The backward pass is more graph."""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import TensorGraph, Value, ops


def gradient_name(parameter: str) -> str:
    """Return the name of the State that holds a parameter's gradient."""
    return f"{parameter}:gradient"


def _unbroadcast(gradient: Value, value: Value) -> Value:
    """Sum a gradient over the axes along which `value` was broadcast."""
    if gradient.shape == value.shape:
        return gradient
    aligned = (1,) * (len(gradient.shape) - len(value.shape)) + value.shape
    axes = tuple(axis for axis, size in enumerate(aligned) if size != gradient.shape[axis])
    summed = ops.Reduce(axes)(gradient) if axes else gradient
    return summed if summed.shape == value.shape else ops.Reshape(value.shape)(summed)


def gradients(loss: Value, sources: Sequence[Value]) -> dict[Value, Value]:
    """Add the backward pass to the loss's graph. Returns the gradient of each source that the loss depends on."""
    graph = loss.graph
    varying = set(sources)
    path = []
    for call in graph.calls:
        if call.outputs and not varying.isdisjoint(call.inputs):
            varying.add(call.output)
            path.append(call)

    found = {loss: graph.leaf(ops.Constant(1.0))}
    for call in reversed(path):
        if call.output not in found:
            continue
        with graph.at(call.origin):
            for value, gradient in zip(call.inputs, call.op.gradient(call, found[call.output]), strict=True):
                if gradient is not None and value in varying:
                    share = _unbroadcast(gradient, value)
                    found[value] = ops.Add()(found[value], share) if value in found else share
    return {source: found[source] for source in sources if source in found}


def differentiate(graph: TensorGraph) -> TensorGraph:
    """Store the gradient of the output "loss" for every parameter that it depends on."""
    graph = graph.with_calls(graph.calls)
    parameters = {call.output: call for call in graph.calls if isinstance(call.op, ops.Parameter)}
    for value, gradient in gradients(graph.outputs["loss"], list(parameters)).items():
        call = parameters[value]
        assert isinstance(call.op, ops.Parameter)
        with graph.at(call.origin):
            ops.Assign().outputs(graph.leaf(ops.State(gradient_name(call.op.name), value.shape)), gradient)
    return graph
