"""Bringing a sketch into the style of the training images."""

import numpy as np
import pytest

from gradwire.app.inspection.sketches import ImageStyle

pytestmark = pytest.mark.slow


def test_only_sketches_on_the_other_background_are_inverted():
    random, bars = np.random.default_rng(0), np.zeros((20, 12, 12, 1))
    bars[:, 2:10, 5:7] = 1
    dark_on_light = 255 - 255 * bars[0, ..., 0]
    np.testing.assert_allclose(ImageStyle.of(bars).invert(dark_on_light), bars[0], atol=0.1)
    assert ImageStyle.of(bars).invert(255 - dark_on_light) is None
    assert ImageStyle.of(bars).invert(np.full((9, 9), 255.0)) is None
    assert ImageStyle.of(bars).invert(255 * random.random((30, 30)) ** 0.5) is None
    assert ImageStyle.of(random.random((20, 12, 12, 1)) ** 2).invert(dark_on_light) is None
