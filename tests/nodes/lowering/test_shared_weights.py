"""Weights that several nodes use get the sum of their gradients."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import analyze
from support.networks import Bench, workbench
from support.samples import HEAD, PENGUINS, chain


def tied(builder, x):
    a = builder.add("dense", x, builder.add("tanh", x), id="a", units=3, bias=False, activation="tanh")
    b = builder.add("dense", a, x, id="b", units=4, bias=False, tie=["a/weight_2.T", "own"])
    builder.add("dense", b, id="end", units=3, tie="a")
    return lambda w, x: (
        ((x @ w["a/weight"] + x.tanh() @ w["a/weight_2"]).tanh() @ w["a/weight_2"].T + x @ w["b/weight_2"])
        @ w["a/weight"]
        + w["end/bias"]
    )


def layer(w, path, x):
    return (x @ w[f"{path}/weight"] + w[f"{path}/bias"]).tanh()


def shared(builder, x):
    settings = {"units": 4, "activation": "tanh"}
    first = builder.add("dense", x, id="first", shares="end", **settings)
    builder.add("dense", first, id="end", **settings)
    return lambda w, x: layer(w, "end", layer(w, "end", x))


def repeated(builder, x):
    inner = builder.block("step")
    inner.add("block_output", inner.add("dense", inner.add("block_input"), id="a", units=4, activation="tanh"))
    twice = builder.add("block:step", x, id="it", repeat=2, shared_weights=True)
    builder.add("block:step", twice, id="end", repeat=2, shared_weights=True, shares="it")
    return lambda w, x: layer(w, "it/1/a", layer(w, "it/1/a", layer(w, "it/1/a", layer(w, "it/1/a", x))))


@pytest.mark.parametrize("draw", [tied, shared, repeated])
def test_outputs_and_gradients_match_pytorch(draw, torch):
    builder, random = workbench(), np.random.default_rng(0)
    expected = draw(builder, builder.add("fed", shape=(2, 4)))
    bench, feeds = Bench(builder.graph, "end"), {"x0": random.normal(size=(3, 2, 4))}
    tensors = {name: torch.tensor(values, requires_grad=True) for name, values in (feeds | bench.state).items()}
    output = expected(tensors, tensors["x0"])
    output.backward(torch.tensor(weights := random.normal(size=output.shape)))
    (port,) = bench.graph.outputs
    ours = bench.run(feeds, {port: weights})
    np.testing.assert_allclose(ours[port], output.detach().numpy(), atol=1e-12)
    for name, tensor in tensors.items():
        np.testing.assert_allclose(ours[f"gradient of {name}"], tensor.grad.numpy(), atol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"dense_2.tie": "nothing"}, "nothing/weight, but no node has them. Available weights: dense_1/weight"),
        ({"dense_2.shares": "dense_1"}, "to be 64×64, but it is"),
        ({"dense_1.shares": "dense_2", "dense_2.shares": "dense_1"}, "no node has them"),
        ({"dense_2.tie": ["own", "own"]}, "2 entries for 1 inputs"),
    ],
)
def test_weights_that_do_not_fit_are_a_problem(settings, fault):
    set_settings(graph := chain(PENGUINS, "dense", "dense", HEAD), settings)
    assert fault in str(analyze(graph, describe).errors)


def test_repeats_that_share_a_batch_norm_update_its_statistics_in_turn():
    builder = api.GraphBuilder(batch_size=1000, epochs=1, learning_rate=1e-30)
    inner = builder.block("norm")
    inner.add("block_output", inner.add("batch_norm", inner.add("block_input"), id="it", momentum=0.5))
    points = builder.add("toy")
    doubled = builder.add("add", points, points)
    normed = builder.add("block:norm", doubled, id="twice", repeat=2, shared_weights=True)
    builder.add("cross_entropy", builder.add("dense", normed, units="target"), points["target"])
    api.train(builder.graph, "m.gwmodel", device="numpy")
    (variance,) = (values for name, values in api.load_model("m.gwmodel").weights.items() if "var" in name)
    # From 1, halfway to the first repeat's 4, and then halfway to the second's 1.
    np.testing.assert_allclose(variance, 1.75, rtol=0.01)
