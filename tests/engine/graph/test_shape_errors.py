"""Ops name the shapes that they cannot take."""

import pytest

from gradwire.engine.graph import BATCH, ShapeError, TensorGraph, TensorType, ops


def test_shapes_that_do_not_fit_are_named():
    graph = TensorGraph()
    a, b = (graph.leaf(ops.Input("x", TensorType((BATCH, 2, size)))) for size in (3, 4))
    with pytest.raises(ShapeError, match="2×3 and 2×4"):
        ops.Add()(a, b)
