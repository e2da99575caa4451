"""Giving the worker its run: a new one, an earlier one to resume or branch from, or a stored one to view."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ...engine.backends import tuned_status
from ...engine.errors import GradwireError
from ...nodes.data import PreparedData
from ...nodes.document import Graph, graph_from_data
from ...nodes.library import REGISTRY
from ...nodes.runtime.progress import Cancelled, listening
from ..models.loading import read_model
from ..runs.launcher import Launcher
from ..runs.run import Run
from ..runs.run_folder import RunFolder
from . import messages
from .channel import CLOSED
from .run_driver import RunDriver
from .stored_run import StoredRun, StoredWeights


def _resumes(command: messages.Start | messages.Reopen, run: Run) -> bool:
    if isinstance(command, messages.Reopen):
        return command.source == run.folder.path
    return isinstance(run, StoredRun) and command.model is not None and command.model == run.stored.model_file


class RunLoader:
    """Builds the run that a command asks for, and hands it to the driver in place of the last."""

    def __init__(self, driver: RunDriver, threads: int | None, data: PreparedData | None) -> None:
        self._driver, self._connection, self._threads, self._data = driver, driver.connection, threads, data
        self._view_device = "auto"

    def start(self, command: messages.Start | messages.Reopen) -> None:
        """Start, resume or branch a run."""
        driver = self._driver
        before, ended = driver.run, driver.ended
        driver.leave()
        try:
            run = self._launch(command, before)
        except GradwireError:
            if before and ended and _resumes(command, before):  # Its weights can still be viewed, saved and used.
                driver.announce(before)
                driver.announce_end(ended)
            raise
        driver.begin(run, paused=not isinstance(command, messages.Start) or command.paused)

    def _launch(self, command: messages.Start | messages.Reopen, before: Run | None) -> Run:
        own = command.graph if isinstance(command, messages.Reopen) else None
        given = graph_from_data(own, REGISTRY) if own else None
        on_event, on_progress = self._driver.reporter.on_event, self._connection.report_stage
        launcher = Launcher(command.device, self._threads, on_event, on_progress, self._data, given)
        same = before if before and _resumes(command, before) else None
        if isinstance(command, messages.Start):
            model = None
            if command.model:  # One that is in view needs its file no longer.
                model = same.model(best=True) if same else read_model(command.model)
            return launcher.begin(graph_from_data(command.graph, REGISTRY), command.runs_folder, model)
        if isinstance(command.source, Path):
            run = launcher.resume(RunFolder(command.source))
            if same:
                run.removed, run.data_undo = same.removed, same.data_undo
            return run
        run = launcher.branch(command.source)
        if before and before.is_bare_branch and before.folder.path != command.source.folder.path:
            before.folder.delete()  # Looking along the curve should leave no trail of runs.
        return run

    def view(self, command: messages.ViewStored) -> None:
        """Open a stored run or model as a run that has ended. Its curves are sent before its data is read."""
        before = self._driver.run
        self._driver.leave()
        if command.leaves_branch and before and not isinstance(before, StoredRun) and before.is_bare_branch:
            before.folder.delete()
        stored, canvas = StoredWeights.read(command.source), graph_from_data(command.graph, REGISTRY)
        self._connection.send(messages.Opening(stored.history))
        found = self._find_data(stored, canvas)
        following = (one for one in self._connection.queued() if not isinstance(one, messages.Watch | messages.Stop))
        if isinstance(next(following, None), messages.NewRun):
            return
        self._view_device = command.device
        if stored.state == "running" and command.device == "auto":
            # The process that is training it may need all of the GPU's memory.
            self._view_device = "cpu" if tuned_status().usable else "numpy"
        self._show(stored, found, canvas)

    def find_data_again(self, command: messages.FindData) -> None:
        """If the stored run in view has no data, look for it again, and on success open the run anew."""
        run = self._driver.run
        if isinstance(run, StoredRun) and not run.has_data:
            canvas = graph_from_data(command.graph, REGISTRY)
            if found := self._find_data(run.stored, canvas):
                self._show(run.stored, found, canvas)

    def _find_data(self, stored: StoredWeights, canvas: Graph) -> tuple[Graph, PreparedData] | None:
        """Reading it may take long, and is given up once the window has turned to something else."""

        def on_progress(stage: str, share: float) -> None:
            queued = self._connection.queued()
            if any(one is CLOSED or isinstance(one, messages.NewRun | messages.Stop) for one in queued):
                raise Cancelled

        with suppress(Cancelled), listening(on_progress):
            return stored.find_data(canvas)
        return None

    def _show(self, stored: StoredWeights, found: tuple[Graph, PreparedData] | None, canvas: Graph) -> None:
        driver, run = self._driver, StoredRun(stored, found, self._view_device, self._threads)
        run.adopt_thresholds(canvas)
        driver.ended = messages.Ended(run.result(), "", [])
        driver.announce(run)
        self._connection.send(driver.ended)
        driver.reporter.wanted = True
