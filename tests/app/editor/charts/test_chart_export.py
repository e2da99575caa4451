"""Copying and saving a chart alone."""

import re
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image as Pillow
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest

from gradwire.app.editor.charts import Axis, Bars, Boxes, ChartSpec, ColorScale, Image, Line, Points, size_dialog
from gradwire.app.editor.charts.export import PictureSize, chart_drawing
from gradwire.app.editor.widgets import theme
from support.charts import Mouse, press_save, texts_in
from support.samples import written
from support.user import User

MARKUP, FORMULA = "<b>bold</b> & <img src=x>", "=1+1"
SPEC = ChartSpec(
    f"Title {MARKUP}",
    Axis(f"Across {MARKUP}", titled_on_screen=False),
    Axis("Loss"),
    [Line([0, 1, 2], [4, 2, 1.5], name=MARKUP), Points([1], [3], 14, name=FORMULA, labels=["@row"], color="#ff0000")],
)
SIZE = PictureSize(900, 500, 16)


@pytest.fixture(autouse=True)
def first_size(monkeypatch):
    monkeypatch.setattr(size_dialog, "_remembered", size_dialog._Remembered())


def answering(action, *answers):
    User.answering(SimpleNamespace(), action, *answers)


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def type_size(dialog):
    for field, text in ((dialog.width_field, "800"), (dialog.height_field, "450"), (dialog.text_field, "14")):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text)
    press_save(dialog)


def test_users_text_stays_text_on_the_screen_and_in_a_file(show):
    chart = show(SPEC, 900)
    chart_drawing(chart, PictureSize(1800, 1000, 16)).save(Path("chart.svg"))
    assert any(text.startswith("<b>bold</b>") for text in texts_in(chart))
    assert Mouse(chart).hover((1, 2))[0] == MARKUP
    assert {f"Title {MARKUP}", f"Across {MARKUP}", FORMULA, "Loss"} <= set(svg_texts("chart.svg"))


def test_a_png_has_the_size_that_was_typed_and_is_white_in_the_dark_theme(show):
    assert theme.shown_theme() == "dark"
    mouse = Mouse(show(SPEC))
    answering(lambda: mouse.choose("Save as PNG"), type_size, "chart")
    pixels = np.asarray(Pillow.open("chart.png").convert("RGB"))
    assert pixels.shape == (450, 800, 3) and np.mean(pixels == 255) > 0.9 and theme.shown_theme() == "dark"
    assert (pixels == QColor(theme.colors_of("light")["accent"]).getRgb()[:3]).all(axis=2).sum() > 200


def test_svg_and_pdf_are_drawings_of_the_chosen_size(show):
    mouse = Mouse(show(SPEC))
    answering(lambda: mouse.choose("Save as SVG"), type_size, "chart")
    answering(lambda: mouse.choose("Save as PDF"), press_save, "chart")
    assert ElementTree.parse("chart.svg").getroot().get("viewBox") == "0 0 800 450"
    drawn = Path("chart.svg").read_text()
    assert not re.search("<image|non-scaling-stroke|clip-path", drawn) and 'sans-serif"' in drawn
    pdf = Path("chart.pdf").read_bytes()
    width, height = map(float, re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", pdf).groups())
    assert (width, height) == pytest.approx((600, 337.5), abs=1) and b"/Font" in pdf and b"/Subtype /Image" not in pdf


def test_cancelling_writes_nothing(show):
    mouse = Mouse(show(SPEC))
    answering(lambda: mouse.choose("Save as PNG"), lambda dialog: QTest.keyClick(dialog, Qt.Key.Key_Escape))
    assert list(Path().glob("*.png")) == []


def test_a_saved_chart_has_the_zoom_and_the_series_of_the_screen(show):
    mouse = Mouse(chart := show(SPEC))
    mouse.click_legend(FORMULA)
    mouse.drag((0.9, 2.1), (1.5, 1.7), Qt.KeyboardModifier.ShiftModifier)
    chart_drawing(chart, SIZE).save(Path("chart.svg"))
    texts = svg_texts("chart.svg")
    assert FORMULA not in texts and "1.8" in texts and "4" not in texts


def test_a_zoomed_map_stays_within_its_axes_in_an_svg_file(show):
    red = ColorScale(0, 1, ("#ff0000", "#ff0000"), bar=False)
    chart = show(ChartSpec("Map", Axis("x"), Axis("y"), [Image(np.ones((9, 9)), red)]))
    Mouse(chart).wheel((4, 4), 5)
    chart_drawing(chart, SIZE).save(Path("chart.svg"))
    image = QImage(900, 500, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        QSvgRenderer("chart.svg").render(painter)
    assert (image.pixelColor(450, 250).name(), image.pixelColor(2, 497).name()) == ("#ff0000", "#ffffff")


def test_a_slide_names_all_of_77_classes_and_leaves_out_the_selection(show):
    names = [f"kind {number}" for number in range(77)]
    layers = [Image(np.eye(77), ColorScale(0, 1)), Boxes([(0, 0, 1, 1)], color="#ff0000", saved=False)]
    chart = show(ChartSpec("Confusion", Axis(names=names), Axis(names=names, inverted=True), layers))
    chart_drawing(chart, size_dialog.last_size()).save(Path("chart.svg"))
    assert [text for text in svg_texts("chart.svg") if text.startswith("kind")] == names + names
    assert "#ff0000" not in Path("chart.svg").read_text()


def test_the_picture_is_copied_in_every_format(show, qapp):
    Mouse(show(SPEC)).choose("Copy picture")
    content = qapp.clipboard().mimeData()
    assert qapp.clipboard().image().size().toTuple() == (1920, 1080)
    assert b"<svg" in content.data("image/svg+xml").data() and content.data("application/pdf").startsWith(b"%PDF")
    qapp.clipboard().clear()


def test_numbers_are_saved_and_copied_with_no_formula_among_them(show, qapp):
    mouse = Mouse(show(SPEC))
    answering(lambda: mouse.choose("Save numbers"), "numbers")
    rows = [list(row.values()) for row in written("numbers.csv")]
    assert rows == [
        [MARKUP, "", "0", "4"],
        [MARKUP, "", "1", "2"],
        [MARKUP, "", "2", "1.5"],
        ["'=1+1", "'@row", "1", "3"],
    ]
    mouse.choose("Copy numbers")
    assert [line.split("\t") for line in qapp.clipboard().text().splitlines()[1:]] == rows
    qapp.clipboard().clear()


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (Image(np.array([[1, -2.5], [3, np.nan]]), ColorScale(0, 1)), "True\ta\tb\nx\t1\t-2.5\ny\t3\t\n"),
        (Bars([1], [0], interval=([-1], [2])), "Predicted\tTrue\tlow\thigh\nb\tx\t-1\t2\n"),
    ],
)
def test_a_table_has_the_names_of_the_axes(show, qapp, layer, expected):
    chart = show(ChartSpec("Map", Axis("Predicted", names="ab"), Axis("True", names="xy"), [layer]))
    Mouse(chart).choose("Copy numbers")
    assert qapp.clipboard().text() == expected
    qapp.clipboard().clear()
