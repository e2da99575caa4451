"""Every bundled template is sound, is laid out clearly, and trains."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import template_names
from gradwire.app.runs.launcher import Launcher
from gradwire.engine.graph import ops
from gradwire.nodes import document
from gradwire.nodes.document import AddNode, AddWire, Node, Wire
from support.pretrained import offline

each_template = pytest.mark.parametrize("name", template_names())

# The choice among a single static variable is always the same, and the flag for filled-in steps is always 0.
NO_GRADIENT = ("tft_1/select_static/score/", "tft_1/select_past/embed_5/")
STAGED = ("dbn", "transfer", "text-transfer")
"""Their first steps train a part alone. Each has a test of its stages."""


def start(name, **training):
    graph = offline(name)
    graph.apply(document.configure(graph, None, training))
    return Launcher("numpy", 1, (events := []).append).begin(graph, Path("runs")), events


def changed_by(run, steps):
    """The names of the weights that the next steps change."""
    before, end = run.model(best=False).weights, run.loop.step + steps
    while run.loop.step < end and not run.loop.finished:
        run.advance(end - run.loop.step)
    assert run.loop.step == end and not run.loop.diverged
    return {name for name, after in run.model(best=False).weights.items() if not np.array_equal(after, before[name])}


def owners(weights):
    return {name.partition("/")[0] for name in weights}


@each_template
def test_it_has_no_problems(name):
    assert api.check(api.new(template=name))["problems"] == []


@each_template
def test_no_cards_overlap(name):
    geometry = pytest.importorskip("gradwire.app.editor.canvas.geometry")
    graph = api.new(template=name)
    for body in (graph, *(block.body for block in graph.registry.blocks.values())):
        cards = {
            node.id: geometry.CardLayout(*body.ports(node)).card.translated(*node.position)
            for node in body.nodes.values()
        }
        assert [(a, b) for a, b in combinations(cards, 2) if cards[a].intersects(cards[b])] == []


@pytest.mark.parametrize("name", [name for name in template_names() if name not in STAGED])
def test_a_few_steps_change_every_matrix(name):
    run, events = start(name, batch_size=4)
    changed = changed_by(run, 2)
    states = run.setup.analysis.states.items()
    matrices = {key for key, state in states if isinstance(state, ops.Parameter) and len(state.shape) > 1}
    assert matrices and matrices - changed == {key for key in matrices if key.startswith(NO_GRADIENT)}
    losses = np.concatenate([event.losses for event in events])
    assert len(losses) == 2 and np.isfinite(losses).all()


def test_the_dbn_trains_one_rbm_after_the_other_and_then_everything():
    run, _ = start("dbn", epochs=4)
    stages = [owners(changed_by(run, run.loop.steps_per_epoch)) for _ in range(4)]
    assert stages == [{"rbm_1"}, {"rbm_2"}, *[{"rbm_1", "rbm_2", "dense_1"}] * 2]


@pytest.mark.parametrize(("name", "parameters"), [("rednet-26", 9_233_166), ("rednet-50", 15_540_806)])
def test_rednets_have_the_published_size(name, parameters):
    graph = api.new(template=name)
    assert api.check(graph)["parameters"] == parameters

    graph.apply(document.RemoveWire(graph.incoming["stem"]["input"]))
    graph.apply(AddNode(Node("enlarged", "upsample", {"factor": [7, 7]}, (0, 400))))
    graph.apply(AddWire(Wire("images_1", "images", "enlarged", "input")))
    graph.apply(AddWire(Wire("enlarged", "output", "stem", "input")))
    checked = api.check(graph)
    shapes = {node["id"]: node["shapes"].get("output") for node in checked["nodes"]}
    assert [shapes[node] for node in ("enlarged", "stem", "stage_4", "dense_1")] == [
        [224, 224, 3],
        [56, 56, 64],
        [7, 7, 2048],
        [1000],
    ]
    assert checked["parameters"] == parameters


def test_dlinear_maps_a_moving_average_and_its_remainder():
    run, _ = start("dlinear")
    rows = run.setup.data.validation
    past = rows.take(np.arange(len(rows)))["past"][..., 0]
    padded = np.pad(past, ((0, 0), (12, 12)), mode="edge")
    trend = np.lib.stride_tricks.sliding_window_view(padded, 25, axis=1).mean(axis=-1)
    weights = run.model(best=False).weights
    forecast = trend @ weights["linear/dense_1/weight"] + (past - trend) @ weights["linear/dense_1/weight_2"]
    np.testing.assert_allclose(run.loop.results(rows, None)["squared_error_1:prediction"][..., 0], forecast, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "data"),
    [("dbn", "fashion-mnist"), ("autoencoder", "fashion-mnist"), ("gan", "digits"), ("unet", "shapes")],
)
def test_a_template_keeps_its_own_losses_and_scaling_with_other_data(name, data):
    template, refitted = api.new(template=name), api.new(template=name, data=f"sample:{data}")
    assert [node.type for node in refitted.nodes.values()] == [node.type for node in template.nodes.values()]
    assert refitted.nodes["images_1"].settings.get("scaling") == template.nodes["images_1"].settings.get("scaling")
    assert api.check(refitted)["problems"] == []


def test_the_validation_loss_of_a_dbn_is_its_cross_entropy():
    scores = api.train(api.new(template="dbn"), epochs=4, device="numpy")["validation"]
    assert scores["loss"] == scores["heads"]["cross_entropy_1"]["loss"]
    assert scores["heads"]["divergence_1"]["loss"] != 0
