"""The dialog in which keys are rebound. Each change holds at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QKeyCombination, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QDialog, QLineEdit, QTableWidgetItem, QWidget

from ..widgets.controls import announce, button, label, set_role
from ..widgets.fuzzy_search import rank
from ..widgets.layouts import column, row
from ..widgets.lists import read_only_table
from ..widgets.shortcuts import ENTER_KEYS, native_key_text
from ..widgets.theme import font
from .keymap import Keymap

_Key, _Modifier = Qt.Key, Qt.KeyboardModifier
_ONLY_HELD = (_Key.Key_Control, _Key.Key_Shift, _Key.Key_Alt, _Key.Key_AltGr, _Key.Key_Meta, _Key.Key_unknown, 0)
_HINT = "Choose an action and press Enter to change its shortcut."


def _pressed(event: QKeyEvent) -> str:
    key, held = event.key(), event.modifiers() & ~(_Modifier.KeypadModifier | _Modifier.GroupSwitchModifier)
    if key == _Key.Key_Backtab:
        key = _Key.Key_Tab
    elif _Key.Key_Space < key < _Key.Key_Escape and not chr(key).isalnum():
        held &= ~_Modifier.ShiftModifier  # It went into typing the sign.
    return QKeySequence(QKeyCombination(held, _Key(key))).toString()


class KeysDialog(QDialog):
    """A searchable table of all actions with their keys. It edits the keymap, and calls `changed` after each edit."""

    def __init__(self, parent: QWidget, keymap: Keymap, changed: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keyboard shortcuts")
        self._keymap, self._changed, self._names = keymap, changed, list(keymap.actions)
        self._kept: tuple[str, ...] | None = None
        """While a key is awaited, those that the action keeps beside it."""
        self._contested: Sequence[str] = ()
        self.search = QLineEdit(placeholderText="Search actions and keys", clearButtonEnabled=True)
        self.search.setAccessibleName("Search actions and keys")
        self.table = read_only_table("Actions and their keys", ("Action", "Keyboard shortcuts", "Menu"))
        self.table.setRowCount(len(self._names))
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.setColumnWidth(1, 210)
        self.table.setColumnWidth(2, 80)
        self.table.setWordWrap(False)
        self.message = label("", wrap=True)
        self.message.setMinimumHeight(38)
        self.take = button("Use it here", lambda: self._bind(self._contested), "primary")
        self.change, self.add = (
            button("Change", self._await_key),
            button("Add a key", partial(self._await_key, adding=True)),
        )
        self.remove = button("No key", partial(self._bind, ()))
        self.reset = button("Reset", lambda: self._propose(keymap.defaults(self._name)))
        self.reset_all, close = button("Reset all", self._reset_all), button("Close", self.accept)
        buttons = (self.change, self.add, self.remove, self.reset, self.reset_all, close)
        for each in (self.take, *buttons):
            each.setAutoDefault(False)
        notice, foot = row(None, self.message, self.take), row(None, *buttons[:4], None, *buttons[4:], spacing=6)
        notice.setStretch(0, 1)
        column(self, self.search, self.table, notice, foot, spacing=8, margins=(16, 16))
        self.resize(660, 560)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self.table.setFocus)
        self.table.currentCellChanged.connect(lambda: self._show_message(_HINT))
        self.table.doubleClicked.connect(lambda: self._await_key())
        self.table.installEventFilter(self)
        self._show_keys()
        self._filter("")

    @property
    def _name(self) -> str:
        return self._names[self.table.currentRow()]

    def _show_keys(self) -> None:
        keymap, changed = self._keymap, self._keymap.changes
        for place, name in enumerate(self._names):
            keys = ",  ".join(map(native_key_text, keymap.keys[name]))
            cells = [QTableWidgetItem(text) for text in (keymap.titles[name], keys, keymap.menus[name])]
            cells[0].setData(Qt.ItemDataRole.AccessibleTextRole, f"{keymap.titles[name]}, {keys or 'no key'}")
            for at, cell in enumerate(cells):
                cell.setFont(font(13, name in changed and at < 2))
                self.table.setItem(place, at, cell)

    def _filter(self, query: str) -> None:
        keymap, found = self._keymap, []
        for place, name in enumerate(self._names):
            closeness = rank(query, (keymap.titles[name], *keymap.keys[name], keymap.menus[name]), typos=False)
            self.table.setRowHidden(place, closeness is None)
            found += [(closeness, place)] if closeness else []
        self.table.setCurrentCell(min(found)[1] if found else -1, 0)
        for each in (self.change, self.add, self.remove, self.reset):
            each.setEnabled(bool(found))
        self._show_message(_HINT if found else "No action matches. Try fewer letters.")

    def _show_message(self, text: str, role: str = "muted") -> None:
        """Show a message. This also ends the wait for a key, and the offer to take one from another action."""
        self._kept = None
        self.take.hide()
        set_role(self.message, role)
        self.message.setText(text)
        if text != _HINT:
            announce(self.message, text)

    def _await_key(self, adding: bool = False) -> None:
        if self.table.currentRow() >= 0:
            self.table.setFocus()
            self._show_message(f"Press the new key for “{self._keymap.titles[self._name]}”. Escape cancels.", "strong")
            self._kept = self._keymap.keys[self._name] if adding else ()

    def _propose(self, keys: Sequence[str]) -> None:
        keymap = self._keymap
        if conflicts := keymap.conflicts(self._name, keys):
            sentences = (
                f"{native_key_text(key)} belongs to “{keymap.titles[other]}”." for key, other in conflicts.items()
            )
            self._show_message(f"{' '.join(sentences)} Use it here instead, or choose another.", "warning")
            self._contested = keys
            self.take.show()
            self.take.setFocus()
        else:
            self._bind(keys)

    def _bind(self, keys: Sequence[str]) -> None:
        self._keymap.bind(self._name, keys)
        now = " and ".join(map(native_key_text, self._keymap.keys[self._name])) or "no key"
        self._apply(f"“{self._keymap.titles[self._name]}” now has {now}.")

    def _reset_all(self) -> None:
        self._keymap.reset()
        self._apply("All keys are back to their defaults.")

    def _apply(self, outcome: str) -> None:
        self._changed()
        self._show_keys()
        self.table.setFocus()
        self._show_message(outcome)

    def _take_key(self, event: QKeyEvent, kept: tuple[str, ...]) -> None:
        if event.key() in _ONLY_HELD or event.isAutoRepeat():
            return
        if (key := _pressed(event)) == "Esc":
            self._show_message(_HINT)
        elif refusal := self._keymap.refusal(self._name, key):
            self._show_message(refusal, "warning")
            self._kept = kept
        else:
            self._propose((*kept, key))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut and self._kept is not None:
            self._show_message(_HINT)
        if not isinstance(event, QKeyEvent):
            return False
        pressed = event.type() == QEvent.Type.KeyPress
        if self._kept is not None:
            event.accept()
            if pressed:
                self._take_key(event, self._kept)
            return True
        if pressed and event.key() in ENTER_KEYS:
            self._await_key()
            return True
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == _Key.Key_Escape and self.take.isVisible():
            self.table.setFocus()
            self._show_message(_HINT)
        elif event.key() == _Key.Key_Down and self.search.hasFocus():
            self.table.setFocus()
        else:
            super().keyPressEvent(event)
