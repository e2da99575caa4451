"""Checking a node type's gradients, for those who write one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

from ...engine.backends import open_backend
from ...engine.checks import Case, CaseRun, compare_backends, gradient_error
from ...engine.errors import GradwireError
from ...engine.graph import BATCH, TensorType, Value, ops
from ...nodes.declaration import NodeType, WireType, axes_for
from ...nodes.document import Container
from ...nodes.library import REGISTRY
from ...nodes.lowering.fragments import fragment_of
from ...nodes.storage import paths


class NodeErrors(TypedDict):
    """What `check_node` returns."""

    gradient_error: float
    cpu_error: float


def check_node(kind: type[NodeType] | str, shapes: Sequence[Sequence[int]], **settings: Any) -> NodeErrors:
    """Check a node type's gradients and kernels, by running it in training mode on random inputs and weights.

    Args:
        kind: The node type's class, or the name of an installed one.
        shapes: For each input port, the shape of one sample.
        **settings: The node's settings.

    Returns:
        `gradient_error`, the relative error between its gradients and finite differences in float64, should be below
        1e-6. `cpu_error`, that between the tuned float32 kernels and the reference, should be below 1e-4.

    Raises:
        GradwireError: If the type is unknown or made of other nodes, or the shapes do not match its ports.

    Example:
        >>> from gradwire.app.api.nodes import check_node
        >>> check_node("dense", [(5,)], units=3)["gradient_error"] < 1e-6
        True
    """
    if isinstance(kind, str):
        if kind not in REGISTRY:
            raise GradwireError(f'There is no node type "{kind}". Install its plug-in, or pass its class.')
        kind = REGISTRY[kind]
    node = kind.parse(settings)
    if isinstance(node, Container):
        raise GradwireError(f"{kind.name} is composed of other nodes, and has no gradients of its own. Check those.")
    if len(shapes) != (ports := len(node.input_ports())):
        raise GradwireError(f"{kind.name} has {ports} input ports, but {len(shapes)} shapes. Give one for each port.")
    wires = tuple(WireType(TensorType((BATCH, *shape)), axes_for(len(shape))) for shape in shapes)
    fragment = fragment_of(node, wires, True, None, None)

    def build(trial: CaseRun) -> Value:
        def stored(state: ops.State) -> Value:
            learned = isinstance(state, ops.Parameter)
            return trial.floats(*state.shape) if learned else trial.stored(*state.shape, positive=True)

        inputs = [trial.floats(*wire.tensor.shape) for wire in wires]
        return next(iter(fragment.splice(trial.graph, "node", inputs, stored).values()))

    trial, cpu = CaseRun(Case(kind.name, build)), open_backend("cpu", kernel_cache=paths.kernel_cache())
    return {"gradient_error": gradient_error(trial), "cpu_error": compare_backends(trial, cpu)}
