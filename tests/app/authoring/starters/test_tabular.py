"""The starter for tables of numbers and categories."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import data_node
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.engine.training import Inference
from gradwire.nodes.document.cards import box_of
from support.changing_data import write_rows
from support.samples import chain, everything


def stairs(count, seed=0):
    """The price jumps to and fro with the size, which a tree follows easily and a plain network does not."""
    random, rows = np.random.default_rng(seed), []
    for size, kind in zip(random.uniform(0, 10, count).round(3), random.choice(["flat", "house"], count), strict=True):
        price = int(size) % 2 + (kind == "house") + random.normal(0, 0.05)
        rows.append({"kind": kind, "size": size, "rooms": round(random.lognormal(), 2), "price": round(price, 3)})
    return rows


def starter(rows, **settings):
    return api.new(data=write_rows("homes.csv", rows), settings={"target": "price"} | settings)


def test_a_table_gets_an_ensemble_whose_members_stop_on_their_own_rows():
    graph = starter(stairs(400))
    assert [node.type for node in graph.nodes.values()] == ["table", "block:ensemble", "squared_error"]
    assert api.check(graph)["problems"] == []
    assert TrainingSetup.of(graph, "numpy").loop().members


@pytest.mark.slow
@pytest.mark.parametrize("target", [["price"], ["kind"], ["price", "kind"]])
def test_no_cards_overlap_and_wires_within_a_row_run_forwards(target):
    rows = [row | {"town": f"t{place % 150}"} for place, row in enumerate(stairs(600))]
    for graph in starter(rows, target=target, keep=["town"]).with_block_bodies():
        boxes = {name: box_of(graph, name) for name in graph.nodes}
        assert not any(one.meets(other) for one, other in combinations(boxes.values(), 2))
        ends = ((boxes[wire.source], boxes[wire.target]) for wire in graph.wires)
        assert all(start.right < end.left or (end.top > start.bottom and end.left <= start.left) for start, end in ends)


@pytest.mark.slow
def test_the_card_of_an_ensemble_with_several_outputs_pictures_the_first():
    setup = TrainingSetup.of(starter(stairs(400), target=["price", "kind"], keep=["size", "rooms"]), "numpy")
    pictures = Watcher(setup, setup.loop().store).look(Watch()).thumbnails
    np.testing.assert_array_equal(pictures["ensemble"].values, pictures["squared_error_1"].values)


@pytest.mark.slow
def test_a_members_output_shows_its_own_values_and_not_the_boundary_of_the_mean():
    setup = TrainingSetup.of(starter(stairs(400), target="kind", ignore=["rooms"], keep=["price"]), "numpy")
    watcher = Watcher(setup, setup.loop().store)
    views = [watcher.look(Watch(node)).view for node in ("ensemble/2/output", "cross_entropy_1")]
    assert views == ["Output", "Decision boundary"]


def test_members_start_at_four_scales_of_frequency():
    weights = TrainingSetup.of(starter(stairs(400)), "numpy").loop().store.snapshot().weights
    spreads = [weights[f"ensemble/{member}/number_embedding_1/frequency"].std() for member in range(1, 9)]
    np.testing.assert_allclose(spreads, [0.5, 1.25, 3.1, 7.8] * 2, rtol=0.3)


@pytest.mark.slow
def test_members_that_start_differently_share_one_class_in_pytorch():
    api.export(starter(stairs(400)), "pytorch", "exported", untrained=True)
    code = Path("exported/model.py").read_text(encoding="utf-8")
    assert code.count("class Ensemble") == code.count("class NumberEmbedding") == 1
    assert "Ensemble(0.5)" in code and "Ensemble(7.8)" in code


def test_a_small_table_gets_a_plain_network():
    assert not starter(stairs(200)).registry.blocks


@pytest.mark.parametrize(("count", "fraction"), [(400, None), (800, 0.12), (1500, 0.1)])
def test_validation_takes_a_tenth_if_that_leaves_enough_rows_to_score(count, fraction):
    graph = starter(stairs(count))
    assert graph.nodes[data_node(graph)].settings.get("validation") == fraction


def test_a_rare_class_and_the_users_own_choice_keep_validation_large():
    rows = stairs(1500)
    chosen = starter(rows, validation=0.3)
    rare = starter([row | {"price": "high" if place % 40 == 0 else "low"} for place, row in enumerate(rows)])
    assert [graph.nodes[data_node(graph)].settings.get("validation") for graph in (chosen, rare)] == [0.3, None]


@pytest.mark.slow
def test_each_of_several_targets_gets_an_output_of_the_ensemble():
    graph = starter(stairs(400), target=["price", "kind"], keep=["size", "rooms"])
    assert TrainingSetup.of(graph, "numpy").loop().members
    api.train(graph, output="m.gwmodel", epochs=1)
    assert api.load_model("m.gwmodel").predict([{"size": 2, "rooms": 1}]).keys() == {"output_1", "output_2"}


@pytest.mark.slow
def test_it_follows_sharp_steps_in_a_column():
    result = api.train(starter(stairs(1000), test_path=write_rows("later.csv", stairs(500, seed=1))))
    assert result["test"]["rmse"] < 0.2  # Without the steps, it would be 0.5.


def test_piecewise_linear_bins_hold_equally_many_training_values():
    embedding = "number_embedding", {"id": "bins", "encoding": "piecewise_linear", "terms": 4, "size": 4}
    source = "table", {"path": write_rows("homes.csv", stairs(1000)), "target": "price", "ignore": ["size"]}
    setup = TrainingSetup.of(chain(source, embedding, ("dense", {"units": 1}), loss="squared_error"), "numpy")
    store = setup.loop().store
    store.load(store.snapshot().weights | {"bins/weight": np.eye(4)[None], "bins/offset": np.zeros((1, 4, 1))})
    graph = setup.network.graph.with_outputs({"bins": setup.network.values["bins"]["output"]})
    found = Inference(graph, store, 1000).run(setup.data.train)["bins"]
    np.testing.assert_array_equal(found[:, :3], everything(setup.data.train)["features"])
    np.testing.assert_allclose((found[:, 3:] > 0).mean(axis=0), [1, 0.75, 0.5, 0.25], atol=0.02)
