"""One window's actions, as its menus and as its command palette."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QMenuBar

from ..actions.action import Action, Entries, Submenu, title_of, walk
from ..actions.context import ActionContext
from ..panels.workbench import Mode
from ..widgets.search_popup import SearchResult, among
from ..widgets.shortcuts import native_key_text
from ..widgets.text import menu_text
from .keymap import Keymap


class Menus:
    """Makes a `QAction` for each action, keeps those enabled and ticked, and runs them."""

    context: ActionContext
    """It is set by `attach`, since the panels that it holds need the commands first."""

    def __init__(self, bar: QMenuBar, menus: Entries, keymap: Keymap, suits_page: Callable[[Action], bool]) -> None:
        self._menus, self._keymap, self._suits_page = menus, keymap, suits_page
        self.commands: dict[str, QAction] = {}
        for menu in menus:
            assert isinstance(menu, Submenu)
            self._fill(bar.addMenu(menu.text), menu)
        self.bind_keys()

    def attach(self, context: ActionContext) -> None:
        """Give the actions what they work on. Until then, none may be triggered or refreshed."""
        self.context = context
        for name, action in self._keymap.actions.items():
            if action.on_canvas:
                self.commands[name].setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
                context.canvas.addAction(self.commands[name])

    def _fill(self, menu: QMenu, content: Submenu) -> None:
        group = QActionGroup(menu) if content.exclusive else None
        for entry in content.entries:
            if entry is None:
                menu.addSeparator()
            elif isinstance(entry, Submenu):
                self._fill(menu.addMenu(entry.text), entry)
            else:
                command = self.commands[entry.name] = self._command(entry, menu)
                menu.addAction(command)
                if group:
                    group.addAction(command)
        menu.aboutToShow.connect(self.refresh)
        if content.dynamic:
            menu.aboutToShow.connect(partial(self._list, menu, content, []))

    def _command(self, action: Action, menu: QMenu) -> QAction:
        command = QAction(action.text, menu)
        command.setCheckable(action.checked is not None or action.is_checked is not None)
        command.setChecked(bool(action.checked))
        command.triggered.connect(partial(self._perform, action))
        return command

    def _list(self, menu: QMenu, content: Submenu, dynamic: list[QAction]) -> None:
        assert content.dynamic is not None
        for command in dynamic:
            menu.removeAction(command)
            command.deleteLater()
        dynamic.clear()
        for action in content.dynamic(self.context):
            command = self._command(action, menu)
            dynamic.append(command)
            self._show_state(action, command)
        menu.insertActions(menu.actions()[0], dynamic)

    def _perform(self, action: Action, *_: object) -> None:
        # What is half typed in a field counts before saving or training.
        field = QApplication.focusWidget()
        if isinstance(field, QLineEdit) and field.isModified():
            field.editingFinished.emit()
        self.context.canvas.cancel_gesture()
        action.run(self.context)
        self.refresh()

    def _is_enabled(self, action: Action) -> bool:
        if action.needs_canvas and self.context.navigator.workbench.mode is Mode.VIEWS_ALONE:
            return False
        return self._suits_page(action) and (not action.is_enabled or action.is_enabled(self.context))

    def _show_state(self, action: Action, command: QAction) -> None:
        command.setEnabled(self._is_enabled(action))
        if action.is_checked:
            command.setChecked(action.is_checked(self.context))

    def refresh(self) -> None:
        """Enable and check each command as its action says, and name the steps that Undo and Redo would take."""
        actions, history = self._keymap.actions, self.context.document.history
        for name, command in self.commands.items():
            self._show_state(actions[name], command)
        self.commands["undo"].setText(f"&Undo {menu_text(history.undoText())}".strip())
        self.commands["redo"].setText(f"&Redo {menu_text(history.redoText())}".strip())

    def bind_keys(self) -> None:
        """Give each command its keys from the keymap."""
        for name, keys in self._keymap.keys.items():
            self.commands[name].setShortcuts([QKeySequence(key) for key in keys])

    def open_palette(self) -> None:
        """Open the command palette, which searches all enabled actions."""
        self.refresh()
        self.context.parent.activateWindow()  # A floating panel may have the keyboard.
        self.context.search_popup.open("Search commands", among(self._choices()), width=480)

    def _choices(self) -> list[SearchResult]:
        choices = []
        for trail, entry in walk(self._menus):
            if isinstance(entry, Submenu):
                for action in filter(self._is_enabled, entry.dynamic(self.context) if entry.dynamic else ()):
                    title = title_of((*trail, title_of((), entry.text)), action.text)
                    choices.append(SearchResult(title, partial(self._perform, action), about=f"{trail[0]} menu"))
            elif (command := self.commands[entry.name]).isEnabled() and entry.name != "commands":
                state = ("on" if command.isChecked() else "off") if command.isCheckable() else ""
                detail = "  ·  ".join(filter(None, (state, native_key_text(command.shortcut()))))
                title, own = title_of(trail, command.text()), title_of((), command.text())
                choices.append(
                    SearchResult(title, command.trigger, detail, f"{trail[0]} menu", (own, f"{trail[0]} {title}"))
                )
        return choices
