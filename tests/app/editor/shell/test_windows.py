"""Several windows in one process."""

from pathlib import Path

import pytest
from PySide6.QtWidgets import QMenu, QMessageBox

from gradwire.app import api
from support.user import User

BUTTON = QMessageBox.StandardButton


def saved_template(name, path):
    api.save_graph(api.new(template=name), path)
    return Path(path).resolve()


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
    user.wait(lambda: all(window.session.worker.client for window in window_manager.windows))
    workers = [window.session.worker.client.process for window in window_manager.windows]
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


def test_the_window_menu_goes_round_the_windows_and_ticks_its_own(spirals):
    first = spirals.window
    second = first.open_another()
    (menu,) = [menu for menu in first.findChildren(QMenu) if menu.title() == "S&witch to"]
    menu.aboutToShow.emit()
    assert [(one.text(), one.isChecked()) for one in menu.actions()[:2]] == [("spirals", True), ("Welcome", False)]
    for window, following in ((second, first), (first, second)):
        window.commands["next_window"].trigger()
        spirals.wait(following.isActiveWindow, seconds=10)
        assert first.window_manager.front is following
    second.close()
