"""From a graph to a tensor graph. Shapes, costs and problems fall out of it."""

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
