"""Ablations: bypassing or replacing nodes, and the verdict on them."""

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.studies.ablation import ablated_graph


def layered():
    builder = api.GraphBuilder(epochs=40, batch_size=32, learning_rate=0.01)
    layer = builder.block("layer")
    x = layer.add("relu", layer.add("dense", layer.add("block_input"), units=32), id="bend")
    layer.add("block_output", x)
    data = builder.add("toy", pattern="spirals")
    x = builder.add("dropout", builder.add("block:layer", data, id="layers", repeat=3), id="idle", rate=0)
    builder.add("cross_entropy", builder.add("dense", x, id="head", units="target"), data["target"])
    return builder.graph


@pytest.mark.slow
def test_the_activations_help_on_spirals_in_every_repeat_and_an_idle_node_does_not():
    result = api.ablate(layered(), ["layers/2/bend"], seeds=3)
    assert result["verdict"] == "helps" and result["interval"][0] > 0.15 and result["without"] < 0.7
    api.save_graph(layered(), "g.gradwire")
    done = CliRunner().invoke(
        app, ["ablate", "g.gradwire", "--node", "idle", "--seeds", "2", "--set", "training.epochs=3"]
    )
    assert "no effect" in done.stdout


def test_a_setting_can_stand_in_and_a_senseless_ablation_is_refused():
    graph = api.new(template="spirals")
    plain = ablated_graph(graph, ["dense_1"], {"dense_1": "activation=none bias=false"}, {})
    assert plain.nodes["dense_1"].settings == graph.nodes["dense_1"].settings | {"activation": "none", "bias": False}
    with pytest.raises(api.GradwireError, match="nothing passes through it"):
        api.ablate(graph, "data")
    with pytest.raises(api.GradwireError, match="already has that change"):
        api.ablate(graph, "dense_2", settings={"dense_2.bypass": True})


@pytest.mark.slow
def test_where_shapes_forbid_a_bypass_a_stand_in_is_asked_for_and_used():
    with pytest.raises(api.GradwireError, match="--stand-in"):
        api.ablate(layered(), ["head"])
    result = api.ablate(layered(), stand_ins={"head": "maxout 2"}, seeds=2, settings={"training.epochs": 1})
    whole, _, ablated, _ = (trial["parameters"] for trial in result["trials"])
    assert ablated == whole + 66
