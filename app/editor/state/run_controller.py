"""Starting, pausing, stopping and resuming a window's run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....nodes.data.pretrained.hub import DOWNLOADING
from ....nodes.document import Graph, graph_to_data
from ....nodes.storage import paths
from ...runs.checkpoints import Checkpoint
from ...runs.relinking import with_data_of
from ...runs.run_folder import RunFolder
from ...worker import messages
from .document import Document
from .graph_version import GraphVersion
from .live_edits import LiveEdits
from .own_runs import OwnRuns
from .run_options import RunOptions
from .run_state import Phase, RunState
from .run_watch import RunWatch
from .worker_process import WorkerProcess

_OnFailure = Callable[[messages.Failed], None]


class RunController(QObject):
    """Moves the run from phase to phase, at the user's commands and the worker's events."""

    aborted = Signal()
    """The worker has been killed, to stop a run that was still starting."""

    def __init__(
        self,
        document: Document,
        state: RunState,
        worker: WorkerProcess,
        options: RunOptions,
        live_edits: LiveEdits,
        watch: RunWatch,
        own_runs: OwnRuns,
    ) -> None:
        super().__init__(state)
        self._document, self._state, self._worker, self._options = document, state, worker, options
        self._live_edits, self._watch, self._own_runs = live_edits, watch, own_runs
        self.may_drop_run: Callable[[], bool] = lambda: True
        """Asks the user, if another run would take the place of weights that are nowhere else."""
        self._start_paused = False
        self._on_failure: _OnFailure | None = None
        """What to do if an earlier run cannot resume. It is dropped once the run has."""

    def toggle(self) -> None:
        """Train, pause or unpause, whichever the phase allows."""
        phase = self._state.phase
        if phase in (Phase.RUNNING, Phase.PAUSED):
            self._live_edits.tracker.unpause_when_ready = False
            self._worker.send(messages.SetPaused(phase is Phase.RUNNING))
            self._state.set_phase(Phase.PAUSED if phase is Phase.RUNNING else Phase.RUNNING)
            self._live_edits.sync()
        elif phase is not Phase.PREPARING:
            self.restart()

    def step(self) -> None:
        """Train on one batch and pause, in a new run if none is active."""
        if not self._state.active and not self.restart(paused=True):
            return
        self._worker.send(messages.StepOnce())
        self._start_paused, self._live_edits.tracker.unpause_when_ready = True, False
        if self._state.phase is Phase.RUNNING:
            self._state.set_phase(Phase.PAUSED)

    def stop(self) -> None:
        """End the run. Its weights stay in view, unless it was still starting."""
        if self._state.phase is Phase.PREPARING:
            self._worker.close(at_once=True)
            self.aborted.emit()
            self._clear(Phase.IDLE)
        else:
            self._worker.send(messages.Stop())

    def forget(self) -> None:
        """Stop the run, and take it out of view."""
        run = self._state.run
        if self._state.active and run and run.folder:
            self._document.informed.emit(f"The run was stopped. Its weights are kept in {run.folder}.")
        self.stop()
        self._watch.request = messages.Watch(pages=self._watch.request.pages)
        self._clear(Phase.IDLE)

    def restart(self, paused: bool = False) -> bool:
        """Start a run from new weights. Return False if the graph has errors or the user keeps the present run."""
        if not self.may_drop_run():
            return False
        document, phase = self._document, self._state.phase
        self._state.phase = Phase.IDLE  # The old run gets no more edits.
        if not document.check_trainable():
            self._state.set_phase(phase)
            return False
        self._own_runs.left_off = None
        graph, runs = graph_to_data(document.graph), paths.runs_folder(document.path)
        self._launch(messages.Start(graph, runs, self._options.device, paused, self._options.scheduler), paused)
        return True

    def view(self, source: Path, *, as_latest: bool = False, leaves_branch: bool = False) -> None:
        """Show a stored run or model as a run that has ended. Nothing is written, and its data may be gone."""
        graph = graph_to_data(self._document.graph)
        self._worker.start().send(messages.ViewStored(source, graph, self._options.device, leaves_branch))
        self._clear(Phase.OPENING)
        self._state.shows_latest = as_latest
        self._watch.follow_selection()

    def find_data(self) -> None:
        """Have the worker look again for the data of the stored run that is in view."""
        self._worker.send(messages.FindData(graph_to_data(self._document.graph)))

    def reopen(self, source: Path | Checkpoint, graph: Graph, *, view_only: bool = False) -> bool:
        """Put a run's `graph` on the canvas, and load the run. Return False if the user keeps the present run."""
        if not self.may_drop_run():
            return False
        self._state.phase = Phase.IDLE
        graph = with_data_of(graph, self._document.graph)
        self._document.change_to("go back to a run's graph", graph)
        if view_only and isinstance(source, Path):
            self.view(source)
        else:
            self.load_paused(source, graph)
        return True

    def load_paused(self, source: Path | Checkpoint, own: Graph, on_failure: _OnFailure | None = None) -> None:
        """Load a run or branch from a checkpoint, paused. Its `own` graph must be on the canvas already."""
        folder = source if isinstance(source, Path) else source.folder.path
        self._launch(messages.Reopen(source, self._options.device, graph_to_data(own)), True)
        self._live_edits.tracker.reopened = True
        # If it cannot train, its weights can be used all the same.
        self._on_failure = on_failure or (lambda failure: self.view(folder))

    def resume(self, folder: Path, own: Graph, *, followed: bool, take_back: Callable[[], None]) -> None:
        """Resume a run with the graph on the canvas. `followed` says whether its `own` is the one it last had here.

        `take_back` is called if the run cannot go on. If that is for other data, its weights go on in a new run.
        """

        def on_failure(failure: messages.Failed) -> None:
            take_back()
            if failure.checkpoint:
                self.resume_from_model(failure.checkpoint, own, followed=followed and self._state.run is not None)
                title = RunFolder.leniently(folder).title
                self._document.informed.emit(
                    f"This is not the data that {title} trained on, so training continues from its weights in a new "
                    "run."
                )

        self._own_runs.mark_resumable(folder)  # If it cannot start, it can be tried again.
        self._resume(messages.Reopen(folder, self._options.device, graph_to_data(own)), followed, on_failure)

    def resume_from_model(self, model: Path, own: Graph, *, followed: bool = True) -> None:
        """Start a new run from a model's weights and `own` graph, and send it the canvas's graph as an edit."""
        runs, device = self._own_runs.folder, self._options.device
        self._resume(messages.Start(graph_to_data(own), runs, device, True, model=model), followed, lambda _: None)

    def proceed(self) -> None:
        """Let a paused run go on with the graph on the canvas, even if live editing is off."""
        tracker = self._live_edits.tracker
        self._start_paused, tracker.unpause_when_ready, tracker.reopened = False, True, True
        if self._state.phase is Phase.PAUSED:
            self._state.phase = Phase.RUNNING
        self._live_edits.sync()

    def handle(self, event: messages.Event) -> None:
        """Record an event of the present run, and act on it."""
        state, document = self._state, self._document
        if isinstance(event, messages.Failed) and state.run and state.run.folder and not event.has_weights:
            self._own_runs.mark_resumable(state.run.folder)
        state.record(event)
        if isinstance(event, messages.Progress | messages.Edited | messages.Failed):
            on_failure, self._on_failure = self._on_failure, None
            if on_failure and isinstance(event, messages.Failed) and not state.broke_off:
                on_failure(event)
        match event:
            case messages.Preparing(stage) if state.phase is not Phase.PREPARING and stage.startswith(DOWNLOADING):
                document.informed.emit(stage)
            case messages.Progress():
                self._own_runs.has_learned = True
            case messages.Started(stored=messages.StoredInfo() as stored):
                self._live_edits.track_stored(stored)
                self._watch.follow_selection()
            case messages.Started(folder=Path() as folder):
                state.phase = Phase.PAUSED if self._start_paused else Phase.RUNNING
                if event.start:
                    document.informed.emit(event.start)
                self._own_runs.mark_started(folder)
                self._live_edits.sync()
            case messages.Edited() | messages.EditRejected():
                self._live_edits.tracker.record_answer(event)
                if self._watch.request.node != self._watch.node:
                    self._watch.follow_selection()
                self._live_edits.sync()
            case messages.Ended(_, error, findings) if error:
                if findings[0].node:
                    document.reveal(findings[0].node)
                document.refused.emit(error)
            case messages.Failed(reason) if not (state.broke_off or state.active):  # A banner has it, or it went on.
                document.refused.emit(reason)
        state.received.emit(event)

    def _clear(self, phase: Phase, trained: GraphVersion | None = None) -> None:
        self._on_failure = None
        self._live_edits.reset(trained)
        self._state.clear(phase, keep_curves=trained is not None)

    def _launch(
        self, command: messages.Start | messages.Reopen, paused: bool, trained: GraphVersion | None = None
    ) -> None:
        """`trained` is given for the run in view, if that is to go on."""
        self._start_paused = paused
        if self._options.scheduler and (isinstance(command, messages.Reopen) or command.model):
            self._document.informed.emit("This run resumes on this machine. The cluster takes new runs only.")
        self._worker.start().send(command)
        self._clear(Phase.PREPARING, trained)
        self._watch.follow_selection()

    def _resume(self, command: messages.Start | messages.Reopen, followed: bool, on_failure: _OnFailure) -> None:
        tracker = self._live_edits.tracker
        # Under a new key the graph is sent even if it is the same, which is what ends early stopping.
        known = replace(tracker.trained, key=object())
        self._launch(command, True, known if followed else GraphVersion.unknown(self._document.analysis))

        def restore(failure: messages.Failed) -> None:
            if self._state.run:  # The worker has kept it.
                self._live_edits.tracker = tracker
            on_failure(failure)

        self._on_failure = restore
        self.proceed()
