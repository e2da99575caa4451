"""Proposing fixes for a problem, and keeping those that lowering shows to work."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from ....engine.errors import GradwireError
from ....engine.graph import Shape
from ....nodes.declaration import (
    FOLLOW_TARGET,
    DataNode,
    ImageTooSmall,
    Learner,
    LossNode,
    NeedsEmbedding,
    NodeType,
    ShapeMismatch,
    Sizes,
    WrongShape,
)
from ....nodes.document import UNSET, Graph, Wire, replace_node
from ....nodes.library.losses import BinaryCrossEntropy, ClassLoss, CrossEntropy, NumberLoss, QuantileLoss, SquaredError
from ....nodes.lowering import Analysis, Problem, analyze
from ...formatting import capitalized
from ..completion import dense_head
from .adapters import NOTHING, Adapter, adapters, fits, to_one_row
from .causes import Cause, cause_of
from .fixes import Configure, Connect, Fix, FixEdit, Insert, MoveBefore
from .upstream import EditableNode, Outdated, TraceStep, editable_node_at, inputs_of, trace_upstream

_MAX_TRIED, _MAX_OFFERED = 8, 3
_HEAD = Adapter("add a Dense sized to the target", (("dense", {"units": FOLLOW_TARGET}),))
_EMBEDDING = Adapter("insert Embedding", (("embedding", {}),))

Inlet = tuple[str, Shape]
"""An input port, and the shape that arrives there."""


def _fix(action: str, *changes: FixEdit) -> Fix:
    return Fix(capitalized(action), changes)


def _inserting(site: EditableNode, port: str, adapter: Adapter) -> FixEdit:
    return site, Insert(site.id, port, adapter.specs)


def _has_fixed_relu(step: TraceStep) -> bool:
    """Whether a layer has a ReLU that the editor would not take off by itself when it becomes the output layer."""
    node = step.site.graph.nodes[step.site.id]
    return node.settings.get("activation") == "relu" and "activation" not in node.automatic


def _follows(step: TraceStep) -> list[FixEdit]:
    """Return the edits that make a layer's width follow the target, if it can and does not yet."""
    name = step.width_setting
    if not name or step.settings.declared()[name].kind != "width" or step.settings.follows_target:
        return []
    changes: dict[str, object] = {name: FOLLOW_TARGET}
    if _has_fixed_relu(step):
        changes["activation"] = UNSET
    return [(step.site, Configure(step.site.id, changes))]


def _port_of(step: TraceStep) -> str:
    """Its main input's port. The wire into a built-in layer ends at a node within, which has the port's name."""
    assert step.wire is not None
    return step.wire.target_port if step.wire.target == step.site.path else step.wire.target.rpartition("/")[2]


def _for_prediction(site: EditableNode, steps: Iterator[TraceStep], conflict: WrongShape) -> Iterator[Fix]:
    """Propose fixes for a loss's prediction, preferring to adapt the layer that already ends the network."""
    shape, wanted = conflict.given.shape, conflict.wanted
    last = next(step for step in steps if step.width_setting or not step.before or step.before.shape != shape)
    follows = _follows(last) if shape[-1:] != wanted[-1:] else []
    relu = " and remove its ReLU" if _has_fixed_relu(last) else ""
    if shape[:-1] == wanted[:-1] and follows:
        yield _fix(f"match the target in {last.site.id}{relu}", *follows)
    if len(wanted) == 1 < len(shape) and last.settings.name == "dense" and last.before:
        # Dense layers that come before the flattening would see one pixel or step at a time.
        head = dense_head(site.graph, site.id)
        first = EditableNode(head[0], site.graph, head[0]) if head else last.site
        port = "input" if head else _port_of(last)
        matching = f" and match the target{relu}" if follows else ""
        for adapter, _ in to_one_row(last.before.shape):
            yield _fix(f"{adapter.action} before {first.id}{matching}", _inserting(first, port, adapter), *follows)
    elif len(wanted) == 1 < len(shape):
        for adapter, row in to_one_row(shape):
            whole = adapter if row == wanted else Adapter(f"{adapter.action} and a Dense", adapter.specs + _HEAD.specs)
            yield _fix(whole.action, _inserting(site, "prediction", whole))
    elif shape[:-1] == wanted[:-1]:
        if not last.settings.follows_target:
            yield _fix(_HEAD.action, _inserting(site, "prediction", _HEAD))
    else:
        yield from _adapting(site, [("prediction", shape)], wanted)


