"""Keeping the suggestions in step with the window's model and with the labels."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from .....nodes.runtime.progress import Cancelled
from ....jobs.child_process import run_in_child
from ....jobs.runner import Request
from ....labelling.features import ImageFeatures, image_features
from ....labelling.suggestions import Suggestions, suggest
from ....runs.run_folder import RunFolder
from ...widgets.timers import delay_timer
from ..background import Background
from ..document import Document
from ..run_session import RunSession
from ..run_state import Phase
from .labels import Labels, image_source

_PAUSE = 1000
"""Milliseconds without a new label before the suggestions are renewed."""


class Suggester(QObject):
    """Runs each new model over the images once, and suggests anew from its features whenever the labels change."""

    changed = Signal()
    """The suggestions or the progress have changed."""

    def __init__(self, document: Document, session: RunSession, labels: Labels) -> None:
        super().__init__(labels)
        self._document, self._session, self._labels = document, session, labels
        self._background = Background(self)
        self._pause = delay_timer(self, self._suggest, _PAUSE)
        self._is_wanted = False
        self._clear()
        self._background.progressed.connect(self._show_progress)
        labels.listed.connect(self._clear)
        labels.changed.connect(self._follow_labels)
        session.state.changed.connect(self._follow_model)

    def _clear(self) -> None:
        self.stop()
        self.latest: Suggestions | None = None
        self.progress: tuple[str, float] | None = None
        self.error = ""
        self._features: ImageFeatures | None = None
        self._model: object = None
        """What tells the weights that gave the features from others."""
        self._revision = -1
        self._follow_model()

    def stop(self) -> None:
        """Give up the work that is due or under way."""
        self._pause.stop()
        self._background.stop()

    @property
    def is_busy(self) -> bool:
        """Whether other suggestions are to come."""
        return self._pause.isActive() or bool(self._background.pending)

    @property
    def is_of_present_model(self) -> bool:
        """Whether the latest suggestions come from the weights that the window has now."""
        weights = self._weights()
        return weights is not None and weights[1] == self._model and not self._background.busy_with("features")

    def set_wanted(self, wanted: bool) -> None:
        """Say whether the suggestions are in view. A new model is not run while they are not."""
        self._is_wanted = wanted
        self._follow_model()

    def _weights(self) -> tuple[Path, object] | None:
        """The file with the best weights of a run that has ended, and what tells them from others."""
        state = self._session.state
        if state.phase is not Phase.ENDED or not state.run or not state.result or state.error:
            return None
        identity = state.run.started, state.result["steps"], state.result["best_step"]
        if state.stored and state.stored.model:
            return state.stored.model, identity
        return (RunFolder.leniently(state.run.folder).best_checkpoint(), identity) if state.run.folder else None

    def _follow_model(self) -> None:
        labels, source = self._labels, image_source(self._document) if self._is_wanted else None
        if not source or source.task == "regress" or not labels.images or labels.images.has_masks:
            return
        if self._session.mover.pending or (weights := self._weights()) is None or weights[1] == self._model:
            return
        self._model, self.error = weights[1], ""
        request = Request(image_features, weights[0], labels.data, self._session.options.device)
        self._background.drop(lambda key: True)
        job = partial(run_in_child, request, "search for suggestions", "Analysing the images")
        self._background.submit("features", job, self._take_features)
        self.changed.emit()

    def _take_features(self, features: ImageFeatures | Exception) -> None:
        if isinstance(features, Exception):
            self._fail(features)
        else:
            self._features = features
            self._suggest()

    def _follow_labels(self) -> None:
        if self._features and self._labels.revision != self._revision:
            self._pause.start()

    def _suggest(self) -> None:
        if self._features and not self._background.busy_with("features"):
            self._revision = self._labels.revision
            labels = dict(zip(self._labels.images.keys, self._labels.of_rows, strict=True))
            self._background.submit("suggestions", partial(suggest, self._features, labels), self._take_suggestions)

    def _take_suggestions(self, suggestions: Suggestions | Exception) -> None:
        if isinstance(suggestions, Exception):
            self._fail(suggestions)
        else:
            self.latest = suggestions
            self.changed.emit()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, Cancelled):
            self.error = f"There are no suggestions. {error}"
            self._document.refused.emit(self.error)
        self.changed.emit()

    def _show_progress(self, progress: tuple[str, float] | None) -> None:
        # Renewing them after each few labels goes unmentioned.
        self.progress = progress if self._background.busy_with("features") or self.latest is None else None
        self.changed.emit()
