"""The run's findings, each with its evidence and its fix."""

from __future__ import annotations

from functools import partial

from ....nodes.lowering import Problem
from ...runs.diagnostics.findings import Finding, FindingFix
from ..state import resuming
from ..state.document import Document
from ..state.finding_fixes import apply_fix
from ..state.run_session import RunSession
from ..views.problem_cards import ProblemCard
from ..widgets.containers import DynamicBox
from ..widgets.controls import button, label
from ..widgets.layouts import Part, row

_MAX_SHOWN = 8


def _as_problem(finding: Finding) -> Problem:
    return Problem(
        finding.node, "error" if finding.kind == "divergence" else "warning", f"{finding.message} {finding.remedy}"
    )


class FindingList(DynamicBox):
    """Cards for the run's findings at or within the selected node, or for all if none is selected."""

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__()
        self._document, self._session = document, session
        self.cards: list[ProblemCard] = []
        for signal in (session.state.changed, document.selection_changed, document.analyzed):
            signal.connect(self._refresh)
        self._refresh()

    def _apply(self, fix: FindingFix) -> None:
        apply_fix(self._document, self._session, fix)
        if fix.anew and self._session.state.active and fix.is_in(self._document.analysis):
            self._session.controller.restart()

    def _fix_buttons(self, finding: Finding) -> list[Part]:
        """Return the button that applies a finding's fix or, once it is applied, the buttons that train with it."""
        document, session, fix = self._document, self._session, finding.fix
        if not fix:
            return []
        if not finding.is_fixed_in(document.analysis):
            warning = [label("This restarts the run.", "muted")] if fix.anew and session.state.active else []
            return [button(fix.label, partial(self._apply, fix), "fix"), *warning]
        ways = [
            button(
                "Restart" if session.state.active else "Train",
                session.controller.restart,
                "fix",
                "Start with new weights",
            )
        ]
        if not (session.state.active or fix.anew or fix.rewinds):
            ways.append(button("Resume", partial(resuming.resume, document, session), "fix", "Keep this run's weights"))
        return [
            label(f"Applied: {fix.label[0].lower()}{fix.label[1:]}.", "strong", wrap=True),
            row(None, *ways, spacing=6),
        ]

    def _parts(self, findings: list[Finding]) -> list[Part]:
        self.cards = [ProblemCard(self._document, _as_problem(one), *self._fix_buttons(one)) for one in findings]
        return [label("Findings", "section"), *self.cards] if findings else []

    def _refresh(self) -> None:
        within = f"{self._document.current}/" if self._document.current else ""
        findings = [one for one in self._session.state.findings if f"{one.node}/".startswith(within)][:_MAX_SHOWN]
        # The figures change as the run goes on, and a button must not vanish under the pointer for that.
        shown = [(one.kind, one.node, one.fix, one.is_fixed_in(self._document.analysis)) for one in findings]
        self.show_for((shown, self._session.state.active), partial(self._parts, findings))
        for card, finding in zip(self.cards, findings, strict=True):
            card.message.setText(_as_problem(finding).message)
