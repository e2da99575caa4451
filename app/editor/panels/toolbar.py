"""The toolbar: the run's controls, its progress, and its headline figure."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QProgressBar, QSizePolicy, QSlider, QWidget

from ....engine.metrics.estimates import Estimate
from ....nodes.numerals import counted, number_text
from ...export.formats import FORMATS
from ...formatting import (
    explained_estimate_text,
    metric_text,
    metric_title,
    range_text,
    rows_text,
)
from ..state.document import Document
from ..state.resuming import further_epochs, train_further
from ..state.run_options import SPEEDS
from ..state.run_session import RunSession
from ..state.run_state import Phase
from ..widgets.controls import ElidedLabel, button, label, show_text
from ..widgets.icon_button import IconButton
from ..widgets.layouts import column, row
from ..widgets.text import tooltip
from ..widgets.theme import font
from .run_controls import RunControls
from .run_status import status_texts

DEVICES = {
    "auto": ("Auto", "Auto: a GPU if it would be faster, else the CPU"),
    "cpu": ("CPU", "CPU: tuned kernels"),
    "numpy": ("NumPy", "NumPy: reference kernels"),
    "cuda": ("GPU", "GPU: through CuPy"),
}
_RATES = [float(f"{factor}e{power}") for power in range(-5, 0) for factor in (1, 1.5, 2, 3, 5, 7)] + [1.0]
_ROOMY_WIDTH = 1440
"""In a narrower toolbar, Stop is its icon alone, and a long caption of the score is abbreviated."""
_LONGEST_CAPTION = 26


def speed_command(speed: str) -> str:
    """Return the name of the action that chooses one of `SPEEDS`."""
    return "speed_" + "_".join(speed.lower().replace(",", "").split())


def _nearest_notch(rate: float) -> int:
    return min(range(len(_RATES)), key=lambda index: abs(math.log(_RATES[index] / rate)))


def step_learning_rate(document: Document, notches: int) -> None:
    """Move the learning rate up or down by some notches of the toolbar's slider."""
    notch = _nearest_notch(document.analysis.training.learning_rate) + notches
    if 0 <= notch < len(_RATES):
        document.configure(None, {"learning_rate": _RATES[notch]})


