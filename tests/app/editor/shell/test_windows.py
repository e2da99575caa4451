"""Several windows, recent files, and panels that remember their place."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox

from gradwire.app import api
from gradwire.app.editor.shell.window import Window
from gradwire.app.editor.state.preferences import Preferences
from support.user import User

BUTTON = QMessageBox.StandardButton
AREA = Qt.DockWidgetArea


def saved_template(name, path):
    api.save_graph(api.new(template=name), path)
    return Path(path).resolve()


def rest():
    for _ in range(4):
        QApplication.processEvents()


@contextmanager
def next_start():
    window = Window()
    window.show()
    try:
        yield User(window)
    finally:
        window.close_unasked()
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.mark.warm
def test_graphs_open_side_by_side_and_quitting_asks_for_each(user):
    first, window_manager = user.window, user.window.window_manager
    one, two = saved_template("spirals", "one.gradwire"), saved_template("spirals", "two.gradwire")
    for path in (one, two):
        user.answering(lambda: user.press("Ctrl+O"), path)
    assert [window.document.path for window in window_manager.windows] == [one, two]
    second = window_manager.windows[1]
    Path("link.gradwire").hardlink_to(two)
    user.answering(lambda: user.press("Ctrl+O"), Path("link.gradwire").absolute())
    user.wait(second.isActiveWindow, seconds=10)
    assert len(window_manager.windows) == 2
    texts = user.answering(lambda: first.files._write(two), BUTTON.Ok)
    assert "open in another window" in texts[0]

    user.press("Ctrl+T")
    third = User(window_manager.windows[2])
    user.wait(lambda: all(window.controller._worker for window in window_manager.windows))
    workers = [window.controller._worker.process for window in window_manager.windows]
    third.press("Ctrl+W")
    assert window_manager.windows == [first, second] and [one.poll() is None for one in workers] == [True, True, False]

    for window in window_manager.windows:
        window.document.configure(None, {"epochs": 7})
    texts = user.answering(lambda: user.press("Ctrl+Q"), BUTTON.Discard, BUTTON.Cancel)
    assert texts == ["Save the changes to one?", "Save the changes to two?"]
    assert first.isVisible() and second.isVisible() and first.isWindowModified()
    user.answering(window_manager.quit, BUTTON.Discard, BUTTON.Save)
    assert window_manager.windows == [] and all(one.poll() is not None for one in workers)
    assert [api.load_graph(path).training.get("epochs") == 7 for path in (one, two)] == [False, True]


def test_the_welcome_page_works_by_keyboard_and_lists_recent_files(user):
    window, tiles = user.window, list(user.window.welcome.tiles)
    assert window.welcome.recent == []
    for key in ("Down", "Right", "Up", "Return"):
        user.press(key)
    assert user.document.name == tiles[1]
    for name in ("gone", "R&D [x]"):
        user.answering(lambda: user.press("Ctrl+Shift+S"), name)
    Path("gone.gradwire").unlink()
    user.press("Ctrl+Shift+N")
    user.press("Escape")
    assert window.shows_graph
    (menu,) = [menu for menu in window.findChildren(QMenu) if menu.title() == "Open &recent"]
    for _ in range(2):
        menu.aboutToShow.emit()
    assert [action.text().partition(".")[0] for action in menu.actions()] == ["R&&D [x]", "gone", "", "&Clear the list"]
    window.close()

    with next_start() as again:
        welcome = again.window.welcome
        (text,) = again.answering(lambda: again.click(welcome.recent[1]), "Take it off the list")
        assert "moved or deleted" in text
        (recent,) = welcome.recent
        rest()
        recent.setFocus()
        again.press("Return")
        assert again.document.name == "R&D [x]" and again.window.shows_graph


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
