"""The Weights tab: the selected node's weights, and their histograms over time."""

from __future__ import annotations

from ..plots.picture_view import PictureView
from ..state.document import Document
from ..state.run_session import RunSession
from ..widgets.layouts import row
from .live_page import LivePage


class WeightsPage(LivePage):
    name = "weights"

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document, session)
        self.view, self.over_time = PictureView(), PictureView("Histograms over time", "Weight")
        layout = row(self, self.view, self.over_time)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)

    def refresh(self) -> None:
        seen, node, hint = self._session.state.activations, self._session.watch.node, self.absence("its weights")
        if hint or (seen and seen.node == node):
            picture = None if hint or not seen else seen.weights
            self.view.title = node or ""
            self.view.heading, self.over_time.heading = f"Weights of {node}", f"Weights of {node} over time"
            self.view.subject = self.over_time.subject = node
            self.view.set_picture(picture, hint=hint or f"{node} has no weights.")
            self.over_time.set_picture(histograms=self.histograms(self.name))
            self.over_time.setVisible(picture is not None and not (seen and seen.placeholder))
