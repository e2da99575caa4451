"""A stored schema comes back as it was, and a damaged one is refused."""

import json
from dataclasses import asdict

import pytest

from gradwire.nodes.data.schema_validation import parse_schema
from gradwire.nodes.runtime import schema as s
from gradwire.nodes.runtime.inputs.categories import OneHot
from gradwire.nodes.runtime.inputs.dates import Date
from gradwire.nodes.runtime.inputs.images import Pixels
from gradwire.nodes.runtime.inputs.numbers import ScaledNumber
from gradwire.nodes.runtime.inputs.series import Calendar, Clock, Timeline
from gradwire.nodes.runtime.inputs.tensors import Values
from gradwire.nodes.runtime.inputs.text import Tokens
from gradwire.nodes.runtime.target_steps import ClassIndex, Labels, Mask, Weight

CLASSES = {"classes": ("a", "b"), "names": ("a", "b"), "shares": (0.5, 0.5)}
STEPS = {
    step.step: step
    for step in (
        ScaledNumber(column="x", mean=1.0, scale=2.0, low=0.0, high=3.0, fence=(-9.0, 9.0)),
        Date(column="x", mean=1.0, scale=2.0),
        Weight(column="x", mean=1.0),
        Calendar(column="x", cycles=("day",)),
        OneHot(column="x", categories=("a",)),
        Tokens(column="x", unit="words", lowercase=True, length=3, vocabulary=("a",)),
        Pixels(column="x", shape=(2, 2, 1), mean=0.0, scale=1.0),
        Values(column="x", shape=(2,)),
        ClassIndex(column="x", **CLASSES),
        Mask(column="x", shape=(2, 2), values=(0, 1), **CLASSES),
        Labels(column="x", **CLASSES),
    )
}
SCHEMA = s.Schema(
    fields=(s.Field(port="all", role="input", steps=tuple(STEPS.values())),),
    layout=s.TableLayout(header=True, columns=2, time=(("year", "month"), "date")),
    timeline=Timeline(
        time=("t",),
        series=(),
        clock=Clock(unit="numbers", step=1.0),
        past=2,
        horizon=1,
        season=1,
        longest_gap=0,
        scaling="window",
    ),
)


def stored():
    return json.loads(json.dumps(asdict(SCHEMA)))


def test_the_product_and_the_runtime_read_back_the_same_schema():
    assert parse_schema(stored()) == s.schema_from_json(stored()) == SCHEMA


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("schema", "fields", []),
        ("schema", "other", 1),
        ("field", "steps", []),
        ("field", "steps", [{"column": "x", "categories": []}]),
        ("field", "length", 0),
        ("layout", "columns", 0),
        ("timeline", "time", []),
        ("timeline", "past", 0),
        ("timeline", "longest_gap", -1),
        ("timeline", "clock", {"unit": "numbers", "step": 0}),
        ("number", "other", 1),
        ("number", "step", "other"),
        ("number", "mean", "much"),
        ("number", "mean", "inf"),
        ("number", "low", None),
        ("date", "scale", 0),
        ("weight", "mean", 0),
        ("calendar", "cycles", []),
        ("tokens", "length", 0),
        ("pixels", "shape", [2, 0, 1]),
        ("pixels", "white", 0),
        ("values", "shape", []),
        ("class_index", "names", ["a"]),
        ("mask", "values", [0]),
        ("labels", "shares", []),
    ],
)
def test_a_damaged_schema_is_refused(part, key, value):
    data = stored()
    (field,) = data["fields"]
    parts = {"schema": data, "field": field, **data, **{step["step"]: step for step in field["steps"]}}
    parts[part][key] = value
    with pytest.raises(ValueError):
        parse_schema(data)
