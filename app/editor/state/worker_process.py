"""The lifetime of a window's worker process, and the delivery of its events as signals."""

from __future__ import annotations

from PySide6.QtCore import QObject, Signal

from ...editor_service.client import WorkerClient
from ...worker import messages
from ..widgets.timers import repeating_timer


class WorkerProcess(QObject):
    """Starts the worker process on demand, polls it for events, and starts another after it has died."""

    started = Signal()
    """A new process is up, and has had no command yet."""
    received = Signal(object)
    """An event has come from the process."""
    polled = Signal()
    """All events that had come have been delivered."""
    closing = Signal()
    """The process is about to be closed, and still takes commands."""
    closed = Signal(object)
    """No process is left. It gives the events that the last one sent while closing."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.client: WorkerClient | None = None
        self._timer = repeating_timer(self, self._poll, 30)

    @property
    def alive(self) -> bool:
        """Whether a process is running."""
        return self.client is not None and self.client.alive

    def start(self) -> WorkerClient:
        """Start the process unless it is running, and return its client. That takes a moment, so call it early."""
        if self.client is None or not self.client.alive:
            self.client = WorkerClient()
            self.started.emit()
            self._timer.start()
        return self.client

    def send(self, command: messages.Command) -> None:
        """Send a command, or drop it if no process is running."""
        if self.client and self.client.alive:
            self.client.send(command)

    def close(self, *, at_once: bool) -> None:
        """End the process. Unless `at_once`, it may first finish what it is writing."""
        self._timer.stop()
        self.closing.emit()
        events = []
        if self.client and self.client.alive:
            self.client.close(at_once=at_once or not self.client.has_written)
            events = self.client.poll()
        self.closed.emit(events)

    def _poll(self) -> None:
        has_events = False
        for event in self.client.events() if self.client else ():
            has_events = True
            self.received.emit(event)
        if has_events:
            self.polled.emit()
