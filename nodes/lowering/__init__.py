"""Lowering turns a graph of nodes into a tensor graph. Shapes, costs and problems fall out of it.

- `analysis` visits every node, and collects what `results` defines.
- `configs` validates a node's settings, `fragments` builds its ops, and `layers` caches the two together.
- `inlining` opens blocks, and `target_width` finds the loss that a layer's width follows.
- `validation`, `activation_checks`, `mixup_checks` and `order_checks` check the graph as a whole.
- `network` joins the fragments into one tensor graph.
"""

from .analysis import analyze, analyze_fitted, source_of
from .network import Network, Prediction, assemble, splice
from .results import Analysis, Cost, LoweredNode, Problem

__all__ = [
    "Analysis",
    "Cost",
    "LoweredNode",
    "Network",
    "Prediction",
    "Problem",
    "analyze",
    "analyze_fitted",
    "assemble",
    "source_of",
    "splice",
]
