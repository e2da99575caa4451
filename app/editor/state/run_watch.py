"""What the live views ask the worker to report: which node, which sample, and for which pages."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject

from ...inspection.focus import Focus
from ...inspection.views import BOUNDARY, OVERVIEW
from ...worker.messages import Watch
from .document import Document
from .live_edits import LiveEdits
from .run_state import Phase, RunState
from .worker_process import WorkerProcess


class RunWatch(QObject):
    """Keeps the `Watch` request that the views share, follows the selection, and sends each change to the worker."""

    def __init__(self, document: Document, state: RunState, worker: WorkerProcess, live_edits: LiveEdits) -> None:
        super().__init__(state)
        self._document, self._state, self._worker, self._live_edits = document, state, worker, live_edits
        self.request = Watch()
        document.selection_changed.connect(self.follow_selection)
        live_edits.adopted.connect(self.follow_selection)

    @property
    def node(self) -> str | None:
        """The node to show: the selected one or, failing that, the first that has parameters."""
        analysis, prefix = self._live_edits.tracker.trained.analysis, self._document.place.prefix
        learning = (name for name in analysis.nodes if name.startswith(prefix) and analysis.costs[name].parameters)
        return self._document.current or next((name for name in learning if "/" not in name[len(prefix) :]), None)

    def update(self, **changes: Any) -> None:
        """Change fields of the request."""
        self.request = replace(self.request, **changes)
        if self._state.phase is not Phase.IDLE:
            self._worker.send(self.request)

    def show_page(self, page: str, shown: bool) -> None:
        """Say whether a page is in view. The worker computes only for those that are."""
        self.update(pages=self.request.pages | {page} if shown else self.request.pages - {page})
        self._state.changed.emit()

    def set_sample(self, sample: int) -> None:
        """Show another validation sample, in place of any input of the user's own."""
        self.update(sample=sample, attempt=None, focus=replace(self.request.focus, code=()))

    def step_sample(self, by: int) -> None:
        """Show a later validation sample, or with a negative number an earlier one."""
        self.set_sample(self.request.sample + by)

    def follow_selection(self) -> None:
        """Watch the selected node, or the whole network if there is none."""
        document, request = self._document, self.request
        # Whoever drops a layer into a run while looking at the boundary wants to see what it does to that.
        shows_whole = self._state.active and request.view in (OVERVIEW, BOUNDARY)
        is_new = shows_whole and not self._live_edits.in_run(document.current or "")
        whole = not document.place.prefix and (is_new or not document.current)
        focus = request.focus if self.node == request.node else Focus()
        self.update(node=self.node, view=OVERVIEW if whole else "", focus=focus)
