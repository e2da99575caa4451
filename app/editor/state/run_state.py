"""What the window knows of its run, as the worker has reported it."""

from __future__ import annotations

from enum import Enum, auto
from typing import cast

from PySide6.QtCore import QObject, Signal

from ....engine.metrics.table import Metrics
from ....nodes.document.graph import is_within
from ...runs.diagnostics.findings import Finding
from ...runs.history import History
from ...runs.result import StoredResult, TrainResult
from ...worker import messages


class Phase(Enum):
    """The stages in the life of a window's run."""

    IDLE = auto()
    OPENING = auto()
    """A stored run or model is being read. Nothing trains, and Train may be pressed."""
    PREPARING = auto()
    RUNNING = auto()
    PAUSED = auto()
    ENDED = auto()


class RunState(QObject):
    """The phase, curves, scores and latest reports of the window's run. Views read it and follow its signals."""

    changed = Signal()
    """Anything about the run may have changed, here or in another part of its session."""
    cleared = Signal()
    """The run has been dropped, perhaps for another."""
    received = Signal(object)
    """An event of the present run has come, and has been recorded."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.clear(Phase.IDLE)

    def clear(self, phase: Phase, *, keep_curves: bool = False) -> None:
        """Forget the run and enter a phase. `keep_curves` leaves them in view for a run that is to resume."""
        self.phase = phase
        self.stage = "Starting"
        self.error = ""
        self.broke_off = False
        """Whether the run failed while it was active, and has a checkpoint to resume from."""
        self.shows_latest = False
        """Whether the run is the one that came back with the graph, and not one that the user has chosen."""
        self.model_saved = False
        """Whether the weights have been saved as a model since the run ended."""
        self.run: messages.Started | None = None
        if not keep_curves:
            self.plan: messages.RunPlan | None = None
            self.history = History()
        self.progress: messages.Progress | None = None
        self.validation: Metrics | None = None
        self.validation_holds = True
        """Whether no edit since the last validation has changed what the network computes."""
        self.edits = 0
        """How many live edits the run has applied."""
        self.result: TrainResult | StoredResult | None = None
        self.activations: messages.Activations | None = None
        self.diagnostics: messages.Diagnostics | None = None
        self.findings: list[Finding] = []
        self.cleared.emit()
        self.changed.emit()

    def set_phase(self, phase: Phase) -> None:
        """Enter a phase, and announce the change."""
        self.phase = phase
        self.changed.emit()

    @property
    def active(self) -> bool:
        """Whether a run is starting, training or paused."""
        return self.phase in (Phase.PREPARING, Phase.RUNNING, Phase.PAUSED)

    @property
    def stored(self) -> messages.StoredInfo | None:
        """The facts about the run, if it was read from disk and has not trained since."""
        return self.run.stored if self.run else None

    @property
    def has_weights(self) -> bool:
        """Whether the worker has weights, or will have by the time that it is asked for them."""
        return self.run is not None or self.phase is Phase.OPENING

    @property
    def weights_only_in_memory(self) -> bool:
        """Whether the run has ended, and neither its folder nor any other file has taken its weights."""
        keys = self.result or ()
        return "unsaved" in keys and "rescued" not in keys and not self.model_saved

    @property
    def unsaved(self) -> str:
        """Why the folder of a run that has ended is not up to date. It is empty if it is."""
        return str(self.result.get("unsaved", "")) if self.result else ""

    def time_share(self, path: str) -> float:
        """Return the fraction of a step's time that a node takes, with all that lies within it."""
        shares = self.diagnostics.time_shares if self.diagnostics else {}
        return sum(share for name, share in shares.items() if is_within(name, path))

    def record(self, event: messages.Event) -> None:
        """Update the attributes from an event of the run, without emitting a signal."""
        match event:
            case messages.Preparing(stage):
                self.stage = stage
            case messages.Opening(history):
                self.history = history
            case messages.Started():
                self.run, self.plan, self.history, self.edits = event, event.plan, event.history, event.edits
            case messages.Progress():
                self.progress = event
                self.history.take(vars(event))
            case messages.Validated(step, metrics):
                self.validation, self.validation_holds = metrics, True
                self.history.take({"step": step, "validation": metrics})
            case messages.Activations():
                self.activations = event
            case messages.Diagnostics():
                self.diagnostics, self.findings = event, event.findings
            case messages.Edited():
                self.plan, self.findings, self.edits = event.plan, [], event.edits
                self.validation_holds = self.validation_holds and event.keeps_scores
                if event.summary:
                    self.history.marks.append((event.step, event.summary))
            case messages.Ended(result, error, findings):
                self.phase, self.result, self.error = Phase.ENDED, result, error
                self.validation, self.validation_holds = cast(Metrics | None, result["validation"]), True
                self.findings = findings
            case messages.Failed(reason, has_weights):
                self.broke_off |= self.active and self.run is not None
                self.phase, self.error, self.run = Phase.ENDED, reason, self.run if has_weights else None
