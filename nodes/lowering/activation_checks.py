"""Activations that are missing between two layers, or that cripple a network's output."""

from __future__ import annotations

from collections.abc import Iterator

from ..declaration import NodeType
from ..document import Graph
from ..library.losses import BinaryCrossEntropy, ClassLoss
from .results import Analysis, Problem, Suggestion

WIDTH_SETTINGS = {"dense": "units", "conv1d": "filters", "conv2d": "filters", "conv2d_transpose": "filters"}
"""The layers that are linear but for their activation, each with the setting that gives its width."""
LINEAR_NODES = frozenset(
    (
        *("flatten", "reshape", "permute", "pad", "slice", "upsample", "resize"),
        *("average_pool", "global_average_pool", "mean_over_time"),
        *("dropout", "noise", "batch_norm"),
    )
)
"""The other nodes that are linear or affine once a network is trained."""


def _activation(settings: NodeType) -> str | None:
    """Return the activation of a Dense or a convolution, and None for any other node."""
    if settings.name not in WIDTH_SETTINGS or settings.bypass:
        return None
    return str(getattr(settings, "activation", "none"))


def _next_layer(analysis: Analysis, graph: Graph, name: str) -> str | None:
    """Return the layer that alone gets a node's output, through nothing but linear nodes."""
    port = None
    while True:
        wires = [wire for wire in graph.outgoing[name] if port in (None, wire.source_port)]
        if len(wires) != 1:
            return None
        name = wires[0].target
        if name not in analysis.nodes:
            return None
        settings = analysis.nodes[name].settings
        if _activation(settings) is not None:
            return name
        if not analysis.passes_on(name) and settings.name not in LINEAR_NODES:
            return None
        port = wires[0].target_port if name in analysis.bodies else None


def _is_separable(settings: NodeType) -> bool:
    """A grouped convolution and the layer next to it are meant to be two factors of one convolution."""
    return bool(getattr(settings, "groups", 1) != 1)


def _projects_steps(analysis: Analysis, name: str, following: str) -> bool:
    """Whether a Dense on each step keeps a flattened sequence small for a hidden layer, with far fewer weights."""
    first, second = analysis.nodes[name], analysis.nodes[following]
    if first.settings.name != "dense" or _activation(second.settings) == "none" or not first.wires:
        return False
    steps, flat = analysis.type_on(first.wires[0]), analysis.type_on(second.wires[0])
    return bool(steps and flat and len(steps.shape) == 2 and len(flat.shape) == 1)


def linear_layers_in_a_row(analysis: Analysis, graph: Graph, quiet: set[str]) -> Iterator[Problem]:
    """Warn of each layer without an activation that feeds another. `graph` is flat, and `quiet` is not the user's."""
    for name, node in analysis.nodes.items():
        if _activation(node.settings) != "none" or name in quiet or _is_separable(node.settings):
            continue
        following = _next_layer(analysis, graph, name)
        if not following or following in quiet or _is_separable(analysis.nodes[following].settings):
            continue
        if not _projects_steps(analysis, name, following):
            message = (
                f"This layer has no activation, so together with {following} it is no more expressive than one linear "
                "layer. Give it an activation, such as ReLU."
            )
            suggestion = Suggestion(f"add ReLU to {name.rpartition('/')[2]}", {"activation": "relu"})
            yield Problem(name, "warning", message, suggestion=suggestion)


def rectified_outputs(analysis: Analysis, quiet: set[str]) -> Iterator[Problem]:
    """Warn of each output layer with ReLU whose loss needs negative values too."""
    warned = set(quiet)
    for loss in map(analysis.nodes.__getitem__, analysis.losses):
        name, target = analysis.last_layer(loss.wires[0]), analysis.type_on(loss.wires[-1])
        if name in warned or _activation(analysis.nodes[name].settings) != "relu":
            continue
        if isinstance(loss.settings, ClassLoss | BinaryCrossEntropy):
            need = f"{loss.settings.title} needs raw scores (logits)"
        elif target and target.field and target.field.number:
            need = "the standardised target is negative wherever it is below average"
        else:
            continue
        warned.add(name)
        message = f"Its ReLU turns every negative output into 0, but {need}. Remove the activation."
        suggestion = Suggestion(f"remove ReLU from {name.rpartition('/')[2]}", {"activation": "none"})
        yield Problem(name, "warning", message, suggestion=suggestion)
