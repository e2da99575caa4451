"""The Data tab's cards for what a starter network decided, each with a button that overrules it."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QFrame

from ...authoring.starters.decisions import Decision
from ..state.starters import Starters
from ..views.problem_cards import FixButton
from ..widgets.containers import DynamicBox
from ..widgets.controls import label, paragraph
from ..widgets.layouts import Part, column

_TITLES = {
    "leak": "Left out as a leak",
    "id": "Left out as an id",
    "group": "Split by group",
    "copies": "Copies of rows",
    "time": "Split by time",
    "number": "A numeric target",
    "category": "A target of classes",
    "needed": "An exact relation",
}


def _opposite(decision: Decision) -> str | None:
    """Return the text of the button that overrules a decision, or None if it cannot be overruled."""
    keep = "Keep it as an input" if len(decision.columns) == 1 else "Keep them as inputs"
    labels = {
        "leak": keep,
        "id": keep,
        "group": keep,
        "copies": keep,
        "time": "Split at random",
        "number": "Predict classes",
        "category": "Predict a number",
    }
    return labels.get(decision.kind)


class DecisionList(DynamicBox):
    """A card for each decision that the starter network made about the data."""

    def __init__(self, starters: Starters) -> None:
        super().__init__()
        self._starters = starters

    def refresh(self) -> None:
        """Show the decisions that still hold."""
        decisions = self._starters.decisions
        self.show_for(decisions, lambda: [self._card(decision) for decision in decisions])

    def _card(self, decision: Decision) -> QFrame:
        card = QFrame()
        card.setProperty("role", "notice")
        parts: list[Part] = [label(_TITLES[decision.kind], "strong"), paragraph(decision.message)]
        if text := _opposite(decision):
            parts.append(FixButton(text, partial(self._starters.overrule, decision)))
        column(card, *parts, spacing=4, margins=(11, 9))
        return card
