"""The panels round the canvas: their room, their modes, and their remembered places."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from gradwire.app.editor.panels.workbench import Mode
from gradwire.app.editor.state.preferences import Preferences
from support.windows import next_start, rest


def test_the_outline_opens_with_half_of_its_side(spirals):
    spirals.press("Ctrl+3")
    QApplication.processEvents()
    docks = spirals.window.workbench.docks
    assert docks["outline"].height() == pytest.approx(docks["palette"].height(), abs=4)
    title = spirals.window.outline.findChild(QLabel, options=Qt.FindChildOption.FindDirectChildrenOnly)
    assert title.contentsRect().height() >= title.fontMetrics().height()


@pytest.fixture
def small(user):
    user.window.resize(1280, 720)
    user.click(user.window.welcome.tiles["spirals"])
    user.settle()
    return user


def test_large_views_leave_the_whole_graph_in_view_and_give_the_layout_back(small):
    window, canvas = small.window, small.canvas
    small.click(small.node("dense_1"))
    small.press("M")
    before = window.views.size()
    small.press("Shift+F11")
    small.settle()
    assert window.views.height() > 1.5 * before.height() and not window.inspector.isVisible()
    assert all(canvas.rect().contains(canvas.mapFrom(window, small.node(name))) for name in small.graph.nodes)
    small.press("Ctrl+4")
    small.settle()
    assert window.inspector.isVisible() and window.views.size() == before and window.workbench.mode is Mode.USUAL


AREA = Qt.DockWidgetArea


def test_panels_move_float_hide_and_keep_their_place(spirals):
    user, window = spirals, spirals.window
    bench, first = window.workbench, window.canvas.size()
    docks = bench.docks
    grip = docks["inspector"].grip
    QTest.mouseDClick(window.windowHandle(), Qt.MouseButton.LeftButton, pos=grip.mapTo(window, grip.rect().center()))
    assert docks["inspector"].isFloating()
    window.commands["move_palette"].trigger()
    window.commands["show_outline"].trigger()
    rest()
    edge = docks["views"].mapTo(window, QPoint(300, -1))
    user.drag(edge, edge + QPoint(0, 50))
    rest()
    arranged = window.canvas.size()
    assert arranged.height() == first.height() + 50

    user.press("Ctrl+Space")
    rest()
    assert window.canvas.size() == bench.size() and not docks["inspector"].isVisible()
    user.press("Ctrl+Space")
    rest()
    assert window.canvas.size() == arranged and docks["inspector"].isVisible()
    user.press("Ctrl+Shift+N")
    assert not docks["inspector"].isVisible()
    user.press("Escape")
    assert docks["inspector"].isVisible()
    user.press("Ctrl+Space")
    window.close()

    with next_start() as again:
        bench = again.window.workbench
        assert not bench.docks["inspector"].isVisible()
        again.window.resize(window.size())
        again.window.files.new("spirals")
        rest()
        assert again.canvas.size() == arranged and bench.docks["outline"].isVisible()
        assert bench.docks["inspector"].isFloating() and bench.docks["inspector"].isVisible()
        assert bench.dockWidgetArea(bench.docks["palette"]) == AREA.RightDockWidgetArea
        again.window.commands["reset_layout"].trigger()
        rest()
        assert again.canvas.size() == first and not bench.docks["outline"].isVisible()


def test_a_small_window_with_nonsense_for_preferences_leaves_the_canvas_most(themed):
    nonsense = {
        "theme": "pink",
        "keys": 3,
        "recent": [1, "", None],
        "window": "é",
        "view_heights": {"build": "tall", "evaluate": -4},
        "panels": "eJxLTEpOAQAD2A==",
    }
    for name, value in nonsense.items():
        Preferences().set(name, value)
    with next_start() as user:
        window = user.window
        window.resize(1280, 720)
        window.files.new("spirals")
        rest()
        first, left = user.canvas.size(), window.views.left
        assert (window.width(), window.height()) == (1280, 720)
        assert first.width() >= 810 and first.height() >= 2 * window.views.height()
        user.open_tab(left, "Evaluation")
        rest()
        assert window.views.height() > 280
        user.open_tab(left, "Problems")
        rest()
        assert user.canvas.size() == first
