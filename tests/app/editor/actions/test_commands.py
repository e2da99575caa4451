"""Actions: their menus, the command palette, and rebinding their keys."""

from collections import Counter

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from gradwire.app.editor.actions.action import Action, walk
from gradwire.app.editor.actions.catalog import MENUS
from gradwire.app.editor.shell.keymap import Keymap
from gradwire.app.editor.shell.window_manager import WindowManager
from gradwire.app.editor.widgets.shortcuts import canonical_key

ACTIONS = [entry for _, entry in walk(MENUS) if isinstance(entry, Action)]


def repeated(values):
    return [value for value, count in Counter(values).items() if count > 1]


def run_command(user, query):
    user.press("F3")
    user.type(query)
    user.press("Return")


def in_keys_dialog(user, *steps):
    """A step is keys to press, or a function of the dialog. Gives what the dialog says after each."""
    said, errors = [], []

    def work():
        dialog = QApplication.activeModalWidget()
        try:
            user.wait(dialog.isActiveWindow, seconds=10)
            for step in steps:
                step(dialog) if callable(step) else QTest.keySequence(dialog.windowHandle(), QKeySequence(step))
                said.append(dialog.message.text())
        except Exception as error:
            errors.append(error)
        dialog.accept()

    QTimer.singleShot(0, work)
    user.window.commands["keys"].trigger()
    assert errors == []
    return said


def test_no_two_actions_share_a_name_a_title_or_a_key(themed):
    keys = [canonical_key(key) for action in ACTIONS for key in action.keys]
    assert all(keys) and repeated(keys) == []
    assert repeated(action.name for action in ACTIONS) == []
    assert repeated(Keymap(MENUS, {}).titles.values()) == []
    assert repeated(QKeySequence.mnemonic(menu.text).toString() for menu in MENUS) == []


def test_every_action_is_in_a_menu_and_found_in_the_palette(spirals):
    user, window = spirals, spirals.window
    in_menus = {action for menu in window.menuBar().findChildren(QMenu) for action in menu.actions()}
    on_toolbar = {action for menu in window.toolbar.findChildren(QMenu) for action in menu.actions()}
    on_toolbar = {action for action in on_toolbar if not action.isSeparator()}
    assert len(on_toolbar) > 12 and in_menus >= on_toolbar | set(window.commands.values())
    user.press("F3")
    titles = window.window_manager.keymap.titles
    wanted = {titles[name] for name, command in window.commands.items() if command.isEnabled() and name != "commands"}
    assert wanted <= {choice.title for choice in window.search_popup.choices} and "Stop" not in wanted
    user.press("Escape")
    run_command(user, "full speed")
    run_command(user, "device numpy")
    assert (user.controller.speed, window.toolbar.device.text()) == ("Full speed", "NumPy")
    assert window.commands["device_numpy"].isChecked() and not window.commands["device_auto"].isChecked()
    run_command(user, "live edit")
    assert not user.controller.live and window.canvas.hasFocus()
    rate = user.document.analysis.training.learning_rate
    user.press("Ctrl+]")
    assert rate < user.document.analysis.training.learning_rate < 2 * rate
    for name in (name for name in window.commands if name.startswith("view_")):
        window.commands[name].trigger()
        shown = [pane.tabs.tabText(pane.tabs.currentIndex()) for pane in (window.views.left, window.views.right)]
        assert any(text.startswith(window.commands[name].text()) for text in shown)


def test_a_key_is_rebound_by_keyboard_for_all_windows_and_the_next_start(spirals):
    user, window = spirals, spirals.window
    other = window.open_another()
    said = in_keys_dialog(
        user,
        lambda dialog: user.type("fit the"),
        *("Down", "Return", "Space", "Tab", "Ctrl+S", "Escape"),
        lambda dialog: None if window.commands["save"].shortcuts() else pytest.fail("The key was taken unasked."),
        *("Return", "F6", "Space"),
    )
    assert "Space pans" in said[3] and "Ctrl+S belongs to “Save”" in said[5] and "now has F6" in said[-1]
    assert [one.commands["fit"].shortcuts() for one in (window, other)] == [[QKeySequence("F6")]] * 2
    assert "F6 fits" in window.statusBar().notice.text() and "F6" not in window.toolbar.step.toolTip()
    assert WindowManager().keymap.changes == {"fit": ["F6"], "step": []}
    other.close()
    zoom = window.canvas.zoom
    window.canvas.zoom_by(0.5)
    user.press("F")
    assert window.canvas.zoom < zoom
    user.press("F6")
    assert window.canvas.zoom == pytest.approx(zoom) and not user.controller.active

    said = in_keys_dialog(
        user,
        lambda dialog: user.type("step"),
        lambda dialog: dialog.reset.click(),
        lambda dialog: dialog.reset_all.click(),
    )
    assert "F6 belongs to “Fit the graph”" in said[1] and "(F6)" in window.toolbar.step.toolTip()
    assert WindowManager().keymap.changes == {}


def test_stored_keys_that_cannot_work_are_left_out(themed):
    stored = {"gone": ["F9"], "save": "F9", "open": [3, "No+such", "Esc"], "about": ["ctrl+n", "F9, F9"], "quit": []}
    assert Keymap(MENUS, stored).changes == {"about": ["Ctrl+N"], "new": [], "quit": []}