def _adapting(site: EditableNode, inlets: Sequence[Inlet], wanted: Sizes, named: bool = False) -> Iterator[Fix]:
    """Bring all of some inputs to one shape, each in its plainest way, and then each in its next."""
    goal = "×".join(str(size or "any") for size in wanted)
    ways = [list(adapters(shape, wanted)) for _, shape in inlets]
    for place in range(max(map(len, ways)) if ways and all(ways) else 0):
        chosen = [way[min(place, len(way) - 1)] for way in ways]
        action = chosen[0].action if len({one.action for one in chosen}) == 1 else f"fit {len(chosen)} inputs to {goal}"
        if named and len(inlets) == 1 and (wire := site.graph.incoming[site.id].get(inlets[0][0])):
            action += f" after {wire.source}"
        yield _fix(action, *(_inserting(site, port, one) for (port, _), one in zip(inlets, chosen, strict=True)))


def _for_merge(site: EditableNode, inlets: Sequence[Inlet], rule: ShapeMismatch, cause: Cause | None) -> Iterator[Fix]:
    shapes = list(dict.fromkeys(shape for _, shape in inlets))
    if rule.free == -1 and len(set(map(len, shapes))) > 1:
        for way in (0, -1):
            chosen = {port: list(to_one_row(shape))[way][0] if len(shape) > 1 else NOTHING for port, shape in inlets}
            actions = dict.fromkeys(one.action for one in chosen.values() if one.action)
            yield _fix(" and ".join(actions), *(_inserting(site, port, one) for port, one in chosen.items()))
        return
    # The branch that strayed is the first to be mended, unless it was made smaller on purpose, as in a ResNet.
    strayed = cause.step.after.shape if cause else ()
    on_purpose = strayed in shapes
    for goal in sorted(shapes, key=lambda shape: shape != strayed if on_purpose else -math.prod(shape[:-1]))[:3]:
        wanted = tuple(None if axis - len(goal) == rule.free else size for axis, size in enumerate(goal))
        yield from _adapting(site, [inlet for inlet in inlets if not fits(inlet[1], wanted)], wanted, named=True)
    if cause and on_purpose and len(shapes) == 2 and (name := cause.step.width_setting):
        (other,) = set(shapes) - {strayed}
        if other[:-1] == strayed[:-1]:
            layer = cause.step.site
            yield _fix(f"set {name} to {other[-1]:,} in {layer.id}", (layer, Configure(layer.id, {name: other[-1]})))


def _for_conflict(graph: Graph, analysis: Analysis, problem: Problem, site: EditableNode) -> Iterator[Fix]:
    own, cause = site.path == problem.node, cause_of(graph, analysis, problem)
    wires = problem.wires if own else inputs_of(analysis, site.path)
    ports = {wire.target_port if own else wire.target.rpartition("/")[2]: analysis.type_on(wire) for wire in wires}
    given = {port: kind for port, kind in ports.items() if kind}
    kind = graph.registry[site.graph.nodes[site.id].type]
    match problem.conflict:
        case NeedsEmbedding(odd) | WrongShape(odd) if odd.field and odd.field.ids:
            yield _fix(_EMBEDDING.action, *(_inserting(site, port, _EMBEDDING) for port in given if given[port] == odd))
        case WrongShape() as conflict if issubclass(kind, LossNode) and given.get("prediction") == conflict.given:
            yield from _for_prediction(site, trace_upstream(graph, analysis, wires[0]), conflict)
        case WrongShape(odd, wanted):
            if cause and cause.step.before and fits(cause.step.before.shape, wanted):
                step = cause.step
                if not step.keeps_rank and not isinstance(step.settings, Learner):
                    yield _fix(f"bypass {step.site.id}", (step.site, Configure(step.site.id, {"bypass": True})))
                    if step.site.graph is site.graph and len(given) == 1:
                        yield _fix(f"move it before {step.site.id}", (site, MoveBefore(site.id, step.site.id)))
                elif getattr(step.settings, "returns", "") == "last":
                    action = f"let {step.site.id} return all steps"
                    yield _fix(action, (step.site, Configure(step.site.id, {"returns": "all"})))
            inlets = [(port, one.shape) for port, one in given.items() if (one == odd if own else one.axes == odd.axes)]
            yield from _adapting(site, inlets, wanted, named=len(given) > 1)
        case ShapeMismatch() as rule:
            yield from _for_merge(site, [(port, one.shape) for port, one in given.items()], rule, cause)
        case ImageTooSmall():
            if "padding" in kind.declared():
                yield _fix('use "same" padding', (site, Configure(site.id, {"padding": "same"})))
            if cause and cause.step.before and cause.step.settings.name.endswith("pool"):
                shrinking = cause.step.site
                yield _fix(f"bypass {shrinking.id}", (shrinking, Configure(shrinking.id, {"bypass": True})))


