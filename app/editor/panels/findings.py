"""The run's findings, each with its evidence and its fix."""

from __future__ import annotations

from functools import partial

from ....nodes.lowering import Problem
from ...runs.diagnostics.findings import Finding, FindingFix
from ..state import run_operations
from ..state.document import Document
from ..state.run_controller import RunController
from ..views.problem_cards import ProblemCard
from ..widgets.containers import DynamicBox
from ..widgets.controls import button, label
from ..widgets.layouts import Part, row

_MOST_SHOWN = 8


def _as_problem(finding: Finding) -> Problem:
    return Problem(
        finding.node, "error" if finding.kind == "divergence" else "warning", f"{finding.message} {finding.remedy}"
    )


class FindingList(DynamicBox):
    """Those at or within the selected node or, with none selected, all."""

    def __init__(self, document: Document, controller: RunController) -> None:
        super().__init__()
        self._document, self._controller = document, controller
        self.cards: list[ProblemCard] = []
        for signal in (controller.changed, document.selection_changed, document.analyzed):
            signal.connect(self._refresh)
        self._refresh()

    def _apply(self, fix: FindingFix) -> None:
        run_operations.apply_fix(self._document, self._controller, fix)
        if fix.anew and self._controller.active and fix.is_in(self._document.analysis):
            self._controller.restart()

    def _offer(self, finding: Finding) -> list[Part]:
        """The fix or, once the graph has that, the ways to train with it."""
        document, controller, fix = self._document, self._controller, finding.fix
        if not fix:
            return []
        if not finding.is_fixed_in(document.analysis):
            warning = [label("This restarts the run.", "muted")] if fix.anew and controller.active else []
            return [button(fix.label, partial(self._apply, fix), "fix"), *warning]
        ways = [
            button("Restart" if controller.active else "Train", controller.restart, "fix", "Start with new weights")
        ]
        if not (controller.active or fix.anew or fix.rewinds):
            ways.append(
                button("Resume", partial(run_operations.resume, document, controller), "fix", "Keep this run's weights")
            )
        return [
            label(f"Applied: {fix.label[0].lower()}{fix.label[1:]}.", "strong", wrap=True),
            row(None, *ways, spacing=6),
        ]

    def _parts(self, findings: list[Finding]) -> list[Part]:
        self.cards = [ProblemCard(self._document, _as_problem(one), *self._offer(one)) for one in findings]
        return [label("Findings", "section"), *self.cards] if findings else []

    def _refresh(self) -> None:
        within = f"{self._document.current}/" if self._document.current else ""
        findings = [one for one in self._controller.findings if f"{one.node}/".startswith(within)][:_MOST_SHOWN]
        # The figures change as the run goes on, and a button must not vanish under the pointer for that.
        shown = [(one.kind, one.node, one.fix, one.is_fixed_in(self._document.analysis)) for one in findings]
        self.show_for((shown, self._controller.active), partial(self._parts, findings))
        for card, finding in zip(self.cards, findings, strict=True):
            card.message.setText(_as_problem(finding).message)
