"""How far a run has followed the canvas. One edit is under way at a time, and later ones go with the next."""

from __future__ import annotations

from typing import Any

from ....nodes.document import Graph, graph_to_data
from ...worker import messages
from .graph_version import GraphVersion


class LiveEdits:
    def __init__(self, trained: GraphVersion) -> None:
        self.adopt(trained)
        self.outdated = False
        """Whether the graph is not the one that the run has."""
        self.offered: GraphVersion | None = None
        self.reopened = False
        """A reopened run takes edits until it goes on, even with live editing off."""
        self.held = False
        """Whether it is to go on once the canvas has read its data. Sooner, it might end before it gets its edit."""
        self.refusal = ""
        self._refused: object = None

    def adopt(self, design: GraphVersion) -> None:
        self.trained, self._decisions = design, design.decisions

    def _decided(self, present: GraphVersion) -> dict[str, dict[str, Any]]:
        return {
            name: now
            for name, now in present.decisions.items()
            if self.trained.has(name, present.analysis) and now != self._decisions.get(name)
        }

    def offer(self, present: GraphVersion, graph: Graph) -> messages.Edit | None:
        """The edit that is due, if any."""
        if self.offered or present.key == self._refused or not (self.outdated or self._decided(present)):
            return None
        self.offered, before = present, self.trained.analysis
        return messages.Edit(graph_to_data(graph), {} if before.waiting else before.marks, present.analysis.marks)

    def decide(self, present: GraphVersion) -> list[messages.SetDecision]:
        """For a run that takes no edits: the changes of positive class and threshold that it has not heard of."""
        decided = self._decided(present)
        self._decisions |= decided
        return [messages.SetDecision(name, decision) for name, decision in decided.items()]

    def settle(self, answer: messages.Edited | messages.NotEdited) -> None:
        offered, self.offered = self.offered, None
        if offered and isinstance(answer, messages.NotEdited):
            self._refused, self.refusal = offered.key, answer.reason
        elif offered:
            self.adopt(offered)
