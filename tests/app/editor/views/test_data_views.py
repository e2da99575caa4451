"""The Data, Rows, Evaluation and Samples tabs."""

import threading
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gradwire.app import api
from gradwire.app.editor.panels.data_overview import ClassCounts, Thumbnails
from gradwire.nodes.runtime.images import decoding
from support.charts import Mouse
from support.samples import write_photos, write_rare, write_reviews, write_sales, written

pytestmark = pytest.mark.slow


def drop(user, path):
    before = user.graph
    user.drop_file(Path(path).absolute())
    user.wait(lambda: user.graph is not before)
    user.settle()


def train_and_evaluate(user, epochs=3):
    user.document.configure(None, {"epochs": epochs})
    user.session.options.set_speed("Full speed")
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.result)
    user.open_tab(user.window.views.left, "Evaluation")
    user.wait(lambda: user.window.views.evaluation.answer)
    return user.window.views.evaluation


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
    user.wait(lambda: np.isclose(-np.log(user.session.state.activations.thumbnails["dense_3"].values[1]), worst.error))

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


def test_choosing_the_threshold_is_offered_for_a_rare_class(user):
    drop(user, write_rare())
    assert not user.window.data_panel.threshold.isVisible()
    user.document.configure("cross_entropy_1", {"threshold_for": "fixed"})
    user.click(user.window.data_panel.threshold)
    assert user.graph.nodes["cross_entropy_1"].settings == {"threshold_for": "balanced_accuracy"}


def test_photos_show_with_their_augmentation_and_a_folder_is_predicted(user):
    write_photos("set/train")
    write_photos("set/test", count=2, seed=1)
    drop(user, "set")
    panel = user.window.data_panel
    originals = panel.pictures.findChild(Thumbnails).pictures
    original, *changed = panel.augmented.findChild(Thumbnails).pictures[:4]
    assert np.array_equal(original, originals[0])
    assert not all(np.array_equal(original, other) for other in changed)
    page = train_and_evaluate(user, 1)
    user.choose(page.parts, "test")
    user.wait(lambda: page.answer.charts.rows == 4)
    assert page.answer.samples[0].card.picture.shape == (32, 32, 3)
    user.answering(lambda: user.press("Ctrl+Shift+P"), Path("set/test").absolute(), Path("out").absolute())
    user.wait(lambda: "Wrote 4 rows" in user.message)


def test_a_table_becomes_a_forecast_in_the_data_tab(user):
    drop(user, write_sales())
    panel = user.window.data_panel
    user.choose(panel.task, "forecast")
    user.wait(lambda: "series_1" in user.graph.nodes)
    user.settle()
    assert {name: role.currentText() for name, role in panel.columns.roles.items()} == {
        "day": "time",
        "shop": "series",
        "offer": "input",
        "units": "target",
    }
    user.choose(panel.columns.roles["offer"], "known")
    user.settle()
    page = train_and_evaluate(user)
    assert (page.chart.view, page.answer.charts.curves.shape[1:]) == ("Forecast", (7, 5))
    charts = page.answer.charts
    assert charts.series in ("small", "large") and list(charts.starts) == sorted(set(charts.starts))
    for shop, least, most in (("large", 1500, 7000), ("small", 15, 70)):
        user.choose(page.series, shop)
        user.wait(lambda shop=shop: page.answer.charts.series == shop)
        truth = page.answer.charts.curves[..., 0]
        assert least < truth.min() < truth.max() < most and page.answer.charts.metrics == charts.metrics
    assert user.scene.nodes["dense_4"].picture.kind == "lines"
    user.open_tab(user.window.views.right, "Samples")
    samples = user.window.views.samples
    user.click(samples.viewport().mapTo(user.window, samples.visualItemRect(samples.item(1)).center()))
    user.wait(page.latest.isVisible)
    assert page.chart.spec.title.replace(",", "") == f"Forecast of units for {samples.samples[1].card.name}"
    assert samples.currentRow() == 1
    user.click(page.latest)
    user.wait(lambda: "successive forecasts" in page.chart.spec.title)
    user.window.grab()
    user.choose(page.views, "Residuals")
    user.window.grab()
    assert not page.series.isVisible()

    user.open_tab(user.window.views.left, "Try it")
    page = user.window.views.try_it
    user.wait(lambda: page.forecast.spec and page.contributions.chart.spec)
    first = page.forecast.spec.title
    user.click(page.next)
    user.wait(lambda: page.caption.text().startswith("Validation sample 2"))
    assert page.forecast.spec.title != first and not page.prediction.isVisible()


def test_text_shows_on_the_canvas_without_its_padding(user):
    drop(user, write_reviews())
    train_and_evaluate(user, 1)
    text, embedded = (user.scene.nodes[name].picture for name in ("table_1", "embedding_1"))
    assert {"great", "awful"} & set(text.names)
    assert len(embedded.values) == len(text.names)


def test_reading_shows_progress_and_can_be_cancelled(spirals, monkeypatch):
    user, go_on, decode = spirals, threading.Event(), decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *given: go_on.wait(20) and decode(*given))
    user.drop_file(Path(write_photos(count=40)).absolute())
    status = user.window.statusBar()
    user.wait(lambda: status.stage.text() == "Decoding images")
    user.click(status.cancel)
    go_on.set()
    user.wait(lambda: not user.document.background.busy_with("starter"))
    assert "toy_1" in user.graph.nodes
    assert not status.loading.isVisible()
