"""Which settings are to blame for a symptom, and the edits that put them right."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ....nodes.declaration.learning import Learner
from ....nodes.document import Composite
from ....nodes.library.activations import Activation
from ....nodes.lowering import Analysis
from ....nodes.numerals import number_text
from .findings import FindingFix

SAFE_RATE = 0.01

HIGH_RATES = {"adam": 0.1, "adamw": 0.1, "rmsprop": 0.1, "sgd": 1.0, "nesterov": 1.0, "adagrad": 1.0, "adadelta": 10.0}
"""From these on, a rate is the first suspect. Alone it is no fault: some networks train well at it."""
_LARGE_FACTOR, _LARGE_SCALE = 10.0, 2.0
_LARGE_FACTOR_FOR_GAINS = 100.0
"""Gains start at 1, far above a matrix's weights, and are often given a factor of 10 on purpose."""
_UNSCALED = ("normal", "uniform", "constant")
"""The initialisers that take no account of a layer's size."""


@dataclass(frozen=True)
class FindingCause:
    """A setting that may be to blame, as advice in words and as an edit."""

    remedy: str
    fix: FindingFix


def editable_path(analysis: Analysis, path: str) -> str:
    """Return a node's path if the user can edit it, or else that of the built-in layer that it lies in."""
    parts = path.split("/")
    outer = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
    return next(
        (one for one in outer if one in analysis.nodes and isinstance(analysis.nodes[one].settings, Composite)), path
    )


def activation_fix(analysis: Analysis, label: str, paths: list[str], activation: str) -> FindingFix | None:
    """Make the fix that gives these nodes another activation, if any of them can take one."""
    drawn = {editable_path(analysis, path) for path in paths}
    types = {path: activation for path in drawn if isinstance(analysis.nodes[path].settings, Activation)}
    settings = {
        path: {"activation": activation} for path in drawn if hasattr(analysis.nodes[path].settings, "activation")
    }
    return FindingFix(label, settings, types) if types or settings else None


def optimizer_of(analysis: Analysis, path: str) -> str:
    """Name the optimiser that trains a node's weights."""
    return analysis.nodes[path].learning.optimizer or analysis.training.optimizer


def _lower_rate(analysis: Analysis) -> dict[str, dict[str, Any]]:
    """The settings that bring the run's own rate down, if that is high."""
    training = analysis.training
    safe = 1.0 if training.optimizer == "adadelta" else SAFE_RATE
    return {"training": {"learning_rate": safe}} if training.learning_rate >= HIGH_RATES[training.optimizer] else {}


def _factor_limit(analysis: Analysis, path: str) -> float:
    has_matrix = any(len(state.shape) > 1 for node in analysis.within(path) for state in node.states)
    return _LARGE_FACTOR if has_matrix else _LARGE_FACTOR_FOR_GAINS


def large_factor(analysis: Analysis, min_rate: float = 0.0) -> FindingCause | None:
    """Blame the rate factors that take some weights far beyond the run's rate, and to `min_rate` or more."""
    rate = analysis.training.learning_rate
    factors = {
        path: node.settings.rate_factor
        for path, node in analysis.nodes.items()
        if isinstance(node.settings, Learner) and not node.settings.frozen and editable_path(analysis, path) == path
        if node.settings.rate_factor >= max(_factor_limit(analysis, path), min_rate / rate)
    }
    if not factors:
        return None
    path, lower = max(factors, key=factors.__getitem__), _lower_rate(analysis)
    return FindingCause(
        f"{path} has an LR multiplier of {number_text(factors[path])}, so its learning rate is "
        f"{number_text(rate * factors[path])}. Lower that "
        f"multiplier{f', and the learning rate from {number_text(rate)}' if lower else ''}.",
        FindingFix(
            "Lower both" if lower else "Reset the LR multiplier",
            {name: {"rate_factor": 1.0} for name in factors} | lower,
            anew=True,
        ),
    )


def high_rate(analysis: Analysis) -> FindingCause | None:
    """Blame a high learning rate, or a rate factor that makes one, if there is any."""
    training = analysis.training
    factor, lower = large_factor(analysis, HIGH_RATES[training.optimizer]), _lower_rate(analysis)
    if factor or not lower:
        return factor
    return FindingCause(
        f"The learning rate of {number_text(training.learning_rate)} is very high for {training.optimizer}. Lower it.",
        FindingFix(f"Set the learning rate to {number_text(lower['training']['learning_rate'])}", lower, anew=True),
    )


def initializer_of(analysis: Analysis, path: str) -> tuple[str, float]:
    """Return a node's initialiser, and the factor on it."""
    layer = analysis.nodes[path].settings
    return getattr(layer, "initializer", "auto"), getattr(layer, "initial_scale", 1.0)


def default_initializer_fix(paths: Iterable[str]) -> FindingFix:
    """Make the fix that gives these nodes the default initialiser."""
    settings = {path: {"initializer": "auto", "initial_scale": 1.0} for path in paths}
    return FindingFix("Use the auto initialiser", settings, anew=True)


def large_initializer(analysis: Analysis, among: Iterable[str]) -> FindingCause | None:
    """Blame the layers `among` these whose weights start far larger than `auto` makes them."""
    drawn = {editable_path(analysis, path) for path in among if analysis.nodes[path].learning.rate}
    starts = {path: initializer_of(analysis, path) for path in analysis.nodes if path in drawn}
    large = [
        path for path, (name, scale) in starts.items() if abs(scale) >= (0.5 if name in _UNSCALED else _LARGE_SCALE)
    ]
    if not large:
        return None
    name, scale = starts[large[0]]
    layers = large[0] if len(large) == 1 else f"{large[0]} and {len(large) - 1} more"
    how = f"the {name} initialiser" if scale == 1 else f"an initial scale of {number_text(scale)}"
    return FindingCause(f"The weights of {layers} start too large, with {how}.", default_initializer_fix(large))
