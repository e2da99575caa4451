"""What the pages have in common that show what the worker sees in a run."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ...runs.diagnostics.layer_stats import Histogram
from ..plots.picture_chart import PictureChart
from ..state.document import Document
from ..state.run_session import RunSession


class LivePage(QWidget):
    """A page whose numbers the worker computes only while it is in view. The worker knows it by its `name`."""

    name: str
    _shown: object = None

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__()
        self._document, self._session = document, session
        for signal in (session.state.changed, document.selection_changed):
            signal.connect(self._refresh_if_shown)
        session.state.cleared.connect(self._clear)

    def _clear(self) -> None:
        for view in self.findChildren(PictureChart):
            view.set_picture()
        self._shown = None

    def showEvent(self, event: QShowEvent) -> None:
        self._session.watch.show_page(self.name, True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._session.watch.show_page(self.name, False)

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def refresh(self) -> None:
        """Bring the page up to date. It is called while the page is visible, when the run or the selection changes."""
        raise NotImplementedError

    def empty_hint(self, what: str) -> str:
        """Return why the watched node cannot show `what`, or an empty string if it can."""
        node, session = self._session.watch.node, self._session
        if session.state.activations is None or node is None:
            return f"Train, and select a node to see {what}."
        return "" if session.live_edits.in_run(node) else f"{node} is not part of the run's current graph."

    def histograms(self, kind: str) -> Sequence[Histogram]:
        """Return the watched node's histograms over time of "activations", "weights" or "gradients"."""
        diagnostics = self._session.state.diagnostics
        node = self._session.watch.node
        return diagnostics.histograms.get(kind, ()) if diagnostics and diagnostics.node == node else ()
