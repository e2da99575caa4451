"""From a chart of a real run to its samples, and from its threshold to the model."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gradwire.app import api
from gradwire.app.editor.panels.data_overview import ClassCounts
from support.charts import Mouse
from support.own_data import drop
from support.samples import write_rare, written
from support.views import train_and_evaluate

pytestmark = pytest.mark.slow


def test_a_cell_opens_its_samples_and_a_dragged_threshold_goes_into_the_model(user):
    window = user.window
    drop(user, write_rare())
    assert window.data_panel.findChild(ClassCounts).counts == {"training": [67, 733], "validation": [17, 183]}
    assert window.views.rows.table.model().index(0, 1).data() == "rare"
    page = train_and_evaluate(user, 1)
    assert page.caption.text() == f"Best weights, step {user.session.state.result['best_step']}"
    assert (
        "Balanced accuracy",
        f"{100 * user.session.state.validation['balanced_accuracy']:.1f} %",
        "50.0 %",
    ) in page.metrics.rows

    chart, confused = page.chart, page.answer.charts.confusion[1, 0]
    Mouse(chart).click((0, 1))
    user.wait(lambda: page.answer.request.selection.cell)
    assert window.views.samples.isVisible()
    assert window.views.samples.caption.text() == f"{confused} × usual predicted as rare"
    assert {(found.truth, found.prediction.split()[0]) for found in window.views.samples.samples} == {("usual", "rare")}
    worst = window.views.samples.samples[0]
    assert written("rare.csv")[int(worst.card.name.split()[1]) - 2] == {"x": worst.card.facts["x"], "y": "usual"}
    spot = window.views.samples.viewport().mapTo(
        window, window.views.samples.visualItemRect(window.views.samples.item(0)).center()
    )
    QTest.mouseDClick(window.windowHandle(), Qt.MouseButton.LeftButton, pos=spot)
    user.wait(lambda: np.isclose(-np.log(user.session.state.activations.thumbnails["ensemble"].values[1]), worst.error))

    user.choose(page.views, "Precision–recall")
    dot = chart.spec.layers[-1]
    Mouse(chart).drag((dot.xs[0], dot.ys[0]), (0.2, 0.9))
    threshold = user.graph.nodes["cross_entropy_1"].settings["threshold"]
    user.wait(lambda: page.answer.charts.task.threshold == threshold)
    assert page.answer.charts.confusion[1, 0] < confused
    assert not user.session.live_edits.outdated
    user.answering(lambda: user.press("Ctrl+E"), "m")
    user.wait(Path("m.gwmodel").exists)
    assert api.evaluate("m.gwmodel", "rare.csv")["decision"] == {"positive": "rare", "threshold": threshold}
    user.press("Ctrl+Z")
    user.wait(lambda: page.answer.charts.confusion[1, 0] == confused)
    user.choose(page.classes, "usual")
    user.wait(lambda: page.answer.charts.task.positive == 1)
