"""Both themes: that they can be read, that they switch live, and that lines stay sharp at any scale."""

from itertools import groupby, product

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QApplication

from gradwire.app.api.steering.history import History
from gradwire.app.editor import theme
from gradwire.app.editor.desk import Desk
from gradwire.app.editor.plots import colors
from gradwire.app.editor.plots.axes import even_ticks
from gradwire.app.editor.plots.curve_plot import Curve, CurvePlot
from gradwire.nodes.declaration import Family
from support.sight import EYES, contrast, least_distance, seen
from support.user import User


def rgb(name):
    return colors.rgb_of(theme.color(name))


@pytest.fixture(params=["dark", "light"])
def each_theme(request, themed):
    theme.choose_theme(request.param)
    yield request.param
    theme.choose_theme("system")


def test_the_simulation_confuses_what_the_colour_blind_do():
    red_and_green = [(200, 80, 60), (110, 135, 50)]
    assert least_distance(red_and_green, "usual") > 15 and least_distance(red_and_green, "deuteranopia") < 4
    assert contrast((0, 0, 0), (255, 255, 255)) == pytest.approx(21)


def test_plot_colours_stay_apart_for_every_eye(each_theme):
    classes = [colors.rgb_of(colors.class_color(place)) for place in range(10)]
    ramp = np.linspace(-1, 1, 7)
    for eye in EYES:
        assert least_distance(classes[:2], eye) > 20, eye
        assert least_distance(classes, eye) > 7, eye
        assert least_distance(colors.signed(ramp), eye) > 7, eye
        assert (np.diff(seen(colors.viridis(ramp, (0,)), eye)[:, 0]) > 5).all(), eye
    assert min(contrast(one, rgb("panel")) for one in classes) >= 3
    assert np.abs(colors.signed(ramp)[3] - rgb("canvas")).max() <= 2


def test_text_and_lines_stand_out_from_their_ground(each_theme):
    assert theme.colors_of(each_theme).keys() == theme.colors_of("dark").keys()
    inks, grounds = ("text", "muted", "accent", "validation", "warning", "error"), ("panel", "card", "canvas", "field")
    pairs = [*product(inks, (*grounds, "hover")), ("text", "raised"), ("muted", "raised"), ("on_accent", "accent")]
    assert [pair for pair in pairs if contrast(*map(rgb, pair)) < 4.5] == []
    lines = product(("wire", "target_wire", "gradient", "faint"), grounds)
    assert [pair for pair in lines if contrast(*map(rgb, pair)) < 3] == []
    assert min(contrast(colors.rgb_of(theme.family_color(one)), rgb("card")) for one in Family) >= 3
    for tint, share in product(("accent", "validation"), np.linspace(0, 1, 21)):
        cell = colors.mixed("panel", tint, share)
        assert contrast(colors.rgb_of(cell), rgb(colors.ink_on(cell))) > 3.8


def test_a_theme_reaches_every_part_at_once_and_is_remembered(spirals):
    user, window, heard = spirals, spirals.window, []

    class Listener(QObject):
        def eventFilter(self, watched, event):
            heard.extend([theme.shown_theme()] * (event.type() == QEvent.Type.PaletteChange))
            return False

    def lightness():
        parts = (
            window.canvas,
            window.toolbar,
            window.palette_panel,
            window.inspector,
            window.views,
            window.statusBar(),
        )
        picture = window.grab().toImage()
        return [picture.pixelColor(part.mapTo(window, QPoint(3, part.height() - 4))).lightness() for part in parts]

    user.trainer.history.take({"step": 3, "losses": np.ones(3)})
    user.trainer.cleared.emit()
    window.canvas.installEventFilter(listener := Listener())
    assert max(lightness()) < 60
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    QApplication.processEvents()
    assert min(lightness()) > 200 and heard[-1] == "light"
    assert window.views.curves.plot.curves[0].tint == QColor(theme.colors_of("light")["accent"])
    assert window.statusBar().summary.palette().windowText().color() == theme.color("muted")
    window.commands["theme_dark"].trigger()
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    assert max(lightness()) < 60 and not window.commands["theme_system"].isChecked()
    window.canvas.removeEventFilter(listener)
    theme.choose_theme("system")
    Desk()
    assert theme.chosen_theme() == "dark"
    assert not window.windowIcon().pixmap(64).toImage().allGray()


def curve_plot(losses):
    history, plot = History(), CurvePlot()
    history.take({"step": len(losses), "losses": losses})
    plot.curves = [Curve("training", history, history.training["loss"], QColor("red"), noisy=True)]
    return plot


@pytest.mark.parametrize("scale", [1, 1.25, 1.5, 2])
def test_grid_lines_are_even_and_lie_at_their_values(themed, scale):
    plot = curve_plot(np.linspace(1, 0, 200))
    plot.logarithmic = False
    plot.resize(400, 333)
    image = QImage(plot.size() * scale, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(scale)
    with QPainter(image) as painter:
        plot.render(painter, QPoint())
    area = plot.axes.area
    down = [image.pixelColor(int((area.right() - 1) * scale), y) == theme.color("line") for y in range(image.height())]
    rules = [list(run) for is_rule, run in groupby(range(len(down)), down.__getitem__) if is_rule]
    ticks = [plot.axes.point(0, tick).y() * scale for tick in even_ticks(*plot.axes.y, int(area.height() // 30))]
    assert {len(rule) for rule in rules} == {int(scale)} and len(rules) == len(ticks) > 3
    np.testing.assert_allclose([np.mean(rule) + 0.5 for rule in rules], ticks[::-1], atol=0.51)


def test_an_edit_is_named_above_a_curve_that_leaves_it_no_room(themed):
    plot = curve_plot(np.where(np.arange(400) % 2, 2.0, 0.5))
    plot.marks, plot.window_steps = [(200, "changed learning rate")], 1
    plot.resize(420, 130)
    plot.grab()
    (label,) = plot.labels
    assert label.bottom() < plot.axes.area.top() and label.left() > plot.axes.area.left() + 60


def test_a_window_that_is_built_unstyled_looks_the_same(spirals):
    """The first is, as at a start, and a further one is not."""
    first, second = spirals.window, spirals.window.open_another()
    second.resize(first.size())
    second.files.new("spirals")
    User(second).settle()
    for tab in range(first.inspector.count()):
        pictures = []
        for window in (first, second):
            window.inspector.setCurrentIndex(tab)
            QApplication.processEvents()
            parts = window.toolbar, window.inspector, window.palette_panel, window.views, window.statusBar()
            pictures.append([part.grab().toImage() for part in parts])
        assert [one == other for one, other in zip(*pictures, strict=True)] == [True] * 5
    second.close_unasked()
