"""The gallery's button that trains on the labels, with what the run and the search for suggestions are doing."""

from __future__ import annotations

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QProgressBar, QWidget

from .....nodes.data.labelling.suggested import ENOUGH_TO_SCORE
from ....authoring.starters.pretrained_offer import FOR_PHOTOS
from ...state.document import Document
from ...state.labelling.labels import Labels
from ...state.labelling.suggester import Suggester
from ...state.labelling.training import LabelTraining
from ...state.run_session import RunSession
from ...state.run_state import Phase
from ...widgets.controls import button, paragraph, set_role
from ...widgets.layouts import column
from ...widgets.text import tooltip

_STEPS = 1000


class TrainBox(QWidget):
    """Starts and stops a run, and says what is to come of it."""

    started = Signal()

    def __init__(
        self, document: Document, session: RunSession, labels: Labels, suggester: Suggester, training: LabelTraining
    ) -> None:
        super().__init__()
        self._session, self._labels, self._suggester, self._training = session, labels, suggester, training
        self.status, self._bar = paragraph(), QProgressBar(textVisible=False, maximum=_STEPS)
        self._bar.setAccessibleName("Progress")
        self.pretrained = QCheckBox(f"Pretrained network ({FOR_PHOTOS.megabytes} MB)")
        self.pretrained.setToolTip(tooltip(str(FOR_PHOTOS)))
        self.train = button("Train", self._press, "primary", "Train from new weights on the labelled images")
        column(self, self.status, self._bar, self.pretrained, self.train, spacing=8)
        for signal in (document.analyzed, session.state.changed, suggester.changed, training.changed):
            signal.connect(self.refresh)
        labels.changed.connect(self.refresh)
        labels.listed.connect(self.refresh)

    @property
    def _is_training(self) -> bool:
        return self._training.is_preparing or self._session.state.active

    def _press(self) -> None:
        if self._training.is_preparing:
            self._training.stop()
        elif self._session.state.active:
            self._session.controller.stop()
        else:
            self._training.start(pretrained=self.pretrained.isVisible() and self.pretrained.isChecked())
            self.started.emit()

    def _progress(self) -> tuple[str, float] | None:
        state = self._session.state
        if self._training.is_preparing:
            return "Reading the labelled images…", 0
        if state.phase is Phase.PREPARING:
            return f"{state.stage}…", 0
        if state.active and state.plan:
            text = "The run is paused." if state.phase is Phase.PAUSED else "Training. You can keep labelling."
            return text, state.history.last_step / max(1, state.plan.total_steps)
        if progress := self._suggester.progress:
            return f"{progress[0]}…", progress[1]
        return None

    def _advice(self) -> str:
        state = self._session.state
        if not self._training.has_enough_labels:
            return "Label a few images of each kind. A network can then suggest labels for the rest."
        if error := state.error or self._suggester.error:
            return error
        if not state.has_weights:
            return "Train, and the network suggests labels and finds those that are probably wrong."
        score = ""
        held = state.plan.validation_rows if state.plan else 0
        if held >= ENOUGH_TO_SCORE and state.validation and "accuracy" in state.validation:
            score = f"The network agrees with {state.validation['accuracy']:.0%} of {held:,} validation labels. "
        elif held < ENOUGH_TO_SCORE and self._labels.suggested_count:
            return "Accepted suggestions are not scored. For a score, label more images by hand and train again."
        return f"{score}Train again once you have changed many labels."

    def refresh(self) -> None:
        """Show the present state, if the gallery is in view."""
        if not self.isVisible():
            return
        progress, has_weights = self._progress(), self._session.state.has_weights
        self.status.setText(progress[0] if progress else self._advice())
        self._bar.setVisible(progress is not None)
        self._bar.setValue(round(_STEPS * progress[1]) if progress else 0)
        self.pretrained.setVisible(self._training.offers_pretrained and not self._is_training)
        self.train.setEnabled(self._is_training or self._training.has_enough_labels)
        if self._is_training:
            self.train.setText("Stop")
        else:
            self.train.setText("Train again" if has_weights else "Train")
        set_role(self.train, "" if self._is_training or has_weights else "primary")