def _for_missing_target(graph: Graph, analysis: Analysis, problem: Problem, site: EditableNode) -> Iterator[Fix]:
    """For a loss that lacks it, and for a layer whose width waits for it."""

    def is_a(kind: type[NodeType], name: str) -> bool:
        return issubclass(graph.class_of(graph.nodes[name]), kind)

    top, node = site.path.partition("/")[0], site.graph.nodes[site.id]
    if is_a(LossNode, top):
        losses = [top]
    elif node.type in graph.registry and graph.registry[node.type].parse_leniently(node.settings).follows_target:
        losses = [loss for loss in analysis.losses if loss in graph.nodes and "target" not in graph.incoming[loss]]
        losses = list(islice((loss for loss in losses if top in graph.upstream([loss])), _MAX_TRIED))
    else:
        return
    for loss in (loss for loss in losses if "target" not in graph.incoming[loss]):
        if all(port.name != "target" for port in graph.ports(graph.nodes[loss])[0]):
            continue
        sources = [analysis.data_node] if analysis.data_node else [name for name in graph.nodes if is_a(DataNode, name)]
        offers = [
            (name, port)
            for name in sources
            if name in graph.nodes
            for port in graph.ports(graph.nodes[name])[1]
            if port.name.startswith("target")
        ]
        for name, port in offers:
            label = "wire the target"
            if len(offers) > 1:
                label += f' "{port.label}"' if len(sources) == 1 else f" of {name}"
            if len(losses) > 1:
                label += f" to {loss}"
            yield _fix(label, (EditableNode(loss, graph, loss), Connect(Wire(name, port.name, loss, "target"))))


def _for_unsuitable_loss(analysis: Analysis, problem: Problem, site: EditableNode) -> Iterator[Fix]:
    """Offer the usual loss for the data's target, to a loss that refuses it."""
    wire = site.graph.incoming[site.id].get("target")
    target = analysis.type_on(wire) if wire and site.path in analysis.losses else None
    if problem.severity != "error" or not target or not target.field or target.field.role != "target":
        return
    kind = site.graph.registry[site.graph.nodes[site.id].type]
    usual: type[LossNode]
    if target.field.label_shares:
        usual, is_unsuitable = BinaryCrossEntropy, issubclass(kind, ClassLoss)
    elif target.class_names:
        usual, is_unsuitable = CrossEntropy, issubclass(kind, NumberLoss | QuantileLoss | BinaryCrossEntropy)
    else:
        usual, is_unsuitable = SquaredError, issubclass(kind, ClassLoss | BinaryCrossEntropy)
    if is_unsuitable:
        yield _fix(f"replace it with {usual.title}", (site, replace_node(site.graph, site.id, usual.name)[0]))


def _candidates(graph: Graph, analysis: Analysis, problem: Problem, site: EditableNode) -> Iterator[Fix]:
    if problem.suggestion:
        yield _fix(problem.suggestion.action, (site, Configure(site.id, problem.suggestion.settings)))
    elif problem.conflict:
        yield from _for_conflict(graph, analysis, problem, site)
    else:
        yield from _for_missing_target(graph, analysis, problem, site)
        yield from _for_unsuitable_loss(analysis, problem, site)


def _errors_left(graph: Graph, analysis: Analysis, problem: Problem, site: EditableNode, fix: Fix) -> int | None:
    """Count the graph's errors after a fix. Returns None if it does not work, or breaks what worked."""
    try:
        trial = analyze(fix.tried_on(graph), analysis.reports.get)
    except GradwireError:
        return None
    stays = any(one.message == problem.message for one in trial.problems_at.get(problem.node, ()))
    if stays or (analysis.nodes.keys() - trial.nodes.keys()) & trial.marks.keys():
        return None
    if problem.conflict:
        # Every use and repeat of a block shares the fix, so it must suit them all.
        mark = analysis.marks[site.path]
        twins = [path for path, other in trial.marks.items() if other == mark]
        failed = any(one.conflict for path in twins for one in trial.problems_at.get(path, ()))
        if failed or site.path not in trial.nodes:
            return None
    return len(trial.errors)


def fixes_of(graph: Graph, analysis: Analysis, problem: Problem) -> list[Fix]:
    """Return the fixes for a problem, the best first.

    Each is tried by lowering a copy of the graph, so ask only for problems that are to be shown.
    """
    if problem.node is None or problem.node not in analysis.marks:
        return []
    try:
        site = editable_node_at(graph, analysis, problem.node)
        ideas = _candidates(graph, analysis, problem, site)
        distinct = {fix.label: fix for fix in islice(ideas, _MAX_TRIED)}
    except Outdated:
        return []
    tried = [(_errors_left(graph, analysis, problem, site, fix), fix) for fix in distinct.values()]
    working = sorted(((left, fix) for left, fix in tried if left is not None), key=lambda one: one[0])
    return [fix for _, fix in working[:_MAX_OFFERED]]
