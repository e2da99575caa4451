"""Giving a graph another model's weights to start from."""

from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import analyze
from ...nodes.storage.file_names import PathLike
from ..authoring.graphs import save_graph, set_settings
from ..models.weights.initial import from_model
from ..models.weights.matching import WeightMatch
from .model import open_subject
from .runner import job


class LoadWeightsResult(WeightMatch):
    """What `load_weights` returns."""

    report: list[str]
    changed: bool


@job("Matching")
def load_weights(graph: Graph | PathLike, model: PathLike, *, dry_run: bool = False) -> LoadWeightsResult:
    """Initialise a graph's runs from a model's weights where they fit, and report which layers match.

    Args:
        graph: A graph, or the path of one. Its training setting `start_from` is changed in place.
        model: The path of the model that has the weights.
        dry_run: Whether only to report, and change nothing.

    Returns:
        The layers that were `matched`, the `misfits`, those that start `fresh`, and the model's `unused` ones. Of the
        graph's `total_parameters`, `parameters` are loaded. `report` says all that in sentences.

    Raises:
        GradwireError: If the graph has errors, or the model cannot be read.

    Example:
        >>> graph = api.new(template="penguins")
        >>> result = api.load_weights(graph, "penguins.gwmodel")
        >>> result["parameters"] == result["total_parameters"]
        True
    """
    own, trained, path = open_subject(graph)
    if trained:
        raise GradwireError(
            f"{path or 'That'} is a model, which has its weights. Name the graph first, then the model."
        )
    analysis = analyze(own, describe)
    analysis.raise_errors()
    start = from_model(analysis, Path(model))
    assert start.match is not None
    if not dry_run:
        set_settings(graph if isinstance(graph, Graph) else own, {"training.start_from": model})
        if path:
            save_graph(own, path)
    return {**start.match.as_data(), "report": start.notices, "changed": not dry_run}
