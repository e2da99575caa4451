"""Reading and writing the values of a varied setting."""

import pytest

from gradwire.app import api
from gradwire.app.studies import ranges
from gradwire.app.studies.ranges import Range, format_range, parse_range


@pytest.mark.parametrize(
    ("address", "text", "expected"),
    [
        ("dense_1.activation", "relu, tanh", Range(("relu", "tanh"))),
        ("dense_1.bias", "true,false", Range((True, False))),
        ("training.learning_rate", ".1,1e-3", Range((0.1, 0.001))),
        ("dense_1.units", "2:8", Range(low=2, high=8, whole=True)),
        ("training.weight_decay", "0:1", Range(low=0, high=1)),
    ],
)
def test_ranges_are_read_as_the_setting_wants(address, text, expected):
    assert parse_range(api.new(template="spirals"), address, text, []) == expected


@pytest.mark.parametrize(
    "values", [["relu", "tanh"], [[3, 3], 5], ["a,b", "c"], ["1", 2], [["sex"], []], ["1:2"], ["", "x"], [True, 0.5]]
)
def test_values_are_written_as_they_are_read(values):
    assert list(ranges._parse("", format_range(values)).choices) == values
    assert format_range(["relu", "tanh"]) == "relu, tanh"
