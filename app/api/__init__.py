"""Gradwire from Python. The names here are the public surface, and the jobs return what `--json` prints.

Bad input raises `GradwireError`, whose message gives the cause and the remedy. The examples of the functions use the
two files that this one makes:

    >>> from gradwire.app import api
    >>> graph = api.new("penguins.gradwire", template="penguins")
    >>> result = api.train("penguins.gradwire", "penguins.gwmodel", epochs=5)
"""

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from ..authoring.graphs import GraphBuilder, load_graph, save_graph
from ..jobs.ablate import ablate
from ..jobs.check import check
from ..jobs.cross_validate import cross_validate
from ..jobs.data import data
from ..jobs.doctor import doctor
from ..jobs.download import download
from ..jobs.evaluate import evaluate
from ..jobs.experiments import find_rate, overfit_batch
from ..jobs.export import export
from ..jobs.import_onnx import import_onnx
from ..jobs.load_weights import load_weights
from ..jobs.model import Model, load_model
from ..jobs.new import new
from ..jobs.predict import predict
from ..jobs.runs import compare_runs, delete_run, name_run, runs, save_curves
from ..jobs.sweep import sweep
from ..jobs.templates import templates
from ..jobs.train import replay, train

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
