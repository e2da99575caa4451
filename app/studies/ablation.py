"""An ablation: whether some nodes help."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.declaration import NodeType
from ...nodes.document import Graph, exchange, graph_to_data
from ..authoring.graphs import PathLike, copy_of, data_node
from ..authoring.shorthand import typed_settings
from .comparability import doubts
from .ranges import value_of
from .scheduler import Study
from .trials import fault_of, with_settings


def in_all_repeats(path: str) -> str:
    first, *inner = path.split("/")
    return "/".join([first, *(part for part in inner if not part.isdecimal())])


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


def _is_settings(stand_in: str) -> bool:
    """Such as `activation=none`, which keeps the node."""
    return bool(words := stand_in.split()) and all("=" in word for word in words)


def without(graph: Graph, nodes: Sequence[str], stand_ins: Mapping[str, str], instead: Mapping[str, Any]) -> Graph:
    replaced = {in_all_repeats(path): text for path, text in stand_ins.items()}
    settings: dict[str, Any] = {}
    for path in (path for path in map(in_all_repeats, nodes) if path not in replaced):
        node = graph.nodes.get(data_node(graph) if path == "data" and path not in graph.nodes else path)
        if node and "bypass" not in graph.registry[node.type].declared():
            raise GradwireError(
                f"{node.id} cannot be bypassed, since nothing passes through it. "
                "Give it another setting instead, such as weight=0 for a loss."
            )
        settings[f"{path}.bypass"] = True
    for path in [path for path, text in replaced.items() if _is_settings(text)]:
        words = (word.partition("=") for word in replaced.pop(path).split())
        settings |= {f"{path}.{name}": value_of(text) for name, _, text in words}
    changed = with_settings(graph, settings | dict(instead))
    for path, text in replaced.items():
        _put_in(changed, path, text)
    if graph_to_data(changed) == graph_to_data(graph):
        raise GradwireError("The graph is like that already, so there is nothing to compare. Undo that change first.")
    return changed


def changed_settings(stand_ins: Mapping[str, str], instead: Mapping[str, Any]) -> list[str]:
    """Their addresses."""
    words = ((path, word) for path, text in stand_ins.items() if _is_settings(text) for word in text.split())
    return [*(f"{path}.{word.partition('=')[0]}" for path, word in words), *instead]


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
