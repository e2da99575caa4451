"""The window's view of the worker process and of the run in it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.errors import GradwireError
from ...engine.training import Metrics
from ...nodes import home
from ...nodes.document import Graph, graph_to_data
from ..api.diagnosing import Finding
from ..api.steering.changes import becoming, changes
from ..api.steering.checkpoints import Checkpoint
from ..api.steering.history import History
from ..api.steering.moving import move_all
from ..api.steering.run_folder import RunFolder
from ..api.weights.hub import DOWNLOADING
from ..api.worker import Worker, messages
from .designs import Design
from .document import Document

SPEEDS = {
    "Short runs last 8 seconds": messages.SetPace(least_seconds=8.0),
    "Full speed": messages.SetPace(),
    **{
        f"{count:,} step{'s' * (count > 1)} a second": messages.SetPace(steps_a_second=count)
        for count in (1000, 300, 100, 30, 10, 1)
    },
}


class Phase(Enum):
    IDLE = auto()
    PREPARING = auto()
    RUNNING = auto()
    PAUSED = auto()
    ENDED = auto()


class Trainer(QObject):
    changed = Signal()
    """Any of the attributes may have changed."""
    cleared = Signal()
    received = Signal(object)
    """An event of the present run."""
    decided = Signal()
    """A loss's positive class or threshold has changed in the run."""
    experimented = Signal(object)
    moved = Signal()
    """Runs have followed the graph to where it was saved."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._worker: Worker | None = None
        self._after_saving: dict[Path, Callable[[int], None]] = {}
        self._start_paused = False
        self.speed = next(iter(SPEEDS))
        self.device = "auto"
        self.scheduler: str | None = None
        """The address of the cluster that new runs go to."""
        self.live = True
        """Whether edits reach a run that is on."""
        self.watch = messages.Watch()
        self.left_off: RunFolder | None = None
        """The latest run of a graph that has just been opened, if that was cut short, or one whose process died."""
        self._unsaved: list[Path] | None = None if document.path else []
        """Until the graph is first saved, the runs that it has had."""
        self._clear(Phase.IDLE)
        self._timer = QTimer(self, interval=30)
        self._timer.timeout.connect(self._poll)
        document.replaced.connect(self._open)
        document.saved.connect(self._follow_save)
        document.analyzed.connect(self._follow_document)
        document.selection_changed.connect(self._follow_selection)

    def _clear(self, phase: Phase, trained: Design | None = None) -> None:
        self.phase = phase
        self.stage = "Starting"
        self.trouble = ""
        self.run: messages.Started | None = None
        self.plan: messages.Plan | None = None
        self.history = History()
        self.progress: messages.Progress | None = None
        self.validation: Metrics | None = None
        self.validation_holds = True
        """Whether no edit since the last validation has changed what the network computes."""
        self.edits = 0
        """How many the run has taken up."""
        self.result: dict[str, Any] | None = None
        self.activations: messages.Activations | None = None
        self.examined: messages.Examined | None = None
        self.findings: list[Finding] = []
        self.outdated = False
        """Whether the graph is not the one that the run has."""
        self._trained = trained or self._present()
        self._decisions = self._trained.decisions
        self._offered: Design | None = None
        self._reopened = False
        """A reopened run takes edits until it goes on, even with live editing off."""
        self._refused: tuple[object, str] = None, ""
        self.cleared.emit()
        self.changed.emit()

    def _present(self) -> Design:
        return Design.of(self._document.graph, self._document.analysis)

    @property
    def active(self) -> bool:
        return self.phase in (Phase.PREPARING, Phase.RUNNING, Phase.PAUSED)

    @property
    def sample(self) -> int:
        return self.watch.sample

    @property
    def watched(self) -> str | None:
        """The selected node or, failing that, the first that learns."""
        analysis, prefix = self._trained.analysis, self._document.place.prefix
        learning = (name for name in analysis.nodes if name.startswith(prefix) and analysis.costs[name].parameters)
        return self._document.current or next((name for name in learning if "/" not in name[len(prefix) :]), None)

    @property
    def notice(self) -> str:
        """Why the run does not have the graph on the canvas, if it does not."""
        if not self.outdated or self._offered:
            return ""
        if not self.active:
            return "The graph has changed since this run. Go on takes its weights along, and Train starts anew."
        if not self.live and not self._reopened:
            return "Live editing is off, so the run keeps its graph. Stop and Go on takes its weights to this one."
        if self._document.analysis.errors or self._document.analysis.waiting:
            return "This graph is not ready, so the last valid one keeps training."
        return f"The last valid graph keeps training. {self._refused[1]}"

    def in_run(self, node: str) -> bool:
        """Whether the run has this node as it now stands on the canvas."""
        return self._trained.has(node, self._document.analysis)

    def time_share(self, path: str) -> float:
        """Of a step, with all that lies within the node."""
        shares = self.examined.time_shares if self.examined else {}
        return sum(share for name, share in shares.items() if f"{name}/".startswith(f"{path}/"))

    def warm_up(self) -> Worker:
        """Start the process ahead of need, since it takes a moment."""
        if self._worker is None or not self._worker.alive:
            self._worker = Worker()
            self._worker.send(SPEEDS[self.speed])
            self._timer.start()
        return self._worker

    def _send(self, command: messages.Command) -> None:
        if self._worker and self._worker.alive:
            self._worker.send(command)

    def toggle(self) -> None:
        """Train, pause or resume."""
        if self.phase in (Phase.RUNNING, Phase.PAUSED):
            self._send(messages.SetPaused(self.phase is Phase.RUNNING))
            self._enter(Phase.PAUSED if self.phase is Phase.RUNNING else Phase.RUNNING)
            self._follow_document()
        elif self.phase is not Phase.PREPARING:
            self.restart()

    def step(self) -> None:
        if not self.active and not self.restart(paused=True):
            return
        self._send(messages.StepOnce())
        self._start_paused = True
        if self.phase is Phase.RUNNING:
            self._enter(Phase.PAUSED)

    def stop(self) -> None:
        if self.phase is Phase.PREPARING:
            self.close()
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

    def _launch(self, command: messages.Start | messages.Reopen, paused: bool, trained: Design | None = None) -> None:
        self._start_paused, self.left_off = paused, None
        if self.scheduler and isinstance(command, messages.Reopen):
            self._document.informed.emit("This run goes on here. The cluster takes new runs only.")
        self.warm_up().send(command)
        self._clear(Phase.PREPARING, trained)
        self._follow_selection()

    def restart(self, paused: bool = False) -> bool:
        document, phase, self.phase = self._document, self.phase, Phase.IDLE  # The old run gets no more edits.
        if sound := self.is_sound():
            runs = home.runs_folder(document.path)
            self._launch(
                messages.Start(graph_to_data(document.graph), runs, self.device, paused, self.scheduler), paused
            )
        else:
            self._enter(phase)
        return sound

    def show_graph(self, graph: Graph) -> None:
        """Put a run's graph on the canvas, as one undo step."""
        document = self._document
        if changes(document.graph, graph):
            document.go("")
            document.do("go back to a run's graph", becoming(document.graph, graph))

    def reopen(self, source: Path | Checkpoint, graph: Graph, *, finished: bool = False) -> None:
        """Take up a run, paused. The canvas gets its `graph`."""
        self.phase = Phase.IDLE
        self.show_graph(graph)
        self._launch(messages.Reopen(source, self.device), True)
        self._reopened = True
        if finished:
            self._send(messages.Stop())

    def go_on(self, folder: Path, *, followed: bool) -> None:
        """With the graph on the canvas. `followed` says whether the run still has the one that it last had here."""
        # Under a new key the graph is offered even if it is the same, which is what ends early stopping.
        trained = replace(self._trained, key=object()) if followed else Design.unknown(self._document.analysis)
        self._launch(messages.Reopen(folder, self.device), True, trained)
        self._reopened = True
        self.proceed()

    def proceed(self) -> None:
        """Let a reopened run go on, with the graph on the canvas."""
        self._follow_document()
        self._start_paused = False
        self._send(messages.SetPaused(False))

    def experiment(self, kind: Literal["rate", "batch"] | None) -> None:
        self.warm_up().send(messages.Experiment(kind, graph_to_data(self._document.graph), self.device))

    def set_device(self, device: str, scheduler: str | None = None) -> None:
        self.device, self.scheduler = device, scheduler
        if self.active:
            how = "Press Restart." if scheduler else "Press Stop, and then Go on."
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
        self.look(sample=self.sample + by, attempt=None)

    def save_model(self, path: Path, *, best: bool, then: Callable[[int], None] | None = None) -> None:
        """`then` gets the weights' step, in place of a notice."""
        if then:
            self._after_saving[path] = then
        self._send(messages.SaveModel(path, best))

    def predict(self, data: Path, output: Path) -> None:
        self._send(messages.Predict(data, output))

    def evaluate(self, request: messages.Evaluate) -> None:
        self._send(request)

    def close(self) -> None:
        self._timer.stop()
        if self._worker and self._worker.alive:
            self._worker.close(at_once=self.phase is Phase.PREPARING or not self._worker.has_run)

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self.changed.emit()

    def _open(self) -> None:
        latest = RunFolder.all_in(home.runs_folder(path))[-1:] if (path := self._document.path) else []
        self.left_off = next((folder for folder in latest if folder.state in ("stopped", "interrupted")), None)
        self._unsaved = None if path else []
        self.forget()

    def _follow_save(self) -> None:
        """At the first save, the graph's runs move to the folder beside it."""
        unsaved, self._unsaved, parent = self._unsaved, None, home.runs_folder(self._document.path)
        if unsaved is None or parent == home.runs_folder(None):
            return
        if self._worker and self._worker.alive and self._worker.has_run:
            self._send(messages.MoveRuns(unsaved, parent, self.phase is not Phase.IDLE))
        else:
            self._take_moved(messages.Moved(*move_all(unsaved, parent)))

    def _take_moved(self, event: messages.Moved) -> None:
        if self.run and self.run.folder in event.folders:
            self.run = replace(self.run, folder=event.folders[self.run.folder])
        if self.left_off and self.left_off.path in event.folders:
            self.left_off = RunFolder.leniently(event.folders[self.left_off.path])
        if event.trouble:
            self._document.refused.emit(event.trouble)
        self.moved.emit()

    def forget(self) -> None:
        if self.active and self.run:
            self._document.informed.emit(f"The run was stopped. Its weights are kept in {self.run.folder}.")
        self.stop()
        self.watch = messages.Watch(pages=self.watch.pages)
        self._clear(Phase.IDLE)

    def _follow_selection(self) -> None:
        document = self._document
        self.look(node=self.watched, view="" if document.current or document.place.prefix else "Boundary")

    def _follow_document(self) -> None:
        """One edit is under way at a time, and what happens meanwhile goes with the next."""
        if self.phase is Phase.IDLE:
            return
        present = self._present()
        self.outdated, analysis = present.key != self._trained.key, present.analysis
        if self._trained.analysis.waiting and not self.outdated:
            self._trained, self._decisions = present, present.decisions
            self._follow_selection()
        decided = {
            name: now
            for name, now in present.decisions.items()
            if self.in_run(name) and now != self._decisions.get(name)
        }
        if self.active and (self.live or self._reopened) and not analysis.errors and not analysis.waiting:
            if (self.outdated or decided) and not self._offered and present.key != self._refused[0]:
                self._offered, before = present, self._trained.analysis
                self._send(
                    messages.Edit(
                        graph_to_data(self._document.graph), {} if before.waiting else before.marks, analysis.marks
                    )
                )
        elif decided:
            self._decisions |= decided
            for name, decision in decided.items():
                self._send(messages.SetDecision(name, decision))
            self.decided.emit()
        if self.phase is Phase.RUNNING and not self._offered and not analysis.waiting:
            self._reopened = False
        self.changed.emit()

    def _poll(self) -> None:
        events = self._worker.poll() if self._worker else []
        for event in events:
            if isinstance(event, messages.Saved) and event.path in self._after_saving:
                self._after_saving.pop(event.path)(event.step)
            elif isinstance(event, messages.Saved):
                self._document.informed.emit(f"Saved the weights of step {event.step:,} to {event.path}.")
            elif isinstance(event, messages.Predicted):
                wrote = f"Wrote {event.result['rows']:,} rows to {event.result['file']}."
                self._document.informed.emit(" ".join([wrote, *event.result["notices"]]))
            elif isinstance(event, messages.Moved):
                self._take_moved(event)
            elif isinstance(event, messages.Refused):
                self._document.refused.emit(event.reason)
            elif isinstance(event, messages.Experimented):
                self.experimented.emit(event.result)
            elif self.phase is not Phase.IDLE:
                self._take(event)
                self.received.emit(event)
        if events:
            self.changed.emit()

    def _take(self, event: messages.Event) -> None:
        match event:
            case messages.Preparing(stage):
                self.stage = stage
                if self.phase is not Phase.PREPARING and stage.startswith(DOWNLOADING):
                    self._document.informed.emit(stage)
            case messages.Started():
                self.run, self.plan, self.history = event, event.plan, event.history
                self.phase = Phase.PAUSED if self._start_paused else Phase.RUNNING
                self.edits = event.edits
                if event.start:
                    self._document.informed.emit(event.start)
                if self._unsaved is not None:
                    self._unsaved.append(event.folder)
                self._follow_document()
            case messages.Progress():
                self.progress = event
                self.history.take(vars(event))
            case messages.Validated(step, metrics):
                self.validation, self.validation_holds = metrics, True
                self.history.take({"step": step, "validation": metrics})
            case messages.Activations():
                self.activations = event
            case messages.Examined():
                self.examined, self.findings = event, event.findings
            case messages.Edited() | messages.NotEdited():
                self._settle(event)
            case messages.Ended(result, trouble, findings):
                self.phase, self.result, self.trouble = Phase.ENDED, result, trouble
                self.validation, self.validation_holds, self.findings = result["validation"], True, findings
                if trouble and findings[0].node:
                    self._document.reveal(findings[0].node)
            case messages.Failed(reason, has_weights):
                self.phase, self.trouble = Phase.ENDED, reason
                if self.run and not has_weights:
                    with suppress(GradwireError):
                        self.left_off = RunFolder(self.run.folder)
                        self.trouble += " Go on continues from the last checkpoint."
                    self.run = None
        if isinstance(event, messages.Ended | messages.Failed) and self.trouble:
            self._document.refused.emit(self.trouble)

    def _settle(self, answer: messages.Edited | messages.NotEdited) -> None:
        offered, self._offered = self._offered, None
        if offered and isinstance(answer, messages.Edited):
            self._trained, self._decisions, self.plan, self.findings = offered, offered.decisions, answer.plan, []
            self.edits, self.validation_holds = answer.edits, self.validation_holds and answer.keeps_scores
            self.history.marks += [(answer.step, answer.said)] * bool(answer.said)
            if self.watch.node != self.watched:
                self._follow_selection()
        elif offered and isinstance(answer, messages.NotEdited):
            self._refused = offered.key, answer.reason
        self._follow_document()
