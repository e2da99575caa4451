"""Giving a graph the settings of a trial."""

from gradwire.app import api
from gradwire.app.studies.apply_trial import apply_settings


def test_applied_settings_go_into_a_block_that_has_one_use():
    graph, unseen = apply_settings(api.new(template="highway"), {"highways/highway_1.gate_bias": -1})
    assert graph.registry.blocks["highways"].body.nodes["highway_1"].settings["gate_bias"] == -1
    assert "inner" not in graph.nodes["highways"].settings and not unseen
    builder = api.GraphBuilder()
    layer = builder.block("layer")
    layer.add("block_output", layer.add("dense", layer.add("block_input"), units=4, id="mix"))
    builder.add("block:layer", builder.add("block:layer", builder.add("toy"), id="one"), id="other")
    graph, unseen = apply_settings(builder.graph, {"one/mix.units": 9})
    assert graph.registry.blocks["layer"].body.nodes["mix"].settings["units"] == 4 and unseen == ["one/mix.units"]
    assert graph.nodes["one"].settings["inner"] == {"mix": {"units": 9}}
