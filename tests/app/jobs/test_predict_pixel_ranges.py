"""Arrays of images whose pixels have another range than those that a model was trained on."""

import numpy as np
import pytest

from gradwire.app import api
from support.samples import HEAD, chain

QUICK = {"epochs": 2, "device": "numpy", "threads": 1}
LABELS = np.arange(60) % 3
BYTES = np.random.default_rng(0).integers(0, 120, (60, 6, 6), np.uint8)
BYTES[np.arange(60), LABELS] += 120


def saved(name, pixels):
    np.savez(name, x=pixels, y=LABELS)
    return name


def trained_on(pixels):
    api.train(chain(("images", {"path": saved("train.npz", pixels)}), ("flatten", {}), HEAD), "m.gwmodel", **QUICK)
    return api.load_model("m.gwmodel")


def scores(model, pixels):
    return api.evaluate(model, saved("new.npz", pixels), device="numpy")


@pytest.mark.parametrize(
    ("known", "given"),
    [
        (BYTES, BYTES / 255),
        (BYTES, BYTES.astype(np.uint16) * 257),
        (BYTES / 255, BYTES.astype(np.float32)),
        (BYTES / 255, BYTES.astype(np.int64)),
    ],
)
def test_pixels_are_brought_to_the_range_of_the_model(known, given):
    model = trained_on(known)
    found = scores(model, given)
    assert found["loss"] == pytest.approx(scores(model, known)["loss"], rel=1e-4)
    assert "rescaled to the model's 0 to" in found["notices"][0]


@pytest.mark.parametrize("known", [(BYTES > 120).astype(np.uint8), (BYTES - 80.0) / 60])
def test_small_pixels_stay_if_the_training_images_had_such(known):
    assert not any("pixels" in notice for notice in scores(trained_on(known), (BYTES > 120) * 1.0)["notices"])


def test_a_range_that_no_usual_factor_explains_is_named():
    assert "scale them like the training images" in scores(trained_on(BYTES), BYTES / 127.5 - 1)["notices"][0]


def test_training_goes_on_with_floats_as_with_the_bytes_that_they_were():
    model = trained_on(BYTES)
    assert scores(model, BYTES / 255)["learned"] == scores(model, BYTES)["learned"] > 0
    api.train(model, "floats.gwmodel", data=saved("floats.npz", BYTES / 255), **QUICK)
    api.train(model, "bytes.gwmodel", data=saved("bytes.npz", BYTES), **QUICK)
    for name, values in api.load_model("floats.gwmodel").weights.items():
        np.testing.assert_array_equal(values, api.load_model("bytes.gwmodel").weights[name])
