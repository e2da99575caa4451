"""The rules that turn measurements into findings."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ....engine.graph import ops
from ....engine.training import Diverged, Fault, Metrics
from ....nodes.document import Composite
from ....nodes.library.activations import Activation, Softmax
from ....nodes.library.losses import ClassLoss
from ....nodes.lowering import Analysis
from ..steering.rig import Rig
from .census import DEAD_SHARE, Census, activation_of
from .course import Course

_SATURATED_SHARE = 0.9
_VANISHED, _EXPLODED = 1e-4, 1e4
_LEAST_GAIN = 0.05
"""The share of the baseline's error that a model must take away."""
_SAFE_RATE = 0.01


@dataclass(frozen=True)
class Fix:
    label: str
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By path, or by "training"."""
    types: Mapping[str, str] = field(default_factory=dict)
    """By path, the type that takes a node's place."""
    rewinds: bool = False
    """Whether the run first goes back to its best checkpoint."""


@dataclass(frozen=True)
class Finding:
    kind: str
    node: str | None
    badge: str
    """A word or two for the node's card."""
    message: str
    remedy: str
    fix: Fix | None = None

    def as_data(self) -> dict[str, Any]:
        return {"kind": self.kind, "node": self.node, "message": self.message, "remedy": self.remedy}


def _drawn(analysis: Analysis, path: str) -> str:
    """The node itself if the user can edit it, or else the built-in layer that it lies in."""
    parts = path.split("/")
    outer = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
    return next(
        (one for one in outer if one in analysis.nodes and isinstance(analysis.nodes[one].settings, Composite)), path
    )


def _activation_fix(analysis: Analysis, label: str, paths: list[str], activation: str) -> Fix | None:
    drawn = {_drawn(analysis, path) for path in paths}
    types = {path: activation for path in drawn if isinstance(analysis.nodes[path].settings, Activation)}
    settings = {
        path: {"activation": activation} for path in drawn if hasattr(analysis.nodes[path].settings, "activation")
    }
    return Fix(label, settings, types) if types or settings else None


def _feeders(analysis: Analysis) -> dict[str, set[str]]:
    """For each node, those downstream."""
    later = defaultdict[str, set[str]](set)
    for name, node in reversed(analysis.nodes.items()):
        for wire in node.wires:
            later[wire.source] |= later[name] | {name}
    return later


def of_design(analysis: Analysis) -> Iterator[Finding]:
    for loss in analysis.losses:
        node = analysis.nodes[loss]
        source = analysis.origin(node.wires[0])[0]
        if isinstance(node.settings, ClassLoss) and isinstance(analysis.nodes[source].settings, Softmax):
            classes = node.fragment.signals["target"].type.classes
            least = math.log(math.e + classes - 1) - 1
            yield Finding(
                "double_softmax",
                source,
                "twice",
                f"{loss} applies softmax again, so with {classes} classes cross-entropy cannot fall below {least:.2f}.",
                "Remove or bypass this node.",
                Fix("Bypass the Softmax", {source: {"bypass": True}}) if _drawn(analysis, source) == source else None,
            )


def _silent_layers(rig: Rig, census: Census, later: dict[str, set[str]]) -> Iterator[Finding]:
    analysis, own = rig.learning, defaultdict[str, list[str]](list)
    for name, state in analysis.states.items():
        if isinstance(state, ops.Parameter) and state.rate:
            own[_drawn(analysis, name.rpartition("/")[0])].append(name)
    blocked = {name for name, (dead, units) in census.dead.items() if dead == units}
    for path, names in own.items():
        # One that leads to no loss has a warning already, and one at or before a wholly dead layer has that finding.
        if census.reached.isdisjoint(names) and later[path] & {*analysis.losses} and not blocked & {path, *later[path]}:
            stops = [
                name
                for name in analysis.nodes
                if name in later[path] and analysis.nodes[name].settings.name == "stop_gradient"
            ]
            stops = [name for name in stops if _drawn(analysis, name) == name and not analysis.passes_on(name)]
            yield Finding(
                "no_gradient",
                path,
                "no gradient",
                "The gradient of all its weights is exactly 0, so it does not learn.",
                f"{stops[0]} holds the gradient back. Bypass that, or freeze this layer if that is meant."
                if stops
                else "Look after it for weights that start at 0, a sign or a comparison.",
                Fix(f"Bypass {stops[0].rpartition('/')[2]}", {stops[0]: {"bypass": True}}) if stops else None,
            )


def _gradient_sizes(rig: Rig, census: Census, later: dict[str, set[str]]) -> Iterator[Finding]:
    analysis, sizes = rig.learning, defaultdict[str, float](float)
    for (path, _), size in census.wires.items():
        node = analysis.nodes[path]
        if _drawn(analysis, path) == path and analysis.costs[path].parameters and node.learning.rate:
            sizes[path] = max(sizes[path], size)
    if faint := [path for path, size in sizes.items() if 0 < size < _VANISHED]:
        path = min(faint, key=sizes.__getitem__)
        squashing = [
            name for name in (path, *later[path]) if activation_of(analysis.nodes[name]) in ("sigmoid", "tanh")
        ]
        squashing = [name for name in squashing if any(analysis.nodes[one].states for one in later[name])]
        yield Finding(
            "vanishing",
            path,
            "vanishing",
            f"The gradient that reaches it is {sizes[path]:.1e} of what leaves the loss, so it hardly learns.",
            "Use ReLU in place of sigmoid and tanh, or add normalisation or residual connections.",
            _activation_fix(analysis, "Use ReLU", squashing, "relu"),
        )
    if huge := [path for path, size in sizes.items() if size > _EXPLODED]:
        path = max(huge, key=sizes.__getitem__)
        yield Finding(
            "exploding",
            path,
            "exploding",
            f"The gradient that reaches it is {sizes[path]:.1e} times what leaves the loss.",
            "Clip the gradients, start the weights smaller, or add normalisation.",
            None if rig.settings.clip_norm else Fix("Clip the gradients", {"training": {"clip_norm": 1.0}}),
        )


