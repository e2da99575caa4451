"""Training the worker's present run in short slices, so that commands are handled in between."""

from __future__ import annotations

import time
import traceback
from contextlib import suppress

from ...engine.errors import GradwireError
from ...nodes.data.pretrained.hub import DOWNLOADING
from ...nodes.document import graph_from_data
from ...nodes.library import REGISTRY
from ..models.loading import read_model
from ..models.model_file import TrainedModel
from ..runs.relinking import LostData
from ..runs.run import Run
from . import messages
from .channel import CLOSED
from .connection import Connection
from .evaluator import Evaluator
from .reporter import BUSY_REPORT_SECONDS, REPORT_SECONDS, Reporter
from .run_monitor import RunMonitor
from .run_summary import plan_of, started_event


def error_text(error: Exception) -> str:
    """Return what to tell the user about an error that came up in training."""
    if isinstance(error, GradwireError):
        return error.cause if isinstance(error, LostData) else str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use smaller layers or a smaller batch."
    return (
        f"Training failed with an unexpected {type(error).__name__}: {error}. "
        "Try the device numpy, and please report this."
    )


class RunDriver:
    """Holds the present run, and steps, pauses, edits and ends it. A run that has ended stays, for the views."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.reporter = connection, Reporter(connection)
        self.run: Run | None = None
        self.evaluator: Evaluator | None = None
        self.ended: messages.Ended | None = None
        """How the run ended, once it has."""
        self.active = self.paused = False
        self.pace = messages.SetPace()
        self.next_step_due = 0.0
        self._first_step = 0
        """Where the run was started or resumed. The pace spreads the steps after it over the least duration."""

    @property
    def is_training(self) -> bool:
        """Whether the run has steps left, and is not paused."""
        return self.active and not self.paused

    def attach(self, run: Run) -> None:
        """Make a run the present one, without telling the window."""
        self.run, self.reporter.monitor, self.evaluator = run, RunMonitor(run, self.reporter.watch), Evaluator(run)

    def announce(self, run: Run) -> None:
        """Make a run the present one, and introduce it to the window."""
        run.warn = lambda warning: self.connection.send(messages.Refused(warning))
        self.attach(run)
        self.connection.send(started_event(run, " ".join(run.start_notices) if self.active else ""))
        self.reporter.steps_began, self.reporter.due, self.reporter.wanted = time.monotonic(), 0.0, self.paused

    def begin(self, run: Run, *, paused: bool) -> None:
        """Make a run the present one, and start to train it."""
        self.active, self.paused, self._first_step = True, paused, run.loop.step
        self.announce(run)

    def set_paused(self, paused: bool) -> None:
        """Pause or unpause. The time of a pause does not count towards the speed."""
        self.paused = self.reporter.wanted = paused
        if not paused:
            self.reporter.steps_began = time.monotonic()

    def advance(self) -> None:
        """Train for a moment, or for one step if paused, and report if that is due."""
        assert self.run is not None
        loop, began, reporter = self.run.loop, time.monotonic(), self.reporter
        step_seconds = self.pace.seconds_a_step(self._first_step, loop.total_steps)
        before, max_steps = loop.step, max(1, int(REPORT_SECONDS / 2 / step_seconds)) if step_seconds else None
        (reporter.monitor or self.run).advance(1 if self.paused else max_steps)
        self.next_step_due = began + (loop.step - before) * step_seconds
        now = time.monotonic()
        if loop.finished:
            self.end()
        elif self.paused or now >= reporter.due:
            reporter.due = now + (0.9 * REPORT_SECONDS if self.next_step_due > now else BUSY_REPORT_SECONDS)
            self.report()

    def report(self) -> None:
        """Send the window what it has not yet seen of the run."""
        self.reporter.report(self.run, at_rest=not self.is_training, ended=not self.active)

    def edit(self, command: messages.ApplyEdit) -> None:
        """Go on with another graph, or tell the window why not."""
        run, reporter, send = self.run, self.reporter, self.connection.send
        reporter.send_progress(run)
        try:
            if not run or not self.active or not reporter.monitor:
                raise GradwireError("The run is over.")
            data_before = run.setup.data
            marks = (command.before, command.after) if command.before else None
            summary = run.edit(graph_from_data(command.graph, REGISTRY), marks, on_progress=self._report_edit_stage)
        except (GradwireError, MemoryError) as error:
            send(messages.EditRejected(error_text(error)))
            return
        reporter.monitor.follow_edit()
        self.evaluator, reporter.due, reporter.wanted = Evaluator(run), 0.0, self.paused
        keeps_scores = run.best_scores is not None
        send(messages.Edited(run.loop.step, summary, plan_of(run), run.loop.store.position.edits, keeps_scores))
        if run.setup.data is not data_before and run.setup.data.split_notice:
            send(messages.Refused(run.setup.data.split_notice))

    def _report_edit_stage(self, stage: str) -> None:
        """An edit may wait for a long download, which Stop or closing the window must be able to end."""
        if stage.startswith(DOWNLOADING) and any(
            one is CLOSED or isinstance(one, messages.Stop | messages.Start) for one in self.connection.queued()
        ):
            raise GradwireError("The download was stopped.")
        self.connection.report_stage(stage)

    def model_for(self, command: messages.SaveModel | messages.Predict) -> TrainedModel:
        """Return the model that a command is to save or predict with."""
        if isinstance(command, messages.Predict) and command.model:
            return read_model(command.model)
        if self.run is None:
            raise GradwireError("There are no weights yet. Press Train first.")
        return self.run.model(best=isinstance(command, messages.Predict) or command.best)

    def end(self) -> None:
        """Close the run if it is active, which writes its last checkpoint, and tell the window."""
        if self.run and self.active:
            self.active = False
            self.reporter.send_progress(self.run)
            result = self.run.close()
            error = self.run.divergence() if self.run.loop.diverged else ""
            self.announce_end(messages.Ended(result, error, self.run.findings))
            if "unsaved" in result:
                self.connection.send(messages.Refused(result["unsaved"]))

    def announce_end(self, ended: messages.Ended) -> None:
        """Send a last report, and then the event that the run has ended."""
        self.report()
        self.ended = ended
        self.connection.send(ended)

    def leave(self) -> None:
        """End the run and drop it. Later events belong to the next one."""
        self.reporter.monitor = None
        try:
            self.end()
        finally:
            self.connection.run_number += 1
            self.run, self.evaluator, self.ended, self.reporter.steps = None, None, None, []

    def fail(self, error: Exception) -> None:
        """Mark an active run as failed, and tell the window of the error."""
        if self.run and self.active:
            with suppress(GradwireError):
                self.run.folder.update({"state": "failed", "reason": error_text(error)})
            self.run.folder.release()
        self.active = self.reporter.wanted = False
        if self.ended is None or not isinstance(error, GradwireError):
            self.reporter.monitor = None
        details = "" if isinstance(error, GradwireError) else "".join(traceback.format_exception(error))
        checkpoint = error.weights if isinstance(error, LostData) else None
        self.connection.send(messages.Failed(error_text(error), self.run is not None, details, checkpoint))
