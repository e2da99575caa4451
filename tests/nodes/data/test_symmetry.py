"""A starter flips photos only in the ways that leave their classes as they are."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from gradwire.app import api
from gradwire.nodes.data.symmetry import symmetry_of

LABELS = np.arange(600) % 3


def textures():
    """Blotches whose size tells the class, as in aerial photos."""
    random = np.random.default_rng(0)
    blotches = (random.normal(size=(4 * 2**label,) * 2).astype(np.float32) for label in LABELS)
    return np.stack([Image.fromarray(one).resize((32, 32), Image.Resampling.BILINEAR) for one in blotches])


def arrow(points_left, random):
    image = Image.new("F", (32, 32))
    x, y = random.integers(-3, 4, 2).tolist()
    ImageDraw.Draw(image).polygon([(6 + x, 16 + y), (25 + x, 7 + y), (25 + x, 25 + y)], fill=3.0)
    return np.asarray(image)[:, :: 1 if points_left else -1]


def test_views_from_above_turn_any_way_if_there_are_enough_to_tell():
    assert symmetry_of(textures(), LABELS, is_square=True) == "any"
    assert symmetry_of(textures(), np.eye(3)[LABELS], is_square=False) == "both"
    assert symmetry_of(textures()[:30], LABELS[:30], is_square=True) == "left_right"


def test_scenes_with_a_sky_stay_upright():
    assert symmetry_of(textures() + np.linspace(2, -2, 32)[:, None], LABELS, is_square=True) == "left_right"


def test_stripes_whose_direction_is_the_class_are_not_turned():
    stripes = np.sin(np.arange(32) + np.random.default_rng(0).uniform(0, 7, (600, 1)))[:, None, :] + textures() / 4
    stripes[LABELS == 0] = stripes[LABELS == 0].swapaxes(1, 2)
    assert symmetry_of(stripes, LABELS, is_square=True) == "both"


def test_one_rare_class_of_arrows_rules_out_mirroring():
    random, images, labels = np.random.default_rng(0), textures() / 2, LABELS.copy()
    images[:12] += [arrow(True, random) for _ in range(12)]
    labels[:12] = 3
    assert symmetry_of(images, labels, is_square=True) == "none"


@pytest.mark.parametrize(("by_direction", "flips"), [(True, False), (False, True)])
def test_a_starter_mirrors_colour_photos_unless_their_classes_have_a_direction(by_direction, flips):
    random, labels = np.random.default_rng(0), np.arange(60) % 2
    points_left = labels if by_direction else np.arange(60) // 2 % 2
    shapes = np.stack([arrow(left, random) for left in points_left])[..., None]
    photos = shapes * np.array([[70, 20, 20], [20, 20, 70]])[labels, None, None] + random.uniform(
        0, 30, (60, 32, 32, 3)
    )
    np.savez("arrows.npz", x=photos.astype(np.uint8), y=labels)
    types = [node.type for node in api.new(data="arrows.npz").nodes.values()]
    assert ("random_flip" in types) == flips
