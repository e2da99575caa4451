"""The shapes, costs and problems that lowering finds, and what it caches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradwire.app import api
from gradwire.engine.backends import Backend
from gradwire.engine.training import Inference, Recipe, StateStore, TrainingStep
from gradwire.nodes.data import describe, prepare
from gradwire.nodes.document import AddNode, Node, SetSetting
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.lowering import analyze, assemble
from support.samples import DIGITS, HEAD, PENGUINS, branching, chain


def problems(graph, severity="error"):
    return {
        problem.node: problem.message for problem in analyze(graph, describe).problems if problem.severity == severity
    }


def test_shapes_and_counts_of_the_fashion_template():
    analysis = analyze(api.new(template="fashion-cnn"), describe)
    shapes = [str(wire) for node in analysis.nodes.values() for wire in node.outputs.values()]
    assert shapes == ["28×28×1", "10 classes", "28×28×32", "14×14×32", "14×14×64", "7×7×64", "3136", "128", "10"]
    assert analysis.parameters == 320 + 18_496 + 401_536 + 1_290
    assert analysis.flops == pytest.approx(2 * (784 * 9 * 32 + 196 * 288 * 64 + 3136 * 128 + 1280), rel=0.02)
    assert analysis.problems == []


@pytest.mark.parametrize(
    ("graph", "node", "words"),
    [
        (chain(PENGUINS, "conv2d", "flatten", HEAD), "conv2d_1", "needs height×width×channels, but gets 15 features"),
        (
            chain(DIGITS, ("max_pool", {"size": 9}), "flatten", HEAD),
            "max_pool_1",
            "covers 9×9, but the image is only 8×8",
        ),
        (chain(DIGITS, HEAD), "cross_entropy_1", "Put Flatten"),
        (chain(PENGUINS, "dense"), "cross_entropy_1", "each of the 3 classes, but the prediction has the shape 64"),
        (chain(PENGUINS, HEAD, loss="squared_error"), "squared_error_1", "gets 3 classes"),
        (chain(("table", PENGUINS[1] | {"target": "body_mass_g"}), HEAD), "cross_entropy_1", "use Squared error"),
        (chain(("table", {"path": "sample:penguins"}), HEAD), "table_1", "No target is chosen"),
        (chain("table", HEAD), "table_1", "No table is chosen"),
        (chain(PENGUINS, "add", HEAD), "add_1", "Nothing is wired to its input_2"),
        (chain(PENGUINS, "dense", loss=None), None, "no loss"),
        (chain("toy", "relu"), None, "Nothing before the loss has weights"),
    ],
)
def test_a_fault_is_told_once_on_its_node(graph, node, words):
    found = problems(graph)
    assert list(found) == [node]
    assert words in found[node]


def test_all_faults_show_at_once():
    graph = branching()
    graph.apply(SetSetting("dense_1", "units", 0))
    graph.apply(SetSetting("average_pool_1", "strid", 1))
    graph.apply(SetSetting(None, "optimizer", "lion"))
    graph.apply(AddNode(Node("odd", "dens")))
    found = problems(graph)
    assert "units is 0, but must be a whole number" in found["dense_1"]
    assert "Did you mean stride?" in found["average_pool_1"]
    assert "one of adam, adamw, sgd" in found[None]
    assert "Did you mean dense?" in found["odd"]


@pytest.mark.parametrize(("merge", "words"), [("add", "8×8×1 and 4×4×1"), ("concatenate", "differ only in channels")])
def test_a_merge_names_both_shapes(merge, words):
    builder = api.GraphBuilder()
    images = builder.add(DIGITS[0], **DIGITS[1])
    builder.add(merge, images, builder.add("max_pool", images), id="merge")
    assert words in problems(builder.graph)["merge"]


def test_labels_are_no_input_and_one_data_node_feeds_a_network():
    builder = api.GraphBuilder()
    first, second = builder.add("toy"), builder.add("toy")
    builder.add("dense", first["target"], id="fed_labels")
    builder.add("cross_entropy", builder.add("dense", first, units=2), second["target"])
    found = problems(builder.graph)
    assert "gets class labels" in found["fed_labels"]
    assert "one data node" in found["toy_2"]


def test_unfinished_side_branches_only_warn_and_do_not_learn():
    builder = api.GraphBuilder(weight_decay=0.5, optimizer="adamw", epochs=1)
    toy = builder.add("toy")
    builder.add(
        "cross_entropy",
        builder.add("dense", builder.add("softmax", builder.add("dense", toy)), units="target"),
        toy["target"],
    )
    builder.add("dense", toy, id="dangling")
    builder.add("dense", id="loose")
    builder.add("table")
    builder.add("relu", toy, id="idle")
    assert problems(builder.graph) == {}
    assert problems(builder.graph, "warning").keys() == {"dangling", "loose", "table_1", "idle"}
    for epochs in (1, 2):
        api.train(builder.graph, f"{epochs}.gwmodel", epochs=epochs)
    assert np.array_equal(*(api.load_model(f"{epochs}.gwmodel").weights["dangling/weight"] for epochs in (1, 2)))


def test_softmax_before_cross_entropy_warns():
    assert "applies softmax itself" in problems(chain("toy", HEAD, "softmax"), "warning")["cross_entropy_1"]


def test_a_target_that_reaches_the_prediction_warns():
    builder, table = two_targets()
    leaky = builder.add("dense", builder.add("concatenate", table, table["target_2"]), units=1)
    builder.add("squared_error", leaky, table["target_2"])
    builder.add("squared_error", table["target_2"], leaky, id="swapped")
    assert problems(builder.graph, "warning").keys() - {"table_1"} == {"concatenate_1", "swapped"}


def test_batch_norm_of_single_rows_warns():
    assert "no variance" in problems(chain("toy", "batch_norm", HEAD, batch_size=1), "warning")["batch_norm_1"]


def two_targets():
    builder = api.GraphBuilder()
    return builder, builder.add("table", path="sample:penguins", target=["species", "body_mass_g"])


def test_each_width_follows_its_nearest_loss():
    builder, table = two_targets()
    classes = builder.add("dense", table, units="target", id="classes")
    builder.add("cross_entropy", classes, table["target"])
    builder.add(
        "squared_error",
        builder.add("dense", builder.add("relu", classes), units="target", id="mass"),
        table["target_2"],
    )
    nodes = analyze(builder.graph, describe).nodes
    assert (nodes["classes"].outputs["output"].shape, nodes["mass"].outputs["output"].shape) == ((3,), (1,))


def test_two_different_answers_are_a_problem():
    builder, table = two_targets()
    head = builder.add("dense", table, units="target")
    builder.add("cross_entropy", head, table["target"])
    builder.add("squared_error", head, table["target_2"])
    assert "cross_entropy_1 needs 3 and squared_error_1 needs 1" in problems(builder.graph)["dense_1"]


def test_a_width_follows_a_computed_target_but_not_itself():
    builder = api.GraphBuilder()
    images = builder.add(DIGITS[0], **DIGITS[1])
    decoded = builder.add("dense", builder.add("flatten", images), units="target")
    builder.add("squared_error", decoded, builder.add("tanh", builder.add("relu", builder.add("flatten", images))))
    assert analyze(builder.graph, describe).nodes["dense_1"].outputs["output"].shape == (64,)
    circular = builder.add("dense", decoded, units="target", id="circular")
    builder.add("squared_error", circular, builder.add("relu", circular))
    assert "depends on this node itself" in problems(builder.graph)["circular"]


def test_unchanged_nodes_are_not_lowered_again():
    graph = api.new(template="fashion-cnn")
    before = analyze(graph, describe).nodes
    graph.apply(SetSetting("dense_1", "units", 77))
    after = analyze(graph, describe).nodes
    assert [name for name in before if before[name].fragment is not after[name].fragment] == ["dense_1", "dense_2"]


def test_an_edit_in_a_long_chain_lowers_only_its_neighbours():
    graph = chain("toy", *["dense", "relu"] * 600, *[HEAD] * 300)
    before = analyze(graph, describe).nodes
    graph.apply(SetSetting("dense_300", "units", 5))
    after = analyze(graph, describe)
    renewed = [name for name in before if before[name] is not after.nodes[name]]
    assert renewed == ["dense_300", "relu_300", "dense_301", "relu_301"]
    # The last 300 layers are linear, and each but the very last is warned of that.
    assert [problem.node for problem in after.problems] == [f"dense_{number}" for number in range(601, 900)]


def test_settings_that_are_equal_but_of_another_type_are_validated_anew():
    graph = chain("toy", ("dense", {"units": 1}), HEAD)
    assert problems(graph) == {}
    graph.apply(SetSetting("dense_1", "units", True))
    assert "units is true" in problems(graph)["dense_1"]


def test_a_large_graph_may_open_into_more_nodes_than_a_small_one(monkeypatch):
    monkeypatch.setattr("gradwire.nodes.lowering.inlining.FREE_OPENED_NODES", 10)
    assert problems(chain("toy", *["highway"] * 9, HEAD)) == {}


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["dense", "tanh", "batch_norm", "add", "concatenate", "loss"]),
        st.integers(0, 99),
        st.integers(0, 99),
    ),
    max_size=12,
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(STEPS)
def test_any_acyclic_graph_has_the_gradients_of_finite_differences(steps):
    builder = api.GraphBuilder()
    toy = builder.add("toy", points=20)
    made = [builder.add("dense", toy, units=3)]
    for kind, first, second in [*steps, ("loss", -1, 0)]:
        a, b = made[first % len(made)], made[second % len(made)]
        if kind == "loss":
            builder.add("cross_entropy", builder.add("dense", a, units="target"), toy["target"], weight=1 + second / 50)
        elif kind == "concatenate":
            made.append(builder.add("dense", builder.add(kind, a, b), units=3))
        else:
            made.append(builder.add(kind, a, *[b] * (kind == "add"), **({"units": 3} if kind == "dense" else {})))
    analysis = analyze(builder.graph, describe)
    graph, data = assemble(analysis).graph, prepare(analysis.source, "float64").train
    store = StateStore(Backend("float64"))
    TrainingStep(graph, Recipe("sgd", learning_rate=0), store).run(len(data), data.take(np.arange(len(data))))
    forward, random = Inference(graph, store, len(data)), np.random.default_rng(0)
    for name in [name.removesuffix(":gradient") for name in store.arrays if name.endswith(":gradient") and "/" in name]:
        weights, direction, losses = store.arrays[name], random.normal(size=store.arrays[name].shape), []
        for nudge in (1e-6, -2e-6, 1e-6):
            weights += nudge * direction
            losses.append(forward.run(data)["loss"])
        assert np.sum(store.arrays[f"{name}:gradient"] * direction) == pytest.approx(
            (losses[0] - losses[1]) / 2e-6, rel=1e-5, abs=1e-6
        )


@pytest.mark.parametrize("device", ["cpu", "numpy"])
def test_relu_stops_an_infinite_gradient(device):
    graph = chain("toy", "dense", ("formula", {"formula": "sqrt(relu(a))"}), HEAD, epochs=1)
    assert api.train(graph, device=device)["state"] == "finished"


def test_class_factors_weigh_each_class():
    def loss(*factors):
        settings = {"cross_entropy_1.class_factors": factors, "training.learning_rate": 1e-30}
        return api.train(chain("toy", HEAD, epochs=1), settings=settings, device="numpy")["validation"]["loss"]

    assert loss(3, 5) == pytest.approx(3 * loss(1, 0) + 5 * loss(0, 1), rel=1e-5)
    assert loss(1, 1) == pytest.approx(loss())


def test_a_mistake_in_a_node_types_code_is_a_problem_on_the_node(monkeypatch):
    monkeypatch.setattr(REGISTRY["mish"], "build", lambda self, builder, x: x.shap)
    (problem,) = api.check(chain("toy", ("dense", {"units": 77}), "mish", HEAD))["problems"]
    assert problem["node"] == "mish_1" and "AttributeError" in problem["message"]
