"""The views of a small trained network: its boundary, gradients and costs."""

import numpy as np
import pytest

from support.views import view_of

pytestmark = pytest.mark.slow


def test_the_boundary_gradients_and_costs_of_a_small_network(spirals):
    user, views = spirals, spirals.window.views
    user.train()
    boundary = views.activations.chart.picture
    across, up, classes = boundary.beneath.T
    side = len(boundary.values)
    assert (
        np.mean(boundary.values[((1 - up) * side).astype(int), (across * side).astype(int)].argmax(axis=1) == classes)
        > 0.95
    )
    assert view_of(user, "dense_2", "Unit maps").values.shape == (side, side, 32)
    user.choose(views.activations.views, "Histogram")
    user.wait(lambda: len(views.activations.chart.histograms) > 1)
    assert views.activations.chart.histograms[-1].step == 2500 and views.activations.chart.histograms[-1].low == 0
    assert {line.gradient for line in user.scene.wires.values()} == {None}
    user.open_tab(views.right, "Gradients")
    sizes = {wire.source: line.gradient for wire, line in user.scene.wires.items()}
    assert sizes["dense_3"] == 1 and sizes["dense_1"] > 0 and sizes["toy_1"] is None
    user.open_tab(views.left, "Costs")
    summary = views.costs.model.summary
    rows = {line.id: summary.row(line) for line in views.costs.model.rows}
    assert sum(row.time or 0 for row in rows.values()) == pytest.approx(1) and rows["dense_2"].time > 0
    assert sum(row.memory or 0 for row in rows.values()) == summary.total.memory
    assert max(rows, key=lambda name: rows[name].memory or 0) == "dense_2"
