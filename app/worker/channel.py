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
    """One end of a conversation."""

    def __init__(self) -> None:
        self._received: SimpleQueue[Any] = SimpleQueue()
        self._seen: list[Any] = []
        self.put = self._received.put

    @property
    def idle(self) -> bool:
        return not self._seen and self._received.empty()

    def send(self, message: object) -> None:
        raise NotImplementedError

    def receive(self, timeout: float | None = 0) -> list[Any]:
        """All that has come, waiting up to `timeout` for the first."""
        messages, self._seen = self._seen, []
        with suppress(Empty):
            messages.append(self._received.get(timeout=0 if messages else timeout))
            while True:
                messages.append(self._received.get_nowait())
        return messages

    def peek(self) -> list[Any]:
        """All that has come, which the next `receive` gives again."""
        self._seen = self.receive()
        return self._seen


class Channel(Inbox):
    """Messages are pickled. That is safe here: both ends are our own processes, and no file is involved."""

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
        self._unsent.put(None)

    def finish(self) -> None:
        """Close it, and wait until all is sent."""
        self.close()
        self._threads[1].join()

    def join(self, timeout: float) -> None:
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
