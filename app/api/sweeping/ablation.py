"""An ablation: whether some nodes help."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ....engine.errors import GradwireError
from ....nodes.declaration import NodeType
from ....nodes.document import Graph, exchange
from ..graphs import PathLike, copy_of
from ..shorthand import typed_settings
from .study import Study
from .trials import fault_of, sign_of, with_settings


def student_factor(degrees: int, confidence: float = 0.95) -> float:
    """The two-sided quantile of Student's t. With t = √n·tan θ, the density of θ goes as cos^(n − 1)."""
    angles = np.linspace(0, math.pi / 2, 200_001)
    heights = np.cos(angles) ** (degrees - 1)
    areas = np.concatenate(([0], np.cumsum(heights[1:] + heights[:-1])))
    return math.sqrt(degrees) * math.tan(np.interp(confidence * areas[-1], areas, angles))


def _put_in(graph: Graph, path: str, text: str) -> None:
    """A stand-in such as `dense 32`, in the graph or in one of the user's blocks."""
    *owners, name = path.split("/")
    body, (type_name, *words) = graph, text.split() or [""]
    for owner in owners:
        if owner not in body.nodes or (block := graph.registry.block(body.nodes[owner].type)) is None:
            raise GradwireError(f"{owner} is no block of your own. To replace a node within it, take an editable copy.")
        body = block.body
    kind: type[NodeType] | None = graph.registry.get(type_name)
    if name not in body.nodes:
        raise GradwireError(f'There is no node "{path}". The nodes are: {", ".join(body.nodes)}.')
    if kind is None or (settings := typed_settings(kind, words)) is None:
        raise GradwireError(f'"{text}" is no stand-in. Give a node type and its settings, such as "dense 32 relu".')
    body.apply(exchange(body, name, type_name, settings)[0])


def _without(graph: Graph, nodes: Sequence[str], stand_ins: Mapping[str, str], instead: Mapping[str, Any]) -> Graph:
    def in_all_repeats(path: str) -> str:
        first, *inner = path.split("/")
        return "/".join([first, *(part for part in inner if not part.isdecimal())])

    replaced = {in_all_repeats(path): text for path, text in stand_ins.items()}
    bypassed = [path for path in map(in_all_repeats, nodes) if path not in replaced]
    changed = with_settings(graph, {f"{path}.bypass": True for path in bypassed} | dict(instead))
    for path, text in replaced.items():
        _put_in(changed, path, text)
    if fault := fault_of(changed, {}):
        advice = (
            f' If the shapes forbid a bypass, name a stand-in, as in --stand-in "{bypassed[0]}=dense 32".'
            if bypassed
            else ""
        )
        raise GradwireError(f"Without them, the graph cannot train. {fault}{advice}")
    return changed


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
    _watch: Callable[[Study], None] = lambda study: None,
) -> dict[str, Any]:
    """Train with some nodes and with them bypassed, on the same seeds, and compare the pairs on validation.

    `stand_ins` replace nodes that cannot be bypassed. `instead` are settings for the side without the nodes.
    """
    nodes, stand_ins, instead = [nodes] if isinstance(nodes, str) else [*nodes], stand_ins or {}, instead or {}
    if not (nodes or stand_ins or instead):
        raise GradwireError("Name the nodes to leave out, such as dropout_1 or encoder/gate.")
    if seeds * (folds or 1) < 2:
        raise GradwireError("One pair of runs cannot tell a difference from chance. Give at least 2 seeds.")
    options = {"metric": metric, "device": device, "workers": workers, "threads": threads}
    study = Study.of(graph, settings, seeds=seeds, folds=folds, watch=_watch, scheduler=scheduler, **options)
    sides = copy_of(study.graph), _without(study.graph, nodes, stand_ins, instead)
    plan = {"kind": "ablation", "nodes": nodes, "stand_ins": dict(stand_ins), "instead": dict(instead)}
    folder = study.carry_out(plan, 2, lambda side: {"ablated": bool(side)}, lambda trial: sides[trial.candidate])

    metric, (whole, ablated) = study.headline, study.by_candidate().values()
    scores = [(one.score(metric), other.score(metric)) for one, other in zip(whole, ablated, strict=True)]
    pairs = [(one, other) for one, other in scores if one is not None and other is not None]
    if len(pairs) < 2:
        why = next((trial.why for trial in study.trials if trial.why), f"They have no {metric}.")
        raise GradwireError(f"Too few pairs of runs finished to compare them. {why}")
    if lost := len(scores) - len(pairs):
        study.notices.append(
            f"{lost} of {len(scores)} pairs are left out, since a run did not finish. That may bias it."
        )
    differences = [one - other for one, other in pairs]
    mean = statistics.fmean(differences)
    reach = student_factor(len(pairs) - 1) * statistics.stdev(differences) / math.sqrt(len(pairs))
    # A few pairs can agree exactly by chance. Six of one sign are what a sign test would need.
    is_clear = abs(mean) > reach and (reach > 1e-9 * abs(mean) or len(pairs) >= 6)
    clear = "helps" if sign_of(metric) * mean > 0 else "hurts"
    return {
        "study": str(folder),
        "metric": metric,
        "with": statistics.fmean(one for one, _ in pairs),
        "without": statistics.fmean(other for _, other in pairs),
        "difference": mean,
        "interval": [mean - reach, mean + reach],
        "pairs": len(pairs),
        "verdict": "no effect" if not any(differences) else clear if is_clear else "unclear",
        "trials": [trial.as_data() for trial in study.trials],
        "notices": study.notices,
    }
