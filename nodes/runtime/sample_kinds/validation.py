"""Checking that the fields of a stored schema suit its kind of samples."""

from __future__ import annotations

from collections.abc import Iterator

from ...storage.limits import MAX_SAMPLE_VALUES
from ..inputs.base import InputStep
from ..inputs.images import Pixels
from ..inputs.numbers import ScaledNumber
from ..inputs.series import TIME, Calendar, Timeline
from ..inputs.tensors import Values
from ..schema import Field, Schema
from ..steps import Step
from ..target_steps import ClassIndex, Labels, Mask, Weight

_COLORS = 2**25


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


def row_faults(field: Field, schema: Schema) -> Iterator[str]:
    """Yield a phrase for each way in which a field does not suit samples that stand alone."""
    kinds = set(map(type, field.steps))
    if field.length or field.derived or not _steps_go_together(field):
        yield f'the steps of "{field.port[:60]}" are inconsistent'
    is_described = field.role == "input" and kinds <= {ScaledNumber, Pixels, Values}  # As an imported network's are.
    if (Values in kinds) if schema.targets else not is_described:
        yield f'the steps of "{field.port[:60]}" do not suit the targets'
    mask = field.first
    if isinstance(mask, Mask):
        distinct = len(set(mask.values)) == len(mask.values)
        if not distinct or len(mask.values) != len(mask.classes) or max(map(abs, mask.values)) > _COLORS:
            yield "the values of its mask do not match the classes"


def series_faults(schema: Schema, line: Timeline) -> Iterator[str]:
    """Yield a phrase for each way in which the fields do not fit a timeline."""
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
