"""The Gradients tab: each layer's gradient norm, and the selected node's histograms over time."""

from __future__ import annotations

import numpy as np

from ....inspection.pictures import Picture
from ...plots.picture_chart import PictureChart
from ...state.document import Document
from ...state.run_session import RunSession
from ...widgets.layouts import row
from ..live_page import LivePage


class GradientsPage(LivePage):
    """Shows the layers' gradient norms as bars, beside the histograms of the watched node's gradients."""

    name = "gradients"

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document, session)
        self.sizes, self.over_time = PictureChart("Gradient norm by layer"), PictureChart(quantity="Gradient")
        self.sizes.heading = "Gradient norm at each layer's output, relative to that at the loss"
        layout = row(self, self.sizes, self.over_time)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)

    def _norms(self) -> Picture | None:
        """The largest on any wire out of each layer that learns, at the level that the canvas shows.

        An ensemble has the layers of its first member in its place.
        """
        diagnostics = self._session.state.diagnostics
        prefix, analysis = self._document.place.prefix, self._document.analysis
        ensembles = [path for name in self._document.place.graph.nodes if analysis.is_ensemble(path := prefix + name)]
        levels = {prefix.removesuffix("/"), *(f"{path}/1" for path in ensembles)}
        norms: dict[str, float] = {}
        for (path, _), norm in diagnostics.wires.items() if diagnostics else ():
            name, cost = path.removeprefix(prefix), analysis.costs.get(path)
            if path.rpartition("/")[0] in levels and path not in ensembles and cost and cost.parameters:
                norms[name] = max(norm, norms.get(name, 0.0))
        return Picture("sizes", np.array(list(norms.values())), 0, tuple(norms)) if norms else None

    def refresh(self) -> None:
        diagnostics, node = self._session.state.diagnostics, self._session.watch.node
        prefix = self._document.place.prefix
        lacks_data = bool(self._session.state.stored and not self._session.state.stored.has_data)
        shown = id(diagnostics), prefix, lacks_data
        if shown != self._shown:
            self._shown, self.sizes.subject = shown, prefix
            hint = "Train to see how much gradient reaches each layer."
            self.sizes.set_picture(self._norms(), hint="Gradients need the training data." if lacks_data else hint)
        cost = self._document.analysis.costs.get(node or "")
        self.over_time.title = f"{node}, {'weights' if cost and cost.parameters else 'output'}"
        self.over_time.heading, self.over_time.subject = f"Gradients over time: {self.over_time.title}", node
        self.over_time.set_picture(histograms=self.histograms(self.name), hint=f"No gradient reaches {node}.")
        self.over_time.setVisible(bool(diagnostics and not self.empty_hint("")))
