"""An ablation: whether some nodes help."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from ..authoring.graphs import PathLike, copy_of
from ..studies.ablation import changed_settings, in_all_repeats, without
from ..studies.comparability import doubts
from ..studies.scheduler import Study
from ..studies.trials import fault_of


def ablate(
    graph: Graph | PathLike,
    nodes: Sequence[str] = (),
    *,
    seeds: int = 5,
    folds: int | None = None,
    stand_ins: Mapping[str, str] | None = None,
    instead: Mapping[str, Any] | None = None,
    metric: str = "",
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    _runs: Path | None = None,
    _watch: Callable[[Study], None] = lambda study: None,
) -> dict[str, Any]:
    """Train with some nodes and with them bypassed, on the same seeds, and compare the pairs' scores.

    `stand_ins` replace nodes that cannot be bypassed. `instead` are settings for the side without the nodes.
    """
    nodes, stand_ins, instead = [nodes] if isinstance(nodes, str) else [*nodes], stand_ins or {}, instead or {}
    if not (nodes or stand_ins or instead):
        raise GradwireError("Name the nodes to leave out, such as dropout_1 or encoder/gate.")
    if seeds * (folds or 1) < 2:
        raise GradwireError("One pair of runs cannot tell a difference from chance. Give at least 2 seeds.")
    options = {"metric": metric, "device": device, "workers": workers, "threads": threads}
    study = Study.of(graph, settings, _runs, seeds=seeds, folds=folds, watch=_watch, scheduler=scheduler, **options)
    sides = copy_of(study.graph), without(study.graph, nodes, stand_ins, instead)
    if fault := fault_of(sides[1], {}):
        bypassed = [in_all_repeats(path) for path in nodes if path not in stand_ins][:1]
        advice = (
            f' If the shapes forbid a bypass, name a stand-in, as in --stand-in "{one}=dense 32".' for one in bypassed
        )
        raise GradwireError(f"Without them, the graph cannot train. {fault}{''.join(advice)}")
    study.notices += doubts(study.graph, changed_settings(stand_ins, instead), folds, metric)
    plan = {"kind": "ablation", "nodes": nodes, "stand_ins": dict(stand_ins), "instead": dict(instead)}
    study_results = study.carry_out(plan, 2, lambda side: {"ablated": bool(side)}, lambda trial: sides[trial.candidate])
    if (comparison := study_results.comparison()) is None:
        why = next((trial.why for trial in study.trials if trial.why), f"They have no {study_results.metric}.")
        raise GradwireError(f"Too few pairs of runs finished to compare them. {why}")
    if lost := study_results.repeats - comparison["pairs"]:
        study.notices.append(
            f"{lost} of {study_results.repeats} pairs are left out, since a run did not finish. That may bias it."
        )
    return {
        "study": str(study_results.folder),
        "metric": study_results.metric,
        "scored_on": "test" if study_results.scores_test else "validation",
        **comparison,
        "trials": [trial.as_data() for trial in study.trials],
        "notices": study.notices,
    }
