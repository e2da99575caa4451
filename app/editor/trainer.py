"""The window's view of the worker process and of the run in it."""

from __future__ import annotations

from enum import Enum, auto
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.training import Metrics
from ...nodes import home
from ...nodes.document import Graph, graph_to_data
from ...nodes.lowering import LoweredNode
from ..api.worker import Worker, messages
from .document import Document

SHORTEST_RUN_SECONDS = 8.0

_DECISION = {"positive", "threshold", "threshold_for"}
"""A loss's settings that act on its results, and not on training."""


class Phase(Enum):
    IDLE = auto()
    PREPARING = auto()
    RUNNING = auto()
    PAUSED = auto()
    ENDED = auto()


def _essence(node: LoweredNode) -> object:
    return type(node.settings), node.settings.model_dump(exclude=_DECISION), node.wires, node.outputs


def _decision(node: LoweredNode) -> dict[str, Any]:
    return node.settings.model_dump(include=_DECISION)


def _design(graph: Graph) -> object:
    nodes = [
        (node.id, node.type, {name: value for name, value in node.settings.items() if name not in _DECISION})
        for node in graph.nodes.values()
    ]
    return nodes, graph.wires


class Trainer(QObject):
    changed = Signal()
    """Any of the attributes may have changed."""
    cleared = Signal()
    received = Signal(object)
    """An event of the present run."""
    decided = Signal()
    """A loss's positive class or threshold has changed in the run."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._worker: Worker | None = None
        self._start_paused = False
        self._least_seconds = SHORTEST_RUN_SECONDS
        self._rate = 0.0
        self._design: object = None
        self.device = "auto"
        self.sample = 0
        self._clear(Phase.IDLE)
        self._timer = QTimer(self, interval=30)
        self._timer.timeout.connect(self._poll)
        document.replaced.connect(self._forget)
        document.analyzed.connect(self._follow_document)
        document.selection_changed.connect(self._watch)

    def _clear(self, phase: Phase) -> None:
        self.phase = phase
        self.stage = "Starting"
        self.trouble = ""
        self.run: messages.Started | None = None
        self.progress: messages.Progress | None = None
        self.validation: Metrics | None = None
        self.result: dict[str, Any] | None = None
        self.activations: messages.Activations | None = None
        self.outdated = False
        """Whether the graph has changed since the run began."""
        self._trained = self._document.analysis
        self._decisions = {name: _decision(node) for name, node in self._trained.nodes.items()}
        self.cleared.emit()
        self.changed.emit()

    @property
    def active(self) -> bool:
        return self.phase in (Phase.PREPARING, Phase.RUNNING, Phase.PAUSED)

    @property
    def watched(self) -> str | None:
        """The selected node or, failing that, the first that learns."""
        prefix, costs = self._document.place.prefix, self._trained.costs
        learning = (name for name in self._trained.nodes if name.startswith(prefix) and costs[name].parameters)
        return self._document.current or next((name for name in learning if "/" not in name[len(prefix) :]), None)

    def in_run(self, node: str) -> bool:
        """Whether the run has this node as it now stands on the canvas."""
        then, now = self._trained.nodes.get(node), self._document.analysis.nodes.get(node)
        return bool(then and now and _essence(then) == _essence(now))

    def warm_up(self) -> Worker:
        """Start the process ahead of need, since it takes a moment."""
        if self._worker is None or not self._worker.alive:
            self._worker = Worker()
            self._worker.send(messages.SetPace(self._least_seconds))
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

    def restart(self, paused: bool = False) -> bool:
        document = self._document
        document.reanalyze()
        if errors := document.analysis.errors:
            document.reveal(errors[0].node or "")
            document.refused.emit(f"Cannot train yet. {errors[0]}")
            return False
        self._start_paused, self._design = paused, self._present_design()
        self._rate = document.analysis.training.learning_rate
        self.warm_up().send(
            messages.Start(graph_to_data(document.graph), home.runs_folder(document.path), self.device, paused)
        )
        self._clear(Phase.PREPARING)
        self._watch()
        return True

    def set_device(self, device: str) -> None:
        self.device = device
        if self.active:
            self._document.informed.emit("The device changes with the next run. Press Restart to begin one.")
        self.changed.emit()

    def set_slow(self, slow: bool) -> None:
        self._least_seconds = SHORTEST_RUN_SECONDS if slow else 0.0
        self._send(messages.SetPace(self._least_seconds))

    def turn_sample(self, by: int) -> None:
        self.sample += by
        self._watch()

    def save_model(self, path: Path, *, best: bool) -> None:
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

    def _forget(self) -> None:
        if self.active and self.run:
            self._document.informed.emit(f"The run was stopped. Its weights are kept in {self.run.folder}.")
        self.stop()
        self.sample = 0
        self._clear(Phase.IDLE)

    def _watch(self) -> None:
        if self.phase is not Phase.IDLE:
            self._send(messages.Watch(self.watched, self.sample))

    def _present_design(self) -> object:
        """All that a run cannot take up as it goes."""
        graph = self._document.graph
        training = {name: value for name, value in graph.training.items() if name != "learning_rate"}
        blocks = {name: (block.settings, _design(block.body)) for name, block in graph.registry.blocks.items()}
        return _design(graph), blocks, training

    def _follow_document(self) -> None:
        if self.phase is Phase.IDLE:
            return
        analysis = self._document.analysis
        self.outdated = self._present_design() != self._design
        if self._trained.waiting and not self.outdated:
            self._trained = analysis
            self._watch()
        valid = self._document.graph.training.get("learning_rate") in (None, analysis.training.learning_rate)
        if self.active and valid and analysis.training.learning_rate != self._rate:
            self._rate = analysis.training.learning_rate
            self._send(messages.SetLearningRate(self._rate))
        for name in filter(self.in_run, analysis.losses):
            if (decision := _decision(analysis.nodes[name])) != self._decisions.setdefault(name, decision):
                self._decisions[name] = decision
                self._send(messages.SetDecision(name, decision))
                self.decided.emit()
        self.changed.emit()

    def _poll(self) -> None:
        events = self._worker.poll() if self._worker else []
        for event in events:
            if isinstance(event, messages.Saved):
                self._document.informed.emit(f"Saved the weights of step {event.step:,} to {event.path}.")
            elif isinstance(event, messages.Predicted):
                wrote = f"Wrote {event.result['rows']:,} rows to {event.result['file']}."
                self._document.informed.emit(" ".join([wrote, *event.result["notices"]]))
            elif isinstance(event, messages.NotSaved):
                self._document.refused.emit(event.reason)
            elif self.phase is not Phase.IDLE:
                self._take(event)
                self.received.emit(event)
        if events:
            self.changed.emit()

    def _take(self, event: messages.Event) -> None:
        match event:
            case messages.Preparing(stage):
                self.stage = stage
            case messages.Started():
                self.run, self.phase = event, Phase.PAUSED if self._start_paused else Phase.RUNNING
            case messages.Progress():
                self.progress = event
            case messages.Validated():
                self.validation = event.metrics
            case messages.Activations():
                self.activations = event
            case messages.Ended(result, trouble):
                self.phase, self.result, self.validation, self.trouble = (
                    Phase.ENDED,
                    result,
                    result["validation"],
                    trouble,
                )
            case messages.Failed(reason, has_weights):
                self.phase, self.trouble = Phase.ENDED, reason
                self.run = self.run if has_weights else None
        if isinstance(event, messages.Ended | messages.Failed) and self.trouble:
            self._document.refused.emit(self.trouble)
