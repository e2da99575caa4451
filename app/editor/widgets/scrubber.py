"""Changing a number by dragging or by the arrow keys."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any, Protocol

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from ....nodes.declaration import SettingInfo
from .host_window import focus_canvas

STEPPING_KINDS = ("integer", "number", "width", "pair")

_DRAG_PIXELS = 4
"""A drag begins once the pointer has moved this far."""
_SHIFT_FACTOR = 10
_ARROWS: dict[int, int] = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}
_STEPS_PER_DECADE = 90
"""From 1.0 to 9.9."""


def can_step(value: Any) -> bool:
    """Return whether a setting's value is a number or a tuple of numbers."""
    values = value if isinstance(value, tuple) else (value,)
    return all(isinstance(one, int | float) and not isinstance(one, bool) for one in values)


def _log_stepped(value: float, steps: int) -> float:
    """Step along the numbers with two significant digits, which pass through every magnitude and never reach 0."""
    digits, _, power = f"{value:.1e}".partition("e")
    power_now, rung = divmod(
        int(power) * _STEPS_PER_DECADE + int(digits.replace(".", "")) - 10 + steps, _STEPS_PER_DECADE
    )
    return float(f"{rung + 10}e{max(-300, min(power_now, 300)) - 1}")


def stepped(info: SettingInfo, value: Any, steps: int) -> Any:
    """Return a setting's value moved up or down by some steps, within the setting's limits."""
    if isinstance(value, tuple):
        return [stepped(info, one, steps) for one in value]
    limits = {key: Decimal(str(bound)) for key, bound in info.limits}
    start = Decimal(str(value))
    if info.kind == "number" and limits == {"gt": 0}:
        return _log_stepped(value, steps) if value > 0 and steps else value
    size = Decimal(1)
    if info.kind == "number":
        finest = int(start.normalize().as_tuple().exponent)
        size = size.scaleb(min(finest, max(-2, start.adjusted() - 2)))
    low = limits["gt"] + size if "gt" in limits else limits.get("ge", Decimal(-math.inf))
    high = limits["lt"] - size if "lt" in limits else limits.get("le", Decimal(math.inf))
    result = max(low, min(start + steps * size, high))
    return float(result) if info.kind == "number" else int(result)


class Scrubbed(Protocol):
    """A form whose numbers a `Scrubber` can change."""

    def begin_scrub(self, name: str) -> float:
        """Start changing a setting. Return how many pixels make a step, or 0 if its value is not a number."""

    def scrub(self, steps: int) -> None:
        """Show the value that lies `steps` from where the change began."""

    def end_scrub(self, keep: bool) -> None:
        """Apply the value that is shown or, without `keep`, restore the old one."""


class Scrubber(QObject):
    """Changes a number field by dragging or by the arrow keys.

    A drag starts on the title, or on the field unless that is being typed in. Holding an arrow key is one change.
    """

    def __init__(self, form: Scrubbed, name: str, title: QWidget, editor: QLineEdit) -> None:
        super().__init__(editor)
        self._form, self._name, self._editor = form, name, editor
        self._pointer: float | None = None
        """The pointer's last x, while its button is down."""
        self._steps, self._pixels = 0.0, 0.0
        self._newly_focused = False
        title.setCursor(Qt.CursorShape.SizeHorCursor)
        for widget in (title, editor):
            widget.installEventFilter(self)

    @property
    def _active(self) -> bool:
        return self._pixels > 0

    def _begin(self) -> None:
        if self._editor.isModified():
            self._editor.editingFinished.emit()
        self._editor.setFocus()  # The keys must come here, so that no undo or save meets a half-made change.
        self._steps, self._pixels = 0.0, self._form.begin_scrub(self._name)

    def _move(self, steps: float, modifiers: Qt.KeyboardModifier) -> None:
        before = round(self._steps)
        self._steps += steps * (_SHIFT_FACTOR if modifiers & Qt.KeyboardModifier.ShiftModifier else 1)
        if round(self._steps) != before:
            self._form.scrub(round(self._steps))

    def _end(self, keep: bool) -> None:
        dragged, active = self._pointer is not None, self._active
        self._pointer, self._pixels = None, 0.0
        if active:
            self._form.end_scrub(keep)
            if dragged and self._editor.hasFocus():
                focus_canvas(self._editor)

    def _take_mouse(self, watched: QObject, event: QMouseEvent) -> bool:
        x, was_active = event.globalPosition().x(), self._active
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
            may_start = watched is not self._editor or self._newly_focused
            self._newly_focused = False
            self._end(keep=False)
            if event.button() == Qt.MouseButton.LeftButton and may_start and self._editor.isEnabled():
                self._pointer = x
            return was_active or watched is not self._editor
        if self._pointer is None:
            return False
        if event.type() == QEvent.Type.MouseButtonRelease:
            self._end(keep=True)
            return was_active
        if not was_active and abs(x - self._pointer) >= _DRAG_PIXELS:
            self._begin()
            if not self._active:
                self._pointer = None
        if self._pointer is not None and self._active:
            moved, self._pointer = x - self._pointer, x
            self._move(moved / self._pixels, event.modifiers())
        return self._pointer is not None

    def _take_key(self, event: QKeyEvent) -> bool:
        arrow = _ARROWS.get(event.key()) if self._pointer is None else None
        if event.modifiers() & (Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.ControlModifier):
            arrow = arrow if self._active else None
        if not arrow and not self._active:
            return False
        if event.type() == QEvent.Type.KeyPress and arrow:
            if not self._active and not event.isAutoRepeat():
                self._begin()
            if self._active:
                self._move(arrow, event.modifiers())
        elif event.type() == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
            self._end(keep=False)
        elif event.type() == QEvent.Type.KeyRelease and arrow and not event.isAutoRepeat():
            self._end(keep=True)
        event.accept()
        return True

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent):
            return self._take_mouse(watched, event)
        if isinstance(event, QKeyEvent):
            return self._take_key(event)
        if isinstance(event, QFocusEvent):
            self._newly_focused = event.gotFocus() and event.reason() == Qt.FocusReason.MouseFocusReason
            if event.lostFocus():
                self._end(keep=False)
        return False
