"""The starters for images follow the size, the number and the symmetry of the images."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.nodes.runtime.image_starters import photo_branch, small_image_branch


def write_noise(count, side=32, sky=0, rare=False, numbers=False):
    random = np.random.default_rng(0)
    labels = (np.arange(count) % (20 if rare else 2) == 0).astype(int)
    photos = random.integers(0, 100, (count, side, side, 3)) + 50 * labels[:, None, None, None]
    photos[:, : side // 2] += sky
    np.savez("noise.npz", x=photos.astype(np.uint8), y=random.random(count) if numbers else labels)
    return "noise.npz"


def settings_by_type(graph):
    return {node.type: node.settings for node in graph.nodes.values()}


@pytest.mark.parametrize(
    ("design", "shape", "epochs"),
    [(photo_branch, (64, 64, 3), [30, 80, 8, 5]), (small_image_branch, (28, 28, 1), [30, 30, 23, 5])],
)
def test_the_length_of_training_suits_the_number_of_images(design, shape, epochs):
    assert [design(shape, rows, True).training["epochs"] for rows in (20, 1000, 20_000, 10**6)] == epochs


@pytest.mark.parametrize("shape", [(1, 9, 1), (2, 2, 3), (7, 40, 1), (31, 31, 3), (33, 47, 2), (300, 260, 3)])
def test_images_of_any_shape_get_a_sound_starter_of_few_cards(shape):
    pixels = np.random.default_rng(0).integers(0, 255, (6, *shape), np.uint8)
    np.savez("set.npz", x=pixels, y=np.arange(6) % 2)
    graph = api.new(data="set.npz")
    assert len(graph.nodes) <= 12
    assert [problem for problem in api.check(graph)["problems"] if problem["node"] != "images_1"] == []


def test_labels_are_smoothed_unless_one_is_rare_and_numbers_are_not_augmented():
    assert settings_by_type(api.new(data=write_noise(40)))["cross_entropy"] == {"smoothing": 0.05}
    assert "smoothing" not in settings_by_type(api.new(data=write_noise(200, rare=True)))["cross_entropy"]
    assert not {"random_flip", "random_shift"} & settings_by_type(api.new(data=write_noise(41, numbers=True))).keys()


@pytest.mark.slow
def test_transfer_retrains_all_layers_only_for_many_photos_with_no_top():
    graph = api.new(template="transfer", data=write_noise(600))
    assert "stages" not in graph.training and settings_by_type(graph)["random_flip"] == {"direction": "any"}
    assert api.check(graph)["problems"] == []
    for count, sky in ((601, 60), (200, 0)):
        graph = api.new(template="transfer", data=write_noise(count, sky=sky))
        assert len(graph.training["stages"]) == 2 and "random_flip" not in settings_by_type(graph)


@pytest.mark.slow
def test_transfer_enlarges_photos_less_when_there_are_too_many_for_ten_epochs():
    few, many = (api.new(template="transfer", data=write_noise(count)) for count in (600, 2000))
    assert [settings_by_type(graph)["resnet18"]["enlarge_to"] for graph in (few, many)] == [96, 64]
    assert min(few.training["epochs"], many.training["epochs"]) >= 10
