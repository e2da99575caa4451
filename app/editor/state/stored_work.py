"""Bringing back trained work when a file is opened: a graph's latest run, or a model's weights."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from ....nodes.data import DataReport
from ....nodes.document import Graph
from ...authoring.graphs import copy_of
from ...runs.latest_run import latest_run
from ...runs.run_folder import RunFolder
from ..widgets.timers import delay_timer
from .background import Background
from .document import Document
from .own_runs import has_runs
from .run_session import RunSession
from .run_state import Phase

_DELAY = 50
"""Milliseconds before the search begins, so that the graph is painted first."""

_Found = tuple[RunFolder, str]
"""A run, and its state when it was found."""


def _find(graph: Graph, path: Path) -> _Found | None:
    latest = latest_run(graph, path)
    return (latest.folder, latest.folder.state) if latest else None


class StoredWork(QObject):
    """Finds a graph's trained weights, and puts them in view. That changes nothing on disk and needs no data."""

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document)
        self._document, self._session = document, session
        self.model: Path | None = None
        """The model, or the bundle with weights, whose graph the document began as."""
        self._search = Background(self)
        """Apart from the document's, which may be reading the data for minutes."""
        self._latest: object = None
        """Which run was found last, and how far it had got."""
        self._saved_graph: Graph | None = None
        """As it was opened or last saved, so that edits on the canvas do not bring another run."""
        self._tried_data: DataReport | None = None
        self._soon = delay_timer(self, self._start_search, _DELAY)
        document.replaced.connect(self._open)
        document.saved.connect(self._follow_save)
        session.state.cleared.connect(self._follow_clearing)
        document.analyzed.connect(self._try_new_data)
        session.state.changed.connect(self._try_new_data)

    @property
    def searching(self) -> bool:
        """Whether a search for the latest run is due or under way."""
        return self._soon.isActive() or bool(self._search.pending)

    def open_model(self, path: Path) -> None:
        """Put a model's weights in view."""
        self.model = path.absolute()
        self._session.controller.view(self.model)

    def open_last_of(self, runs: list[Path]) -> None:
        """Put the last of these runs that has trained in view, for an untitled graph that has been recovered."""
        for run in reversed(runs):
            if RunFolder.leniently(run).record.get("steps"):
                self._session.controller.view(run)
                return

    def refresh(self) -> None:
        """Look for the latest run again, since another process may have trained meanwhile."""
        if self._may_replace() and (self.model or has_runs(self._document.path)):
            self._soon.start()

    def stop(self) -> None:
        """Cancel the search."""
        self._soon.stop()
        self._search.stop()

    def _open(self) -> None:
        self.stop()
        self.model = self._latest = self._saved_graph = self._tried_data = None
        self.refresh()

    def _follow_save(self) -> None:
        self._saved_graph = None

    def _follow_clearing(self) -> None:
        """A run that is stopped before it has begun, or is deleted, gives way to the stored work again."""
        if self._session.state.phase is Phase.IDLE:
            self._latest = None
            self.refresh()

    def _may_replace(self) -> bool:
        """Whether the window has nothing but what was brought back here."""
        session = self._session
        return session.state.phase is Phase.IDLE or (session.state.shows_latest and not session.job_queue.unfinished)

    def _start_search(self) -> None:
        if path := self._document.path:
            self._saved_graph = self._saved_graph or copy_of(self._document.graph)
            self._search.submit("latest", partial(_find, self._saved_graph, path), self._show)
        elif self.model and self._session.state.phase is Phase.IDLE and not self._session.own_runs.unsaved:
            self._session.controller.view(self.model)

    def _show(self, found: _Found | Exception | None) -> None:
        if found is None or isinstance(found, Exception) or not self._may_replace():
            return
        folder, state = found
        latest = folder.record.get("started"), folder.record.get("steps"), state
        if latest != self._latest:
            self._latest = latest
            self._session.controller.view(folder.path, as_latest=True)

    def _try_new_data(self) -> None:
        """Whenever the canvas has read other data, that may be what the stored weights lack."""
        stored = self._session.state.stored
        if stored is None or stored.has_data:
            return
        report = self._document.report_of(self._document.data_node or "")
        if report and report.schema and report is not self._tried_data:
            self._tried_data = report
            self._session.controller.find_data()
