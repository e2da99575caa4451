"""Gradwire from Python. The names here are the public surface; the jobs return what `--json` prints."""

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from .checking import check
from .diagnosis import doctor
from .graphs import GraphBuilder, load_graph, new, save_graph, templates
from .models import Model, evaluate, load_model
from .training import train

__all__ = [
    "GradwireError",
    "Graph",
    "GraphBuilder",
    "Model",
    "check",
    "doctor",
    "evaluate",
    "load_graph",
    "load_model",
    "new",
    "save_graph",
    "templates",
    "train",
]
