"""Timers that call a function on the UI thread. None runs until it is started."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer


def repeating_timer(parent: QObject, call: Callable[[], object], milliseconds: int) -> QTimer:
    """Make a timer that calls a function again and again, until it is stopped."""
    timer = QTimer(parent, interval=milliseconds)
    timer.timeout.connect(call)
    return timer


def delay_timer(parent: QObject, call: Callable[[], object], milliseconds: int = 0) -> QTimer:
    """Make a timer that calls a function once, so long after it was last started."""
    timer = repeating_timer(parent, call, milliseconds)
    timer.setSingleShot(True)
    return timer
