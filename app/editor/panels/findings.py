"""The run's findings, each with its evidence and its fix."""

from __future__ import annotations

from functools import partial

from ....nodes.lowering import Problem
from ...api.diagnosing import Finding
from .. import steering
from ..document import Document
from ..trainer import Trainer
from .problems import ProblemCard
from .widgets import Part, Slot, button, label

_MOST_SHOWN = 8


def _as_problem(finding: Finding) -> Problem:
    return Problem(
        finding.node, "error" if finding.kind == "divergence" else "warning", f"{finding.message} {finding.remedy}"
    )


class FindingList(Slot):
    """Those at or within the selected node or, with none selected, all."""

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        self.cards: list[ProblemCard] = []
        for signal in (trainer.changed, document.selection_changed):
            signal.connect(self._refresh)
        self._refresh()

    def _parts(self, findings: list[Finding]) -> list[Part]:
        fixes = (
            [button(one.fix.label, partial(steering.apply_fix, self._document, self._trainer, one.fix), "fix")]
            if one.fix
            else []
            for one in findings
        )
        self.cards = [
            ProblemCard(self._document, _as_problem(one), *fix) for one, fix in zip(findings, fixes, strict=True)
        ]
        return [label("Findings", "section"), *self.cards] if findings else []

    def _refresh(self) -> None:
        within = f"{self._document.current}/" if self._document.current else ""
        findings = [one for one in self._trainer.findings if f"{one.node}/".startswith(within)][:_MOST_SHOWN]
        # The figures change as the run goes on, and a button must not vanish under the pointer for that.
        self.show_for([(one.kind, one.node, one.fix) for one in findings], partial(self._parts, findings))
        for card, finding in zip(self.cards, findings, strict=True):
            card.message.setText(_as_problem(finding).message)
