"""Suggested and doubted labels, from features and from a real network."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.labelling import classifiers
from gradwire.app.labelling.features import ImageFeatures, image_features
from gradwire.app.labelling.suggestions import suggest
from support.photos import write_fruit
from support.samples import write_csv


def clusters(count=90, width=200):
    """With more features than images, a fit to all of them would learn any label by heart."""
    random, classes = np.random.default_rng(0), np.arange(count) % 3
    values = 0.7 * random.normal(size=(3, width))[classes] + random.normal(size=(count, width))
    keys = [f"{row}.png" for row in range(count)]
    values = (values / width**0.5).astype(np.float32)
    features = ImageFeatures(keys, values, values, np.arange(count, dtype=np.uint64))
    return features, dict(zip(keys, np.array(["ant", "bee", "cat"])[classes].tolist(), strict=True))


def test_the_least_sure_suggestion_comes_first():
    features, truth = clusters()
    features.values[50] = (features.values[0] + features.values[1]) / 2
    new = suggest(features, dict(list(truth.items())[:15])).new
    assert next(iter(new)) == "50.png" and len(new) == 75
    assert all(one.label == truth[key] for key, one in list(new.items())[1:])
    assert [one.probability for one in new.values()] == sorted(one.probability for one in new.values())


def test_wrong_labels_are_found_even_if_they_have_copies():
    features, truth = clusters()
    copies = [3, 6, 9, 12, 15]
    features.values[copies], features.copies[copies] = features.values[0], 0
    swapped = {f"{row}.png": "bee" for row in (0, *copies, 20)}
    found = suggest(features, truth | swapped)
    assert found.doubted == swapped
    assert {key: one.label for key, one in found.wrong.items()} == {key: truth[key] for key in swapped}


def test_spellings_are_one_class_and_a_lone_example_is_not_doubted():
    features, truth = clusters()
    assert suggest(features, truth | {"0.png": "Ant", "3.png": "ANT", "6.png": "ant ", "1.png": "dog"}).wrong == {}


def test_wrong_labels_are_found_among_the_images_that_are_too_many_to_fit_to(monkeypatch):
    monkeypatch.setattr(classifiers, "_MAX_KERNEL_ROWS", 30)
    features, truth = clusters()
    swapped = {"0.png": "bee", "31.png": "cat", "62.png": "ant", "87.png": "cat"}
    assert suggest(features, truth | swapped).doubted == swapped


def test_a_small_class_beside_a_large_one_is_not_doubted():
    features, truth = clusters(300)
    few = {key: label for place, (key, label) in enumerate(truth.items()) if label == "ant" or place < 15}
    assert suggest(features, few).wrong == {}


@pytest.mark.parametrize("labels", [{}, {"0.png": "ant", "3.png": "ant"}, {"0.png": "ant", "gone.png": "bee"}])
def test_one_class_gives_no_suggestions(labels):
    assert suggest(clusters()[0], labels).new == {}


def test_two_labels_are_enough():
    features, truth = clusters()
    new = suggest(features, {"0.png": "ant", "1.png": "bee"}).new
    assert all(one.label == truth[key] for key, one in new.items() if truth[key] != "cat")


@pytest.mark.slow
def test_the_features_of_a_tables_images_go_by_its_cells():
    folder, truth = write_fruit(count=12, width=8)
    table = write_csv(folder / "labels.csv", "photo,kind", truth.items())
    api.train(api.new(data=table, settings={"target": "kind"}), "fruit.gwmodel", epochs=1, device="numpy")
    assert image_features(Path("fruit.gwmodel"), str(table), "numpy").keys == list(truth)


@pytest.mark.slow
def test_the_features_of_arrays_go_by_part_and_place():
    random, labels = np.random.default_rng(0), np.arange(40) % 2
    images = (random.integers(0, 100, (40, 8, 8)) + 150 * labels[:, None, None]).astype(np.uint8)
    np.savez("set.npz", x_train=images[:30], y_train=labels[:30], x_test=images[30:], y_test=labels[30:])
    api.new("set.gradwire", data="set.npz")
    api.train("set.gradwire", "set.gwmodel", epochs=2, device="numpy")
    features = image_features(Path("set.gwmodel"), "set.npz", "numpy")
    assert features.keys == [*map(str, range(30)), *(f"test/{place}" for place in range(10))]
    new = suggest(features, {str(place): str(place % 2) for place in range(10)}).new
    assert [new[f"test/{place}"].label for place in range(10)] == ["0", "1"] * 5
