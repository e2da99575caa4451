"""The generated points in the plane."""

import numpy as np
import pytest

from gradwire.nodes.data import prepare
from gradwire.nodes.library.sources import Toy


@pytest.mark.parametrize("pattern", ["spirals", "moons", "circles"])
def test_toy_classes_are_apart_but_not_by_a_line(pattern):
    batch = (data := prepare(Toy(pattern=pattern).source()).train).take(np.arange(len(data)))
    points, labels = batch["features"], batch["target"]
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(len(points))
    assert np.mean(labels[distances.argmin(axis=1)] == labels) > 0.98
    design = np.column_stack([points, np.ones(len(points))])
    assert np.mean((design @ np.linalg.lstsq(design, labels)[0] > 0.5) == labels) < 0.92
