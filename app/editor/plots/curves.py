"""The Curves tab: any loss or metric of the run. A click goes back to a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from ....engine.errors import GradwireError
from ...api.steering import checkpoints
from ...api.steering.history import Axis
from ...api.steering.run_folder import RunFolder
from ...api.worker import messages
from ...wording import curve_title
from .. import steering
from ..document import Document
from ..panels.widgets import Picker, column, row
from ..theme import color
from ..trainer import Phase, Trainer
from .colors import class_color
from .curve_plot import Curve, CurvePlot

_AXES = dict(zip(("By step", "By epoch", "By time"), get_args(Axis), strict=True))
_WINDOWS = {"No smoothing": 1, **{f"Mean of {steps:,}": steps for steps in (5, 25, 100, 1000)}}
_EACH = "Each loss"


class CurveControls(QWidget):
    """Chooses what a plot shows."""

    def __init__(self, plot: CurvePlot) -> None:
        super().__init__()
        self._plot, self._names = plot, ["loss"]
        self.names, self.axis, self.smoothing = Picker("Curve"), Picker("Axis"), Picker("Smoothing, in steps")
        self.log = QCheckBox("Log")
        self.log.setChecked(plot.logarithmic)
        self.axis.offer(list(_AXES), 0)
        self.smoothing.offer(list(_WINDOWS), list(_WINDOWS.values()).index(plot.window_steps))
        row(self, 16, self.names, None, self.axis, self.smoothing, 4, self.log, 8, spacing=4)
        for signal in (self.names.activated, self.smoothing.activated, self.log.toggled):
            signal.connect(self._apply)
        self.axis.textActivated.connect(self._choose_axis)

    @property
    def name(self) -> str:
        return self._names[max(self.names.currentIndex(), 0)]

    def offer(self, names: list[str]) -> None:
        name, self._names = self.name if self.names.currentIndex() > 0 else "", names
        self.names.offer(list(map(curve_title, names)), names.index(name) if name in names else 0)
        self._apply()

    def _choose_axis(self, title: str) -> None:
        self._plot.axis, self._plot.zoomed = _AXES[title], None
        self._plot.update()

    def _apply(self) -> None:
        plot = self._plot
        plot.name, plot.logarithmic, plot.window_steps = (
            self.name,
            self.log.isChecked(),
            _WINDOWS[self.smoothing.currentText()],
        )
        self.log.setEnabled(plot.name.endswith("loss"))
        plot.update()


class CurvesPage(QWidget):
    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        self.plot = self.figure = CurvePlot()
        self.plot.checkpoints = self._kept_steps
        self.controls = CurveControls(self.plot)
        column(self, 4, self.controls, self.plot).setStretch(2, 1)
        self._kept: tuple[float, list[checkpoints.Checkpoint]] = 0.0, []
        self.controls.names.activated.connect(self._draw)
        self.plot.clicked.connect(self._rewind)
        trainer.cleared.connect(self._clear)
        trainer.received.connect(self._take)
        for signal in (document.analyzed, trainer.cleared):
            signal.connect(self._show_hint)
        self._clear()
        self._show_hint()

    def _show_hint(self) -> None:
        first = "Build a network on the canvas, and press"
        if self._document.graph.nodes:
            first = "Mend the graph's problems, and press" if self._document.analysis.errors else "Press"
        rest = "Resume to continue, or Train to start anew" if self._trainer.left_off else "Train to see the loss fall"
        self.plot.hint = f"{first} {rest}."
        if self._trainer.phase is Phase.OPENING:
            self.plot.hint = ""
        elif self._trainer.run and self._trainer.run.opened:
            self.plot.hint = "A model keeps no curves. Press Resume to train it further."
        self.plot.update()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._draw()

    def save_table(self, path: Path) -> None:
        history, run = self._trainer.history, self._trainer.run
        # The log knows where each epoch ends, and the window's curves only where each report does.
        with suppress(GradwireError):
            if run and run.folder and (logged := RunFolder(run.folder).history()).last_step >= history.last_step:
                history = logged
        history.save(path)

    @contextmanager
    def posed(self) -> Iterator[None]:
        self.plot.titled = True
        try:
            yield
        finally:
            self.plot.titled = False
            self.plot.update()

    def _clear(self) -> None:
        self.plot.zoomed, self._kept = None, (0.0, [])
        self._draw()

    def _take(self, event: messages.Event) -> None:
        if isinstance(
            event, messages.Opening | messages.Started | messages.Progress | messages.Edited | messages.Ended
        ):
            self._draw()
        if isinstance(event, messages.Ended | messages.Failed):
            self._show_hint()

    def _draw(self) -> None:
        trainer, history = self._trainer, self._trainer.history
        parts = [name for name in history.training if name != "loss"]
        if history.last_step:
            # Where losses take turns or pull against each other, their sum says little.
            apart = trainer.plan and (trainer.plan.stages or trainer.plan.headline == "loss")
            first = ["loss", _EACH][:: -1 if apart else 1] if parts else ["loss"]
            self.controls.offer([*first, *history.names[1:]])
        self.controls.setVisible(bool(history.last_step))
        if (name := self.controls.name) == _EACH:
            curves = [
                Curve(part.removesuffix(" loss"), history, history.training[part], class_color(at), True)
                for at, part in enumerate(parts)
            ]
        else:
            runs = [("", history), *([trainer.run.parent] if trainer.run and trainer.run.parent else [])]
            curves = [
                Curve(
                    title if not old else old * (title == "validation"),
                    own,
                    kept[name],
                    color(tint),
                    title == "training",
                    bool(old),
                )
                for old, own in runs
                for title, kept, tint in (
                    ("training", own.training, "accent"),
                    ("validation", own.validation, "validation"),
                )
                if name in kept
            ]
        stages = [stage for stage in trainer.plan.stages if stage[0] <= history.last_step] if trainer.plan else []
        self.plot.curves, self.plot.marks = curves, [*stages, *history.marks]
        self.plot.update()

    def _checkpoints(self, age: float) -> list[checkpoints.Checkpoint]:
        run = self._trainer.run
        if run and run.folder and time.monotonic() - self._kept[0] >= age:
            with suppress(GradwireError):
                self._kept = time.monotonic(), checkpoints.checkpoints_of(RunFolder(run.folder))
        return self._kept[1]

    def _kept_steps(self) -> list[int]:
        return [one.step for one in self._checkpoints(age=1)]

    def _rewind(self, step: float) -> None:
        if kept := self._checkpoints(age=0):
            steering.rewind(self._document, self._trainer, min(kept, key=lambda one: abs(one.step - step)))
