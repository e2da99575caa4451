"""The short trials that the worker runs beside a run: the learning rate finder, and overfitting one batch."""

from __future__ import annotations

from typing import Literal

from PySide6.QtCore import QObject, Signal

from ....nodes.document import graph_to_data
from ...worker import messages
from .document import Document
from .run_options import RunOptions
from .worker_process import WorkerProcess


class Experiments(QObject):
    """Starts one experiment at a time on the graph on the canvas, and passes on its results."""

    progressed = Signal(object)
    """The result so far. The last one has a `verdict`."""

    def __init__(self, document: Document, worker: WorkerProcess, options: RunOptions) -> None:
        super().__init__(worker)
        self._document, self._worker, self._options = document, worker, options
        self._running = False

    def run(self, kind: Literal["rate", "batch"] | None) -> None:
        """Start an experiment in place of any other, or with None cancel it."""
        self._running = kind is not None
        self._worker.start().send(
            messages.RunExperiment(kind, graph_to_data(self._document.graph), self._options.device)
        )

    def handle(self, event: messages.ExperimentResult) -> None:
        """Pass on a result from the worker."""
        self._running = "verdict" not in event.result
        self.progressed.emit(event.result)

    def give_up(self, reason: str) -> None:
        """End the running experiment, if any, because the worker has died."""
        if self._running:
            self.handle(messages.ExperimentResult.failure(reason))
