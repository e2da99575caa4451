"""Findings from the values and gradients of each layer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....engine.graph import ops
from ....nodes.lowering import Analysis
from ....nodes.numerals import number_text
from ..training_setup import TrainingSetup
from .causes import (
    activation_fix,
    default_initializer_fix,
    editable_path,
    high_rate,
    initializer_of,
    large_initializer,
    optimizer_of,
)
from .findings import Finding, FindingFix
from .layer_stats import DEAD_SHARE, LayerStats, activation_of
from .outputs import target_range_findings

_SATURATED_SHARE = 0.9
_VANISHED, _EXPLODED = 1e-4, 1e4
_VANISHED_FOR_SGD, _DEEP = 1e-2, 4


def _downstream(analysis: Analysis) -> dict[str, set[str]]:
    """For each node, collect the nodes that it feeds, directly or not."""
    later = defaultdict[str, set[str]](set)
    for name, node in reversed(analysis.nodes.items()):
        for wire in node.wires:
            later[wire.source] |= later[name] | {name}
    return later


def _silent_layers(setup: TrainingSetup, stats: LayerStats, later: dict[str, set[str]]) -> Iterator[Finding]:
    analysis, own = setup.learning, defaultdict[str, list[str]](list)
    for name, state in analysis.states.items():
        if isinstance(state, ops.Parameter) and state.rate:
            own[editable_path(analysis, name.rpartition("/")[0])].append(name)
    blocked = {name for name, (dead, units) in stats.dead.items() if dead == units}
    for path, names in own.items():
        # One that leads to no loss has a warning already, and one at or before a wholly dead layer has that finding.
        if stats.reached.isdisjoint(names) and later[path] & {*analysis.losses} and not blocked & {path, *later[path]}:
            stops = [
                name
                for name in analysis.nodes
                if name in later[path] and analysis.nodes[name].settings.name == "stop_gradient"
            ]
            stops = [name for name in stops if editable_path(analysis, name) == name and not analysis.passes_on(name)]
            yield Finding(
                "no_gradient",
                path,
                "no gradient",
                "The gradient of all its weights is exactly 0, so it does not learn.",
                f"{stops[0]} blocks the gradient. Bypass it, or freeze this layer if that is intended."
                if stops
                else "Check the nodes after it for weights initialised to 0, a sign function or a comparison.",
                FindingFix(f"Bypass {stops[0].rpartition('/')[2]}", {stops[0]: {"bypass": True}}) if stops else None,
            )


def _is_hidden(analysis: Analysis, path: str, later: dict[str, set[str]]) -> bool:
    return any(analysis.nodes[one].states for one in later[path])


def _squashing(analysis: Analysis, path: str, later: dict[str, set[str]]) -> list[str]:
    """List the hidden sigmoid and tanh activations at and after a node."""
    return [
        name
        for name in (path, *later[path])
        if activation_of(analysis.nodes[name]) in ("sigmoid", "tanh") and _is_hidden(analysis, name, later)
    ]


def _has_vanished(analysis: Analysis, path: str, size: float, later: dict[str, set[str]]) -> bool:
    """Tell whether a gradient has vanished. SGD stalls far sooner than the adaptive optimisers, which rescale it."""
    if _VANISHED <= size < _VANISHED_FOR_SGD and optimizer_of(analysis, path) in ("sgd", "nesterov"):
        return sum(editable_path(analysis, name) == name for name in _squashing(analysis, path, later)) >= _DEEP
    return 0 < size < _VANISHED


def _explosion_cause(analysis: Analysis, paths: set[str]) -> tuple[str, FindingFix | None]:
    if start := large_initializer(analysis, paths):
        return start.remedy, start.fix
    if rate := high_rate(analysis):
        return rate.remedy, rate.fix
    remedy = "Clip the gradients, use smaller initial weights, or add normalisation."
    clip = None if analysis.training.clip_norm else FindingFix("Clip the gradients", {"training": {"clip_norm": 1.0}})
    return remedy, clip


def _gradient_sizes(setup: TrainingSetup, stats: LayerStats, later: dict[str, set[str]]) -> Iterator[Finding]:
    analysis, sizes = setup.learning, defaultdict[str, float](float)
    for (path, _), size in stats.wires.items():
        node = analysis.nodes[path]
        if editable_path(analysis, path) == path and analysis.costs[path].parameters and node.learning.rate:
            sizes[path] = max(sizes[path], size)
    if faint := [path for path, size in sizes.items() if _has_vanished(analysis, path, size, later)]:
        path = min(faint, key=sizes.__getitem__)
        yield Finding(
            "vanishing",
            path,
            "vanishing",
            f"Vanishing gradient: its gradient norm is {number_text(sizes[path], 2)} times that at the loss, so it "
            "hardly learns.",
            "Use ReLU instead of sigmoid and tanh, or add normalisation or residual connections.",
            activation_fix(analysis, "Use ReLU", _squashing(analysis, path, later), "relu"),
        )
    if huge := [path for path, size in sizes.items() if size > _EXPLODED]:
        path = max(huge, key=sizes.__getitem__)
        yield Finding(
            "exploding",
            path,
            "exploding",
            f"Exploding gradient: its gradient norm is {number_text(sizes[path], 2)} times that at the loss.",
            *_explosion_cause(analysis, {path, *later[path]}),
        )


def _alike_units(analysis: Analysis, stats: LayerStats, later: dict[str, set[str]]) -> Iterator[Finding]:
    hidden = [path for path in analysis.nodes if _is_hidden(analysis, path, later)]
    constant = {
        editable_path(analysis, path)
        for path, node in analysis.nodes.items()
        if node.states
        and node.learning.rate
        and initializer_of(analysis, editable_path(analysis, path))[0] == "constant"
    }
    for path in hidden:
        if (units := stats.alike.get(path)) and editable_path(analysis, path) in constant:
            yield Finding(
                "alike_units",
                path,
                "identical units",
                f"Its {units:,} units have the same weights and get the same gradient, so they do the work of one.",
                "The constant initialiser makes them identical. Use a random initialiser.",
                default_initializer_fix(constant & {editable_path(analysis, name) for name in (path, *later[path])}),
            )


def _dead_units(analysis: Analysis, stats: LayerStats, later: dict[str, set[str]]) -> Iterator[Finding]:
    for path, (dead, units) in stats.dead.items():
        if dead >= DEAD_SHARE * units and later[path] & {*analysis.losses}:
            rate = high_rate(analysis)
            yield Finding(
                "dead_units",
                path,
                f"{dead / units:.0%} dead",
                f"{dead:,} of its {units:,} units are dead: they output 0 on all of {stats.rows:,} training rows, so "
                "they cannot learn.",
                f"Use leaky ReLU. {rate.remedy}" if rate else "Use leaky ReLU, or a lower learning rate.",
                activation_fix(analysis, "Use leaky ReLU", [path], "leaky_relu"),
            )


def _saturation(analysis: Analysis, stats: LayerStats, later: dict[str, set[str]]) -> Iterator[Finding]:
    for path, share in stats.saturated.items():
        # A last layer is meant to reach its ends, and so is a built-in gate.
        if share >= _SATURATED_SHARE and editable_path(analysis, path) == path and _is_hidden(analysis, path, later):
            earlier = [name for name in analysis.nodes if name == path or path in later[name]]
            cause = large_initializer(analysis, earlier) or high_rate(analysis)
            yield Finding(
                "saturation",
                path,
                "saturated",
                f"{share:.0%} of its values are saturated: they lie where {activation_of(analysis.nodes[path])} is "
                "flat, and pass almost no gradient.",
                cause.remedy if cause else "Use ReLU, use smaller initial weights, or normalise its input.",
                cause.fix if cause else activation_fix(analysis, "Use ReLU", [path], "relu"),
            )


def layer_findings(setup: TrainingSetup, stats: LayerStats) -> Iterator[Finding]:
    """Find dead, saturated and identical units, and gradients that are missing, vanish or explode."""
    analysis = setup.learning
    later = _downstream(analysis)
    yield from target_range_findings(analysis, stats)
    for rule in (_alike_units, _dead_units, _saturation):
        yield from rule(analysis, stats, later)
    yield from _silent_layers(setup, stats, later)
    yield from _gradient_sizes(setup, stats, later)
