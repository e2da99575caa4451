"""Views that must say what they show: their scales, names and warnings, on the screen and in saved figures."""

from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.editor.charts.export import PictureSize, chart_drawing
from gradwire.app.editor.plots.picture_chart import PictureChart
from gradwire.app.editor.views.evaluation.metric_table import MetricTable
from gradwire.app.inspection.pictures import Picture
from gradwire.app.inspection.sketches import ImageStyle
from gradwire.app.inspection.try_it import UserSample
from support.charts import press_save
from support.charts import texts_in as chart_texts
from support.samples import HEAD, chain, write_csv, write_reviews, written

pytestmark = pytest.mark.slow


def trying(user, graph, **training):
    set_settings(graph, {f"training.{key}": value for key, value in training.items()})
    user.open_graph(graph)
    user.train()
    user.open_tab(user.window.views.left, "Try it")
    return user.window.views.try_it


def tried(user):
    session = user.session
    user.wait(
        lambda: (
            session.state.activations.prediction and session.state.activations.attempt == session.watch.request.attempt
        )
    )
    return session.state.activations


def texts_in(path):
    return [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def texts_of(chart, width=None, height=None):
    chart_drawing(chart, PictureSize(width or chart.width(), height or chart.height(), 11)).save(Path("view.svg"))
    return texts_in("view.svg")


def saved(user, pane):
    Path("figure.svg").unlink(missing_ok=True)
    user.answering(pane.format_actions[".svg"].trigger, press_save, "figure")
    return texts_in("figure.svg")


def test_digits_are_read_from_a_black_seven_and_a_plain_one_and_explained_at_the_last_maps(user):
    page = trying(user, api.new(template="digits"), epochs=12)
    assert tried(user).explained.note.endswith("at max_pool_1")
    sketch = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(sketch).line([(40, 30), (140, 30), (75, 180)], "black", 6)
    sketch.save("seven.png")
    user.drop_file(Path("seven.png").absolute())
    assert tried(user).prediction.values.argmax() == 7 and page.caption.text().startswith("Inverted")
    user.session.watch.update(attempt=UserSample(strokes=(((0.5, 0.1), (0.5, 0.9)),)))
    assert tried(user).prediction.values[1] > 0.8 and page.caption.text().startswith("Your sample")
    user.document.reveal("conv2d_1")
    user.wait(lambda: user.session.state.activations.explained.note.endswith("at conv2d_1"))
    page.prediction.setFixedHeight(180)
    QApplication.processEvents()
    assert [text for text in chart_texts(page.prediction) if text.isdigit()] == list("0123456789")


def test_only_sketches_on_the_other_background_are_inverted():
    random, bars = np.random.default_rng(0), np.zeros((20, 12, 12, 1))
    bars[:, 2:10, 5:7] = 1
    dark_on_light = 255 - 255 * bars[0, ..., 0]
    np.testing.assert_allclose(ImageStyle.of(bars).invert(dark_on_light), bars[0], atol=0.1)
    assert ImageStyle.of(bars).invert(255 - dark_on_light) is None
    assert ImageStyle.of(bars).invert(np.full((9, 9), 255.0)) is None
    assert ImageStyle.of(bars).invert(255 * random.random((30, 30)) ** 0.5) is None
    assert ImageStyle.of(random.random((20, 12, 12, 1)) ** 2).invert(dark_on_light) is None


def test_grad_cam_of_a_mask_explains_a_class_that_is_not_the_background(user):
    convolutions = ("conv2d", {"filters": 8, "activation": "relu"}), ("conv2d", {"filters": "target"})
    shapes = "images", {"path": "sample:shapes", "class_names": ["ground", "disc", "square"]}
    trying(user, chain(shapes, *convolutions), epochs=3, learning_rate=0.03)
    seen = tried(user)
    assert seen.explained.note in ("For disc, at conv2d_1", "For square, at conv2d_1")
    ground = seen.prediction.values.argmax(axis=2) == 0
    assert seen.explained.values[~ground].mean() > 2 * seen.explained.values[ground].mean()


def test_a_generator_offers_no_input(user):
    page = trying(user, api.new(template="gan"), epochs=1)
    tried(user)
    assert not any(widget.isVisible() for widget in (page.pad, page.choose, page.given)) and not page.takes_image
    assert page.prediction.title == "Generated" and "random numbers" in page.caption.text()
    user.settle()
    assert page.prediction.height() > 0.7 * page.height()


def test_unknown_words_are_shown_as_typed_and_no_text_has_no_prediction(user):
    texts = "table", {"path": write_reviews(), "target": "label", "features": False, "types": {"review": "text"}}
    page = trying(user, chain(texts, ("embedding", {"size": 8}), "mean_over_time", HEAD), epochs=1)
    tried(user)
    page.fields["review"].setPlainText("great zzyzx")
    explained = tried(user).explained
    assert (explained.names, explained.unknown) == (("great", "zzyzx"), (1,)) and "Grey words" in explained.note
    assert {"great", "[zzyzx]"} <= set(texts_of(user.window.views.activations.chart))
    page.fields["review"].setPlainText(" ")
    assert "Type some text" in tried(user).trouble and page.prediction.picture is None


def test_fields_are_legible_and_numbers_out_of_range_are_pointed_out(user):
    rows = [(float(np.float32(0.201 + row)), f"2024-03-{row % 28 + 1:02} 15:00:00", row % 2) for row in range(3)] * 30
    table = "table", {"path": write_csv("rows.csv", "x,at,y", rows), "target": "y"}
    page = trying(user, chain(table, HEAD), epochs=1)
    tried(user)
    assert page.fields["x"].text()[1:] == ".201"
    user.wait(lambda: page.fields["x"].width() > 2 * page.fields["x"].x() > 0)
    user.enter(SimpleNamespace(editor=page.fields["x"]), "1e39")
    assert "1e39 is too large for x" in tried(user).trouble and page.prediction.picture is None
    user.enter(SimpleNamespace(editor=page.fields["x"]), "5000")
    assert tried(user).prediction.values.sum() == pytest.approx(1) and '"x" is far outside' in page.caption.text()
    user.enter(SimpleNamespace(editor=page.fields["x"]), "12%")
    assert tried(user).prediction is not None and '"x" has a % that it lacked in training' in page.caption.text()


def test_a_short_run_has_histograms_throughout_and_figures_that_stand_alone(user):
    trying(user, api.new(template="spirals"), batch_size=48)
    views, last = user.window.views, user.session.state.history.last_step
    steps = [one.step for one in user.session.state.diagnostics.histograms["weights"]]
    assert len(steps) > 8 and np.diff(steps).max() < last / 3
    tried(user)
    assert not {"Clear", "Picture…"} & set(saved(user, views.left))
    assert {"this sample", "x", "y", "P(B)", "-1", "1"} <= set(texts := saved(user, views.right))
    assert any(text.startswith("Boundary · The whole network") for text in texts)
    user.document.reveal("dense_2")
    user.wait(lambda: views.activations.caption.text().startswith("dense_2"))
    assert any(text.startswith("Output · dense_2 · sample 1") for text in saved(user, views.right))
    user.open_tab(views.left, "Evaluation")
    user.wait(lambda: views.evaluation.answer)
    texts = saved(user, views.left)
    assert {"Confusion matrix", "True class", "Predicted class"} <= set(texts) and "Confusion" not in texts
    user.open_tab(views.left, "Curves")
    assert {"Step", "Loss (log scale)"} <= set(saved(user, views.left))
    user.answering(views.left.format_actions[".csv"].trigger, "curves")
    assert [float(row["epoch"]) for row in written("curves.csv") if row["validation loss"]] == list(range(1, 101))


def test_forecasts_notes_and_metrics_are_written_in_full(user):
    view, curves = PictureChart(), np.arange(24.0)[:, None] + [90, 110, 95, 100]
    view.set_picture(Picture("lines", curves, 4, ("low", "high", "true", "predicted")))
    assert {"Steps ahead", "predicted", "true", "interval", "100"} <= set(texts_of(view, 300, 240))
    view.set_picture(Picture("words", np.ones(1), 0, ("good",), note="blue for positive, orange against"))
    assert "against" in " ".join(texts_of(view, 150, 240))
    (table := MetricTable()).show_metrics({"r2": 0.9027, "baseline": {"r2": -3.552e-06}}, "r2", "the mean")
    assert table.rows == [("R²", "0.9027", "0")]
