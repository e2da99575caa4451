"""What every chart does under the mouse and the keys."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from gradwire.app.editor.charts import Axis, Band, Bars, ChartSpec, ColorScale, Image, Line, Points
from support.charts import Mouse, choose_in, texts_in

SHIFT = Qt.KeyboardModifier.ShiftModifier
XS = np.arange(101.0)
LINES = ChartSpec(
    "Two lines",
    Axis("Step", (0, 100)),
    Axis("Loss", (0, 10)),
    [Line(XS, XS / 10, name="rising"), Line(XS, 10 - XS / 10, name="falling", color=1)],
)


def spans(chart):
    return pytest.approx([*chart.coords.x_span, *chart.coords.y_span], rel=0.03, abs=0.3)


def press(chart, key):
    QTest.keyClick(chart.window().windowHandle(), key)


def test_the_wheel_zooms_both_axes_about_the_pointer_and_back(show):
    mouse = Mouse(chart := show(LINES))
    mouse.wheel((25, 5), 3)
    assert spans(chart) == [25 - 25 * 0.512, 25 + 75 * 0.512, 5 - 2.56, 5 + 2.56]
    mouse.wheel((25, 5), -3)
    assert chart.zoom == (None, None) and not chart.reset_button.isVisible()


def test_the_wheel_over_an_axis_zooms_that_one_alone(show):
    chart = show(LINES)
    Mouse(chart).wheel(QPointF(chart.coords.area.center().x(), chart.coords.area.bottom() + 10), 3)
    assert spans(chart) == [24.4, 75.6, 0, 10] and chart.zoom[1] is None


def test_a_drag_pans_and_never_loses_the_chart(show):
    mouse = Mouse(chart := show(LINES))
    mouse.drag((50, 5), (30, 7))
    assert spans(chart) == [20, 120, -2, 8]
    for _ in range(3):
        mouse.drag(chart.coords.area.topRight() + QPointF(-5, 5), chart.coords.area.topLeft() + QPointF(5, 5))
    assert chart.coords.x_span[0] == pytest.approx(90)


def test_a_drag_with_shift_zooms_into_a_box(show):
    Mouse(chart := show(LINES)).drag((20, 8), (60, 2), SHIFT)
    assert spans(chart) == [20, 60, 2, 8]


def test_the_button_makes_the_next_drag_a_box(show):
    mouse = Mouse(chart := show(LINES))
    mouse.hover((50, 5))
    mouse.click(QPointF(chart.box_button.geometry().center()))
    mouse.drag((20, 8), (60, 2))
    assert spans(chart) == [20, 60, 2, 8]
    mouse.drag((40, 5), (30, 5))
    assert spans(chart) == [30, 70, 2, 8]


def test_escape_gives_up_a_box(show):
    Mouse(chart := show(LINES)).drag((20, 8), (60, 2), SHIFT, midway=lambda: press(chart, Qt.Key.Key_Escape))
    assert chart.zoom == (None, None)


@pytest.mark.parametrize("way", ["double-click", "button", "menu", "key"])
def test_the_zoom_is_reset(show, way):
    mouse = Mouse(chart := show(LINES))
    mouse.drag((20, 8), (60, 2), SHIFT)
    if way == "double-click":
        mouse.double_click((40, 5))
    elif way == "button":
        mouse.click(QPointF(chart.reset_button.geometry().center()))
    elif way == "menu":
        mouse.choose("Reset zoom")
    else:
        press(chart, Qt.Key.Key_Home)
    assert spans(chart) == [0, 100, 0, 10]


def test_the_keys_zoom_and_pan(show):
    Mouse(chart := show(LINES)).click((50, 1))
    press(chart, Qt.Key.Key_Plus)
    press(chart, Qt.Key.Key_Right)
    press(chart, Qt.Key.Key_Up)
    assert spans(chart) == [22, 102, 2.2, 10.2]


def test_the_zoom_lasts_through_new_data_and_ends_with_its_subject(show):
    mouse = Mouse(chart := show(LINES))
    mouse.drag((20, 8), (60, 2), SHIFT)
    mouse.click_legend("rising")
    chart.set_source(replace(LINES, x=Axis("Step", (0, 200))))
    assert spans(chart) == [20, 60, 2, 8] and chart.hidden_series == {"rising"}
    chart.set_source(replace(LINES, subject="another"))
    assert spans(chart) == [0, 100, 0, 10] and not chart.hidden_series


def test_endless_zooming_stops_at_a_range_that_can_be_drawn(show):
    chart = show(replace(LINES, y=Axis("Loss", (0.1, 10), log=True)))
    for notches in (10, -10):
        for _ in range(15):
            Mouse(chart).wheel(chart.coords.area.center(), notches)
        assert 1e-3 <= np.ptp(chart.coords.x_span) <= 2000 and len(chart.renderer.y_axis.ticks) > 1
        chart.grab()


def test_a_picture_keeps_its_proportions_under_any_zoom(show):
    spec = ChartSpec("Map", Axis(), Axis(), [Image(np.eye(20), ColorScale(0, 1))], square=True)
    mouse = Mouse(chart := show(spec))
    for gesture in (lambda: None, lambda: mouse.wheel((5, 5), 2), lambda: mouse.drag((3, 3), (9, 5), SHIFT)):
        gesture()
        side = chart.coords.pixel(6, 4) - chart.coords.pixel(5, 5)
        assert side.x() == pytest.approx(side.y())


def test_the_legend_switches_a_series_off_and_on(show):
    far = Line(XS, XS * 10, name="far", color="error")
    mouse = Mouse(chart := show(replace(LINES, y=Axis(), layers=[*LINES.layers, far])))
    before = chart.grab().toImage().copy(0, 30, 600, 270)
    mouse.click_legend("far")
    assert chart.coords.y_span[1] < 11 and "far" in texts_in(chart) and far not in chart.layers
    mouse.click_legend("far")
    assert chart.grab().toImage().copy(0, 30, 600, 270) == before


def test_series_that_find_no_room_in_the_legend_are_switched_in_a_menu(show, qapp):
    layers = [Points([place], [place], name=f"class & {place}", color=place) for place in range(40)]
    chart = show(replace(LINES, layers=layers), 400, 200)
    Mouse(chart).click_legend(more := chart.renderer.legend.entries[-1].text)
    choose_in(qapp.activePopupWidget(), "class && 9")
    assert chart.hidden_series == {"class & 9"} and more.endswith(" more")


@pytest.mark.parametrize(
    ("layer", "place", "expected"),
    [
        (Line(XS, XS / 10, name="rising"), (30, 3), ["rising", "Step: 30", "Loss: 3"]),
        (
            Points([40], [4], interval=([3], [5]), labels=["row 7"]),
            (40.5, 4),
            ["row 7", "Step: 40", "Loss: 4", "3 to 5"],
        ),
        (Bars([20, 40], [0.1, 207420.0], thickness=10), (41, 5), ["Step: 40", "Loss: 207,420"]),
        (Band([0, 100], [1, 2], [5, 6]), (80, 4), ["Step: 100", "2 to 6"]),
        (Points([40], [4], describe=lambda index: f"sample {index}\ncat"), (40, 4), ["sample 0", "cat"]),
        (Points([40], [4]), (60, 4), []),
    ],
)
def test_hovering_gives_names_and_values(show, layer, place, expected):
    assert Mouse(show(replace(LINES, layers=[layer]))).hover(place) == expected


def test_hovering_over_curves_gives_all_that_are_switched_on(show):
    mouse = Mouse(show(replace(LINES, shared_x=True)))
    assert mouse.hover((20, 5)) == ["Step: 20", "rising  2", "falling  8"]
    mouse.click_legend("rising")
    assert mouse.hover((20, 5)) == ["Step: 20", "falling  8"]


def test_a_map_tells_its_cell_and_reports_hovers_and_clicks(show):
    values = np.arange(6.0).reshape(2, 3)
    axes = Axis("Predicted", names="abc"), Axis("True", names="xy", inverted=True)
    mouse = Mouse(chart := show(ChartSpec("Map", *axes, [Image(values, ColorScale(0, 5, title="rows"))])))
    hovered, clicked = [], []
    chart.hovered.connect(hovered.append)
    chart.clicked.connect(clicked.append)
    assert mouse.hover((2, 0)) == ["True: x", "Predicted: c", "rows: 2"]
    mouse.click((1, 1))
    mouse.hover(QPointF(3, 3))
    assert hovered[0].cell == (0, 2) and hovered[-1] is None and [hit.cell for hit in clicked] == [(1, 1)]
    assert chart.coords.pixel(0, 0).y() < chart.coords.pixel(0, 1).y() and not chart.tip.isVisible()


def test_a_handle_is_dragged_without_panning(show):
    mouse = Mouse(chart := show(replace(LINES, layers=[Points([50], [5], draggable=True)])))
    dropped = []
    chart.dropped.connect(lambda x, y: dropped.append((round(x), round(y))))
    mouse.drag((50, 5), (70, 2))
    mouse.drag((50, 5), (20, 2), midway=lambda: press(chart, Qt.Key.Key_Escape))
    assert dropped == [(70, 2)] and chart.zoom == (None, None)
