"""Mixup blends samples, and the loss follows it or the node says why it cannot."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.inspection.augmentation_preview import augmented
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import analyze
from support.networks import SHARES, Bench, one_node, workbench

torch = pytest.importorskip("torch", reason="PyTorch is not installed, so there is nothing to compare against")

from torch.nn import functional as F  # noqa: E402

from support.torch_augmentations import mixup  # noqa: E402


@pytest.mark.parametrize("alpha", [0.01, 0.2, 1, 8])
def test_the_shares_follow_the_beta_distribution(alpha):
    count = 20_000
    found = one_node("mixup", {"alpha": alpha}, [(1,), (1,)], True).run(
        dict.fromkeys(("x0", "x1"), np.ones((count, 1)))
    )
    drawn = np.random.default_rng(0).beta(alpha, alpha, count)
    edges = np.array([1e-4, 0.01, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5])[:, None]
    expected = (np.minimum(drawn, 1 - drawn) <= edges).mean(axis=1)
    assert (found["target:partner_share"] <= edges).mean(axis=1) == pytest.approx(expected, abs=0.015)


def loss_after_mixup(loss, target, training=True, **settings):
    builder = workbench()
    holds = "classes" if target.ndim == 1 else "numbers"
    fed = builder.add("fed", key="x", shape=(5,)), builder.add("fed", key="y", shape=target.shape[1:], holds=holds)
    mixed = builder.add("mixup", *fed, id="node", alpha=1)
    builder.add(loss, mixed, mixed["target"], id="loss", **settings)
    x = np.random.default_rng(1).normal(size=(len(target), 5))
    return torch.tensor(x), float(Bench(builder.graph, "loss", training).run({"x": x, "y": target})["loss"])


def test_cross_entropy_is_that_of_the_blended_labels_and_only_in_training():
    labels = np.array([0, 3, 1, 1, 4, 2])
    x, found = loss_after_mixup("cross_entropy", labels, smoothing=0.1)
    blended = mixup(F.one_hot(torch.tensor(labels)).double(), 1)
    assert found == pytest.approx(F.cross_entropy(mixup(x, 1), blended, label_smoothing=0.1).item())
    weighted = F.cross_entropy(mixup(x, 1), blended, 1 / (5 * x.new_tensor(SHARES)))
    assert loss_after_mixup("cross_entropy", labels, class_weights="balanced")[1] == pytest.approx(weighted.item())
    plain = F.cross_entropy(x, torch.tensor(labels))
    assert loss_after_mixup("cross_entropy", labels, training=False)[1] == pytest.approx(plain.item())


def test_binary_cross_entropy_is_that_of_the_blended_labels():
    labels = np.random.default_rng(0).integers(2, size=(6, 5)).astype(float)
    x, found = loss_after_mixup("binary_cross_entropy", labels)
    assert found == pytest.approx(
        F.binary_cross_entropy_with_logits(mixup(x, 1), mixup(torch.tensor(labels), 1)).item()
    )


def on_digits(mixes_samples=True, mixes_targets=True, **settings):
    builder = api.GraphBuilder(epochs=3, learning_rate=0.01)
    data = builder.add("images", path="sample:digits")
    mixed = builder.add("mixup", data, data["target"], **settings)
    scores = builder.add("dense", builder.add("flatten", mixed if mixes_samples else data), units="target")
    builder.add("cross_entropy", scores, (mixed if mixes_targets else data)["target"])
    return builder


def problems(builder):
    return [(problem.node, problem.severity, problem.message) for problem in analyze(builder.graph, describe).problems]


def test_wiring_that_the_loss_cannot_follow_is_an_error_on_the_node():
    assert problems(on_digits()) == problems(on_digits(bypass=True)) == []
    ((node, severity, message),) = problems(on_digits(mixes_targets=False))
    assert (node, severity) == ("mixup_1", "error") and "straight to the target port of cross_entropy_1" in message
    ((node, severity, message),) = problems(on_digits(mixes_samples=False))
    assert (node, severity) == ("mixup_1", "error") and "but not the samples" in message


def test_an_input_that_goes_round_mixup_is_warned_of():
    builder = api.GraphBuilder()
    data = builder.add("images", path="sample:digits")
    mixed = builder.add("mixup", data, data["target"])
    scores = builder.add("dense", builder.add("flatten", builder.add("add", mixed, data)), units="target")
    builder.add("cross_entropy", scores, mixed["target"])
    ((node, severity, message),) = problems(builder)
    assert (node, severity) == ("mixup_1", "warning") and "unblended" in message


def test_the_preview_blends_different_images():
    analysis = analyze(on_digits(alpha=50).graph, describe)
    first, *changed, second = (
        picture.astype(int) for picture in augmented(analysis, describe(analysis.source), 2, 3)[:5]
    )
    assert all(np.abs(picture - (first + second) / 2).max() < 40 < np.abs(picture - first).max() for picture in changed)


@pytest.mark.slow
def test_a_network_with_the_new_augmentations_learns_and_exports():
    builder = api.GraphBuilder(epochs=6, learning_rate=0.01)
    data = builder.add("images", path="sample:digits")
    erased = builder.add("random_erasing", builder.add("random_resized_crop", data, smallest_area=0.9))
    mixed = builder.add("mixup", erased, data["target"])
    builder.add("cross_entropy", builder.add("dense", builder.add("flatten", mixed), units="target"), mixed["target"])
    assert api.train(builder.graph, "digits.gwmodel", threads=1)["validation"]["accuracy"] > 0.85
    for form, path in (("onnx", "digits.onnx"), ("numpy", "as_numpy"), ("pytorch", "as_pytorch")):
        assert api.export("digits.gwmodel", form, path)["max_difference"] < 1e-4


@pytest.mark.slow
def test_mixup_after_cached_features_trains_as_without_the_cache():
    losses = []
    for cache in (0, 100):
        builder = api.GraphBuilder(epochs=2, feature_cache=cache)
        data = builder.add("images", path="sample:digits")
        wide = builder.add("dense", builder.add("flatten", data), units=1024, activation="relu", frozen=True)
        mixed = builder.add("mixup", builder.add("dense", wide, units=32, frozen=True), data["target"], alpha=2)
        builder.add("cross_entropy", builder.add("dense", mixed, units="target"), mixed["target"])
        losses.append(api.train(builder.graph, threads=1)["validation"]["loss"])
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
