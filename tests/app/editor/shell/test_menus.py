"""The actions in the menus and in the command palette."""

from collections import Counter

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from gradwire.app.editor.actions.action import Action, walk
from gradwire.app.editor.actions.catalog import MENUS
from gradwire.app.editor.shell.keymap import Keymap
from gradwire.app.editor.widgets.shortcuts import canonical_key

ACTIONS = [entry for _, entry in walk(MENUS) if isinstance(entry, Action)]


def repeated(values):
    return [value for value, count in Counter(values).items() if count > 1]


def run_command(user, query):
    user.press("F3")
    user.type(query)
    user.press("Return")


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
    assert (user.session.options.speed, window.toolbar.device.text()) == ("Full speed", "NumPy")
    assert window.commands["device_numpy"].isChecked() and not window.commands["device_auto"].isChecked()
    run_command(user, "live edit")
    assert not user.session.live_edits.enabled and window.canvas.hasFocus()
    rate = user.document.analysis.training.learning_rate
    user.press("Ctrl+]")
    assert rate < user.document.analysis.training.learning_rate < 2 * rate
    for name in (name for name in window.commands if name.startswith("view_")):
        window.commands[name].trigger()
        shown = [pane.tabs.tabText(pane.tabs.currentIndex()) for pane in (window.views.left, window.views.right)]
        assert any(text.startswith(window.commands[name].text()) for text in shown)
