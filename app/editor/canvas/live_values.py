"""What the analysis, the data and the run have to show on cards and wires."""

from __future__ import annotations

from dataclasses import replace

from ....nodes.declaration import DataNode
from ....nodes.document import Wire
from ....nodes.lowering import Problem
from ....nodes.numerals import number_text
from ...inspection.pictures import Picture, data_thumbnail
from ..state.document import Document
from ..state.run_session import RunSession


class LiveValues:
    """Looks up problems, thumbnails, losses and gradients. Nodes go by their ids in the open level of the graph."""

    def __init__(self, document: Document, session: RunSession) -> None:
        self.document, self._session = document, session
        self.problems: dict[str, list[Problem]] = {}
        """The problems at or within each node."""
        self.version = 0
        """Counts up whenever cards may read differently."""
        self._data_thumbnails: dict[str, Picture | None] = {}
        self.gradients_wanted = False

    def refresh(self) -> None:
        """Take the problems from the document's latest analysis, and drop the cached pictures of its data."""
        self.problems = {}
        prefix = self.document.place.prefix
        for problem in self.document.analysis.problems:
            if problem.node and problem.node.startswith(prefix):
                name, _, inner = problem.node.removeprefix(prefix).partition("/")
                shown = replace(problem, message=f"In {inner}: {problem.message}") if inner else problem
                self.problems.setdefault(name, []).append(shown)
        self.version += 1
        self._data_thumbnails.clear()

    def _is_watched(self, path: str) -> bool:
        return bool(self._session.state.activations and self._session.live_edits.in_run(path))

    def picture(self, name: str) -> Picture | None:
        """Return a node's thumbnail: its activations while it is in the run, or else a sample of its data."""
        path, activations = self.document.place.prefix + name, self._session.state.activations
        if path not in self._data_thumbnails:
            kind = self.document.type_of(path)
            is_data = kind is not None and issubclass(kind, DataNode)
            self._data_thumbnails[path] = data_thumbnail(self.document.report_of(path)) if is_data else None
        own = self._data_thumbnails[path]
        if activations and self._is_watched(path) and (own is None or own.kind != "points"):
            return activations.thumbnails.get(path)
        return own

    def loss(self, name: str) -> str:
        """Return a loss node's validation loss as text, or an empty string."""
        metrics = self._session.state.validation
        if metrics and self._session.state.validation_holds and self._is_watched(self.document.place.prefix + name):
            return number_text(metrics.get("heads", {}).get(name, metrics)["loss"], 3)
        return ""

    def badge(self, name: str) -> str:
        """Return the badge of the first unfixed finding at or within a node, or an empty string."""
        within = f"{self.document.place.prefix}{name}/"
        about = (one for one in self._session.state.findings if f"{one.node}/".startswith(within))
        return next((one.badge for one in about if not one.is_fixed_in(self.document.analysis)), "")

    def gradient(self, wire: Wire) -> float | None:
        """Return the norm of a wire's gradient, relative to the loss's, while gradients are shown."""
        diagnostics = self._session.state.diagnostics
        if diagnostics and (self.gradients_wanted or "gradients" in self._session.watch.request.pages):
            return diagnostics.wires.get((self.document.place.prefix + wire.source, wire.source_port))
        return None
