"""Starting a run from another model's weights."""

import json

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.api.exporting.order import Order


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
    assert "c does not fit, and starts fresh: its weight is 6×4 here, and 6×5 in the model." in result["notices"]
    for model in (api.load_model(tmp_path / "net.gwmodel"), Order(graph, None, "").model):
        np.testing.assert_array_equal(model.weights["b/weight"], api.load_model(donor).weights["b/weight"])

    donor.unlink()
    assert api.replay(result["run"])["identical"]
    assert api.train(tmp_path / "net.gradwire", resume="last", epochs=2)["state"] == "finished"
    assert api.train(tmp_path / "net.gwmodel", device="numpy")["state"] == "finished"
    with pytest.raises(api.GradwireError, match=r"start_from cannot be had.*donor\.gwmodel"):
        api.train(tmp_path / "net.gradwire")
