"""What the window knows of its run, as the worker has told it."""

from __future__ import annotations

from enum import Enum, auto
from typing import Any

from ....engine.metrics.table import Metrics
from ...runs.diagnostics.findings import Finding
from ...runs.history import History
from ...worker import messages


class Phase(Enum):
    IDLE = auto()
    OPENING = auto()
    """A stored run or model is being read. Nothing trains, and Train may be pressed."""
    PREPARING = auto()
    RUNNING = auto()
    PAUSED = auto()
    ENDED = auto()


class RunState:
    def _reset(self, phase: Phase) -> None:
        self.phase = phase
        self.stage = "Starting"
        self.trouble = ""
        self.broke_off = False
        """Whether the run failed while it was on, and has a checkpoint to resume from."""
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

    @property
    def active(self) -> bool:
        return self.phase in (Phase.PREPARING, Phase.RUNNING, Phase.PAUSED)

    @property
    def stored(self) -> messages.Stored | None:
        """The run, if it was read from disk and has not trained since."""
        return self.run.stored if self.run else None

    @property
    def has_weights(self) -> bool:
        """Whether the worker has weights, or will have by the time that it is asked for them."""
        return self.run is not None or self.phase is Phase.OPENING

    def time_share(self, path: str) -> float:
        """Of a step, with all that lies within the node."""
        shares = self.examined.time_shares if self.examined else {}
        return sum(share for name, share in shares.items() if f"{name}/".startswith(f"{path}/"))

    def _note(self, event: messages.Event) -> None:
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
            case messages.Examined():
                self.examined, self.findings = event, event.findings
            case messages.Edited():
                self.plan, self.findings, self.edits = event.plan, [], event.edits
                self.validation_holds = self.validation_holds and event.keeps_scores
                self.history.marks += [(event.step, event.said)] * bool(event.said)
            case messages.Ended(result, trouble, findings):
                self.phase, self.result, self.trouble = Phase.ENDED, result, trouble
                self.validation, self.validation_holds, self.findings = result["validation"], True, findings
            case messages.Failed(reason, has_weights):
                self.broke_off |= self.active and self.run is not None
                self.phase, self.trouble, self.run = Phase.ENDED, reason, self.run if has_weights else None
