"""Both themes: that they can be read, that they switch live, and that lines stay sharp at any scale."""

from itertools import product

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.charts import SIGNED, ColorScale, colors
from gradwire.app.editor.charts.colors import lookup_table
from gradwire.app.editor.plots.thumbnails import viridis
from gradwire.app.editor.shell.window_manager import WindowManager
from gradwire.app.editor.widgets import theme
from gradwire.nodes.declaration import Family
from support.sight import EYES, contrast, least_distance, seen
from support.user import User


def rgb(name):
    return colors.rgb_of(name)


def signed():
    """Seven even steps of the scale for values above and below 0."""
    return lookup_table(ColorScale(-1, 1, SIGNED))[np.linspace(0, 255, 7).astype(int)]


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
    classes = [colors.rgb_of(place) for place in range(10)]
    ramp = np.linspace(-1, 1, 7)
    for eye in EYES:
        assert least_distance(classes[:2], eye) > 20, eye
        assert least_distance(classes, eye) > 7, eye
        assert least_distance(signed(), eye) > 7, eye
        assert (np.diff(seen(viridis(ramp, (0,)), eye)[:, 0]) > 5).all(), eye
    assert min(contrast(one, rgb("panel")) for one in classes) >= 3
    assert np.abs(signed()[3] - rgb("canvas")).max() <= 2


def test_text_and_lines_stand_out_from_their_ground(each_theme):
    assert theme.colors_of(each_theme).keys() == theme.colors_of("dark").keys()
    inks, grounds = ("text", "muted", "accent", "validation", "warning", "error"), ("panel", "card", "canvas", "field")
    pairs = [*product(inks, (*grounds, "hover")), ("text", "raised"), ("muted", "raised"), ("on_accent", "accent")]
    assert [pair for pair in pairs if contrast(*map(rgb, pair)) < 4.5] == []
    lines = product(("wire", "target_wire", "gradient", "faint"), grounds)
    assert [pair for pair in lines if contrast(*map(rgb, pair)) < 3] == []
    assert min(contrast(colors.rgb_of(theme.family_color(one).name()), rgb("card")) for one in Family) >= 3
    for tint, share in product(("accent", "validation"), np.linspace(0, 1, 21)):
        cell = colors.blend("panel", tint, share)
        assert contrast(colors.rgb_of(cell), rgb(colors.text_color_on(cell))) > 3.8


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

    user.session.state.history.take({"step": 3, "losses": np.ones(3)})
    user.session.state.cleared.emit()
    window.canvas.installEventFilter(listener := Listener())
    assert max(lightness()) < 60
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    QApplication.processEvents()
    assert min(lightness()) > 200 and heard[-1] == "light"
    assert window.statusBar().summary.palette().windowText().color() == theme.color("muted")
    window.commands["theme_dark"].trigger()
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    assert max(lightness()) < 60 and not window.commands["theme_system"].isChecked()
    window.canvas.removeEventFilter(listener)
    theme.choose_theme("system")
    WindowManager()
    assert theme.chosen_theme() == "dark"
    assert not window.windowIcon().pixmap(64).toImage().allGray()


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
