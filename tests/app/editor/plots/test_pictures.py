"""The charts of activations, weights and gradients, fed with made-up values."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QFontMetricsF
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.charts import Image
from gradwire.app.editor.charts.table import table_of
from gradwire.app.editor.plots.picture_chart import PictureChart
from gradwire.app.editor.widgets.theme import font
from gradwire.app.inspection.pictures import DETAIL, Example, Kind, Picture
from gradwire.app.runs.diagnostics.layer_stats import Histogram
from support.charts import Mouse, texts_in

RANDOM = np.random.default_rng(0)
WORDS = ("a", "<b>good</b>", "film")
POINTS = np.array([[0.2, 0.2, 0], [0.8, 0.3, 1], [0.5, 0.9, 0]])
EXAMPLES = tuple(Example(place + 10, f"Sample {place + 11}: cat", np.zeros((4, 4, 1), np.uint8)) for place in range(3))
PLANE = {"beneath": POINTS, "spans": ((-2, 2), (10, 14)), "axes": ("x", "y"), "examples": EXAMPLES}


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


PICTURES = {
    "image": Picture("image", normal(2, 6, 6, 3), 3),
    "maps": Picture("maps", normal(4, 5, 7), 7),
    "map": Picture("map", normal(4, 4), 7, ("Channel 2",)),
    "filters": Picture("filters", normal(5, 3, 3, 1), 0),
    "kernels": Picture("kernels", normal(2, 3, 3, 1), 0, labels=("a", "b"), beneath=normal(8, 8), pixel=(1, 2)),
    "gallery": Picture("gallery", normal(2, 8, 6, 6, 1), 0, labels=("Original", "Reconstruction")),
    "heat": Picture("heat", RANDOM.random((4, 4)), 0, beneath=normal(8, 8, 3)),
    "boundary": Picture("boundary", RANDOM.dirichlet([1] * 3, (6, 6)), 0, WORDS, probe=(0.5, 0.5), **PLANE),
    "points": Picture("points", POINTS, 2, WORDS[:2], examples=EXAMPLES),
    "matrix": Picture("matrix", normal(4, 6), 0),
    "steps": Picture("steps", normal(3, 8), 8, WORDS),
    "attention": Picture("attention", RANDOM.dirichlet([1] * 3, (2, 3)), 0, WORDS, WORDS),
    "lines": Picture("lines", np.arange(24.0)[:, None] + [90, 110, 95, 100], 4, ("low", "high", "true", "predicted")),
    "text": Picture("text", np.arange(3), 3, WORDS, unknown=(2,)),
    "words": Picture("words", np.array([0.1, 1, -0.3]), 0, WORDS),
    "bars": Picture("bars", normal(40), 40),
    "classes": Picture("classes", np.array([0.1, 0.7, 0.2]), 3, WORDS),
    "shares": Picture("shares", np.array([0.1, 0.7, 0.2]), 3, WORDS),
    "numbers": Picture("numbers", np.array([207420.0, -3]), 2, ("predicted", "true")),
    "sizes": Picture("sizes", np.array([0, 1e-7, 1]), 0, WORDS),
}


@pytest.fixture
def view(themed, qtbot):
    view = PictureChart()
    qtbot.addWidget(view)
    view.resize(420, 200)
    with qtbot.waitExposed(view):
        view.show()
    return view


def tiling_of(view):
    return view.spec.layers[0].key


def emissions(signal):
    found = []
    signal.connect(lambda *values: found.append(values))
    return found


@pytest.mark.parametrize("kind", get_args(Kind))
def test_every_kind_has_a_titled_chart_and_numbers_even_when_tiny(view, kind):
    view.set_picture(PICTURES[kind])
    header, *rows = table_of(view.spec, view.layers)
    assert view.spec.title and rows and {len(row) for row in rows} == {len(header)}
    view.resize(100, 80)
    assert not view.grab().isNull()


@pytest.mark.parametrize("factor", [0, 1e37])
def test_dead_and_exploded_values_are_drawn(view, factor):
    for kind in ("image", "maps", "map", "filters", "matrix", "attention", "bars", "numbers", "sizes", "lines"):
        view.set_picture(replace(PICTURES[kind], values=PICTURES[kind].values * factor))
        assert not view.grab().isNull() and np.isfinite([*view.coords.x_span, *view.coords.y_span]).all()
    view.set_picture(histograms=[Histogram.of(1, normal(50) * factor)])
    assert not view.grab().isNull()


def test_many_maps_are_one_image_whose_bar_and_tip_give_the_real_values(view):
    values = np.abs(normal(128, 100, 130))
    values[6, 8, 77] = 250
    view.resize(1500, 900)
    view.set_picture(Picture("maps", values, 130).within(DETAIL))
    (image,) = view.spec.layers
    assert isinstance(image, Image) and view.renderer.color_bar.scale.high == np.nanmax(image.values) == 250
    mouse, place = Mouse(view), tiling_of(view).centre(77, 3, 4)
    mouse.wheel(place, 8)
    assert mouse.hover(place) == ["Channel 78", "Row 7, column 9", "Activation: 250"]


def test_a_click_chooses_a_map_and_a_double_click_only_resets_the_zoom(view, qtbot):
    view.set_picture(PICTURES["maps"])
    mouse, chosen, place = Mouse(view), emissions(view.tile_chosen), tiling_of(view).centre(5, 1, 2)
    mouse.click(place)
    assert chosen == [(5, 1.5 / 4, 2.5 / 5)]
    interval = QApplication.doubleClickInterval()
    QApplication.setDoubleClickInterval(60)
    try:
        mouse.wheel(place, 2)
        with QSignalBlocker(view._click_timer):  # However slowly the two clicks come, they are one gesture.
            mouse.double_click(place)
        view._click_timer.timeout.emit()
        assert len(chosen) == 1 and not any(view.zoom)
        mouse.wheel(place, 2)
        mouse.click(place)
        qtbot.waitUntil(lambda: len(chosen) == 2)
    finally:
        QApplication.setDoubleClickInterval(interval)


def test_the_zoom_survives_new_values_but_not_another_subject(view):
    view.set_picture(PICTURES["maps"])
    Mouse(view).wheel(tiling_of(view).centre(1, 1, 1), 3)
    view.set_picture(Picture("maps", normal(4, 5, 7), 7))
    assert any(view.zoom)
    view.subject = "another node"
    view.set_picture(view.picture)
    assert not any(view.zoom)


@pytest.mark.parametrize(("kind", "place"), [("points", (0.8, 0.3)), ("boundary", (1.2, 11.2))])
def test_a_point_shows_its_sample_and_a_click_chooses_it(view, kind, place):
    view.set_picture(PICTURES[kind])
    mouse, chosen = Mouse(view), emissions(view.sample_chosen)
    assert mouse.hover(place) == ["<b>good</b>", "Sample 12: cat"] and view.tip.image.width() == 4
    mouse.click(place)
    assert chosen == [(11,)]


def test_the_colours_of_two_classes_meet_at_the_threshold_and_the_top_row_is_up(view):
    second = np.linspace(0.9, 0.1, 5)[:, None] * np.ones(5)
    view.set_picture(Picture("boundary", np.dstack([1 - second, second]), 0, ("no", "yes"), threshold=0.3, **PLANE))
    assert Mouse(view).hover((-1.6, 13.6)) == ["yes: 90 %", "no: 10 %"]
    scale = view.renderer.color_bar.scale
    assert (scale.title, scale.colors[1]) == ("P(yes)", "canvas") and 0.3**scale.power == pytest.approx(0.5)


def test_a_thinned_matrix_keeps_its_rows_and_columns_numbers(view):
    values = np.arange(12.0).reshape(3, 4)
    view.set_picture(Picture("matrix", values, 0, axes=("Input", "Unit"), quantity="Weight", skip=(2, 10)))
    assert Mouse(view).hover((25, 3.5)) == ["Unit: 3", "Input: 21", "Weight: 6"]


def test_of_many_classes_the_likeliest_are_in_view(view):
    shares = np.full(77, 0.005)
    shares[60] = 0.62
    view.set_picture(Picture("classes", shares, 77, tuple(f"class {place}" for place in range(77))))
    assert view.renderer.y_axis.ticks[0][1] == "class 60" and "62 %" in texts_in(view)


def test_a_ridge_gives_its_step_and_bin(view):
    view.set_picture(histograms=[Histogram(step, 0, 4, np.array([0.1, 0.6, 0.2, 0.1])) for step in (10, 2000)])
    ridge = view.spec.layers[-1]
    assert Mouse(view).hover((1.5, ridge.ys[2])) == ["Step 2,000", "1 to 2", "60 % of the values"]


def test_a_long_note_is_written_in_full_below_the_chart(view):
    note = "Blue speaks for a class with a long name 😀, and orange against. Grey words are not in the vocabulary."
    view.resize(170, 240)
    view.set_picture(Picture("words", np.ones(1), 0, ("good",), note=note))
    lines = [text for text in view.renderer.texts.texts if text.area.top() >= view.coords.area.bottom()]
    assert " ".join(line.text for line in lines) == note and lines[-1].area.bottom() <= view.height()
    assert all(QFontMetricsF(font(11)).horizontalAdvance(line.text) <= line.area.width() for line in lines)


@pytest.mark.parametrize("height", [100, 108, 121, 135])
def test_every_bar_in_a_low_view_has_its_value(themed, qtbot, height):
    qtbot.addWidget(view := PictureChart())
    view.setFixedSize(400, height)
    view.set_picture(Picture("classes", np.linspace(0.2, 0.02, 10), 10, tuple("abcdefghij")))
    with qtbot.waitExposed(view):
        view.show()
    QApplication.processEvents()
    texts = texts_in(view)
    assert sum("%" in text for text in texts) == sum(text in "abcdefghij" for text in texts if text) >= 7


def test_attention_names_every_token_in_the_narrow_pane_of_a_small_window(user):
    user.window.resize(1280, 720)
    user.window.files.new("spirals")
    user.window.navigator.show_view("Try it")
    user.settle()
    page, words = user.window.views.activations, tuple(f"word{place}" for place in range(14))
    page.attention.set_layers(["first", "second"], 0, 2)
    page.attention.show()
    page.chart.set_picture(Picture("attention", RANDOM.dirichlet([1] * 14, (2, 14)), 0, words, words))
    user.settle()
    plot = page.chart.renderer
    assert [text for _, text in plot.x_axis.ticks] == [text for _, text in plot.y_axis.ticks] == list(words)
