"""Fitting preprocessing for trained weights: what they know keeps its meaning, and the rest is added."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ...runtime.columns import Categorical
from ...runtime.inputs.categories import OneHot
from ...runtime.inputs.dates import Date
from ...runtime.inputs.images import Pixels
from ...runtime.inputs.numbers import Number
from ...runtime.inputs.text import Tokens
from ...runtime.labels import label_indices
from ...runtime.schema import AnyStep, Field, Schema
from ...runtime.target_steps import Classes, ClassIndex, Labels, Mask
from ...runtime.wording import listed
from ..base_source import Fitter, Source
from ..prior import Prior
from . import fitting

_Scaled = TypeVar("_Scaled", Number, Date)
_Classes = TypeVar("_Classes", ClassIndex, Labels, Mask)

_UNRELATED_SCALES = 1000
"""A borrowed column whose values differ by more than this factor only happens to have the same name."""


def known_step(schema: Schema, column: str, role: str) -> AnyStep | None:
    """The step for a column in a role, whatever the case of its name."""
    steps = [step for field in schema.fields if field.role == role for step in field.steps]
    for step in steps:
        if step.column == column:
            return step
    return next((step for step in steps if step.column.casefold() == column.casefold()), None)


def in_known_order(names: Iterable[str], prior: Prior | None) -> list[str]:
    """The columns that the weights know in the order that they had, and then the others."""
    known = [step.column for field in prior.schema.fields for step in field.steps] if prior else []
    places = {name: place for place, name in enumerate(dict.fromkeys(known))}
    return sorted(names, key=lambda name: places.get(name, len(places)))


def _unknown(names: Sequence[str], known: Sequence[str]) -> list[str]:
    return [name for name, place in zip(names, label_indices(names, known), strict=True) if place < 0]


def _blanks(old: Number | Date | OneHot, fresh: Number | Date | OneHot, kept: bool) -> dict[str, bool]:
    return {
        "flags_blanks": fresh.flags_blanks or (old.flags_blanks and kept),
        "had_blanks": bool(fresh.had_blanks or old.had_blanks),
    }


def _scaled(old: _Scaled, fresh: _Scaled, role: str, prior: Prior, source: Source) -> _Scaled:
    assert fresh.low is not None and fresh.high is not None
    was_constant = old.low is not None and old.low == old.high
    if prior.relation == "borrowed" and not was_constant:
        offset = abs(fresh.mean - old.mean) / old.scale
        if max(offset, fresh.scale / old.scale) > _UNRELATED_SCALES:
            return fresh
    update: dict[str, Any] = {
        "mean": old.mean,
        "scale": old.scale,
        **_blanks(old, fresh, prior.keeps(source, "blanks")),
    }
    if was_constant and role == "input":
        update["scale"] = fresh.scale  # Its one value stays 0, and the old scale was arbitrary.
    if old.low is not None and old.high is not None:
        update |= {"low": min(old.low, fresh.low), "high": max(old.high, fresh.high)}
    if old.fence and fresh.fence:
        update["fence"] = min(old.fence[0], fresh.fence[0]), max(old.fence[1], fresh.fence[1])
    return replace(fresh, **update)


def _one_hot(old: OneHot, fresh: OneHot, prior: Prior, source: Source) -> OneHot:
    update: dict[str, Any] = {**_blanks(old, fresh, prior.keeps(source, "blanks"))}
    if prior.keeps(source, "categories"):
        update["categories"] = (*old.categories, *_unknown(fresh.categories, old.categories))
    return replace(fresh, **update)


def _tokens(old: Tokens, fresh: Tokens, prior: Prior, source: Source) -> Tokens:
    update: dict[str, Any] = {}
    if (old.unit, old.lowercase) == (fresh.unit, fresh.lowercase) and prior.keeps(source, "vocabulary"):
        update["vocabulary"] = tuple(dict.fromkeys([*old.vocabulary, *fresh.vocabulary]))
    much_longer = prior.relation == "borrowed" and fresh.length > 2 * old.length
    if old.unit == fresh.unit and prior.keeps(source, "text_length") and not much_longer:
        update["length"] = old.length
    return replace(fresh, **update)


def _pixels(old: Pixels, fresh: Pixels, prior: Prior, source: Source) -> Pixels:
    if (old.shape[2], old.white) != (fresh.shape[2], fresh.white) or not prior.keeps(source, "scaling"):
        return fresh
    return replace(fresh, mean=old.mean, scale=old.scale)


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


def fit_step(fitter: Fitter, column: str, values: Any, role: str, prior: Prior | None, source: Source) -> AnyStep:
    """Fit a column's step to its training values, keeping all that the weights of `prior` know of that column."""
    old = known_step(prior.schema, column, role) if prior else None
    if prior is None or old is None:
        return fitter(column, values)
    if isinstance(old, Number | Date) and isinstance(values, np.ndarray) and np.isnan(values).all():
        return replace(old, column=column)
    if isinstance(old, ClassIndex) and isinstance(values, Categorical) and len(labels := values.counts()) == 1:
        return _classes(old, _one_class(column, *labels), len(values))
    match old, fitter(column, values):
        case (Number() as old, Number() as fresh):
            return _scaled(old, fresh, role, prior, source)
        case (Date() as old, Date() as fresh):
            return _scaled(old, fresh, role, prior, source)
        case (OneHot() as old, OneHot() as fresh):
            return _one_hot(old, fresh, prior, source)
        case (Tokens() as old, Tokens() as fresh):
            return _tokens(old, fresh, prior, source)
        case (Pixels() as old, Pixels() as fresh):
            return _pixels(old, fresh, prior, source)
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
    return list(dict.fromkeys(step.column for field in fields for step in field.steps))


def _added(old: AnyStep | None, new: AnyStep) -> str:
    """A sentence on what a step has gained, or nothing."""
    for setting, noun in (("classes", "classes"), ("categories", "categories"), ("vocabulary", "words")):
        if hasattr(old, setting) and hasattr(new, setting):
            known = set(getattr(old, setting))
            if added := [name for name in getattr(new, setting) if name not in known]:
                return f'The network grows for new {noun} in "{new.column}": {listed(added, 5)}.'
    return ""


def has_new_classes(old: Schema, new: Schema) -> bool:
    """Whether a target has gained classes beside those that it had."""
    for field in new.targets:
        for step in field.steps:
            known = known_step(old, step.column, "target")
            if isinstance(step, Classes) and isinstance(known, Classes) and set(known.classes) < set(step.classes):
                return True
    return False


def growth_notices(old: Schema, new: Schema) -> list[str]:
    """Say how the preprocessing differs from what the weights were trained with."""
    had, has = _columns(old.inputs), _columns(new.inputs)
    notices = []
    if gone := [f'"{name}"' for name in had if not known_step(new, name, "input")]:
        notices.append(f"The weights were trained with columns that are no input now: {listed(gone, 5)}.")
    if added := [f'"{name}"' for name in has if not known_step(old, name, "input")]:
        notices.append(f"The network grows for new columns: {listed(added, 5)}.")
    for field in new.fields:
        for step in field.steps:
            known = known_step(old, step.column, field.role)
            if known and known.step != step.step:
                notices.append(f'"{step.column}" has another type than the weights know, so it is learned anew.')
            notices.append(_added(known, step))
    return [notice for notice in dict.fromkeys(notices) if notice]
