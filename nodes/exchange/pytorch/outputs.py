"""How the written model decodes its outputs, by task. A task without an entry is written as its base class is."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import ClassVar, TypedDict

from ...runtime.schema import Field
from ...runtime.target_steps import Classes
from ...runtime.tasks.classes import Classification
from ...runtime.tasks.labels import MultiLabel
from ...runtime.tasks.numbers import Regression
from ...runtime.tasks.task import Task
from ..deployment import Unexportable
from .classes import literal
from .methods import Method, Term


@dataclass(frozen=True)
class Decider:
    """The written method that turns `probabilities` into answers."""

    docstring: str
    expression: str
    threshold: float | None = None
    """The default of its parameter `threshold`, if it has one."""
    confidence: str = ""
    """The expression of the probability of each `answer`."""
    min_confidence: float = 0.0
    """Unless it is 0, a second method marks the rows whose confidence is lower."""


class OutputFacts(TypedDict, total=False):
    """What preprocessing.json says of an output besides its name and kind. Each task has some of these keys."""

    columns: tuple[str, ...]
    quantiles: tuple[float, ...]
    classes: list[str]
    threshold: float
    positive: int
    min_confidence: float


class OutputCode:
    """Writes what `predict` does with one of the network's outputs. This base class hands it on as it is."""

    kind: ClassVar[str | None] = None
    """Its name in preprocessing.json."""
    meaning: ClassVar[str] = "the output"
    """What the docstring of `predict` calls it."""

    def decode(self, method: Method, x: Term, scaling: Sequence[Term]) -> Term:
        """Write what `Task.decode` does. `scaling` is a series' level and spread."""
        return x

    def decider(self, is_image: bool) -> Decider | None:
        """Write what `Task.decide` does, if it does anything. An image has its channels first."""
        return None

    def facts(self, target: Field) -> OutputFacts:
        """Return what else preprocessing.json says of the output."""
        return {}


@singledispatch
def output_code(task: Task | None) -> OutputCode:
    """Return the writer for the output of a task, or for an output that has none."""
    if task is not None:
        raise Unexportable(f"PyTorch code does not support predictions of {task.key}. Choose another format.")
    return OutputCode()


@output_code.register(Regression)
@dataclass(frozen=True)
class _Numbers(OutputCode):
    task: Regression

    kind = "numbers"
    meaning = "numbers in the target's own units"

    def decode(self, method: Method, x: Term, scaling: Sequence[Term]) -> Term:
        task, bands = self.task, self.task.band_count
        floors = tuple(floor for floor in task.floors for _ in range(bands))
        if bands > 1:
            x = method.term(f"{method.last(x)}.unflatten(-1, (-1, {bands})).sort().values", x.shape, hint="bands")
        if scaling:
            level, spread = (f"{term}[..., None]" if bands > 1 else f"{term}" for term in scaling)
        else:
            level, spread = (literal(float(value or 0)) for value in (task.centre, task.scale))
        x = method.last(x) if scaling or len(set(floors)) > 1 else x
        x = method.like(x, f"{x} * {spread} + {level}".replace("+ -", "- "))
        x = method.like(x, f"{x}.flatten(-2)") if bands > 1 else x
        if len(set(floors)) > 1:
            return method.like(x, f"{x}.clamp(min={x}.new_tensor({literal(floors)}))")
        return method.like(x, f"{x}.clamp(min={literal(floors[0])})") if floors and math.isfinite(floors[0]) else x

    def facts(self, target: Field) -> OutputFacts:
        return {"columns": self.task.columns, "quantiles": self.task.quantiles}


def _class_names(target: Field) -> list[str]:
    return [name for step in target.steps if isinstance(step, Classes) for name in step.names]


@output_code.register(MultiLabel)
@dataclass(frozen=True)
class _Labels(OutputCode):
    task: MultiLabel

    kind = "labels"
    meaning = "probabilities"

    def decider(self, is_image: bool) -> Decider:
        about, task = "Whether each label is predicted.", self.task
        confidence = "torch.where(answer, probabilities.double(), 1 - probabilities.double()).prod(-1)"
        return Decider(about, "probabilities >= threshold", task.threshold, confidence, task.min_confidence)

    def facts(self, target: Field) -> OutputFacts:
        facts: OutputFacts = {"classes": _class_names(target), "threshold": self.task.threshold}
        if self.task.min_confidence:
            facts["min_confidence"] = self.task.min_confidence
        return facts


@output_code.register(Classification)
@dataclass(frozen=True)
class _Classes(OutputCode):
    task: Classification

    kind = "classes"
    meaning = "probabilities"

    def decider(self, is_image: bool) -> Decider:
        positive, threshold = self.task.positive_class, self.task.threshold
        confidence, least = "probabilities.gather(-1, answer[..., None])[..., 0].double()", self.task.min_confidence
        if positive is None or threshold == 0.5:
            likeliest = f"probabilities.argmax({1 if is_image else -1})"
            return Decider("The most likely class.", likeliest, None, confidence, least)
        about = f"Class {positive} where its probability reaches the threshold, else {1 - positive}."
        probability = f"probabilities[{':' if is_image else '...'}, {positive}]"
        return Decider(
            about, f"({probability} {'>=' if positive else '<'} threshold).long()", threshold, confidence, least
        )

    def facts(self, target: Field) -> OutputFacts:
        facts: OutputFacts = {"classes": _class_names(target)}
        if self.task.positive_class is not None:
            facts |= {"threshold": self.task.threshold, "positive": self.task.positive_class}
        if self.task.min_confidence:
            facts["min_confidence"] = self.task.min_confidence
        return facts
