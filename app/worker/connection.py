"""The server's end of the conversation with a window."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...engine.errors import GradwireError
from . import messages
from .channel import Inbox

_NO_MEMORY_TO_WRITE = "There is not enough memory to write that. Close other programs, or predict fewer rows at a time."


class Connection:
    """Sends events, each tagged with the number of its run, and lets long work look at the commands that wait."""

    def __init__(self, channel: Inbox) -> None:
        self.channel = channel
        self.run_number = 0
        """How many runs have been begun. The client counts too, and so drops the events of runs that it has left."""
        self.received: list[Any] = []
        """The commands that have been taken from the channel, and not yet handled."""
        self._stage = ""

    def send(self, event: messages.Event) -> None:
        """Send an event to the window, without waiting."""
        self.channel.send((self.run_number, event))

    def queued(self) -> list[object]:
        """Return the commands that wait behind the present one."""
        return [*self.received, *self.channel.peek()]

    def report_stage(self, stage: str) -> None:
        """Tell the window what is being prepared, unless it knows."""
        if stage != self._stage:
            self._stage = stage
            self.send(messages.Preparing(stage))

    @contextmanager
    def reporting_errors(self, command: messages.SaveModel | messages.Predict) -> Iterator[None]:
        """Answer the command with any error from the block. A file that cannot be written must not end the run."""
        try:
            yield
        except (GradwireError, MemoryError) as error:
            reason = str(error) if isinstance(error, GradwireError) else _NO_MEMORY_TO_WRITE
            if isinstance(command, messages.Predict):
                self.send(messages.NotPredicted(command.output, reason))
            else:
                self.send(messages.Refused(reason))
