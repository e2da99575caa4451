"""The Weights tab: the selected node's weights, and their histograms over time."""

from __future__ import annotations

from ...plots.picture_chart import PictureChart
from ...state.document import Document
from ...state.run_session import RunSession
from ...widgets.layouts import row
from ..live_page import LivePage


class WeightsPage(LivePage):
    """Shows the watched node's weights, beside their histograms."""

    name = "weights"

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document, session)
        self.chart, self.over_time = PictureChart(), PictureChart("Histograms over time", "Weight")
        layout = row(self, self.chart, self.over_time)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)

    def refresh(self) -> None:
        activations, node = self._session.state.activations, self._session.watch.node
        hint = self.empty_hint("its weights")
        if hint or (activations and activations.node == node):
            picture = None if hint or not activations else activations.weights
            self.chart.title = node or ""
            self.chart.heading, self.over_time.heading = f"Weights of {node}", f"Weights of {node} over time"
            self.chart.subject = self.over_time.subject = node
            self.chart.set_picture(picture, hint=hint or f"{node} has no weights.")
            self.over_time.set_picture(histograms=self.histograms(self.name))
            self.over_time.setVisible(picture is not None and not (activations and activations.placeholder))
