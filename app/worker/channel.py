"""A pair of pipes, with a thread on each so that no caller ever blocks."""

from __future__ import annotations

import pickle
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

CLOSED = object()
"""Received last, when the other side is gone."""


class Inbox:
    """A queue of received messages that can be looked at without taking them. Subclasses say how to send."""

    def __init__(self) -> None:
        self._received: SimpleQueue[Any] = SimpleQueue()
        self._seen: list[Any] = []
        self.put = self._received.put

    @property
    def idle(self) -> bool:
        """Whether no message waits."""
        return not self._seen and self._received.empty()

    def send(self, message: object) -> None:
        """Send a message to the other end, without waiting."""
        raise NotImplementedError

    def receive(self, timeout: float | None = 0) -> list[Any]:
        """Take all messages that have come, waiting up to `timeout` seconds for the first. None waits for ever."""
        messages, self._seen = self._seen, []
        with suppress(Empty):
            messages.append(self._received.get(timeout=0 if messages else timeout))
            while True:
                messages.append(self._received.get_nowait())
        return messages

    def peek(self) -> list[Any]:
        """Return all messages that have come, and leave them for the next `receive`."""
        self._seen = self.receive()
        return self._seen


class Channel(Inbox):
    """Sends and receives pickled messages over pipes.

    Pickle is safe here: both ends are our own processes, and no file is involved.
    """

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        super().__init__()
        self._unsent: SimpleQueue[bytes | None] = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._read, args=(incoming,), daemon=True),
            threading.Thread(target=self._write, args=(outgoing,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def send(self, message: object) -> None:
        self._unsent.put(pickle.dumps(message))

    def close(self) -> None:
        """Close the outgoing pipe once all is sent, without waiting. The other end then receives `CLOSED`."""
        self._unsent.put(None)

    def finish(self) -> None:
        """Close it, and wait until all is sent."""
        self.close()
        self._threads[1].join()

    def join(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for each pipe to close."""
        for thread in self._threads:
            thread.join(timeout)

    def _read(self, incoming: IO[bytes]) -> None:
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError), incoming:
                while True:
                    self._received.put(pickle.load(incoming))
        finally:
            self._received.put(CLOSED)

    def _write(self, outgoing: IO[bytes]) -> None:
        with suppress(OSError), outgoing:
            while (content := self._unsent.get()) is not None:
                outgoing.write(content)
                outgoing.flush()
