"""Validating a schema that comes from a file: its types, its ranges, and whether its parts belong together."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import pydantic

from ..runtime.inputs.numbers import ScaledNumber
from ..runtime.sample_kinds.registry import sample_kind
from ..runtime.schema import STEP_TYPES, Field, Schema
from ..storage.limits import MAX_COLUMNS, MAX_SAMPLE_VALUES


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
        or not sample_kind(schema).is_valid()
    ):
        raise ValueError("a value is out of range")
    return schema


def faults_in(schema: Schema) -> Iterator[str]:
    """Yield a phrase for each way in which a schema's parts do not belong together.

    Take only the first, since later checks rely on the earlier.
    """
    if len({field.port for field in schema.fields}) < len(schema.fields) or not schema.inputs:
        yield "it lacks an input, or has a port twice"
    yield from sample_kind(schema).faults()
    for field in schema.fields:
        if field.role == "target" and any(isinstance(step, ScaledNumber) and step.flags_blanks for step in field.steps):
            yield "a target has a missing-value indicator"
        if math.prod(field.shape) > MAX_SAMPLE_VALUES:
            yield f'a sample of "{field.port[:60]}" has over {MAX_SAMPLE_VALUES:,} values'
    if schema.layout and schema.layout.columns > MAX_COLUMNS:
        yield f"its table has over {MAX_COLUMNS:,} columns"
