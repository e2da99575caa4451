"""Axes, colour bars and texts of the shared chart."""

from itertools import groupby

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor, QImage, QPainter

from gradwire.app.editor.charts import GREY, Axis, ChartSpec, ColorScale, Image, Line, PointLabels, Points, Rule
from gradwire.app.editor.widgets import theme
from support.charts import Mouse, texts_in


def line(x_span, y_span, log=False):
    return ChartSpec("Line", Axis("x", x_span), Axis("y", y_span, log), [Line(x_span, y_span)])


def test_charts_are_drawn_by_pyqtgraph(show):
    import pyqtgraph

    plot = show(line((0, 1), (0, 1))).renderer
    assert isinstance(plot, pyqtgraph.GraphicsView)
    assert any(isinstance(item, pyqtgraph.PlotCurveItem) for item in plot.scene().items())


@pytest.mark.parametrize(
    ("span", "log"),
    [
        ((-0.45, 0.45), False),
        ((-4.9, 4.9), False),
        ((-0.04, 0.95), False),
        ((207_410, 207_440), False),
        ((0.31, 0.42), True),
        ((0.3, 2.4), True),
        ((1e-9, 1e19), True),
    ],
)
@pytest.mark.parametrize("height", [110, 400])
def test_an_axis_has_at_least_two_ticks_that_differ_and_read_plainly(show, span, log, height):
    texts = [text for _, text in show(line((0, 1), span, log), 300, height).renderer.y_axis.ticks]
    assert len(set(texts)) == len(texts) >= 2 and not any("e+" in text or "e-" in text for text in texts)


def test_the_last_tick_is_written_in_full(show):
    chart = show(line((0, 150_000), (0, 1)), 450, 220)
    image, top = chart.grab().toImage(), int(chart.coords.area.bottom()) + 4

    def is_inked(columns):
        return len({image.pixel(x, y) for x in columns for y in range(top, top + 14)}) > 1

    assert chart.renderer.x_axis.ticks[-1][1] == "150,000" and is_inked(range(435, 445)) and not is_inked([448, 449])


@pytest.mark.parametrize("scale", [1, 1.25, 1.5, 2])
def test_grid_lines_are_even_and_lie_at_their_values(show, scale):
    chart = show(ChartSpec("Empty", Axis(span=(0, 1)), Axis(span=(-0.03, 1.03)), []), 400, 333)
    image = QImage(chart.size() * scale, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(scale)
    with QPainter(image) as painter:
        chart.render(painter, QPoint())
    down = [image.pixelColor(int(200 * scale), y) == theme.color("line") for y in range(image.height())]
    rules = [list(run) for is_rule, run in groupby(range(len(down)), down.__getitem__) if is_rule]
    ticks = chart.coords.y_pixels([value for value, _ in chart.renderer.y_axis.ticks]) * scale
    assert {len(rule) for rule in rules} == {int(scale)} and len(rules) == len(ticks) > 3
    np.testing.assert_allclose([np.mean(rule) + 0.5 for rule in rules], ticks[::-1], atol=0.51)


def test_zooming_shows_the_names_that_had_no_room(show):
    names = [f"intent {number}" for number in range(77)]
    counts = PointLabels([41], [41], ["123"], cell=(1, 1))
    layers = [Image(np.eye(77), ColorScale(0, 1)), counts]
    chart = show(ChartSpec("Confusion", Axis(names=names), Axis(names=names, inverted=True), layers))
    assert "intent 0" in texts_in(chart) and not {"intent 41", "123"} & set(texts_in(chart))
    Mouse(chart).wheel((41, 41), 10)
    assert texts_in(chart).count("intent 41") == 2 and "123" in texts_in(chart)


def test_the_colour_bar_has_the_colours_of_the_map_at_their_values(show):
    chart = show(
        ChartSpec("Map", Axis(), Axis(), [Image(np.array([[10.0, 15, 25]]), ColorScale(10, 30, GREY, power=0.5))])
    )
    image, area = chart.grab().toImage(), chart.coords.area
    for column, value in ((1, 15), (2, 25)):
        on_bar = image.pixelColor(int(area.right() + 14), int(area.bottom() - (value - 10) / 20 * area.height()))
        in_map = image.pixelColor(chart.coords.pixel(column, 0.1).toPoint())
        assert on_bar.red() == pytest.approx(in_map.red(), abs=3) == 255 * ((value - 10) / 20) ** 0.5
    assert {"10", "30"} <= {text for _, text in chart.renderer.color_bar.axis.ticks}


def test_a_chart_follows_the_theme(show):
    chart = show(ChartSpec("Point", Axis(), Axis(), [Points([0], [0], 20)]))
    try:
        for name in ("light", "dark"):
            theme.choose_theme(name)
            image, colors = chart.grab().toImage(), theme.colors_of(name)
            assert image.pixelColor(chart.coords.pixel(0, 0).toPoint()) == QColor(colors["accent"])
            assert image.pixelColor(1, 1) == QColor(colors["panel"])
    finally:
        theme.choose_theme("system")


@pytest.mark.parametrize("values", [[], [np.nan, np.nan], [0, 0], [1e300, -1e300], [np.inf, 1], [5]])
@pytest.mark.parametrize("log", [False, True])
def test_odd_values_are_drawn_without_a_fault(show, values, log):
    xs = np.arange(len(values))
    chart = show(ChartSpec("Odd", Axis(), Axis(log=log), [Line(xs, values), Points(xs, values), Rule(y=0)]))
    Mouse(chart).hover(chart.coords.area.center())
    Mouse(chart).wheel(chart.coords.area.center(), 1)
    chart.grab()
    assert np.isfinite([*chart.coords.x_span, *chart.coords.y_span]).all() and chart.renderer.y_axis.ticks


def test_a_chart_without_data_shows_its_hint(show):
    chart = show(line((0, 1), (0, 1)))
    chart.set_source(None, "Press Train.")
    assert (
        chart.hint.isVisible()
        and not chart.renderer.isVisible()
        and Mouse(chart).menu(chart.coords.area.center()) is None
    )
