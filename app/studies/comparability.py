"""What a study can be judged by, and whether its scores can be compared."""

from __future__ import annotations

from collections.abc import Iterable

from ...engine.errors import GradwireError
from ...engine.metrics.table import METRICS
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import Analysis, analyze, assemble, source_of
from .trials import Settings, training_errors

SET_BY_FOLDS = "folds", "fold", "fold_role"
_CHOOSING_VALIDATION = "validation", "validation_path"
_CHOOSING_ROWS = *SET_BY_FOLDS, "split_seed", "test", "group", "time", "first_line", "last_line"
_CHOOSING_TASKS = "path", "sheet", "target", "task", "horizon", "pattern", "points", "noise"


def _metrics_in(analysis: Analysis) -> tuple[list[str], str]:
    network = assemble(analysis)
    if (task := network.task(network.main_head)) is None:
        return ["loss"], "loss"
    return ["loss", *(name for name in task.metric_names if METRICS[name].ranks_runs)], task.headline


def ranking_metrics(graph: Graph) -> tuple[list[str], str]:
    """Return the metrics by which the runs of a valid graph can be ranked, and the default among them."""
    return _metrics_in(analyze(graph, describe))


def has_folds(graph: Graph) -> bool:
    """Return whether a graph's data can be split into folds. A time series cannot."""
    return hasattr(source_of(graph), "folds")


def require_folds(graph: Graph) -> None:
    """Raise a `GradwireError` unless a graph's data can be split into folds."""
    if not has_folds(graph):
        raise GradwireError(
            "A forecast's windows overlap and are split by time, so they have no folds. "
            "Train the graph: its validation score is that of the latest period. In a study, use more seeds."
        )


def fold_settings(folds: int, fold: int, role: str = "test") -> Settings:
    """Return the settings that hold one fold out. As the test part, it has no say in the run's epoch or threshold."""
    return {"data.folds": folds, "data.fold": fold, "data.fold_role": role}


def check_scoring(graph: Graph, folds: int | None, metric: str) -> None:
    """Raise a `GradwireError` unless a graph's runs can be scored with these folds and this metric."""
    if folds:
        require_folds(graph)
        if errors := training_errors(graph, fold_settings(folds, 1)):
            raise GradwireError(errors)
    if metric and metric not in (known := ranking_metrics(graph)[0]):
        raise GradwireError(f'These runs cannot be ranked by "{metric}". Choose one of {", ".join(known)}.')


def comparability_warnings(graph: Graph, addresses: Iterable[str], folds: int | None, metric: str) -> list[str]:
    """Return a warning for each varied setting that changes how runs are scored, and not only the network.

    A setting that the folds override raises a `GradwireError`.
    """
    analysis, found = analyze(graph, describe), []
    for address in addresses:
        owner, _, name = address.rpartition(".")
        is_data = owner == analysis.data_node or (owner == "data" and owner not in graph.nodes)
        if is_data and folds and name in SET_BY_FOLDS:
            raise GradwireError(
                f"The folds decide which rows are held out, so {address} has no effect. Leave out that setting or the "
                "folds."
            )
        changes_scored_rows = name in _CHOOSING_ROWS or (name in _CHOOSING_VALIDATION and not folds)
        if is_data and (changes_scored_rows or name in _CHOOSING_TASKS):
            found.append(f"{address} changes the validation data, so a better score may only mean easier data.")
        elif owner in analysis.losses and (metric or _metrics_in(analysis)[1]) == "loss":
            found.append(f"{address} changes the loss by which the runs are judged, so a lower one need not be better.")
    return found
