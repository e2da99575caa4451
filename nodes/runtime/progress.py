"""Telling how far reading has come, and stopping it. Readers report; whoever started the reading may listen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ...engine.errors import GradwireError

Listener = Callable[[str, float], None]
"""Is told the current activity and the fraction done. It may raise Cancelled."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(GradwireError):
    """Raised by a listener to stop the reading."""

    def __init__(self) -> None:
        super().__init__("Reading was cancelled. Choose Read the data again in the Graph menu to restart it.")


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of all reading in this context to a listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(stage: str, done: float = 0, total: float = 1) -> None:
    """Tell the listener, if there is one, that `done` of `total` of a stage is done."""
    if listener := _listener.get():
        listener(stage, min(done / total, 1.0) if total else 0.0)
