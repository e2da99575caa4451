"""Starting a run from another model's weights."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.export.request import ExportRequest
from support.samples import HEAD, chain


def network(layers, **training):
    """`layers` are the ids and widths of the Dense nodes. The last follows the target."""
    builder = api.GraphBuilder(epochs=1, **training)
    x = data = builder.add("toy", points=100)
    for name, units in layers.items():
        x = builder.add("dense", x, id=name, units=units, activation="none" if units == "target" else "tanh")
    builder.add("cross_entropy", x, data["target"])
    return builder.graph


@pytest.fixture
def donor(tmp_path):
    api.train(network({"a": 6, "b": 6, "c": 5, "head": "target"}, seed=3), tmp_path / "donor.gwmodel", device="numpy")
    return tmp_path / "donor.gwmodel"


def test_a_run_starts_from_what_fits_and_says_what_did_not(donor, tmp_path):
    graph = network({"a": 6, "b": 6, "c": 4, "new": 3, "head": "target"}, start_from=donor)
    api.save_graph(graph, tmp_path / "net.gradwire")
    assert json.loads((tmp_path / "net.gradwire").read_text())["training"]["start_from"] == "donor.gwmodel"
    frozen = {"a.frozen": True, "b.frozen": True}
    result = api.train(tmp_path / "net.gradwire", tmp_path / "net.gwmodel", device="numpy", settings=frozen)
    report = result["start_from"]
    assert [one["node"] for one in report["matched"]] == ["a", "b"]
    assert ([one["node"] for one in report["misfits"]], report["fresh"]) == (["c", "head"], ["new"])
    assert (
        "c does not fit, and starts with new weights: its weight is 6×4 here, and 6×5 in the model."
        in result["notices"]
    )
    for model in (api.load_model(tmp_path / "net.gwmodel"), ExportRequest(graph, None, "").model):
        np.testing.assert_array_equal(model.weights["b/weight"], api.load_model(donor).weights["b/weight"])

    donor.unlink()
    assert "donor.gwmodel does not exist" in api.check(graph)["problems"][0]["message"]
    assert api.check(tmp_path / "net.gwmodel")["problems"] == []
    assert api.replay(result["run"])["identical"]
    assert api.train(tmp_path / "net.gradwire", resume="last", epochs=2)["state"] == "finished"
    assert api.train(tmp_path / "net.gwmodel", device="numpy")["state"] == "finished"
    with pytest.raises(api.GradwireError, match=r"start_from cannot be loaded.*donor\.gwmodel"):
        api.train(tmp_path / "net.gradwire")


def test_layers_with_other_ids_match_by_shape_and_order(donor):
    graph = network({"first": 6, "second": 6, "extra": 6, "c": 5, "last": "target"})
    report = api.load_weights(graph, donor)
    assert {one["node"]: one["from"] for one in report["matched"]} == {
        "first": "a",
        "second": "b",
        "c": "c",
        "last": "head",
    }
    assert (report["fresh"], report["unused"], graph.training["start_from"]) == (["extra"], [], str(donor))
    weights = ExportRequest(graph, None, "").model.weights
    np.testing.assert_array_equal(weights["second/bias"], api.load_model(donor).weights["b/bias"])


def test_norms_follow_their_layers_whatever_the_order_of_the_branches():
    def residual(names):
        builder = api.GraphBuilder()
        data = builder.add("images", path="sample:digits")
        convs = {name: builder.add("conv2d", data, id=name, filters=4, kernel=size) for name, size in names.items()}
        norms = [builder.add("batch_norm", conv, id=f"{name}_norm") for name, conv in convs.items()]
        flat = builder.add("flatten", builder.add("add", *norms))
        builder.add("cross_entropy", builder.add("dense", flat, units="target"), data["target"])
        return builder.graph

    ExportRequest(residual({"wide": 3, "narrow": 1}), None, "").model.save("m.gwmodel")
    matched = api.load_weights(residual({"one": 1, "three": 3}), "m.gwmodel")["matched"]
    assert [one["from"] for one in matched if one["node"] == "one_norm"] == ["narrow_norm"]


def test_the_command_reports_and_sets_it(donor):
    api.save_graph(network({"a": 6, "head": "target"}), "g.gradwire")
    before, arguments = Path("g.gradwire").read_text(), ["load-weights", "g.gradwire", str(donor)]
    printed = CliRunner().invoke(app, [*arguments, "--dry-run"]).stdout
    assert "1 of 2 layers (18 of 32 parameters)" in printed and "Unused layers of the model: b, c." in printed
    assert Path("g.gradwire").read_text() == before
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["changed"]
    assert api.load_graph("g.gradwire").training["start_from"] == str(donor)
    api.save_graph(network({"a": 3, "b": 4, "head": "target"}), "g.gradwire")
    refused = CliRunner().invoke(app, arguments)
    assert refused.exit_code == 1 and "No layer of donor.gwmodel fits" in refused.stderr


def test_a_head_for_other_classes_of_the_same_number_starts_fresh():
    first, second = (
        chain(("table", {"path": "sample:penguins", "target": target, "ignore": other}), ("dense", {"units": 8}), HEAD)
        for target, other in (("species", "island"), ("island", "species"))
    )
    ExportRequest(first, None, "").model.save("m.gwmodel")
    loaded = api.load_weights(second, "m.gwmodel")
    assert loaded["matched"] == [{"node": "dense_1", "from": "dense_1"}]
    assert loaded["misfits"] == [{"node": "dense_2", "why": "it was trained for other classes"}]
