"""Validating a schema that comes from a file: its types, its ranges, and whether its parts belong together."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import pydantic

from ..runtime.inputs.categories import OneHot
from ..runtime.inputs.dates import Date
from ..runtime.inputs.images import Pixels
from ..runtime.inputs.numbers import Number, Scaled
from ..runtime.inputs.series import TIME, Calendar, Timeline
from ..runtime.inputs.tensors import Values
from ..runtime.inputs.text import Tokens
from ..runtime.schema import AnyStep, Field, Schema
from ..runtime.target_steps import Classes, ClassIndex, Labels, Mask, Weight
from ..storage.limits import MOST_COLUMNS, MOST_SAMPLE_VALUES

_ALONE = {"input": (Tokens, Pixels, Values), "target": (ClassIndex, Mask), "weight": (Weight,)}
_SIDE_BY_SIDE: dict[str, list[set[type]]] = {
    "input": [{Number, Date, OneHot}],
    "target": [{Number}, {Labels}],
    "weight": [],
}
_IN_SERIES = Number, Date, OneHot, Calendar
_COLOURS = 2**25


class _Stored(pydantic.BaseModel, extra="forbid", allow_inf_nan=False, defer_build=True):
    """Its settings reach the schema's dataclasses, which have none of their own."""

    preprocessing: Schema


def _is_sound_step(step: AnyStep) -> bool:
    if isinstance(step, Classes):
        fewest = 2 if isinstance(step, ClassIndex) else 1
        if not fewest <= len(step.classes) == len(step.names) == len(step.shares):
            return False
    match step:
        case Scaled():
            return step.scale > 0 and not (step.fence and None in (step.low, step.high))
        case Weight():
            return step.mean > 0
        case Calendar():
            return bool(step.cycles)
        case Tokens():
            return step.length > 0
        case Pixels():
            return min(*step.shape, step.scale, step.white) > 0
        case Values():
            return min(step.shape, default=0) > 0
        case Mask():
            return min(step.shape) > 0 and len(step.values) >= 2
    return True


def _is_sound_field(field: Field) -> bool:
    has_features = bool(field.steps or field.derived)
    return has_features and (field.length is None or field.length > 0) and all(map(_is_sound_step, field.steps))


def _is_sound_timeline(line: Timeline) -> bool:
    return bool(line.time) and min(line.clock.step, line.past, line.horizon, line.season) > 0 and line.longest_gap >= 0


def parse_schema(data: Any) -> Schema:
    """Build a schema from a file's parsed JSON. Raises ValueError if a value has the wrong type or is out of range."""
    schema = _Stored(preprocessing=data).preprocessing
    if not all("step" in step for field in data["fields"] for step in field["steps"]):
        raise ValueError("a step does not name its kind")
    if (
        not schema.fields
        or not all(map(_is_sound_field, schema.fields))
        or (schema.layout and schema.layout.columns <= 0)
        or (schema.timeline and not _is_sound_timeline(schema.timeline))
    ):
        raise ValueError("a value is out of range")
    return schema


def _of_rows(field: Field, schema: Schema) -> Iterator[str]:
    kinds = set(map(type, field.steps))
    is_alone = len(field.steps) == 1 and isinstance(field.first, _ALONE[field.role])
    if field.length or field.derived or not (is_alone or any(kinds <= one for one in _SIDE_BY_SIDE[field.role])):
        yield f'the steps of "{field.port[:60]}" do not go together'
    if Values in kinds if schema.targets else field.role != "input" or not kinds <= {Number, Pixels, Values}:
        yield f'the steps of "{field.port[:60]}" do not suit the targets'
    if isinstance(mask := field.first, Mask):
        distinct = len(set(mask.values)) == len(mask.values)
        if not distinct or len(mask.values) != len(mask.classes) or max(map(abs, mask.values)) > _COLOURS:
            yield "the values of its mask do not match the classes"


def _of_series(schema: Schema, line: Timeline) -> Iterator[str]:
    fields = {field.port: field for field in schema.fields}
    lengths = {"past": line.past, "future": line.horizon, "static": None, "target": line.horizon}
    if not lengths.keys() - {"static"} <= fields.keys() <= lengths.keys():
        yield "it lacks the past, the future or the target of a series"
        return
    targets = fields["target"].steps
    derived = {"past": (1,), "future": (1, 1 + len(targets)), "static": (0,), "target": (0,)}
    for port, field in fields.items():
        if (
            field.length != lengths[port]
            or field.role != ("target" if port == "target" else "input")
            or len(field.derived) not in derived[port]
            or not all(isinstance(step, Number if port == "target" else _IN_SERIES) for step in field.steps)
            or any(isinstance(step, Calendar) != (step.column == TIME) for step in field.steps)
        ):
            yield f'its "{port}" does not fit the timeline'
    if fields["past"].steps[: len(targets)] != targets:
        yield "its past does not begin with the targets"
    if max(line.season, line.longest_gap) > MOST_SAMPLE_VALUES * 2**10 or not 1e-12 < line.clock.step < 1e15:
        yield "the steps of its timeline are out of range"


def faults_in(schema: Schema) -> Iterator[str]:
    """Each is a phrase. Take only the first, since later checks rely on the earlier."""
    if len({field.port for field in schema.fields}) < len(schema.fields) or not schema.inputs:
        yield "it lacks an input, or has a port twice"
    if schema.timeline:
        yield from _of_series(schema, schema.timeline)
    for field in schema.fields:
        if not schema.timeline:
            yield from _of_rows(field, schema)
        if field.role == "target" and any(isinstance(step, Number) and step.flags_blanks for step in field.steps):
            yield "a target has a feature for blanks"
        if math.prod(field.shape) > MOST_SAMPLE_VALUES:
            yield f'a sample of "{field.port[:60]}" has over {MOST_SAMPLE_VALUES:,} values'
    if schema.layout and schema.layout.columns > MOST_COLUMNS:
        yield f"its table has over {MOST_COLUMNS:,} columns"
