"""A sweep: which settings are best on validation."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...engine.metrics.table import metric_named
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.storage.atomic import check_writable
from ..authoring.graphs import PathLike
from ..data_paths.overwrite_check import protect_data
from ..studies.comparability import doubts
from ..studies.ranges import range_for
from ..studies.sampler import METHODS, propose, settled
from ..studies.scheduler import Study
from ..studies.trials import Settings, with_settings


def _texts_in(values: object) -> list[str]:
    """List those values of a varied setting that could be paths of data."""
    if isinstance(values, str):
        return values.split(",")
    listed = values if isinstance(values, Sequence) else []
    return [os.fspath(value) for value in listed if isinstance(value, str | os.PathLike)]


def sweep(
    graph: Graph | PathLike,
    vary: Mapping[str, str | Sequence[Any]],
    *,
    trials: int | None = None,
    seeds: int = 1,
    folds: int | None = None,
    method: str = "auto",
    prune: bool = False,
    metric: str = "",
    table: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    _runs: Path | None = None,
    _watch: Callable[[Study], None] = lambda study: None,
) -> dict[str, Any]:
    """Train a graph with many settings, and rank those on validation or, with `folds`, by cross-validation.

    `vary` has for each `ID.SETTING` a list of values, or text such as "16,32" or "0.001:0.1:log". `trials` counts
    sets of settings, each of which is trained on all seeds and folds. `table` is a CSV file to write.
    """
    options = {"metric": metric, "prune": prune, "device": device, "workers": workers, "threads": threads}
    if not vary or "training.seed" in vary:
        raise GradwireError("Name the settings to vary, such as dense_1.units. For several seeds, give their number.")
    if method not in ("auto", *METHODS):
        raise GradwireError(f'There is no method "{method}". Choose one of auto, {", ".join(METHODS)}.')
    if table is not None:
        check_writable(table := Path(table))
        if table.suffix.lower() != ".csv":
            raise GradwireError(f"{table} is not a CSV file. Choose a name that ends in .csv.")
    study = Study.of(graph, settings, _runs, seeds=seeds, folds=folds, watch=_watch, scheduler=scheduler, **options)
    ranges = {address: range_for(study.graph, address, given, study.notices) for address, given in vary.items()}
    if table is not None:
        varied_files = [text for values in vary.values() for text in _texts_in(values)]
        protect_data(table, study.graph, inputs=varied_files)
    study.notices += doubts(study.graph, ranges, folds, metric)
    method, count = settled(ranges, method, trials)
    seed = TrainingSettings.parse(study.graph.training).seed

    def next_settings(number: int) -> Settings:
        sign, ended = metric_named(study.study_results.metric).sign, study.study_results.candidates()
        ended = [one for one in ended if all(trial.ended for trial in one.trials)]
        scored = [(one.settings, -math.inf if one.score is None else sign * one.score) for one in ended]
        return propose(method, ranges, seed, number, scored)

    given = [[address, one.written] for address, one in ranges.items()]
    plan = {"kind": "sweep", "vary": given, "method": method, "trials": count, "prune": prune}
    study_results = study.carry_out(
        plan, count, next_settings, lambda trial: with_settings(study.graph, trial.settings)
    )
    if isinstance(table, Path):
        study_results.save_table(table)
    ranking = [
        {name: getattr(one, name) for name in ("settings", "score", "deviation", "loss")}
        | {"parameters": one.best.parameters, "run": one.best.run}
        | {"estimate": estimate.as_data() if (estimate := study_results.estimate(one)) else None}
        for one in study_results.ranking()
    ]
    return {
        "study": str(study_results.folder),
        "method": method,
        "metric": study_results.metric,
        "scored_on": "test" if study_results.scores_test else "validation",
        "trials": [trial.as_data() for trial in study.trials],
        "ranking": ranking,
        "best": ranking[0] if ranking else None,
        "notices": study.notices,
    }
