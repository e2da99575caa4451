"""What the data and the run have to show on cards and wires."""

from __future__ import annotations

from ....nodes.declaration import DataNode
from ....nodes.document import Wire
from ....nodes.numerals import number_text
from ...inspection.pictures import Picture, glimpse
from ..state.document import Document
from ..state.run_session import RunSession


class LiveValues:
    """Nodes go by their ids in the place that is open."""

    def __init__(self, document: Document, session: RunSession) -> None:
        self._document, self._session = document, session
        self._glimpses: dict[str, Picture | None] = {}
        self.gradients_wanted = False

    def clear_cache(self) -> None:
        self._glimpses.clear()

    def _is_watched(self, path: str) -> bool:
        return bool(self._session.state.activations and self._session.live_edits.in_run(path))

    def picture(self, name: str) -> Picture | None:
        path, activations = self._document.place.prefix + name, self._session.state.activations
        if path not in self._glimpses:
            kind = self._document.type_of(path)
            self._glimpses[path] = (
                glimpse(self._document.report_of(path)) if kind and issubclass(kind, DataNode) else None
            )
        own = self._glimpses[path]
        if activations and self._is_watched(path) and (own is None or own.kind != "points"):
            return activations.thumbnails.get(path)
        return own

    def loss(self, name: str) -> str:
        metrics = self._session.state.validation
        if metrics and self._session.state.validation_holds and self._is_watched(self._document.place.prefix + name):
            return number_text(metrics.get("heads", {}).get(name, metrics)["loss"], 3)
        return ""

    def badge(self, name: str) -> str:
        within = f"{self._document.place.prefix}{name}/"
        about = (one for one in self._session.state.findings if f"{one.node}/".startswith(within))
        return next((one.badge for one in about if not one.is_fixed_in(self._document.analysis)), "")

    def gradient(self, wire: Wire) -> float | None:
        """Its size beside that at the loss, while that is shown."""
        examined, shown = (
            self._session.state.diagnostics,
            self.gradients_wanted or "gradients" in self._session.watch.request.pages,
        )
        source = self._document.place.prefix + wire.source
        return examined.wires.get((source, wire.source_port)) if examined and shown else None
