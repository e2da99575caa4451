"""Running the learning rate finder or the one-batch test in slices, in turns with the window's commands."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ...nodes.document import graph_from_data
from ...nodes.library import REGISTRY
from ..runs import experiments
from ..runs.training_setup import TrainingSetup
from ..worker import messages
from ..worker.reporter import REPORT_SECONDS
from ..worker.run_driver import RunDriver, error_text


class ExperimentRunner:
    """Runs one experiment at a time, on a copy of the active run's weights or else on fresh ones."""

    def __init__(self, driver: RunDriver) -> None:
        self._driver = driver
        self.running: Iterator[experiments.ExperimentState] | None = None

    def start(self, command: messages.RunExperiment) -> None:
        """Replace or cancel the running experiment. No work is done before `advance`."""
        self.running = self._results(command) if command.kind else None

    def _results(self, command: messages.RunExperiment) -> Iterator[experiments.ExperimentState]:
        run = self._driver.run if self._driver.active else None
        graph = graph_from_data(command.graph, REGISTRY)
        setup = TrainingSetup.of(graph, command.device, before=run.setup if run else None)
        start = run.loop.store.snapshot(optimizer=False) if run and setup.predicts_as(run.setup) else None
        yield from (experiments.find_rate if command.kind == "rate" else experiments.overfit_batch)(setup, start)

    def advance(self) -> None:
        """Work for a moment, and send the result so far."""
        due, event = time.monotonic() + REPORT_SECONDS, messages.ExperimentResult({})
        try:
            while self.running and time.monotonic() < due:
                event = messages.ExperimentResult(next(self.running))
                if "verdict" in event.result:
                    self.running = None
        except Exception as error:  # It is no reason to end the run.
            self.running, event = None, messages.ExperimentResult.failure(error_text(error))
        self._driver.connection.send(event)
