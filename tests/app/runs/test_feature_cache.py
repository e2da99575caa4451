"""What frozen first layers give is computed once, and changes no result."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from support.live import Live
from support.samples import HEAD, chain, same_weights

FROZEN = "conv2d", {"filters": 24, "activation": "relu", "frozen": True}
BODY = FROZEN, ("batch_norm", {"frozen": True}), FROZEN, "global_average_pool"
IMAGES = "images", {"path": "images.npz", "validation": 0.2}


@pytest.fixture(autouse=True)
def images(own_folder):
    np.savez("images.npz", x=np.random.default_rng(0).integers(0, 255, (50, 8, 8), np.uint8), y=np.arange(50) % 2)


def network(*layers, **training):
    return chain(IMAGES, *layers, HEAD, **{"epochs": 3, "batch_size": 6, "learning_rate": 0.01} | training)


def computed(live):
    return live.run.loop.train_features.computed, live.run.loop.validation_features.computed


def assert_alike(cached, plain):
    assert computed(plain) == (0, 0)
    for name, values in plain.state.weights.items():
        np.testing.assert_allclose(cached.state.weights[name], values, atol=2e-5, err_msg=name)
    np.testing.assert_allclose(cached.predictions, plain.predictions, atol=1e-5)


def with_and_without(make, steps=100, device="numpy"):
    graphs = make(), make()
    set_settings(graphs[1], {"training.feature_cache": 0})
    return [Live(graph, steps, device) for graph in graphs]


@pytest.mark.parametrize(
    ("layers", "rows"),
    [
        ((*BODY, "dropout"), (40, 10)),
        (("random_flip", *BODY), (0, 10)),
        ((("conv2d", {"filters": 2}), *BODY), (0, 0)),
        ((FROZEN, FROZEN, ("batch_norm", {"affine": False}), FROZEN, "global_average_pool"), (40, 10)),
    ],
    ids=["frozen", "augmented", "behind a layer that learns", "before batch statistics"],
)
def test_each_row_is_computed_once_where_it_does_not_vary(layers, rows):
    cached, plain = with_and_without(lambda: network(*layers))
    assert_alike(cached, plain)
    assert computed(cached) == rows


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_on_the_other_devices(device, request):
    if device == "cuda":
        request.getfixturevalue("strict_cupy")
    cached, plain = with_and_without(lambda: network(*BODY, epochs=2, batch_size=20), device=device)
    assert_alike(cached, plain)
    assert computed(cached) == (40, 10)


def test_a_gpu_keeps_the_features_once_all_are_known(cupy):
    loop = Live(network(*BODY, epochs=2, batch_size=20), 100, "cuda").run.loop
    for features in (loop.train_features, loop.validation_features):
        rows = np.array([3, 1])
        kept = features.loader()(rows)
        for name, values in features.take(rows).items():
            assert np.array_equal(kept[name].table.values.get()[rows], values)


@pytest.mark.parametrize(("order", "rows"), [("in_sequence", (80, 20)), ("in_turn", (40, 10))])
def test_stages_have_their_own_fronts(order, rows):
    stages = [{"nodes": ["dense_1"]}, {"nodes": ["conv2d_3", "dense_1"]}]
    layers = *[("conv2d", {"filters": 24, "activation": "tanh"})] * 3, "global_average_pool"
    cached, plain = with_and_without(lambda: network(*layers, epochs=4, stages=stages, stage_order=order))
    assert_alike(cached, plain)
    assert computed(cached) == rows


def test_edits_keep_the_features_for_as_long_as_they_hold():
    cached, plain = both = with_and_without(lambda: network(*BODY, epochs=100), 7)
    for edit, rows in (
        ({"training.optimizer": "sgd"}, (40, 10)),
        ({"conv2d_2.activation": "tanh"}, (80, 20)),
        ({"conv2d_1.frozen": False}, (80, 20)),
        ({"conv2d_1.frozen": True}, (120, 30)),
        ({"images_1.validation": 0.12}, (44, 6)),
    ):
        for live in both:
            live.set(edit)
            live.go(7)
        assert_alike(cached, plain)
        assert computed(cached) == rows, edit


def test_other_weights_are_not_scored_by_the_kept_features():
    cached, plain = both = with_and_without(lambda: network(*BODY))
    other = Live(network(*BODY, seed=1), 0).state
    scores = [live.run.loop.score(live.run.setup.data.validation, other)["loss"] for live in both]
    assert scores[0] == pytest.approx(scores[1], rel=1e-5)
    assert_alike(cached, plain)


def test_a_resumed_run_is_exact():
    api.train(graph := network(*BODY), "whole.gwmodel", device="numpy")
    api.train(graph, "resumed.gwmodel", resume=Live(graph, 3).run.close()["run"])
    assert same_weights(*(api.load_model(f"{name}.gwmodel").weights for name in ("whole", "resumed")))


def test_features_beyond_the_budget_are_not_kept():
    layers = FROZEN, ("conv2d", {"filters": 100, "frozen": True}), "flatten"  # 50 rows take 1.28 MB.
    assert [computed(Live(network(*layers, feature_cache=budget))) for budget in (1, 2)] == [(0, 0), (40, 10)]
