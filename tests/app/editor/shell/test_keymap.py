"""Rebinding the actions' keys, and reading stored ones."""

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.actions.catalog import MENUS
from gradwire.app.editor.shell.keymap import Keymap
from gradwire.app.editor.shell.window_manager import WindowManager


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
    assert window.canvas.zoom == pytest.approx(zoom) and not user.session.state.active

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
