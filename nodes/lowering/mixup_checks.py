"""Checks that the losses follow each Mixup node."""

from __future__ import annotations

from collections.abc import Iterator

from ..document import Graph, Wire
from ..library.augmentation import Mixup
from .results import Analysis, Problem


def _bypassing_inputs(analysis: Analysis, mixup: str, prediction: Wire) -> list[str]:
    """List the data's ports that reach a prediction without going through a Mixup node."""
    ports, seen, waiting = set[str](), {mixup}, [prediction]
    while waiting:
        source, port = analysis.origin(waiting.pop())
        if source == analysis.data_node:
            ports.add(port)
        elif source not in seen:
            seen.add(source)
            waiting += analysis.nodes[source].wires
    return sorted(ports)


def _problems_with(analysis: Analysis, graph: Graph, mixup: str, loss: str) -> Iterator[Problem]:
    prediction, target = (graph.incoming[loss].get(port) for port in ("prediction", "target"))
    if prediction is None or target is None:
        return
    mixes_samples = mixup in graph.upstream([prediction.source])
    mixes_targets = analysis.origin(target) == (mixup, "target")
    if mixes_samples and not mixes_targets:
        yield Problem(
            mixup,
            "error",
            f"This node blends the samples, but {loss} does not get their blended targets. "
            f"Wire this node's target output straight to the target port of {loss}.",
        )
    elif not mixes_samples and mixup in graph.upstream([target.source]):
        yield Problem(
            mixup,
            "error",
            f"This node blends the targets of {loss}, but not the samples that it is trained on. "
            "Wire this node's output to the network.",
        )
    elif mixes_samples and (ports := _bypassing_inputs(analysis, mixup, prediction)):
        yield Problem(
            mixup,
            "warning",
            f"The data's {' and '.join(ports)} reaches {loss} unblended, and so does not match the blended targets. "
            "Put this node after the inputs are joined.",
        )


def mixup_problems(analysis: Analysis, graph: Graph) -> Iterator[Problem]:
    """Find the Mixup nodes that blend a loss's samples without its targets, or its targets without its samples."""
    for name, node in analysis.nodes.items():
        if isinstance(node.settings, Mixup) and not node.settings.bypass:
            for loss in analysis.losses:
                yield from _problems_with(analysis, graph, name, loss)
