"""Gradwire from Python. The names here are the public surface; the jobs return what `--json` prints."""

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from .checking import check
from .datasets import data, download
from .diagnosis import doctor
from .evaluation import evaluate
from .graphs import GraphBuilder, load_graph, save_graph, templates
from .models import Model, load_model
from .predictions import predict
from .starters import new
from .training import train

__all__ = [
    "GradwireError",
    "Graph",
    "GraphBuilder",
    "Model",
    "check",
    "data",
    "doctor",
    "download",
    "evaluate",
    "load_graph",
    "load_model",
    "new",
    "predict",
    "save_graph",
    "templates",
    "train",
]
