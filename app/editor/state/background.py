"""Slow work away from the UI thread."""

from __future__ import annotations

import atexit
import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any
from weakref import WeakSet

from PySide6.QtCore import QObject, Signal

from ....engine.errors import GradwireError
from ....nodes.runtime.progress import Cancelled, listening
from ...process import GRACE_SECONDS
from ..widgets.timers import repeating_timer

_threads: WeakSet[threading.Thread] = WeakSet()


def start_thread(work: Callable[[], None]) -> threading.Thread:
    """Start a thread that gets a grace period to finish when the program ends."""
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    _threads.add(thread)
    return thread


@atexit.register
def _await_threads() -> None:
    """Python aborts if it shuts down while a thread is inside Arrow. One that hangs must not keep it alive, though."""
    deadline = time.monotonic() + GRACE_SECONDS
    for thread in list(_threads):
        thread.join(max(deadline - time.monotonic(), 0))


@dataclass
class _Job:
    """What the thread sees. It holds nothing of Qt."""

    work: Callable[[], Any]
    progress: tuple[str, float] | None = None
    cancelled: bool = False
    results: SimpleQueue[Any] = field(default_factory=SimpleQueue)

    def on_progress(self, stage: str, share: float) -> None:
        self.progress = stage, share
        if self.cancelled:
            raise Cancelled

    def run(self) -> None:
        try:
            with listening(self.on_progress):
                self.results.put(self.work())
        except Exception as error:
            self.results.put(error)


class Background(QObject):
    """Runs jobs one at a time, and calls back on the UI thread."""

    progressed = Signal(object)
    """The stage and the share of it that is done, or None when there is no more to show."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: dict[Hashable, tuple[Callable[[], Any], Callable[[Any], None]]] = {}
        self._running: tuple[Hashable, _Job, Callable[[Any], None]] | None = None
        self._shown: tuple[str, float] | None = None
        self._timer = repeating_timer(self, self._poll, 15)

    @property
    def pending(self) -> list[Hashable]:
        """The keys of the jobs that have not ended."""
        return [*([self._running[0]] if self._running else []), *self._waiting]

    def busy_with(self, key: Hashable) -> bool:
        """Return whether a job with this key is waiting or running."""
        return key in self.pending

    def submit(self, key: Hashable, job: Callable[[], Any], done: Callable[[Any], None]) -> None:
        """Queue a job, in place of any that waits under the same key. `done` gets its result or its exception."""
        self._waiting[key] = job, done
        self._timer.start()
        self._start_next()

    def cancel(self) -> None:
        """Stop the running job at its next report of progress."""
        if self._running:
            self._running[1].cancelled = True

    def drop(self, unwanted: Callable[[Hashable], bool]) -> None:
        """Give up some jobs, whose `done` is then never called."""
        self._waiting = {key: job for key, job in self._waiting.items() if not unwanted(key)}
        if self._running and unwanted(self._running[0]):
            self.cancel()
            self._running = None, self._running[1], lambda result: None

    def stop(self) -> None:
        """Give up all jobs."""
        self.drop(lambda key: True)
        self._timer.stop()

    def _start_next(self) -> None:
        if self._running is None and self._waiting:
            key = next(iter(self._waiting))
            work, done = self._waiting.pop(key)
            self._running = key, _Job(work), done
            start_thread(self._running[1].run)

    def _poll(self) -> None:
        progress = self._running[1].progress if self._running and self._running[1].results.empty() else None
        if progress != self._shown:
            self._shown = progress
            self.progressed.emit(progress)
        if self._running is None:
            self._timer.stop()
        elif not self._running[1].results.empty():
            (_, job, done), self._running = self._running, None
            result = job.results.get()
            if isinstance(result, Exception) and not isinstance(result, GradwireError | MemoryError):
                logging.getLogger(__name__).error("Unexpected error in the background", exc_info=result)
            try:
                done(result)
            finally:
                self._start_next()
