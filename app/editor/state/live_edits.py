"""Keeping a run's graph in step with the canvas."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QObject, Signal

from ....engine.errors import GradwireError
from ....nodes.document import Graph, graph_from_data, graph_to_data
from ....nodes.library import REGISTRY
from ...worker import messages
from .document import Document
from .graph_version import GraphVersion
from .run_state import Phase, RunState
from .worker_process import WorkerProcess

_WAYS_ON = "Resume keeps its weights, and Train starts with new ones."


class EditTracker:
    """How far one run has followed the canvas. One edit is under way at a time, and later ones go with the next."""

    def __init__(self, trained: GraphVersion) -> None:
        self.adopt(trained)
        self.outdated = False
        """Whether the graph on the canvas is not the one that the run has."""
        self.pending: GraphVersion | None = None
        """The version that has been sent, and not yet answered."""
        self.reopened = False
        """A reopened run takes edits until it trains again, even with live editing off."""
        self.unpause_when_ready = False
        """Whether it is to go on once the canvas has read its data. Sooner, it might end before it gets its edit."""
        self.rejection = ""
        """Why the worker last rejected an edit."""
        self._rejected_key: object = None

    def adopt(self, version: GraphVersion) -> None:
        """Note that the run now has this version of the graph."""
        self.trained, self._decisions = version, version.decisions

    def _changed_decisions(self, present: GraphVersion) -> dict[str, dict[str, Any]]:
        return {
            name: now
            for name, now in present.decisions.items()
            if self.trained.has(name, present.analysis) and now != self._decisions.get(name)
        }

    def next_edit(self, present: GraphVersion, graph: Graph) -> messages.ApplyEdit | None:
        """Return the edit to send, if one is due, and note it as pending."""
        if self.pending or present.key == self._rejected_key or not (self.outdated or self._changed_decisions(present)):
            return None
        self.pending, before = present, self.trained.analysis
        return messages.ApplyEdit(graph_to_data(graph), {} if before.waiting else before.marks, present.analysis.marks)

    def next_decisions(self, present: GraphVersion) -> list[messages.SetDecision]:
        """Return the unsent changes of positive class and threshold, for a run that takes no edits."""
        changed = self._changed_decisions(present)
        self._decisions |= changed
        return [messages.SetDecision(name, decision) for name, decision in changed.items()]

    def record_answer(self, answer: messages.Edited | messages.EditRejected) -> None:
        """Note whether the worker has applied the pending edit."""
        pending, self.pending = self.pending, None
        if pending and isinstance(answer, messages.EditRejected):
            self._rejected_key, self.rejection = pending.key, answer.reason
        elif pending:
            self.adopt(pending)


class LiveEdits(QObject):
    """Sends the edits on the canvas to the run, and knows where the two graphs differ."""

    adopted = Signal()
    """The canvas has read its data, so the run's nodes are now known."""
    decision_changed = Signal()
    """A loss's positive class or threshold has changed in the run."""

    def __init__(self, document: Document, state: RunState, worker: WorkerProcess) -> None:
        super().__init__(state)
        self._document, self._state, self._worker = document, state, worker
        self.enabled = True
        """Whether edits reach an active run."""
        self.reset()
        document.analyzed.connect(self.sync)

    def reset(self, trained: GraphVersion | None = None) -> None:
        """Begin to track a run that has this version of the graph, by default the one on the canvas."""
        self.tracker = EditTracker(trained or GraphVersion.of(self._document.graph, self._document.analysis))

    def track_stored(self, stored: messages.StoredInfo) -> None:
        """Begin to track a run that was read from disk."""
        canvas = self._document.graph
        try:
            self.reset(GraphVersion.of_stored(graph_from_data(stored.graph, REGISTRY), stored.schema, canvas))
        except GradwireError:  # The canvas has training settings or thresholds that do not suit that graph.
            self.reset(GraphVersion.unknown(self._document.analysis))
        self.sync()

    def set_enabled(self, enabled: bool) -> None:
        """Switch live editing on or off."""
        self.enabled = enabled
        self.sync()

    @property
    def outdated(self) -> bool:
        """Whether the graph on the canvas is not the one that the run has."""
        return self.tracker.outdated

    @property
    def notice(self) -> str:
        """Why the run does not have the graph on the canvas, or else empty."""
        state = self._state
        if not self.outdated or self.tracker.pending:
            return ""
        if not (state.active or state.run or state.broke_off):  # It never started, so there is nothing to compare with.
            return ""
        if state.stored:
            return f"The graph differs from that of {state.stored.title}. {_WAYS_ON}"
        if not state.active:
            return f"The graph has changed since this run. {_WAYS_ON}"
        if not self.enabled and not self.tracker.reopened:
            return (
                "Live editing is off, so the run keeps its graph. Press Stop and then Resume to continue with the "
                "edited graph."
            )
        if self._document.analysis.errors or self._document.analysis.waiting:
            return "This graph is not ready, so the last valid one keeps training."
        return f"The last valid graph keeps training. {self.tracker.rejection}"

    def in_run(self, node: str) -> bool:
        """Return whether the run has this node as it now stands on the canvas."""
        if self._state.stored and not self.outdated:  # Without its data, the canvas knows nothing of its nodes.
            return node in self.tracker.trained.analysis.nodes
        return self.tracker.trained.has(node, self._document.analysis)

    def sync(self) -> None:
        """Compare the canvas with the run's graph, and send the worker whatever is due."""
        state, tracker, graph, analysis = self._state, self.tracker, self._document.graph, self._document.analysis
        if state.phase is Phase.IDLE:
            return
        present = GraphVersion.of(graph, analysis)
        tracker.outdated = present.key != tracker.trained.key
        if tracker.trained.analysis.waiting and not tracker.outdated:
            tracker.adopt(present)
            self.adopted.emit()
        if state.active and (self.enabled or tracker.reopened) and not analysis.errors and not analysis.waiting:
            if edit := tracker.next_edit(present, graph):
                self._worker.send(edit)
        elif decisions := tracker.next_decisions(present):
            for decision in decisions:
                self._worker.send(decision)
            self.decision_changed.emit()
        if tracker.unpause_when_ready and not analysis.waiting:
            tracker.unpause_when_ready = False
            self._worker.send(messages.SetPaused(False))
        if state.phase is Phase.RUNNING and not tracker.pending and not analysis.waiting:
            tracker.reopened = False
        state.changed.emit()
