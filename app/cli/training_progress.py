"""A run's progress on standard error."""

from __future__ import annotations

import math
import time
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from ...engine.training import Event, Stepped, Validated
from ...nodes.data.pretrained.hub import DOWNLOADING
from ...nodes.numerals import number_text
from ..jobs.train import Observer
from ..runs.diagnostics.findings import Finding
from ..runs.run import Run
from .progress import QUIET_SECONDS, error_console
from .text_output import finding_text

_MAX_LINES = 10


class TrainingProgress(Observer):
    """Shows a run on standard error: a bar on a terminal, and up to ten lines of validation scores."""

    def __init__(self) -> None:
        self._console = error_console()
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        self._bar = Progress(*columns, console=self._console, transient=True, disable=not self._console.is_terminal)
        self._task = self._bar.add_task("Starting", total=None)
        self._run: Run | None = None
        self._lines, self._line_due = 0, 0.0
        self._printed_findings: set[tuple[str, str | None]] = set()

    def __enter__(self) -> Self:
        self._bar.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def preparing(self, stage: str) -> None:
        self._bar.update(self._task, description=stage)
        if self._bar.disable and stage.startswith((DOWNLOADING, "Training on")) and time.monotonic() > self._line_due:
            self._console.print(stage)
            self._line_due = time.monotonic() + QUIET_SECONDS

    def started(self, run: Run) -> None:
        self._run, self._lines = run, run.loop.step * _MAX_LINES // max(run.loop.total_steps, 1)
        for notice in run.notices:
            self._console.print(notice)
        resumed = f", from step {run.loop.step:,}" if run.loop.step else ""
        self._console.print(f"Training on {run.setup.backend.name}{resumed}. {run.setup.backend.note}".strip())

    def found(self, findings: list[Finding]) -> None:
        for finding in findings:
            if (finding.kind, finding.node) not in self._printed_findings:
                self._printed_findings.add((finding.kind, finding.node))
                self._console.print(finding_text(finding.as_data()))

    def warned(self, warning: str) -> None:
        self._console.print(warning)

    def event(self, event: Event) -> None:
        if self._run is None:
            return
        loop = self._run.loop
        epoch = f"Epoch {math.ceil(loop.epochs)} of {loop.recipe.epochs}"
        if isinstance(event, Stepped):
            description = f"{epoch}, loss {event.losses.mean():.4f}"
            self._bar.update(self._task, completed=event.step, total=loop.total_steps, description=description)
        elif isinstance(event, Validated) and event.step * _MAX_LINES // loop.total_steps > self._lines:
            self._lines = event.step * _MAX_LINES // loop.total_steps
            scores = ", ".join(
                f"{name} {number_text(event.metrics[name])}"
                for name in dict.fromkeys(("loss", loop.problem.headline))
                if event.metrics.get(name) is not None
            )
            self._console.print(f"{epoch}: validation {scores}")
