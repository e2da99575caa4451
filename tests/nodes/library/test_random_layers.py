"""Layers that draw random numbers or keep state, which no other library gives value for value."""

import numpy as np
import pytest

from gradwire.engine.compiler import Program
from gradwire.engine.training.initializers import starting_values
from support.networks import one_node


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_dropout_keeps_the_mean_and_draws_anew_for_each_step():
    bench = one_node("dropout", {"rate": 0.3}, [(1000,)], True)
    first, again, second = (bench.run({"x0": np.ones((50, 1000))}, step=step)["output"] for step in (0, 0, 1))
    assert ((first == 0).mean(), first.mean(), np.mean(first == second)) == pytest.approx((0.3, 1, 0.58), abs=0.01)
    assert np.array_equal(first, again)


def test_batch_norm_of_one_row_leaves_the_running_figures(cpu):
    bench = one_node("batch_norm", {}, [(5,)], True)
    state = {name: np.full(5, 2, np.float32) for name in bench.state}
    program = Program(bench.graph, 1, cpu, state)
    program.run({"x0": np.arange(5.0)[None]})
    assert state["node/variance"].tolist() == state["node/mean"].tolist() == [2] * 5
    assert program.results()["output"].tolist() == [[2] * 5]


def test_noisy_weights_are_the_mean_plus_learned_noise():
    bench, eye = one_node("dense", {"units": 50, "noisy": True, "bias": False}, [(60,)], True), np.eye(60)
    found = bench.run({"x0": eye}, {"output": np.ones((60, 50))})
    noise = (found["output"] - bench.state["node/weight"]) / bench.state["node/sigma"]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.05)
    np.testing.assert_allclose(found["gradient of node/sigma"], noise, atol=1e-9)
    assert not np.allclose(bench.run({"x0": eye}, step=1)["output"], found["output"])


def test_stochastic_pooling_picks_in_proportion_and_sends_the_gradient_there():
    x = np.tile(np.array([[1.0, 0], [3, 6]])[..., None], (20_000, 1, 1, 1))
    found = one_node("stochastic_pool", {}, [(2, 2, 1)], True).run({"x0": x}, {"output": np.ones((20_000, 1, 1, 1))})
    assert [np.mean(found["output"] == value) for value in (1, 3, 6)] == pytest.approx([0.1, 0.3, 0.6], abs=0.01)
    assert np.array_equal(found["gradient of x0"], x == found["output"])


@pytest.mark.parametrize("chains", [0, 20_000])
def test_a_long_gibbs_chain_gives_the_gradient_of_the_likelihood(chains):
    bench = one_node("rbm", {"units": 2, "rounds": 1 if chains else 12, "chains": chains}, [(3,)], True)
    matrix, hidden, visible = (bench.state[f"node/{name}"] for name in ("weight", "bias", "visible_bias"))
    every, data = np.array(list(np.ndindex(2, 2, 2)), float), np.tile([1.0, 0, 1], (20_000, 1))
    chances = np.exp(every @ visible) * (1 + np.exp(every @ matrix + hidden)).prod(axis=1)
    expected = (every.T * chances / chances.sum()) @ sigmoid(every @ matrix + hidden) - np.outer(
        data[0], sigmoid(data[0] @ matrix + hidden)
    )
    for step in range(12 if chains else 1):
        found = bench.run({"x0": data}, {"divergence": np.full((20_000, 1), 1 / 20_000)}, step)
    np.testing.assert_allclose(found["gradient of node/weight"], expected, atol=0.01)


def test_a_mask_bars_keys():
    allowed, x = np.tile(np.eye(3)[::-1], (2, 1, 1)), np.random.default_rng(0).normal(size=(2, 3, 4))
    found = one_node("attention", {"with_mask": True}, [(3, 4), (3, 3)]).run({"x0": x, "x1": allowed})
    assert np.array_equal(found["map"], allowed)


@pytest.mark.parametrize(
    ("initializer", "deviation"),
    [
        ("auto", 300**-0.5),
        ("he", 150**-0.5),
        ("xavier", 250**-0.5),
        ("uniform", 3**-0.5),
        ("normal", 1),
        ("orthogonal", 300**-0.5),
    ],
)
def test_initialisers(initializer, deviation):
    bench = one_node("dense", {"units": 200, "initializer": initializer, "initial_scale": 2}, [(300,)])
    values = starting_values(bench.analysis.states["node/weight"], 0)
    assert values.std() == pytest.approx(2 * deviation, rel=0.02)
    assert np.allclose(values.T @ values, 4 * np.eye(200)) == (initializer == "orthogonal")


def test_identity_and_constant_starts():
    bench, x = (
        one_node("conv2d", {"filters": 3, "initializer": "identity", "bias_start": 2}, [(4, 5, 3)]),
        np.random.default_rng(0).normal(size=(1, 4, 5, 3)),
    )
    bench.state = {name: starting_values(state, 0) for name, state in bench.analysis.states.items()}
    assert np.allclose(bench.run({"x0": x})["output"], x + 2)
    states = one_node("dense", {"initializer": "constant", "initial_scale": 0.5}, [(3,)]).analysis.states
    assert (starting_values(states["node/weight"], 0) == 0.5).all()