class Toolbar(QFrame):
    """The bar above the canvas: the run's buttons, the learning rate, progress, the headline score and three menus."""

    def __init__(self, document: Document, session: RunSession, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self.setObjectName("toolbar")
        self._document, self._session = document, session

        self._commands = commands
        self.controls = controls = RunControls(session, commands)
        self.train, self.resume, self.restart = controls.train, controls.resume, controls.restart
        self.step, self.stop = controls.step, controls.stop

        self.rate = QSlider(Qt.Orientation.Horizontal)
        self.rate.setMaximum(len(_RATES) - 1)
        self.rate.setPageStep(1)
        self.rate.setTracking(False)
        self.rate.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.rate.setAccessibleName("Learning rate")
        self.rate.setToolTip("The learning rate")
        self._rate_text = label()
        self._rate_text.setFont(font(11))
        rate_title, rate = label("Learning rate", "muted"), QWidget()
        rate_title.setFont(font(11))
        rate.setFixedWidth(rate_title.fontMetrics().horizontalAdvance("Learning rate  0.000015") + 2)
        column(rate, row(None, rate_title, None, self._rate_text), self.rate, spacing=2).setContentsMargins(0, 3, 0, 0)
        self.rate.sliderMoved.connect(lambda index: self._rate_text.setText(number_text(_RATES[index])))
        self.rate.valueChanged.connect(lambda index: document.configure(None, {"learning_rate": _RATES[index]}))

        self.status, self.bar = ElidedLabel(), QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Progress of the run")
        self.status.setFont(font(12))
        progress = QWidget()
        progress.setMaximumWidth(380)
        tip = "The validation loss was still falling when the run ended. Train further from its weights"
        self.further = button("", partial(train_further, document, session), "offer", tip)
        self.further.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._progress = column(progress, self.status, self.bar, self.further)
        self.figure, self.caption, self.interval = label("", "heading"), label("", "muted"), label("", "muted")
        for line in (self.caption, self.interval):
            line.setFont(font(11))
        self._score = QWidget()
        row(self._score, self.figure, column(None, None, self.caption, self.interval, None), spacing=8)
        self._score.setMinimumWidth(1)  # It must not keep the window from shrinking.

        self.speed = self._menu("Speed", (*map(speed_command, SPEEDS), "", "keep_training"))
        self.speed.set_tip("Speed: slow the run down to watch it. This does not change the result")
        self.device = self._menu("Device", (f"device_{name}" for name in (*DEVICES, "cluster")))
        exports, predictions = (f"export_{to}" for to in FORMATS), ("predict", "predict_folder", "forecast")
        self.export = self._menu("Export", ("save_best", "save_present", "", *exports, "", *predictions))

        menus = self.speed, self.device, self.export
        layout = row(self, controls, 8, rate, 8, progress, 8, self._score, None, *menus, spacing=6, margins=(10, 4))
        layout.setStretchFactor(progress, 100)
        document.analyzed.connect(self._show_rate)
        session.state.changed.connect(self._show_run)
        self._show_rate()
        self._show_run()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_run()

    def _menu(self, title: str, names: Iterable[str]) -> IconButton:
        opener, menu = IconButton(title.lower(), title), QMenu(self)
        for name in names:
            menu.addAction(self._commands[name] if name else menu.addSeparator())
        opener.setMenu(menu)
        opener.setAccessibleName(title)
        return opener

    def _show_rate(self) -> None:
        rate = self._document.analysis.training.learning_rate
        self._rate_text.setText(number_text(rate, 2 if rate < 1e-4 else 3))
        with QSignalBlocker(self.rate):
            self.rate.setValue(_nearest_notch(rate))

    def _show_run(self) -> None:
        session, plan = self._session, self._session.state.plan
        self.stop.show_title(self.width() >= _ROOMY_WIDTH)
        pace = SPEEDS[session.options.speed].steps_a_second
        self.speed.set_face("speed", "Speed", f"{pace:,.0f} / s" if pace else "")
        self._show_device()
        self._show_score()
        self._offer_more_epochs()
        if layout := self.layout():
            layout.activate()  # The status is worded for the room that the rest leaves it.
        self.status.setText(self._fitting(*status_texts(self._document, session)))
        self.status.setToolTip(
            tooltip(session.state.error or (session.state.stage if session.state.phase is Phase.PREPARING else ""))
        )
        self.bar.setMaximum(0 if session.state.phase in (Phase.OPENING, Phase.PREPARING) else 1000)
        self.bar.setValue(1000 * session.state.history.last_step // max(plan.total_steps, 1) if plan else 0)

    def _offer_more_epochs(self) -> None:
        """The button takes the place of the full progress bar, and the room around it, so that nothing moves."""
        epochs = further_epochs(self._session)
        self.bar.setVisible(not epochs)
        self.further.setVisible(bool(epochs))
        self.further.setText(f"Train {counted(epochs, 'more epoch')}")
        margin = 0 if epochs else 4
        self._progress.setSpacing(margin + 1)
        self._progress.setContentsMargins(0, margin, 0, margin)

    def _show_score(self) -> None:
        """Show the headline score with its number of rows and, once the run has ended, its interval."""
        state, plan = self._session.state, self._session.state.plan
        name = plan.headline if plan and plan.headline in (state.validation or {}) else ""
        if name == "loss" and self._document.analysis.training.recipe().in_turn:
            name = ""  # Stages in turn pull against each other, as in a GAN, so the sum of their losses is no score.
        score = (state.validation or {}).get(name) if state.validation_holds else None
        estimate = Estimate.within(state.validation) if score is not None else None
        lead = "best validation" if state.result else "validation"
        caption = f"{lead} {metric_title(name)}" if name else ""
        if self.width() < _ROOMY_WIDTH and len(caption) > _LONGEST_CAPTION:
            caption = caption.replace("validation", "val.")
        self.figure.setText(metric_text(name, score) if name else "")
        self.caption.setText(caption)
        planned_rows = plan.validation_rows if plan and score is not None else 0
        rows = estimate.rows if estimate else planned_rows
        parts = [range_text(estimate) if estimate else "", rows_text(rows) if rows else ""]
        show_text(self.interval, " · ".join(filter(None, parts)))
        self._score.setToolTip(tooltip(explained_estimate_text(f"The {lead}", estimate)) if estimate else "")

    def _show_device(self) -> None:
        session, run = self._session, self._session.state.run
        chosen = "Cluster" if session.options.scheduler else DEVICES[session.options.device][0]
        found = DEVICES[run.device][0] if run and run.device_note and session.options.device == "auto" else ""
        self.device.set_face("device", chosen, f"on {found}" if found else "")
        self.device.set_tip(run.device_note if run and run.device_note else "Device: where the next run trains")

    def _fitting(self, *texts: str) -> str:
        """Return the first text that fits the status label, or else the last."""
        width = self.status.fontMetrics().horizontalAdvance
        return next((text for text in texts if width(text) < self.status.width()), texts[-1])
