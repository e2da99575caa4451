"""Gradwire from Python. The names here are the public surface; the jobs return what `--json` prints."""

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from .checking import check
from .datasets import data, download
from .diagnosis import doctor
from .evaluation import evaluate
from .experiments import find_rate, overfit_batch
from .exporting.job import export
from .graphs import GraphBuilder, load_graph, save_graph, templates
from .importing.job import import_onnx
from .models import Model, load_model
from .predictions import predict
from .run_list import compare_runs, delete_run, name_run, runs, save_curves
from .starters import new
from .sweeping.ablation import ablate
from .sweeping.cross_validation import cross_validate
from .sweeping.search import sweep
from .training import replay, train
from .weights.loading import load_weights

__all__ = [
    "GradwireError",
    "Graph",
    "GraphBuilder",
    "Model",
    "ablate",
    "check",
    "compare_runs",
    "cross_validate",
    "data",
    "delete_run",
    "doctor",
    "download",
    "evaluate",
    "export",
    "find_rate",
    "import_onnx",
    "load_graph",
    "load_model",
    "load_weights",
    "name_run",
    "new",
    "overfit_batch",
    "predict",
    "replay",
    "runs",
    "save_curves",
    "save_graph",
    "sweep",
    "templates",
    "train",
]
