"""Padding never changes a result."""

import numpy as np
import pytest

from gradwire.app import api
from support.networks import one_node
from support.samples import HEAD, chain, write_csv, write_reviews

LENGTHS = np.array([9, 1, 4, 2])
PADDED = np.random.default_rng(0).normal(size=(4, 9, 3)) + 1000 * (np.arange(9) >= LENGTHS[:, None])[..., None]


def run(name, settings, x, lengths=None, training=False):
    """The node's outputs, and its state afterwards."""
    count = (
        2
        if name in ("add", "concatenate", "formula", "additive_attention", "squared_error") or settings.get("cross")
        else 1
    )
    bench = one_node(name, settings, [(x.shape[1:], "numbers" if lengths is None else "ragged")] * count, training)
    return bench.run({"x0": x, "x1": x, "x0:lengths": lengths, "x1:lengths": lengths}), bench.state


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *(("conv1d", {"padding": padding}) for padding in ("same", "valid", "causal")),
        *(("conv1d", {"padding": padding, "stride": 2, "kernel": 4}) for padding in ("same", "valid", "causal")),
        ("conv1d", {"dilation": 3}),
        *((name, {}) for name in ("max_over_time", "mean_over_time", "dense", "softmax", "batch_norm", "add")),
        *((name, {}) for name in ("concatenate", "formula", "additive_attention", "text_convolution", "highway")),
        *(
            (name, {"direction": "both", "returns": returns, "units": 2})
            for name in ("rnn", "gru", "lstm", "mgu")
            for returns in ("all", "last")
        ),
        *(("attention", {"heads": 3, flag: True}) for flag in ("causal", "cross")),
        *(("reduce", {"axes": 0, "operation": operation}) for operation in ("sum", "mean", "max", "min")),
        ("text_convolution", {"height": 2}),
        ("transformer_block", {"heads": 1}),
        ("group_norm", {"groups": 1}),
        ("positional_encoding", {}),
        ("pad", {"value": 3, "after": 2}),
    ],
    ids=str,
)
def test_a_sample_gives_what_it_gives_alone(name, settings):
    together, _ = run(name, settings, PADDED, LENGTHS)
    for row, length in enumerate(LENGTHS):
        (alone,) = run(name, settings, PADDED[row : row + 1, :length])[0]["output"]
        steps = together["output:lengths"][row] if alone.ndim == 2 else None
        np.testing.assert_allclose(together["output"][row][:steps], alone, atol=1e-10, strict=True)


def test_batch_norm_learns_from_real_steps_alone():
    real = np.arange(9) < LENGTHS[:, None]
    (masked, state), (joined, expected) = (
        run("batch_norm", {}, *given, training=True) for given in ((PADDED, LENGTHS), (PADDED[real][None],))
    )
    np.testing.assert_allclose(masked["output"][real], joined["output"][0], atol=1e-12)
    np.testing.assert_allclose([*state.values()], [*expected.values()], atol=1e-12)


def test_flatten_clears_the_padding():
    assert np.abs(run("flatten", {}, PADDED, LENGTHS)[0]["output"]).max() < 10


def test_a_loss_over_steps_leaves_the_padding_out():
    expected = np.mean([sample[:length].mean() for sample, length in zip(PADDED, LENGTHS, strict=True)])
    assert run("scalar_loss", {}, PADDED, LENGTHS)[0]["loss"] == pytest.approx(expected)


def texts_of(length):
    return "table", {
        "path": write_reviews(rows=40),
        "target": "label",
        "features": False,
        "types": {"review": "text"},
        "text_length": length,
    }


@pytest.mark.parametrize("stretch", [(-1, 0), (-3, -1), (1, 0), (1, -2), (1, 4)])
def test_a_slice_of_steps_goes_by_each_samples_own_length(stretch):
    def first_loss(length):
        cut = "slice", {"axis": 0, "start": stretch[0], "stop": stretch[1]}
        graph = chain(texts_of(length), "embedding", "gru", cut, "tanh", "mean_over_time", HEAD, epochs=2)
        return api.train(graph, device="numpy", settings={"training.precision": "float64"})["validation"]["loss"]

    assert first_loss(14) == pytest.approx(first_loss(20), rel=1e-9)


def test_the_last_step_of_all_is_what_a_recurrent_layer_ends_with():
    last = [("gru", {"returns": "last"})], ["gru", ("slice", {"axis": 0, "start": -1}), "flatten"]
    losses = [api.train(chain(texts_of(20), "embedding", *way, HEAD, epochs=1), device="numpy") for way in last]
    assert losses[0]["validation"]["loss"] == pytest.approx(losses[1]["validation"]["loss"], rel=1e-5)


def test_moving_the_steps_warns_that_padding_will_count():
    graph = chain(texts_of(20), "embedding", "permute", "mean_over_time", HEAD)
    assert [
        problem["node"] for problem in api.check(graph)["problems"] if "treat padding as data" in problem["message"]
    ] == ["permute_1"]


def test_a_language_model_learns_the_next_token_whatever_the_padding():
    def loss(length):
        rows = [(" ".join("abcdefgh"[row % 4 :][: 3 + row % 3]), row % 2) for row in range(60)]
        builder = api.GraphBuilder(epochs=40, learning_rate=0.03, precision="float64")
        path = write_csv("letters.csv", "text,label", rows)
        text = builder.add(
            "table", path=path, target="label", features=False, types={"text": "text"}, text_length=length
        )
        before, after = (builder.add("slice", text["text"], **ends) for ends in ({"stop": -1}, {"start": 1}))
        states = builder.add("gru", builder.add("embedding", before, size=8), units=16)
        builder.add("cross_entropy", builder.add("dense", states, units="target"), after)
        return api.train(builder.graph)["validation"]["loss"]

    assert loss(6) == pytest.approx(loss(11), rel=1e-6) and loss(6) < 0.05
