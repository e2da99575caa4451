"""Matching a parameter count."""

import pytest

from gradwire.app import api
from gradwire.app.authoring.parameter_matching import SizeOption, nearest, size_options
from gradwire.nodes.data import describe
from gradwire.nodes.document import graph_text

COUNTS = {
    "rising": lambda value: 7 * value + 30 if value <= 500 else None,
    "square": lambda value: value * value if value <= 500 else None,
    "falling": lambda value: 40 + 10 * max(1, 256 // value) if value <= 500 else None,
    "multiples of 12": lambda value: None if value % 12 or value > 500 else 5 * value,
}


@pytest.mark.parametrize("name", COUNTS)
def test_the_search_is_as_good_as_trying_every_value(name):
    count = COUNTS[name]
    counts = [found for value in range(1, 501) if (found := count(value)) is not None]
    for present in (12, 36, 240):
        for target in range(1, 4000, 37):
            best = min(abs(found - target) for found in counts)
            assert abs(count(nearest(count, present, target)) - target) == best, (present, target)


def test_only_settings_that_come_closer_are_offered_and_the_graph_is_left_alone():
    graph = api.new(template="spirals")
    before = graph_text(graph)
    # With widths a and b, it has 3a + (a + 1)b + 2b + 2 parameters.
    assert size_options(graph, graph.nodes, 3598, describe) == [
        SizeOption("dense_1", "units", 32, 100, 3598),
        SizeOption("dense_2", "units", 32, 100, 3598),
    ]
    assert size_options(graph, ["dense_3", "toy_1"], 3598, describe) == []
    assert size_options(graph, graph.nodes, 1220, describe) == []
    assert graph_text(graph) == before
