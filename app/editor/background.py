"""Slow work away from the UI thread."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from queue import SimpleQueue
from typing import Any

from PySide6.QtCore import QObject, QTimer


class Background(QObject):
    """Runs jobs one at a time, and calls back on the UI thread. The thread touches nothing of Qt."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: dict[Hashable, tuple[Callable[[], Any], Callable[[Any], None]]] = {}
        self._running: tuple[Hashable, Callable[[Any], None]] | None = None
        self._results: SimpleQueue[Any] = SimpleQueue()
        self._timer = QTimer(self, interval=15)
        self._timer.timeout.connect(self._poll)

    def busy_with(self, key: Hashable) -> bool:
        return key in self._waiting or (self._running is not None and self._running[0] == key)

    def submit(self, key: Hashable, job: Callable[[], Any], done: Callable[[Any], None]) -> None:
        """`done` gets the result or the exception. A job that still waits under the same key is replaced."""
        self._waiting[key] = job, done
        self._timer.start()
        self._start_next()

    def stop(self) -> None:
        self._waiting.clear()
        self._timer.stop()

    def _start_next(self) -> None:
        if self._running is None and self._waiting:
            key = next(iter(self._waiting))
            job, done = self._waiting.pop(key)
            self._running = key, done
            threading.Thread(target=_work, args=(job, self._results), daemon=True).start()

    def _poll(self) -> None:
        if self._running is None:
            self._timer.stop()
        elif not self._results.empty():
            (_, done), self._running = self._running, None
            done(self._results.get())
            self._start_next()


def _work(job: Callable[[], Any], results: SimpleQueue[Any]) -> None:
    try:
        results.put(job())
    except Exception as error:
        results.put(error)
