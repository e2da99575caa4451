"""The objects through which a window works with its run, and the routing of the worker's events to them."""

from __future__ import annotations

import logging

from PySide6.QtCore import QObject

from ...worker import messages
from .document import Document
from .experiments import Experiments
from .job_queue import JobEvent, JobQueue
from .live_edits import LiveEdits
from .own_runs import OwnRuns
from .run_controller import RunController
from .run_mover import RunMover
from .run_options import RunOptions
from .run_state import Phase, RunState
from .run_watch import RunWatch
from .simpler_models import SimplerModelsJob
from .worker_process import WorkerProcess


class RunSession(QObject):
    """Builds and connects the parts that have to do with a window's run. Each part has one job."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.state = state = RunState(self)
        self.worker = worker = WorkerProcess(self)
        self.own_runs = OwnRuns(document.path)
        self.options = RunOptions(document, state, worker)
        self.live_edits = LiveEdits(document, state, worker)
        self.watch = RunWatch(document, state, worker, self.live_edits)
        self.controller = RunController(
            document, state, worker, self.options, self.live_edits, self.watch, self.own_runs
        )
        self.mover = RunMover(document, state, worker, self.own_runs)
        self.experiments = Experiments(document, worker, self.options)
        self.job_queue = JobQueue(document, worker)
        self.simpler_models = SimplerModelsJob(document, state, self.job_queue)
        document.replaced.connect(self._follow_open)
        worker.received.connect(self._route)
        worker.polled.connect(state.changed)
        worker.closing.connect(self.job_queue.cancel_all)  # Or they would use up the time for the last checkpoint.
        self.controller.aborted.connect(self.job_queue.give_up)

    def mute(self) -> None:
        """Send the views no more signals, since their window is closing."""
        for part in (self.state, self.live_edits, self.mover):
            part.blockSignals(True)

    def close(self) -> None:
        """End the worker process. A run that is training keeps a checkpoint first."""
        self.simpler_models.stop()
        self.worker.close(at_once=self.state.phase is Phase.PREPARING)

    def _follow_open(self) -> None:
        self.own_runs.reset(self._document.path)
        self.controller.forget()

    def _route(self, event: messages.Event) -> None:
        if isinstance(event, messages.Failed):
            self._follow_failure(event)
        if isinstance(event, messages.Saved) and not self.state.active and not self.job_queue.is_for_export(event.path):
            self.own_runs.has_learned, self.state.model_saved = False, True
        if isinstance(event, JobEvent):
            self.job_queue.handle(event)
        elif isinstance(event, messages.Moved):
            self.mover.handle(event)
        elif isinstance(event, messages.Refused):
            self._document.refused.emit(event.reason)
        elif isinstance(event, messages.ExperimentResult):
            self.experiments.handle(event)
        elif self.state.phase is not Phase.IDLE:
            self.controller.handle(event)

    def _follow_failure(self, failure: messages.Failed) -> None:
        if failure.details:
            logging.getLogger(__name__).warning("%s\n%s", failure.reason, failure.details)
        if self.worker.alive:
            self.job_queue.forget_predictions()
        else:  # Nothing may go on waiting for a process that is gone.
            self.experiments.give_up(failure.reason)
            self.job_queue.give_up()
            self.mover.finish()