def of_census(rig: Rig, census: Census) -> Iterator[Finding]:
    analysis = rig.learning
    later = _feeders(analysis)
    for path, (dead, units) in census.dead.items():
        if dead >= DEAD_SHARE * units and later[path] & {*analysis.losses}:
            yield Finding(
                "dead_units",
                path,
                f"{dead / units:.0%} dead",
                f"{dead:,} of its {units:,} units are 0 on all of {census.rows:,} training rows, and so cannot learn.",
                "Use leaky ReLU, or a lower learning rate.",
                _activation_fix(analysis, "Use leaky ReLU", [path], "leaky_relu"),
            )
    for path, share in census.saturated.items():
        # A last layer is meant to reach its ends, and so is a built-in gate.
        if (
            share >= _SATURATED_SHARE
            and _drawn(analysis, path) == path
            and any(analysis.nodes[one].states for one in later[path])
        ):
            yield Finding(
                "saturation",
                path,
                "saturated",
                f"{share:.0%} of its values lie where {activation_of(analysis.nodes[path])} is flat, and pass "
                "almost no gradient.",
                "Use ReLU, start the weights smaller, or normalise its input.",
                _activation_fix(analysis, "Use ReLU", [path], "relu"),
            )
    yield from _silent_layers(rig, census, later)
    yield from _gradient_sizes(rig, census, later)


def _overfitting(rig: Rig, course: Course, best: Metrics) -> Iterator[Finding]:
    if not (lowest := course.lowest) or len(course.recent) < 3 or len(rig.settings.stages) > 1:
        return
    now, scale = course.recent[-1], best.get("baseline", {}).get("loss") or lowest.validation
    limit = lowest.validation + max(0.2 * abs(lowest.validation), 0.15 * abs(scale))
    if all(one.validation > limit and one.training < lowest.training for one in course.recent):
        yield Finding(
            "overfitting",
            rig.network.main_head or rig.analysis.losses[0],
            "overfitting",
            f"Since step {lowest.step:,} the validation loss has risen from {lowest.validation:.3g} to "
            f"{now.validation:.3g}, "
            f"while the training loss fell from {lowest.training:.3g} to {now.training:.3g}.",
            "Stop earlier, add dropout or weight decay, or get more data. A saved model has the best weights anyway.",
            None if rig.settings.patience else Fix("Stop early", {"training": {"patience": 5}}),
        )


def of_scores(rig: Rig, course: Course, best: Metrics, settled: bool) -> Iterator[Finding]:
    """`best` has the best weights' scores beside the baseline's. A run is `settled` once it has had its chance."""
    yield from _overfitting(rig, course, best)
    for head in (head for head in rig.network.heads if head.scored and settled):
        own = best.get("heads", {}).get(head.name, best)
        ours, theirs = own.get(head.headline), own.get("baseline", {}).get(head.headline)
        if ours is None or theirs is None or (head.shares and theirs == 1):
            continue
        # The best of many validations beats the baseline by luck alone, and by more the fewer the rows.
        luck = (
            min(2 * math.sqrt(theirs * (1 - theirs) / len(rig.data.validation)), (1 - theirs) / 2) if head.shares else 0
        )
        gain, error = (ours - theirs, 1 - theirs) if head.shares else (theirs - ours, theirs)
        if gain <= max(_LEAST_GAIN * error, luck):
            yield Finding(
                "baseline",
                head.name,
                "no better",
                f"The best validation {head.headline.replace('_', ' ')} is {ours:.3g}, and the baseline, which "
                f"learns nothing, has {theirs:.3g}.",
                "Try Overfit one batch. If that fails, the network is too simple or the learning rate is off. "
                "If it works, train longer, or the inputs may say little about the target.",
            )


def diverged(rig: Rig, end: Diverged, fault: Fault | None) -> Finding:
    rate = rig.settings.learning_rate
    lower, kept = (
        float(f"{min(rate / 10, _SAFE_RATE):.3g}"),
        f"The last good weights, of step {end.kept_step:,}, are kept.",
    )
    what = {
        "output": "the output of {} was",
        "gradient": "a gradient in {} was",
        "weights": "the weights of {} were",
        "validation": "on validation rows, the output of {} was",
    }
    where = (
        f"{what[fault.phase].format(fault.node)} the first to stop being finite"
        if fault and fault.node
        else "its numbers are no longer finite"
    )
    message, node = f"Training diverged at step {end.step:,}: {where}.", (fault and fault.node) or None
    if fault and fault.step == 1 and fault.phase in ("output", "gradient"):
        remedy = (
            "No weight had changed yet, so look there for a division by 0, a logarithm or root of 0 or less, or "
            "huge values."
        )
        return Finding("divergence", node, "not finite", message, remedy)
    fix = Fix("Rewind with a lower rate", {"training": {"learning_rate": lower}}, rewinds=True)
    return Finding("divergence", node, "not finite", message, f"Lower the learning rate from {rate:g}. {kept}", fix)
