"""Telling the window how a run is doing, a few times a second."""

from __future__ import annotations

import time

import numpy as np

from ...engine import training
from ..runs.run import Run
from . import messages
from .connection import Connection
from .run_monitor import RunMonitor

REPORT_SECONDS, BUSY_REPORT_SECONDS = 0.1, 0.33
"""While the window paints it takes a core, and every thread of a run at full speed waits for that one."""


class Reporter:
    """Gathers the losses of many steps into one `Progress`, and sends it with what the monitor has seen."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.watch = messages.Watch()
        self.monitor: RunMonitor | None = None
        self.wanted = False
        """Whether a report is to go out before any other work."""
        self.due = 0.0
        """When the next report of a training run is due. 0 stands for after the next step."""
        self.steps: list[training.Stepped] = []
        """The steps since the last report."""
        self.steps_began = time.monotonic()

    def on_event(self, event: training.Event) -> None:
        """Take an event from the training loop."""
        if isinstance(event, training.Stepped):
            self.steps.append(event)
        elif isinstance(event, training.Validated):
            self._connection.send(event)

    def send_progress(self, run: Run | None) -> None:
        """Send the losses of the steps since the last report, if there are any."""
        now, steps, self.steps = time.monotonic(), self.steps, []
        if run and steps:
            seconds, last = max(now - self.steps_began, 1e-3), steps[-1]
            losses = np.concatenate([event.losses for event in steps])
            parts = {name: np.concatenate([event.parts[name] for event in steps]) for name in last.parts}
            pace = sum(event.samples for event in steps) / seconds
            left = (run.loop.total_steps - last.step) * seconds / len(losses)
            self._connection.send(messages.Progress(last.step, losses, pace, left, last.epochs, last.seconds, parts))
            self.steps_began = now

    def report(self, run: Run | None, *, at_rest: bool, ended: bool) -> None:
        """Send the progress, and whatever is due for the watched views."""
        self.wanted = False
        self.send_progress(run)
        if not self.monitor:
            return
        self.monitor.watch = self.watch
        try:
            for event in self.monitor.report(at_rest, ended):
                self._connection.send(event)
        except Exception as error:
            # A view that fails must not end the run. Without its node and sample, the next one may work.
            if self.watch == messages.Watch():
                raise
            self.watch = messages.Watch()
            reason = f"That view cannot be shown ({type(error).__name__}: {error}). Please report this."
            self._connection.send(messages.Refused(reason))
