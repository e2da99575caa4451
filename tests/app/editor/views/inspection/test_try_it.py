"""The Try it tab, with typed, drawn and dropped samples."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.inspection.try_it import UserSample
from support.charts import texts_in
from support.own_data import evaluation
from support.samples import (
    HEAD,
    chain,
    write_csv,
    write_reviews,
)
from support.views import (
    predicted_class,
    saved_chart_texts,
    template,
    train_and_try,
    try_it_result,
)

pytestmark = pytest.mark.slow


def test_an_edited_row_is_predicted_as_from_a_file_and_columns_are_ranked(user):
    random = np.random.default_rng(0)
    rows = [
        (round(x, 2), round(noise, 2), "ab"[row % 2], round(5 * x + row % 2, 2))
        for row, (x, noise) in enumerate(random.normal(size=(300, 2)))
    ]
    table = "table", {"path": write_csv("rows.csv", "x,noise,kind,y", rows), "target": "y"}
    user.open_graph(chain(table, HEAD, loss="squared_error", learning_rate=0.05, epochs=30))
    user.train()
    user.open_tab(user.window.views.left, "Try it")
    page = user.window.views.try_it
    assert {one.column for one in try_it_result(user).contributions.columns} == {"x", "kind", "noise"}
    user.enter(SimpleNamespace(editor=page.fields["x"]), "two")
    assert "x needs a number" in try_it_result(user).error and "x needs a number" in page.caption.text()
    for name, text in (("x", "2"), ("noise", "0")):
        user.enter(SimpleNamespace(editor=page.fields[name]), text)
    user.choose(page.fields["kind"], "b")
    model = api.load_model(user.session.state.run.folder / "checkpoints/last.gwmodel")
    (wanted,) = model.predict(write_csv("one.csv", "x,noise,kind", [(2, 0, "b")])).values()
    (shown,) = try_it_result(user).prediction.values
    assert shown == pytest.approx(wanted.item(), rel=1e-5) and shown == pytest.approx(11, abs=0.1)
    user.wait(lambda: page.contributions.chart.spec.y.names == ["x = 2", "kind = b", "noise = 0"])
    assert try_it_result(user).contributions.prediction == pytest.approx(shown, rel=1e-5)

    page = evaluation(user)
    user.choose(page.views, "Permutation importance")
    user.wait(lambda: page.measured and page.measured.done == 1)
    assert page.importance.chart.spec.y.names == ["x", "kind", "noise"]


def draw_small_seven_in_a_corner(user):
    pad = user.window.views.try_it.pad
    for stroke in (((0.1, 0.1), (0.4, 0.1)), ((0.4, 0.1), (0.2, 0.55))):
        on_pad = [pad.sheet.topLeft() + QPointF(*point) * pad.sheet.width() for point in stroke]
        user.drag(*(pad.mapTo(user.window, point.toPoint()) for point in on_pad))


def test_a_small_seven_drawn_in_a_corner_reads_as_seven(user):
    train_and_try(user, api.new(template="digits"), epochs=12)
    try_it_result(user)
    draw_small_seven_in_a_corner(user)
    seen = try_it_result(user)
    assert len(seen.attempt.strokes) == 2 and predicted_class(seen) == "7"


def test_a_drawing_is_predicted_again_as_training_goes_on(user):
    user.open_graph(template("digits", epochs=100_000))
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.history.last_step > 0)
    user.open_tab(user.window.views.left, "Try it")
    before = try_it_result(user).thumbnails["conv2d_1"].values
    draw_small_seven_in_a_corner(user)
    seen = try_it_result(user)
    assert len(seen.attempt.strokes) == 2 and not np.allclose(seen.thumbnails["conv2d_1"].values, before)
    user.wait(lambda: user.session.state.activations.step > seen.step)
    assert user.session.state.activations.attempt == seen.attempt


def test_digits_are_read_from_a_black_seven_and_a_plain_one_and_explained_at_the_last_maps(user):
    page = train_and_try(user, api.new(template="digits"), epochs=12)
    assert try_it_result(user).explained.note.endswith("at max_pool_1")
    sketch = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(sketch).line([(40, 30), (140, 30), (75, 180)], "black", 6)
    sketch.save("seven.png")
    user.drop_file(Path("seven.png").absolute())
    assert try_it_result(user).prediction.values.argmax() == 7 and page.caption.text().startswith("Inverted")
    user.session.watch.update(attempt=UserSample(strokes=(((0.5, 0.1), (0.5, 0.9)),)))
    assert try_it_result(user).prediction.values[1] > 0.8 and page.caption.text().startswith("Your sample")
    user.document.reveal("conv2d_1")
    user.wait(lambda: user.session.state.activations.explained.note.endswith("at conv2d_1"))
    page.prediction.setFixedHeight(180)
    QApplication.processEvents()
    assert [text for text in texts_in(page.prediction) if text.isdigit()] == list("0123456789")


def test_a_generator_offers_no_input(user):
    page = train_and_try(user, api.new(template="gan"), epochs=1)
    try_it_result(user)
    assert not any(widget.isVisible() for widget in (page.pad, page.choose, page.given)) and not page.takes_image
    assert page.prediction.title == "Generated" and "random numbers" in page.caption.text()
    user.settle()
    assert page.prediction.height() > 0.7 * page.height()


def test_unknown_words_are_shown_as_typed_and_no_text_has_no_prediction(user):
    texts = "table", {"path": write_reviews(), "target": "label", "features": False, "types": {"review": "text"}}
    page = train_and_try(user, chain(texts, ("embedding", {"size": 8}), "mean_over_time", HEAD), epochs=1)
    try_it_result(user)
    page.fields["review"].setPlainText("great zzyzx")
    explained = try_it_result(user).explained
    assert (explained.names, explained.unknown) == (("great", "zzyzx"), (1,)) and "Grey words" in explained.note
    assert {"great", "[zzyzx]"} <= set(saved_chart_texts(user.window.views.activations.chart))
    page.fields["review"].setPlainText(" ")
    assert "Type some text" in try_it_result(user).error and page.prediction.picture is None


def test_fields_are_legible_and_numbers_out_of_range_are_pointed_out(user):
    rows = [(float(np.float32(0.201 + row)), f"2024-03-{row % 28 + 1:02} 15:00:00", row % 2) for row in range(3)] * 30
    table = "table", {"path": write_csv("rows.csv", "x,at,y", rows), "target": "y"}
    page = train_and_try(user, chain(table, HEAD), epochs=1)
    try_it_result(user)
    assert page.fields["x"].text()[1:] == ".201"
    user.wait(lambda: page.fields["x"].width() > 2 * page.fields["x"].x() > 0)
    user.enter(SimpleNamespace(editor=page.fields["x"]), "1e39")
    assert "1e39 is too large for x" in try_it_result(user).error and page.prediction.picture is None
    user.enter(SimpleNamespace(editor=page.fields["x"]), "5000")
    assert (
        try_it_result(user).prediction.values.sum() == pytest.approx(1) and '"x" is far outside' in page.caption.text()
    )
    user.enter(SimpleNamespace(editor=page.fields["x"]), "12%")
    assert (
        try_it_result(user).prediction is not None and '"x" has a % that it lacked in training' in page.caption.text()
    )
