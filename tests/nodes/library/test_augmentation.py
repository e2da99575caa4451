"""Each augmentation changes images as its settings say."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.engine.backends import Backend
from gradwire.engine.compiler import Program
from gradwire.engine.graph import BATCH, TensorGraph, TensorType, ops, random
from gradwire.nodes.declaration import IMAGE, WireType
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.lowering.fragments import fragment_of
from support.samples import write_shapes

PICTURE = np.random.default_rng(0).normal(size=(11, 11, 3))
RAMPS = np.stack([*np.mgrid[-5:6, -5:6], np.zeros((11, 11))], axis=-1)


def changed(name, picture=PICTURE, step=0, **settings):
    graph, wire = TensorGraph(), WireType(TensorType((BATCH, *picture.shape)), IMAGE)
    fragment = fragment_of(REGISTRY[name].parse(settings), (wire,), True, None, None)
    graph.outputs = fragment.splice(graph, "node", [graph.leaf(ops.Input("x", wire.tensor))])
    program = Program(graph, 400, Backend("float64"), {})
    program.run({"x": picture, ops.STEP_KEY: random.key_for(0, step)})
    return program.results()["output"]


def counts(results, forms):
    return [sum(np.allclose(result, form) for result in results) for form in forms]


@pytest.mark.parametrize(
    ("direction", "forms"),
    [
        ("left_right", [PICTURE, PICTURE[:, ::-1]]),
        ("up_down", [PICTURE, PICTURE[::-1]]),
        ("any", [np.rot90(side, turns) for side in (PICTURE, PICTURE[::-1]) for turns in range(4)]),
    ],
)
def test_flips_come_evenly_and_blur_nothing(direction, forms):
    found = counts(changed("random_flip", direction=direction), forms)
    assert sum(found) == 400
    assert min(found) > 0.7 * 400 / len(forms)


def test_shifts_are_whole_pixels_with_a_mirrored_edge():
    padded = np.pad(PICTURE, ((1, 1), (1, 1), (0, 0)), "reflect")
    found = counts(changed("random_shift"), [padded[y : y + 11, x : x + 11] for y in range(3) for x in range(3)])
    assert (sum(found), min(found) > 25) == (400, True)


def test_a_crop_stays_inside_and_a_rotation_within_its_angle():
    cropped = changed("random_crop", RAMPS, smallest=0.5)
    slopes = np.diff(cropped[..., 0], axis=1)
    assert np.ptp(slopes, axis=(1, 2)).max() < 1e-9
    assert (slopes.min(), slopes.max()) == pytest.approx((0.5, 1), abs=0.01)
    down, across = changed("random_rotation", RAMPS, degrees=30)[:, 5, 7, :2].T
    assert np.hypot(down, across) == pytest.approx(2)
    assert np.degrees(np.arctan2(down, across))[[down.argmin(), down.argmax()]] == pytest.approx([-30, 30], abs=1)


def test_colour_and_noise_have_the_strength_that_is_set():
    lifts = changed("random_colour", brightness=0.5, contrast=0, saturation=0) - PICTURE
    assert np.ptp(lifts, axis=(1, 2, 3)).max() < 1e-9
    assert (lifts.min(), lifts.max()) == pytest.approx((-0.5, 0.5), abs=0.02)
    paled = changed("random_colour", brightness=0, contrast=0, saturation=1)
    assert np.allclose(paled.mean(axis=3), PICTURE.mean(axis=2))
    noise = changed("noise", deviation=0.3) - PICTURE
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.3), abs=0.005)
    assert not np.allclose(changed("noise"), changed("noise", step=1))


@pytest.mark.parametrize("with_mask", [True, False])
def test_a_mask_must_move_with_its_image(with_mask):
    builder = api.GraphBuilder(epochs=30, batch_size=8, learning_rate=0.05)
    data = builder.add("images", path=write_shapes())
    moved = builder.add("random_shift", *[data, data["target"]][: 1 + with_mask], share=0.4, with_mask=with_mask)
    builder.add(
        "cross_entropy", builder.add("dense", moved, units="target"), moved["mask"] if with_mask else data["target"]
    )
    problems = [problem["message"] for problem in api.check(builder.graph)["problems"]]
    assert ["but not its mask" in problem for problem in problems] == [True] * (not with_mask)
    assert (api.train(builder.graph)["validation"]["iou"] > 0.99) == with_mask


def test_a_resized_crop_stays_inside_with_the_area_and_aspect_that_are_set():
    cropped = changed("random_resized_crop", RAMPS, smallest_area=0.3, aspect=2)
    down, across = np.diff(cropped[..., 0], axis=1), np.diff(cropped[..., 1], axis=2)
    assert max(np.ptp(slopes, axis=(1, 2)).max() for slopes in (down, across)) < 1e-9
    areas, ratios = down[:, 0, 0] * across[:, 0, 0], down[:, 0, 0] / across[:, 0, 0]
    assert np.quantile(areas, [0, 0.5, 1]) == pytest.approx([0.3, 0.65, 1], abs=0.04)
    assert np.log2([ratios.min(), ratios.max()]) == pytest.approx([-1, 1], abs=0.1)


def test_erasing_blanks_one_rectangle_in_its_share_of_the_images():
    erased = changed("random_erasing", np.ones((40, 30, 1)), probability=0.75, smallest_area=0.1)[..., 0] == 0
    assert np.array_equal(erased, erased.any(axis=2)[:, :, None] & erased.any(axis=1)[:, None])
    areas = erased.mean(axis=(1, 2))
    assert (areas > 0).mean() == pytest.approx(0.75, abs=0.06)
    assert (areas[areas > 0].min(), areas.max()) == pytest.approx((0.1, 0.33), abs=0.03)
    with pytest.raises(api.GradwireError, match="smallest area is above the largest"):
        changed("random_erasing", smallest_area=0.5)
