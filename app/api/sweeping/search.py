"""A sweep: which settings are best on validation."""

from __future__ import annotations

import csv
import io
import json
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from ....nodes.data.predicted import as_text
from ....nodes.declaration import TrainingSettings
from ....nodes.document import Graph
from ....nodes.files import check_writable, write_atomically
from ..graphs import PathLike
from .proposing import METHODS, grid_size, propose
from .ranges import range_for
from .study import Study
from .trials import Settings, Trial, mean_score, sign_of, with_settings

_USUAL_TRIALS, _MOST_TRIALS = 20, 10_000


def _ranking(study: Study) -> list[dict[str, Any]]:
    """The candidates that finished every time, best first. The loss breaks a tie."""
    metric, found = study.headline, []
    for trials in study.by_candidate().values():
        if (mean := mean_score(trials, metric)) is not None:
            scores = [trial.score(metric) or 0.0 for trial in trials]
            best = max(trials, key=lambda trial: sign_of(metric) * (trial.score(metric) or 0.0))
            facts = {"score": mean, "deviation": statistics.stdev(scores) if scores[1:] else None}
            more = {"loss": mean_score(trials, "loss"), "parameters": best.parameters, "run": best.run}
            found.append({"settings": best.settings, **facts, **more})
    return sorted(found, key=lambda one: (-sign_of(metric) * one["score"], one["loss"] or 0))


def _save_table(trials: Sequence[Trial], path: Path) -> None:
    rows = [
        {key: value if isinstance(value, str) else json.dumps(value) for key, value in trial.settings.items()}
        | {name: getattr(trial, name) for name in ("seed", "fold", "state", "parameters", "run")}
        | {name: value for name, value in (trial.validation or {}).items() if isinstance(value, float)}
        for trial in trials
    ]
    names, text = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    cells = [names, *(["" if row.get(name) is None else str(row[name]) for name in names] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in cells)
    write_atomically(path, text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig"))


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
    _watch: Callable[[Study], None] = lambda study: None,
) -> dict[str, Any]:
    """Train a graph with many settings, and rank those on validation.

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
    study = Study.of(graph, settings, seeds=seeds, folds=folds, watch=_watch, scheduler=scheduler, **options)
    ranges = {address: range_for(study.graph, address, given, study.notices) for address, given in vary.items()}
    size = grid_size(ranges)
    method = method if method != "auto" else "tpe" if not size else "grid" if (trials or size) >= size else "random"
    if method == "grid" and not size:
        raise GradwireError("A grid needs listed values. Write them as A,B,C, or use the method random or tpe.")
    count = min(trials if trials is not None else size if method == "grid" else _USUAL_TRIALS, size or _MOST_TRIALS + 1)
    if not 0 < count <= _MOST_TRIALS:
        raise GradwireError(f"A sweep has 1 to {_MOST_TRIALS:,} trials. Give their number, or list fewer values.")
    seed = TrainingSettings.parse(study.graph.training).seed

    def next_settings(number: int) -> Settings:
        ended = [some for some in study.by_candidate().values() if all(trial.ended for trial in some)]
        means = [(some[0].settings, mean_score(some, study.headline)) for some in ended]
        scored = [(given, -math.inf if mean is None else sign_of(study.headline) * mean) for given, mean in means]
        return propose(method, ranges, seed, number, scored)

    plan = {"kind": "sweep", "method": method, "trials": count, "vary": [[key, asdict(ranges[key])] for key in ranges]}
    folder = study.carry_out(plan, count, next_settings, lambda trial: with_settings(study.graph, trial.settings))
    if isinstance(table, Path):
        _save_table(study.trials, table)
    ranking = _ranking(study)
    return {
        "study": str(folder),
        "method": method,
        "metric": study.headline,
        "trials": [trial.as_data() for trial in study.trials],
        "ranking": ranking,
        "best": ranking[0] if ranking else None,
        "notices": study.notices,
    }
