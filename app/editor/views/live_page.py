"""What the pages have in common that show what the worker sees in a run."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ...runs.diagnostics.layer_stats import Histogram
from ..plots.picture_view import PictureView
from ..state.document import Document
from ..state.run_controller import Trainer


class WatchingPage(QWidget):
    """The worker works for it only while it is in view."""

    name: str
    _shown: object = None

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        for signal in (trainer.changed, document.selection_changed):
            signal.connect(self._refresh_if_shown)
        trainer.cleared.connect(self._clear)

    def _clear(self) -> None:
        for view in self.findChildren(PictureView):
            view.present()
        self._shown = None

    def showEvent(self, event: QShowEvent) -> None:
        self._trainer.show_page(self.name, True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._trainer.show_page(self.name, False)

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def absence(self, what: str) -> str:
        """Why the watched node has nothing to show, if that is so."""
        node, trainer = self._trainer.watched, self._trainer
        if trainer.activations is None or node is None:
            return f"Train, and select a node to see {what}."
        return "" if trainer.in_run(node) else f"{node} is not in this run as it is now."

    def histograms(self, kind: str) -> Sequence[Histogram]:
        examined = self._trainer.examined
        return examined.histograms.get(kind, ()) if examined and examined.node == self._trainer.watched else ()
