"""From a graph to a tensor graph. Shapes, costs and problems fall out on the way."""

from .analysis import Analysis, LoweredNode, Problem, analyze, analyze_fitted, source_of
from .network import Network, Prediction, assemble, splice

__all__ = [
    "Analysis",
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
