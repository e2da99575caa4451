"""The window's controls for the worker process and the run in it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from ....engine.errors import GradwireError
from ....nodes.document import Graph, graph_from_data, graph_to_data
from ....nodes.library import REGISTRY
from ....nodes.storage import paths
from ...authoring.graph_diff import becoming, changes
from ...editor_service.client import WorkerClient
from ...editor_service.relocation import relocate
from ...inspection.focus import Focus
from ...inspection.views import BOUNDARY, OVERVIEW
from ...models.weights.hub import DOWNLOADING
from ...runs.checkpoints import Checkpoint
from ...runs.relinking import with_data_of
from ...runs.run_folder import RunFolder
from ...worker import messages
from .document import Document
from .graph_version import GraphVersion
from .job_queue import JobQueue, News
from .live_edits import LiveEdits
from .own_runs import OwnRuns
from .run_state import Phase, RunState

__all__ = ["SPEEDS", "Phase", "RunController"]

SPEEDS = {
    "Short runs last 8 seconds": messages.SetPace(least_seconds=8.0),
    "Full speed": messages.SetPace(),
    **{
        f"{count:,} step{'s' * (count > 1)} a second": messages.SetPace(steps_a_second=count)
        for count in (1000, 300, 100, 30, 10, 1)
    },
}

_WAYS_ON = "Resume keeps its weights, and Train starts with new ones."

_IfRefused = Callable[[messages.Failed], None]


class RunController(QObject, RunState):
    changed = Signal()
    """Any of the attributes may have changed."""
    cleared = Signal()
    received = Signal(object)
    """An event of the present run."""
    decided = Signal()
    """A loss's positive class or threshold has changed in the run."""
    experimented = Signal(object)
    moved = Signal(object)
    """Runs have followed the graph to where it was saved. It gives their new folders by their old ones."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._worker: WorkerClient | None = None
        self.job_queue = JobQueue(self, document, self._send)
        self._start_paused = False
        self.speed = next(iter(SPEEDS))
        self.device = "auto"
        self.scheduler: str | None = None
        """The address of the cluster that new runs go to."""
        self.live = True
        """Whether edits reach a run that is on."""
        self.watch = messages.Watch()
        self.own_runs = OwnRuns(document.path)
        self.moving: list[messages.MoveRuns | messages.CopyRuns] = []
        """What the worker has yet to take along."""
        self.may_drop_run: Callable[[], bool] = lambda: True
        """Asks the user, if another run would take the place of weights that are nowhere else."""
        self._experimenting = False
        self._if_refused: _IfRefused | None
        """What to do if an earlier run cannot go on, until it has done so."""
        self._clear(Phase.IDLE)
        self._timer = QTimer(self, interval=30)
        self._timer.timeout.connect(self._poll)
        document.replaced.connect(self._open)
        document.saved.connect(self._follow_save)
        document.analyzed.connect(self._follow_document)
        document.selection_changed.connect(self._follow_selection)

    def _clear(self, phase: Phase, trained: GraphVersion | None = None, *, same_run: bool = False) -> None:
        curves = (self.history, self.plan) if same_run else None
        self._reset(phase)
        self._if_refused = None
        self.shows_latest = False
        """Whether the run is the one that came back with the graph, and not one that the user has chosen."""
        self._model_saved = False
        if curves:  # They stay in view while it starts, and also if it cannot.
            self.history, self.plan = curves
        self._following = LiveEdits(trained or self._present())
        self.cleared.emit()
        self.changed.emit()

    def _present(self) -> GraphVersion:
        return GraphVersion.of(self._document.graph, self._document.analysis)

    @property
    def outdated(self) -> bool:
        return self._following.outdated

    @property
    def left_off(self) -> RunFolder | None:
        return self.own_runs.left_off

    @property
    def weights_only_in_memory(self) -> bool:
        """Whether the run has ended, and neither its folder nor any other file has taken its weights."""
        result = self.result or {}
        return "unsaved" in result and "rescued" not in result and not self._model_saved

    @property
    def sample(self) -> int:
        return self.watch.sample

    @property
    def watched(self) -> str | None:
        """The selected node or, failing that, the first that learns."""
        analysis, prefix = self._following.trained.analysis, self._document.place.prefix
        learning = (name for name in analysis.nodes if name.startswith(prefix) and analysis.costs[name].parameters)
        return self._document.current or next((name for name in learning if "/" not in name[len(prefix) :]), None)

    @property
    def notice(self) -> str:
        """Why the run does not have the graph on the canvas, if it does not."""
        if not self.outdated or self._following.offered:
            return ""
        if not (self.active or self.run or self.broke_off):  # It never started, so there is nothing to compare with.
            return ""
        if stored := self.stored:
            return f"The graph differs from that of {stored.title}. {_WAYS_ON}"
        if not self.active:
            return f"The graph has changed since this run. {_WAYS_ON}"
        if not self.live and not self._following.reopened:
            return (
                "Live editing is off, so the run keeps its graph. Stop and then Resume takes its weights to this one."
            )
        if self._document.analysis.errors or self._document.analysis.waiting:
            return "This graph is not ready, so the last valid one keeps training."
        return f"The last valid graph keeps training. {self._following.refusal}"

    def in_run(self, node: str) -> bool:
        """Whether the run has this node as it now stands on the canvas."""
        if self.stored and not self.outdated:  # Without its data, the canvas knows nothing of its nodes.
            return node in self._following.trained.analysis.nodes
        return self._following.trained.has(node, self._document.analysis)

    def warm_up(self) -> WorkerClient:
        """Start the process ahead of need, since it takes a moment."""
        if self._worker is None or not self._worker.alive:
            self._worker = WorkerClient()
            self._worker.send(SPEEDS[self.speed])
            self._timer.start()
        return self._worker

    def _send(self, command: messages.Command) -> None:
        if self._worker and self._worker.alive:
            self._worker.send(command)

    def toggle(self) -> None:
        """Train, pause or resume."""
        if self.phase in (Phase.RUNNING, Phase.PAUSED):
            self._following.held = False
            self._send(messages.SetPaused(self.phase is Phase.RUNNING))
            self._enter(Phase.PAUSED if self.phase is Phase.RUNNING else Phase.RUNNING)
            self._follow_document()
        elif self.phase is not Phase.PREPARING:
            self.restart()

    def step(self) -> None:
        if not self.active and not self.restart(paused=True):
            return
        self._send(messages.StepOnce())
        self._start_paused, self._following.held = True, False
        if self.phase is Phase.RUNNING:
            self._enter(Phase.PAUSED)

    def stop(self) -> None:
        if self.phase is Phase.PREPARING:
            self.close()
            self.job_queue.give_up()
            self._clear(Phase.IDLE)
        else:
            self._send(messages.Stop())

    def is_sound(self) -> bool:
        """Whether the graph can be trained. If not, the user is shown why."""
        document = self._document
        document.reanalyze()
        if errors := document.analysis.errors:
            document.reveal(errors[0].node or "")
            document.refused.emit(f"Cannot train yet. {errors[0]}")
        return not errors

    def _launch(
        self, command: messages.Start | messages.Reopen, paused: bool, trained: GraphVersion | None = None
    ) -> None:
        """`trained` is given for the run in view, if that is to go on."""
        self._start_paused = paused
        if self.scheduler and (isinstance(command, messages.Reopen) or command.model):
            self._document.informed.emit("This run resumes on this machine. The cluster takes new runs only.")
        self.warm_up().send(command)
        self._clear(Phase.PREPARING, trained, same_run=trained is not None)
        self._follow_selection()

    def restart(self, paused: bool = False) -> bool:
        if not self.may_drop_run():
            return False
        document, phase, self.phase = self._document, self.phase, Phase.IDLE  # The old run gets no more edits.
        if sound := self.is_sound():
            self.own_runs.left_off = None
            graph, runs = graph_to_data(document.graph), paths.runs_folder(document.path)
            self._launch(messages.Start(graph, runs, self.device, paused, self.scheduler), paused)
        else:
            self._enter(phase)
        return sound

    def view(self, source: Path, *, as_latest: bool = False, leaves_branch: bool = False) -> None:
        """Show a stored run or model as a run that has ended. Nothing is written, and its data may be gone."""
        self.warm_up().send(messages.View(source, graph_to_data(self._document.graph), self.device, leaves_branch))
        self._clear(Phase.OPENING)
        self.shows_latest = as_latest
        self._follow_selection()

    def find_data(self) -> None:
        self._send(messages.FindData(graph_to_data(self._document.graph)))

    def show_graph(self, graph: Graph) -> None:
        """Put a run's graph on the canvas, as one undo step."""
        document = self._document
        if changes(document.graph, graph):
            document.go("")
            document.do("go back to a run's graph", becoming(document.graph, graph))

    def reopen(self, source: Path | Checkpoint, graph: Graph, *, view_only: bool = False) -> bool:
        """Take up a run, paused. The canvas gets its `graph`. False if the user would rather keep the present run."""
        if not self.may_drop_run():
            return False
        self.phase = Phase.IDLE
        self.show_graph(graph := with_data_of(graph, self._document.graph))
        if view_only and isinstance(source, Path):
            self.view(source)
        else:
            self.take_up(source, graph)
        return True

    def resume(self, folder: Path, own: Graph, *, followed: bool, take_back: Callable[[], None]) -> None:
        """With the graph on the canvas. `followed` says whether the run's `own` is the one that it last had here.

        `take_back` is called if the run cannot go on. If that is for other data, its weights go on in a new run.
        """

        def if_refused(failure: messages.Failed) -> None:
            take_back()
            if failure.stranded:
                self.resume_from_model(failure.stranded, own, followed=followed and self.run is not None)
                title = RunFolder.leniently(folder).title
                self._document.informed.emit(f"This is other data than {title} had, so its weights go on in a new run.")

        self.own_runs.note_left(folder)  # If it cannot start, it can be tried again.
        self._resume(messages.Reopen(folder, self.device, graph_to_data(own)), followed, if_refused)

    def resume_from_model(self, model: Path, own: Graph, *, followed: bool = True) -> None:
        """In a new run, which begins with the model's `own` graph and takes the canvas's as an edit."""
        start = messages.Start(graph_to_data(own), self.own_runs.folder, self.device, paused=True, model=model)
        self._resume(start, followed, lambda failure: None)

    def _resume(self, command: messages.Start | messages.Reopen, followed: bool, if_refused: _IfRefused) -> None:
        # Under a new key the graph is offered even if it is the same, which is what ends early stopping.
        following, known = self._following, replace(self._following.trained, key=object())
        self._launch(command, True, known if followed else GraphVersion.unknown(self._document.analysis))

        def as_before(failure: messages.Failed) -> None:
            if self.run:  # The worker has kept it.
                self._following = following
            if_refused(failure)

        self._if_refused = as_before
        self.proceed()

    def take_up(self, source: Path | Checkpoint, own: Graph, if_refused: _IfRefused | None = None) -> None:
        """Reopen a run or branch from a checkpoint, paused. Its `own` graph must be on the canvas already."""
        folder = source if isinstance(source, Path) else source.folder.path
        self._launch(messages.Reopen(source, self.device, graph_to_data(own)), True)
        self._following.reopened = True
        # If it cannot train, its weights can be used all the same.
        self._if_refused = if_refused or (lambda failure: self.view(folder))

    def proceed(self) -> None:
        """Let a paused run go on, with the graph on the canvas, even if live editing is off."""
        self._start_paused, self._following.held, self._following.reopened = False, True, True
        if self.phase is Phase.PAUSED:
            self.phase = Phase.RUNNING
        self._follow_document()

    def experiment(self, kind: Literal["rate", "batch"] | None) -> None:
        self._experimenting = kind is not None
        self.warm_up().send(messages.Experiment(kind, graph_to_data(self._document.graph), self.device))

    def set_device(self, device: str, scheduler: str | None = None) -> None:
        self.device, self.scheduler = device, scheduler
        if self.active:
            how = "Press Restart." if scheduler else "Press Stop, and then Resume."
            self._document.informed.emit(f"The device changes when a run starts. {how}")
        self.changed.emit()

    def set_speed(self, speed: str) -> None:
        self.speed = speed
        self._send(SPEEDS[speed])
        self.changed.emit()

    def set_live(self, live: bool) -> None:
        self.live = live
        self._follow_document()

    def look(self, **changes: Any) -> None:
        """Change what is watched."""
        self.watch = replace(self.watch, **changes)
        if self.phase is not Phase.IDLE:
            self._send(self.watch)

    def show_page(self, page: str, shown: bool) -> None:
        self.look(pages=self.watch.pages | {page} if shown else self.watch.pages - {page})
        self.changed.emit()

    def turn_sample(self, by: int) -> None:
        self.look(sample=self.sample + by, attempt=None, focus=replace(self.watch.focus, code=()))

    def predict(self, data: Path, output: Path, model: Path | None = None, sheet: str = "") -> None:
        """With the run's best weights, or those of `model`."""
        self.warm_up()
        self.job_queue.predict(messages.Predict(data, output, model, sheet))

    def evaluate(self, request: messages.Evaluate | messages.Peek | messages.WatchImportance) -> None:
        self._send(request)

    def close(self) -> None:
        self._timer.stop()
        self.job_queue.cancel_all()  # Or they would use up the time in which the run keeps a checkpoint.
        if self._worker and self._worker.alive:
            self._worker.close(at_once=self.phase is Phase.PREPARING or not self._worker.has_written)
            for event in self._worker.poll():
                if isinstance(event, messages.Moved):
                    self._take_moved(event)
        self._finish_moves()

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self.changed.emit()

    def _open(self) -> None:
        self.own_runs = OwnRuns(self._document.path)
        self.forget()

    def _follow_save(self) -> None:
        """The graph's runs go along to where it has been saved."""
        path = self._document.path
        command = self.own_runs.follow_save(path, with_present=self.phase is not Phase.IDLE) if path else None
        if command is None:
            return
        self.moving.append(command)
        if self._worker and self._worker.alive:
            self._send(command)
        else:
            self._finish_moves()

    def _finish_moves(self) -> None:
        """Do here what no worker is left to do. What it has done already is not done again."""
        while self.moving:
            self._take_moved(relocate(self.moving[0])[1])

    def _take_moved(self, event: messages.Moved) -> None:
        del self.moving[:1]
        if self.run and self.run.folder in event.folders:
            self.run = replace(self.run, folder=event.folders[self.run.folder])
        self.own_runs.follow_move(event.folders)
        if event.trouble:
            self._document.refused.emit(event.trouble)
        self.moved.emit(event.folders)

    def forget(self) -> None:
        if self.active and self.run and self.run.folder:
            self._document.informed.emit(f"The run was stopped. Its weights are kept in {self.run.folder}.")
        self.stop()
        self.watch = messages.Watch(pages=self.watch.pages)
        self._clear(Phase.IDLE)

    def _follow_selection(self) -> None:
        document = self._document
        # Whoever drops a layer into a run while looking at the boundary wants to see what it does to that.
        is_new = self.active and self.watch.view in (OVERVIEW, BOUNDARY) and not self.in_run(document.current or "")
        whole = not document.place.prefix and (is_new or not document.current)
        focus = self.watch.focus if self.watched == self.watch.node else Focus()
        self.look(node=self.watched, view=OVERVIEW if whole else "", focus=focus)

    def _follow_document(self) -> None:
        if self.phase is Phase.IDLE:
            return
        present, following = self._present(), self._following
        following.outdated, analysis = present.key != following.trained.key, present.analysis
        if following.trained.analysis.waiting and not following.outdated:
            following.adopt(present)
            self._follow_selection()
        if self.active and (self.live or following.reopened) and not analysis.errors and not analysis.waiting:
            if edit := following.offer(present, self._document.graph):
                self._send(edit)
        elif decisions := following.decide(present):
            for decision in decisions:
                self._send(decision)
            self.decided.emit()
        if following.held and not analysis.waiting:
            following.held = False
            self._send(messages.SetPaused(False))
        if self.phase is Phase.RUNNING and not following.offered and not analysis.waiting:
            following.reopened = False
        self.changed.emit()

    def _poll(self) -> None:
        has_news = False
        for event in self._worker.events() if self._worker else ():
            has_news = True
            if isinstance(event, messages.Failed) and event.details:
                logging.getLogger(__name__).warning("%s\n%s", event.reason, event.details)
            if isinstance(event, messages.Failed) and self._worker and not self._worker.alive:
                self._give_up_errands(event)
            elif isinstance(event, messages.Failed):
                self.job_queue.forget_predictions()
            if isinstance(event, messages.Saved) and not self.active and not self.job_queue.is_for_export(event.path):
                self.own_runs.has_learned, self._model_saved = False, True
            if isinstance(event, News):
                self.job_queue.take(event)
            elif isinstance(event, messages.Moved):
                self._take_moved(event)
            elif isinstance(event, messages.Refused):
                self._document.refused.emit(event.reason)
            elif isinstance(event, messages.Experimented):
                self._experimenting = "verdict" not in event.result
                self.experimented.emit(event.result)
            elif self.phase is not Phase.IDLE:
                self._take(event)
                self.received.emit(event)
        if has_news:
            self.changed.emit()

    def _take(self, event: messages.Event) -> None:
        if isinstance(event, messages.Failed) and self.run and self.run.folder and not event.has_weights:
            self.own_runs.note_left(self.run.folder)
        self._note(event)
        if isinstance(event, messages.Progress | messages.Edited | messages.Failed):
            if_refused, self._if_refused = self._if_refused, None
            if if_refused and isinstance(event, messages.Failed) and not self.broke_off:
                if_refused(event)
        match event:
            case messages.Preparing(stage) if self.phase is not Phase.PREPARING and stage.startswith(DOWNLOADING):
                self._document.informed.emit(stage)
            case messages.Progress():
                self.own_runs.has_learned = True
            case messages.Started(stored=messages.Stored() as stored):
                self._follow_stored(stored)
            case messages.Started(folder=Path() as folder):
                self.phase = Phase.PAUSED if self._start_paused else Phase.RUNNING
                if event.start:
                    self._document.informed.emit(event.start)
                self.own_runs.note_started(folder)
                self._follow_document()
            case messages.Edited() | messages.NotEdited():
                self._following.settle(event)
                if self.watch.node != self.watched:
                    self._follow_selection()
                self._follow_document()
            case messages.Ended(_, trouble, findings) if trouble:
                if findings[0].node:
                    self._document.reveal(findings[0].node)
                self._document.refused.emit(trouble)
            case messages.Failed(reason) if not self.broke_off and not self.active:  # A banner has it, or it went on.
                self._document.refused.emit(reason)

    def _follow_stored(self, stored: messages.Stored) -> None:
        canvas = self._document.graph
        try:
            design = GraphVersion.of_stored(graph_from_data(stored.graph, REGISTRY), stored.schema, canvas)
        except GradwireError:  # The canvas has training settings or thresholds that do not suit that graph.
            design = GraphVersion.unknown(self._document.analysis)
        self._following = LiveEdits(design)
        self._follow_document()
        self._follow_selection()

    def _give_up_errands(self, failure: messages.Failed) -> None:
        """Nothing may go on waiting for a process that is gone."""
        if self._experimenting:
            self._experimenting = False
            self.experimented.emit({"verdict": failure.reason, "losses": [], "done": 1.0})
        self.job_queue.give_up()
        self._finish_moves()
