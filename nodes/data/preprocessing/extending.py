"""Fitting preprocessing for trained weights: what they know keeps its meaning, and the rest is added."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ...runtime.columns import Categorical
from ...runtime.inputs.base import Extension, InputStep
from ...runtime.inputs.numbers import Scaled
from ...runtime.inputs.subwords import Subwords
from ...runtime.labels import label_indices
from ...runtime.schema import Field, Schema, column_names, steps_of
from ...runtime.steps import Step
from ...runtime.target_steps import Classes, ClassIndex, Labels, Mask
from ...runtime.wording import listed
from ..base_source import Fitter, InputFitter, Source
from ..prior import Prior
from . import fitting

_Classes = TypeVar("_Classes", ClassIndex, Labels, Mask)


def known_step(schema: Schema, column: str, role: str) -> Step | None:
    """The step for a column in a role, whatever the case of its name."""
    steps = [step for field in schema.fields if field.role == role for step in field.steps]
    for step in steps:
        if step.column == column:
            return step
    return next((step for step in steps if step.column.casefold() == column.casefold()), None)


def in_known_order(names: Iterable[str], prior: Prior | None) -> list[str]:
    """The columns that the weights know in the order that they had, and then the others."""
    known = column_names(prior.schema.fields) if prior else []
    places = {name: place for place, name in enumerate(dict.fromkeys(known))}
    return sorted(names, key=lambda name: places.get(name, len(places)))


def _classes(old: _Classes, fresh: _Classes, rows: int) -> _Classes:
    """The known classes and then the new ones. Data that shares no class with the old is another task."""
    places: list[int] = label_indices(fresh.classes, old.classes).tolist()
    if len(places) > 1 and max(places) < 0:
        return fresh
    classes, names = list(old.classes), list(old.names)
    shares = [1 / rows] * len(classes)  # Not 0, since class weights divide by it.
    for own, place in enumerate(places):
        if place < 0:
            classes.append(fresh.classes[own])
            names.append(fresh.names[own])
            shares.append(fresh.shares[own])
        else:
            names[place], shares[place] = fresh.names[own], fresh.shares[own]
    update: dict[str, Any] = {"classes": tuple(classes), "names": tuple(names), "shares": tuple(shares)}
    if isinstance(old, Mask) and isinstance(fresh, Mask):
        update["values"] = (*old.values, *(value for value, at in zip(fresh.values, places, strict=True) if at < 0))
    fitting.require_classes(fresh.column, len(classes))
    return replace(fresh, **update)


def _one_class(column: str, label: str) -> ClassIndex:
    """The step for rows that are all of one class. It is valid only once it has joined known classes."""
    return ClassIndex(column=column, classes=(label,), names=(label,), shares=(1.0,))


def fit_step(fitter: Fitter, column: str, values: Any, role: str, prior: Prior | None, source: Source) -> Step:
    """Fit a column's step to its training values, keeping all that the weights of `prior` know of that column."""
    old = known_step(prior.schema, column, role) if prior else None
    if prior is None or old is None:
        return fitter(column, values)
    if isinstance(old, Scaled) and isinstance(values, np.ndarray) and np.isnan(values).all():
        return replace(old, column=column)
    keeps_tokenizer = prior.relation != "borrowed" and prior.keeps(source, "tokenizer", "text_length")
    if keeps_tokenizer and isinstance(old, Subwords) and isinstance(fitter, InputFitter) and fitter.kind is Subwords:
        return replace(old, column=column)  # So the tokenizer's files need not be at hand.
    if isinstance(old, ClassIndex) and isinstance(values, Categorical) and len(values.counts()) == 1:
        return _classes(old, _one_class(column, *values.counts()), len(values))
    match old, fitter(column, values):
        case (InputStep() as old, InputStep() as fresh) if old.step == fresh.step:
            keeps, is_borrowed = partial(prior.keeps, source), prior.relation == "borrowed"
            return old.extend(fresh, Extension(keeps=keeps, is_borrowed=is_borrowed, is_input=role == "input"))
        case (ClassIndex() as old, ClassIndex() as fresh):
            return _classes(old, fresh, len(values))
        case (Labels() as old, Labels() as fresh) if fresh.names != (column,):  # Not a column of yes and no.
            return _classes(old, fresh, len(values))
        case (Mask() as old, Mask() as fresh) if old.soft == fresh.soft:
            return _classes(old, fresh, len(values))
        case (_, other):
            return other
    raise AssertionError("Every pair of steps has a case.")


def _columns(fields: Sequence[Field]) -> list[str]:
    return list(dict.fromkeys(column_names(fields)))


def _added(old: Step | None, new: Step) -> str:
    """A sentence on what a step has gained, or nothing."""
    if old is None or old.names_noun != new.names_noun:
        return ""
    known = set(old.known_names)
    added = [name for name in new.known_names if name not in known]
    return f'The network grows for new {new.names_noun} in "{new.column}": {listed(added, 5)}.' if added else ""


def has_new_classes(old: Schema, new: Schema) -> bool:
    """Whether a target has gained classes beside those that it had."""
    for step in steps_of(new.targets):
        known = known_step(old, step.column, "target")
        if isinstance(step, Classes) and isinstance(known, Classes) and set(known.classes) < set(step.classes):
            return True
    return False


def growth_notices(old: Schema, new: Schema) -> list[str]:
    """Say how the preprocessing differs from what the weights were trained with."""
    had, has = _columns(old.inputs), _columns(new.inputs)
    notices = []
    if gone := [f'"{name}"' for name in had if not known_step(new, name, "input")]:
        notices.append(f"The weights were trained with columns that are no longer inputs: {listed(gone, 5)}.")
    if added := [f'"{name}"' for name in has if not known_step(old, name, "input")]:
        notices.append(f"The network grows for new columns: {listed(added, 5)}.")
    for field in new.fields:
        for step in field.steps:
            known = known_step(old, step.column, field.role)
            if known and type(known) is not type(step):
                notices.append(f'"{step.column}" had a different type in training, so its weights are reinitialised.')
            notices.append(_added(known, step))
    return [notice for notice in dict.fromkeys(notices) if notice]
