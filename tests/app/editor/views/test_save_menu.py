"""Saving and copying the tabs: charts stand alone, and tables and lists come whole, on white."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.plots.picture_chart import PictureChart
from gradwire.app.editor.views.evaluation.metric_table import MetricTable
from gradwire.app.editor.widgets.table_picture import PrintedColumn, table_drawing
from gradwire.app.inspection.pictures import Picture
from support.charts import press_save
from support.samples import (
    written,
)
from support.views import (
    saved_chart_texts,
    saved_pane_texts,
    svg_texts,
    train_and_try,
    try_it_result,
)


def test_a_table_is_saved_beyond_what_is_in_view_in_each_format_and_copied(user):
    user.window.files.new("penguins")
    user.window.navigator.show_view("Rows")
    pane, model = user.window.views.left, user.window.views.rows.table.model()
    user.wait(model.rowCount)
    for suffix in (".png", ".svg", ".pdf"):
        user.answering(pane.save_menu.format_actions[suffix].trigger, "rows")
    last = [model.index(model.rowCount() - 1, place).data() for place in range(model.columnCount())]
    assert svg_texts("rows.svg")[-len(last) :] == last
    with Image.open("rows.png") as picture:
        assert picture.getpixel((0, 0)) == (255, 255, 255) and picture.height > 40 * model.rowCount()
    assert Path("rows.pdf").read_bytes().startswith(b"%PDF")
    user.window.navigator.show_view("Costs")
    pane.save_menu.actions()[0].trigger()
    assert b"Total" in QApplication.clipboard().mimeData().data("image/svg+xml").data()
    QApplication.clipboard().clear()


def test_a_very_long_table_says_where_it_ends_and_keeps_markup_as_text(themed):
    table_drawing("Names", [PrintedColumn("Name", [f"<b>{row}</b>" for row in range(500)])]).save(Path("names.svg"))
    assert svg_texts("names.svg")[-2:] == ["<b>199</b>", "The first 200 of 500 rows"]


@pytest.mark.slow
def test_every_view_saves_as_png_and_svg(spirals):
    user, views = spirals, spirals.window.views
    user.train()
    for pane, titles in (
        (views.left, ("Curves", "Evaluation", "Try it", "Costs", "Runs")),
        (views.right, ("Activations", "Weights", "Gradients", "Compare")),
    ):
        for title in titles:
            user.open_tab(pane, title)
            user.wait(
                lambda title=title: {
                    "Evaluation": views.evaluation.answer,
                    "Try it": user.session.state.activations.prediction,
                    "Weights": views.weights.chart.picture,
                    "Compare": views.compare.chart.curves,
                }.get(title, True)
            )
            for suffix in (".png", ".svg"):
                answers = [title] if title in ("Costs", "Runs") else [press_save, title]
                user.answering(pane.save_menu.format_actions[suffix].trigger, *answers)
            assert len(Image.open(f"{title}.png").getcolors(10**6)) > 50, title
            assert len(list(ElementTree.parse(f"{title}.svg").iter("{http://www.w3.org/2000/svg}text"))) > 1, title


@pytest.mark.slow
def test_a_short_run_has_histograms_throughout_and_figures_that_stand_alone(user):
    train_and_try(user, api.new(template="spirals"), batch_size=48)
    views, last = user.window.views, user.session.state.history.last_step
    steps = [one.step for one in user.session.state.diagnostics.histograms["weights"]]
    assert len(steps) > 8 and np.diff(steps).max() < last / 3
    try_it_result(user)
    assert not {"Clear", "Picture…"} & set(saved_pane_texts(user, views.left))
    assert {"this sample", "x", "y", "P(B)", "-1", "1"} <= set(texts := saved_pane_texts(user, views.right))
    assert any(text.startswith("Decision boundary · The whole network") for text in texts)
    user.document.reveal("dense_2")
    user.wait(lambda: views.activations.caption.text().startswith("dense_2"))
    assert any(text.startswith("Output · dense_2 · sample 1") for text in saved_pane_texts(user, views.right))
    user.open_tab(views.left, "Evaluation")
    user.wait(lambda: views.evaluation.answer)
    texts = saved_pane_texts(user, views.left)
    assert {"Confusion matrix", "True class", "Predicted class"} <= set(texts) and texts.count("Confusion matrix") == 1
    user.open_tab(views.left, "Curves")
    assert {"Step", "Loss (log scale)"} <= set(saved_pane_texts(user, views.left))
    user.answering(views.left.save_menu.format_actions[".csv"].trigger, "curves")
    assert [float(row["epoch"]) for row in written("curves.csv") if row["validation loss"]] == list(range(1, 101))


@pytest.mark.slow
def test_forecasts_notes_and_metrics_are_written_in_full(user):
    view, curves = PictureChart(), np.arange(24.0)[:, None] + [90, 110, 95, 100]
    view.set_picture(Picture("lines", curves, 4, ("low", "high", "true", "predicted")))
    assert {"Steps ahead", "predicted", "true", "interval", "100"} <= set(saved_chart_texts(view, 300, 240))
    view.set_picture(Picture("words", np.ones(1), 0, ("good",), note="blue for positive, orange against"))
    assert "against" in " ".join(saved_chart_texts(view, 150, 240))
    (table := MetricTable()).show_metrics({"r2": 0.9027, "baseline": {"r2": -3.552e-06}}, "r2", "the mean")
    assert table.rows == [("R²", "0.9027", "0")]
