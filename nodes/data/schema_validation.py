"""Validating a schema that comes from a file: its types, its ranges, and whether its parts belong together."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import pydantic

from ..runtime.inputs.base import InputStep
from ..runtime.inputs.images import Pixels
from ..runtime.inputs.numbers import ScaledNumber
from ..runtime.inputs.series import TIME, Calendar, Timeline
from ..runtime.inputs.tensors import Values
from ..runtime.schema import STEP_TYPES, Field, Schema
from ..runtime.steps import Step
from ..runtime.target_steps import ClassIndex, Labels, Mask, Weight
from ..storage.limits import MAX_COLUMNS, MAX_SAMPLE_VALUES

_COLORS = 2**25


@cache
def _validator(record: type) -> Any:
    """Wrap a dataclass in a model, whose settings reach the dataclasses since they have none of their own."""
    settings = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
    return pydantic.create_model("Stored", __config__=settings, record=(record, ...))


def _with_steps_parsed(field: Any) -> Any:
    steps = [_validator(STEP_TYPES[step["step"]])(record=step).record for step in field["steps"]]
    return field | {"steps": steps} if isinstance(field["steps"], list | tuple) else field


def _is_sound_field(field: Field) -> bool:
    has_features = bool(field.steps or field.derived)
    return has_features and (field.length is None or field.length > 0) and all(step.is_valid() for step in field.steps)


def parse_schema(data: Any) -> Schema:
    """Build a schema from a file's parsed JSON. Raises ValueError if a value has the wrong type or is out of range."""
    try:
        data = data | {"fields": [_with_steps_parsed(field) for field in data["fields"]]}
    except (KeyError, TypeError):
        raise ValueError("a step is missing, or does not name its kind") from None
    schema: Schema = _validator(Schema)(record=data).record
    if (
        not schema.fields
        or not all(map(_is_sound_field, schema.fields))
        or (schema.layout and schema.layout.columns <= 0)
        or (schema.timeline and not schema.timeline.is_valid())
    ):
        raise ValueError("a value is out of range")
    return schema


def _gives_features(step: Step) -> bool:
    return isinstance(step, InputStep) and step.port_shape is None


def _steps_go_together(field: Field) -> bool:
    kinds, is_alone = set(map(type, field.steps)), len(field.steps) == 1
    if field.role == "weight":
        return is_alone and kinds == {Weight}
    if field.role == "target":
        return kinds <= {ScaledNumber} or kinds <= {Labels} or (is_alone and kinds <= {ClassIndex, Mask})
    if is_alone and field.input_steps and field.steps[0].port_shape is not None:
        return True
    return Calendar not in kinds and all(map(_gives_features, field.steps))


def _of_rows(field: Field, schema: Schema) -> Iterator[str]:
    kinds = set(map(type, field.steps))
    if field.length or field.derived or not _steps_go_together(field):
        yield f'the steps of "{field.port[:60]}" do not go together'
    is_described = field.role == "input" and kinds <= {ScaledNumber, Pixels, Values}  # As an imported network's are.
    if (Values in kinds) if schema.targets else not is_described:
        yield f'the steps of "{field.port[:60]}" do not suit the targets'
    mask = field.first
    if isinstance(mask, Mask):
        distinct = len(set(mask.values)) == len(mask.values)
        if not distinct or len(mask.values) != len(mask.classes) or max(map(abs, mask.values)) > _COLORS:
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
            or not all(
                isinstance(step, ScaledNumber) if port == "target" else _gives_features(step) for step in field.steps
            )
            or any(isinstance(step, Calendar) != (step.column == TIME) for step in field.steps)
        ):
            yield f'its "{port}" does not fit the timeline'
    if fields["past"].steps[: len(targets)] != targets:
        yield "its past does not begin with the targets"
    if max(line.season, line.longest_gap) > MAX_SAMPLE_VALUES * 2**10 or not 1e-12 < line.clock.step < 1e15:
        yield "the steps of its timeline are out of range"


def faults_in(schema: Schema) -> Iterator[str]:
    """Yield a phrase for each way in which a schema's parts do not belong together.

    Take only the first, since later checks rely on the earlier.
    """
    if len({field.port for field in schema.fields}) < len(schema.fields) or not schema.inputs:
        yield "it lacks an input, or has a port twice"
    if schema.timeline:
        yield from _of_series(schema, schema.timeline)
    for field in schema.fields:
        if not schema.timeline:
            yield from _of_rows(field, schema)
        if field.role == "target" and any(isinstance(step, ScaledNumber) and step.flags_blanks for step in field.steps):
            yield "a target has a feature for blanks"
        if math.prod(field.shape) > MAX_SAMPLE_VALUES:
            yield f'a sample of "{field.port[:60]}" has over {MAX_SAMPLE_VALUES:,} values'
    if schema.layout and schema.layout.columns > MAX_COLUMNS:
        yield f"its table has over {MAX_COLUMNS:,} columns"
