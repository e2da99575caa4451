"""The toolbar: the run's controls, its progress, and its headline figure."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QProgressBar, QPushButton, QSizePolicy, QSlider, QWidget

from ....engine.training import Estimate
from ...api.exporting import FORMATS
from ...api.worker.messages import Stored
from ...wording import METRIC_TITLES, capitalized, duration_text, estimate_text, metric_text, range_text, rows_text
from ..document import Document
from ..keymap import with_key
from ..own_runs import CUT_SHORT, has_runs
from ..theme import font
from ..trainer import SPEEDS, Phase, Trainer
from ..wording import tooltip
from .widgets import ElidedLabel, button, column, label, row, set_role

DEVICES = {
    "auto": ("Auto", "Auto: a working GPU, else the CPU"),
    "cpu": ("CPU", "CPU: tuned kernels"),
    "numpy": ("NumPy", "NumPy: reference kernels"),
    "cuda": ("GPU", "GPU: through CuPy"),
}
_RATES = [float(f"{factor}e{power}") for power in range(-5, 0) for factor in (1, 1.5, 2, 3, 5, 7)] + [1.0]
_MAIN_TEXTS = {Phase.RUNNING: "Pause", Phase.PAUSED: "Resume", Phase.PREPARING: "Starting"}
_ROOMY_WIDTH = 1450


def speed_command(speed: str) -> str:
    return "speed_" + "_".join(speed.lower().replace(",", "").split())


class _Caption(ElidedLabel):
    """As wide as its text, unless the window has no room for that."""

    def sizeHint(self) -> QSize:
        return self.fontMetrics().size(0, self.text()) + QSize(2, 0)


class Toolbar(QFrame):
    def __init__(self, document: Document, trainer: Trainer, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self.setObjectName("toolbar")
        self._document, self._trainer = document, trainer

        self._commands = commands
        self.train = self._control("train", "Train", "Train, pause or resume", "primary")
        self.train.setFixedWidth(96)
        self.step = self._control("step", "Step", "Train on one batch, then pause")
        self.stop = self._control("stop", "Stop", "End the run. Its weights are kept")
        self.resume = self._control("go_on", "Resume", "Train further from the last run's weights")
        self.restart = self._control("restart", "Restart", "Train the graph as it is now, from fresh weights")

        self.rate = QSlider(Qt.Orientation.Horizontal)
        self.rate.setMaximum(len(_RATES) - 1)
        self.rate.setPageStep(1)
        self.rate.setTracking(False)
        self.rate.setFixedWidth(96)
        self.rate.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.rate.setAccessibleName("Learning rate")
        self.rate.setToolTip("The learning rate")
        self._rate_text = label()
        self._rate_text.setFixedWidth(56)
        self.rate.sliderMoved.connect(lambda index: self._rate_text.setText(f"{_RATES[index]:g}"))
        self.rate.valueChanged.connect(lambda index: document.configure(None, {"learning_rate": _RATES[index]}))

        self.status, self.bar = ElidedLabel(), QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Progress of the run")
        progress = QWidget()
        progress.setMaximumWidth(380)
        column(progress, self.status, self.bar, spacing=4)
        self._metric, self.figure = _Caption(Qt.AlignmentFlag.AlignRight), label("", "heading")
        self.interval = label("", "muted")
        self.interval.setFont(font(11))
        self.interval.setMinimumWidth(1)  # It must not keep the window from shrinking.
        self._metric.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)

        self.speeds = {name: commands[speed_command(name)] for name in SPEEDS}
        self.speed = self._menu("Speed", (*map(speed_command, SPEEDS), "", "keep_training"))
        self.speed.setToolTip("Slow the run down to follow it. The weights are the same")
        self.device = self._menu("Device", (f"device_{name}" for name in (*DEVICES, "cluster")))
        exports, predictions = (f"export_{to}" for to in FORMATS), ("predict", "predict_folder", "forecast")
        export = self._menu("Export", ("save_best", "save_present", "", *exports, "", *predictions))

        controls = (
            self.train,
            self.step,
            self.stop,
            self.resume,
            self.restart,
            10,
            label("Rate", "muted"),
            self.rate,
            self._rate_text,
        )
        layout = row(
            self,
            *controls,
            progress,
            10,
            self._metric,
            self.figure,
            self.interval,
            None,
            self.speed,
            self.device,
            export,
            spacing=8,
            margins=(12, 8),
        )
        layout.setStretchFactor(progress, 100)
        document.analyzed.connect(self._show_rate)
        trainer.changed.connect(self._show_run)
        self._show_rate()
        self._show_run()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_run()

    def _control(self, name: str, text: str, tip: str, role: str = "") -> QPushButton:
        command = self._commands[name]
        control = button(text, command.trigger, role, tip)

        def name_key() -> None:
            control.setToolTip(tooltip(with_key(tip, command)))

        command.changed.connect(name_key)
        name_key()
        return control

    def _menu(self, title: str, names: Iterable[str]) -> QPushButton:
        opener, menu = button(title, None, "menu"), QMenu(self)
        for name in names:
            menu.addAction(self._commands[name] if name else menu.addSeparator())
        opener.setMenu(menu)
        opener.setAccessibleName(title)
        return opener

    def turn_rate(self, notches: int) -> None:
        self.rate.setValue(self.rate.value() + notches)

    def _show_rate(self) -> None:
        rate = self._document.analysis.training.learning_rate
        self._rate_text.setText(f"{rate:.3g}")
        self.rate.blockSignals(True)
        self.rate.setValue(min(range(len(_RATES)), key=lambda index: abs(math.log(_RATES[index] / rate))))
        self.rate.blockSignals(False)

    def _show_run(self) -> None:
        trainer, run, plan = self._trainer, self._trainer.run, self._trainer.plan
        self.train.setText(_MAIN_TEXTS.get(trainer.phase, "Train"))
        self.stop.setVisible(trainer.active)
        self.resume.setVisible(not trainer.active)
        self.resume.setEnabled(run is not None or trainer.left_off is not None)
        # Train would start again from nothing, which is seldom what is wanted after a run was cut short.
        cut_short = not trainer.active and (trainer.broke_off or self._was_left_off())
        set_role(self.resume, "primary" * cut_short)
        set_role(self.train, "primary" * (not cut_short))
        self.speed.setText(f"{pace:,.0f} / s" if (pace := SPEEDS[trainer.speed].steps_a_second) else "Speed")
        self.restart.setEnabled(trainer.phase is not Phase.IDLE)
        self.status.setText(self._status())
        self.status.setToolTip(tooltip(trainer.trouble))
        self.bar.setMaximum(0 if trainer.phase in (Phase.OPENING, Phase.PREPARING) else 1000)
        self.bar.setValue(1000 * trainer.history.last_step // max(plan.total_steps, 1) if plan else 0)
        name = plan.headline if plan and plan.headline in (trainer.validation or {}) else ""
        caption = f"{'best ' * bool(trainer.result)}validation {METRIC_TITLES[name]}" if name else ""
        self._metric.setText(caption if self.width() >= _ROOMY_WIDTH else caption.replace("validation ", ""))
        self._metric.setToolTip(capitalized(caption))
        score = (trainer.validation or {}).get(name) if trainer.validation_holds else None
        self.figure.setText(metric_text(name, score) if name else "")
        estimate = Estimate.within(trainer.validation) if score is not None else None
        self.figure.setToolTip(tooltip(estimate_text("The best validation", estimate)) if estimate else "")
        self.interval.setText(f"{range_text(estimate)}\n{rows_text(estimate.rows)}".strip() if estimate else "")
        self.interval.setToolTip(self.figure.toolTip())
        self.interval.setVisible(estimate is not None and self.width() >= _ROOMY_WIDTH)
        chosen = "Cluster" if trainer.scheduler else DEVICES[trainer.device][0]
        self.device.setText(
            f"{chosen}: {DEVICES[run.device][0]}" if run and run.device_note and trainer.device == "auto" else chosen
        )
        self.device.setToolTip(tooltip(run.device_note if run and run.device_note else "Where the next run trains"))

    def _was_left_off(self) -> bool:
        """Whether the run that came back with the graph was cut short."""
        trainer = self._trainer
        if stored := trainer.stored:
            return stored.state in CUT_SHORT and stored.model is None
        return trainer.run is None and trainer.left_off is not None

    def _stored_status(self, stored: Stored, steps: int) -> str:
        title = capitalized(stored.title)
        if stored.model:
            return self._fitting(f"Trained weights of {stored.title}", "Trained weights")
        if stored.state == "running":
            return self._fitting(f"{title} is training elsewhere, at step {steps:,}", f"{title} is training elsewhere")
        if stored.state in CUT_SHORT:
            return self._fitting(f"{title} left off at step {steps:,}", f"{title} left off")
        return self._fitting(f"{title} {stored.state} after {steps:,} steps", f"{title} {stored.state}")

    def _status(self) -> str:
        trainer, plan, progress = self._trainer, self._trainer.plan, self._trainer.progress
        if trainer.phase in (Phase.IDLE, Phase.OPENING) and (left_off := trainer.left_off):
            return f"{capitalized(left_off.title)} left off at step {left_off.record.get('steps', 0):,}"
        if trainer.phase is Phase.IDLE:
            return "Earlier runs are on the Runs tab" if has_runs(self._document.path) else "Not trained yet"
        if trainer.phase is Phase.OPENING:
            return "Opening the trained weights…"
        if trainer.active and trainer.errands.predictions:
            return self._fitting("The run waits for the prediction", "Predicting")
        if trainer.phase is Phase.PREPARING:
            return f"{trainer.stage}…"
        if trainer.phase is Phase.ENDED or plan is None:
            result = trainer.result
            if trainer.trouble or not result:
                return trainer.trouble
            if trainer.stored:
                return self._stored_status(trainer.stored, result["steps"])
            ending = "Stopped early" if result.get("stopped_early") else result["state"].capitalize()
            return self._fitting(f"{ending} after {result['steps']:,} steps", ending)
        step = trainer.history.last_step
        epochs = progress.epoch if progress else float(trainer.history.along("epoch", step))
        epoch = f"Epoch {min(max(1, math.ceil(epochs)), plan.epochs):,} of {plan.epochs:,}"
        if trainer.phase is Phase.PAUSED or progress is None:
            place = f"{'paused at ' * (trainer.phase is Phase.PAUSED)}step {step:,}"
            return self._fitting(f"{epoch}  ·  {place}", capitalized(place))
        pace = float(f"{progress.samples_a_second:.2g}")
        # A later stage may take far longer for a step, as when it thaws a backbone.
        end = next((first for first, _ in plan.stages if first > progress.step), 0)
        share = (end - progress.step) / max(plan.total_steps - progress.step, 1) if end else 1
        left = f"{duration_text(progress.seconds_left * share)} left{' in this stage' * bool(end)}"
        return self._fitting(f"{epoch}  ·  {left}  ·  {pace:,.0f} samples/s", f"{epoch}  ·  {left}", left, epoch)

    def _fitting(self, *texts: str) -> str:
        """The first that has room, or else the last."""
        width = self.status.fontMetrics().horizontalAdvance
        return next((text for text in texts if width(text) < self.status.width()), texts[-1])
