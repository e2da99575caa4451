"""Every action, declared once for the menus, the keys and the toolbar."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu

from . import blocks, editing_actions, steering
from .action import Action, Entries, Submenu
from .help import show_about, show_gestures

if TYPE_CHECKING:
    from .window import Window


MENUS: dict[str, Entries] = {
    "&File": (
        Action("new", "&New", lambda window: window.files.new(), ("Ctrl+N",)),
        Action("templates", "New from &template…", lambda window: window.show_templates(), ("Ctrl+Shift+N",)),
        Action("from_data", "New from &data…", lambda window: window.files.new_from_data(), ("Ctrl+D",)),
        Action(
            "from_folder",
            "New from a &folder…",
            lambda window: window.files.new_from_data(folder=True),
            ("Ctrl+Shift+D",),
        ),
        Action("download", "Down&load data…", lambda window: window.files.download()),
        Action("open", "&Open…", lambda window: window.files.open(), ("Ctrl+O",)),
        None,
        Action("save", "&Save", lambda window: window.files.save(), ("Ctrl+S",)),
        Action("save_as", "Save &as…", lambda window: window.files.save_as(), ("Ctrl+Shift+S",)),
        None,
        Action(
            "save_best",
            "Save &model, best on validation…",
            lambda window: window.files.save_model(best=True),
            ("Ctrl+E",),
        ),
        Action(
            "save_present",
            "Save model as it is no&w…",
            lambda window: window.files.save_model(best=False),
            ("Ctrl+Shift+E",),
        ),
        Action("predict", "&Predict a file…", lambda window: window.files.predict(), ("Ctrl+P",)),
        Action(
            "predict_folder", "Predict a fold&er…", lambda window: window.files.predict(folder=True), ("Ctrl+Shift+P",)
        ),
        None,
        Action("quit", "&Quit", lambda window: window.close(), ("Ctrl+Q",)),
    ),
    "&Edit": (
        Action("undo", "&Undo", lambda window: window.document.history.undo(), ("Ctrl+Z",)),
        Action("redo", "&Redo", lambda window: window.document.history.redo(), ("Ctrl+Shift+Z", "Ctrl+Y")),
        None,
        *editing_actions.EDIT,
    ),
    "&Graph": (
        *editing_actions.GRAPH,
        Action("starter", "Make a &starter network for the data", lambda window: window.files.starters.rebuild()),
        Action("reread", "&Read the data again", lambda window: window.document.read_again(), ("Ctrl+Shift+R",)),
        None,
        Action("group", "&Group into a block", lambda window: blocks.group(window.document), ("Ctrl+G",)),
        Action("ungroup", "&Ungroup", lambda window: blocks.ungroup(window.document), ("Ctrl+Shift+G",)),
        Action("enter", "Go &inside the block", lambda window: blocks.enter(window.document), ("Alt+Down",)),
        Action("leave", "Go back &out", lambda window: blocks.leave(window.document), ("Alt+Up",)),
        Action("copy_block", "Take an &editable copy", lambda window: blocks.take_copy(window.document)),
        Action("keep_block", "&Keep the block in my library", lambda window: blocks.keep(window.document)),
        Action("prune_blocks", "Remove unused &blocks", lambda window: blocks.remove_unused(window.document)),
    ),
    "&Arrange": editing_actions.ARRANGE,
    "&Train": (
        Action("train", "&Train or pause", lambda window: window.trainer.toggle(), ("F5", "Ctrl+Return")),
        Action("step", "St&ep", lambda window: window.trainer.step(), ("F6",)),
        Action("stop", "&Stop", lambda window: window.trainer.stop(), ("Shift+F5",)),
        Action("restart", "&Restart", lambda window: window.trainer.restart(), ("Ctrl+R",)),
        Action(
            "go_on",
            "&Go on with the last run",
            lambda window: steering.go_on(window.document, window.trainer),
            ("Ctrl+F5",),
        ),
        None,
        Action("find_rate", "Find a &learning rate", lambda window: window.views.experiment.start("rate")),
        Action("overfit", "&Overfit one batch", lambda window: window.views.experiment.start("batch")),
        None,
        Action(
            "live",
            "L&ive editing",
            lambda window: window.trainer.set_live(window.commands["live"].isChecked()),
            checked=True,
        ),
    ),
    "&View": editing_actions.VIEW,
    "&Help": (
        Action("gestures", "&Mouse and keys", show_gestures, ("F1",)),
        Action("about", "&About Gradwire", show_about),
    ),
}


def _perform(action: Action, window: Window, *_: object) -> None:
    # What is half typed in a field counts before saving or training.
    field = QApplication.focusWidget()
    if isinstance(field, QLineEdit) and field.isModified():
        field.editingFinished.emit()
    window.canvas.cancel_gesture()
    action.run(window)


def _fill(menu: QMenu, entries: Entries, window: Window, commands: dict[str, QAction]) -> None:
    for entry in entries:
        if entry is None:
            menu.addSeparator()
        elif isinstance(entry, Submenu):
            _fill(menu.addMenu(entry.text), entry.entries, window, commands)
        else:
            command = commands[entry.name] = QAction(entry.text, window)
            command.setShortcuts([QKeySequence(key) for key in entry.keys])
            command.setCheckable(entry.checked is not None)
            command.setChecked(bool(entry.checked))
            command.triggered.connect(partial(_perform, entry, window))
            menu.addAction(command)
            if entry.on_canvas:
                command.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
                window.canvas.addAction(command)


def install_actions(window: Window) -> dict[str, QAction]:
    commands: dict[str, QAction] = {}
    for title, entries in MENUS.items():
        _fill(window.menuBar().addMenu(title), entries, window, commands)
    editing_actions.answer_canvas(window)
    return commands
