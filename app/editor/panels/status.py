"""The status bar."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QStatusBar, QWidget

from ....nodes.numerals import counted
from ..state.document import Document
from ..state.run_session import RunSession
from ..widgets.controls import ElidedLabel, button, label, set_role
from ..widgets.layouts import row
from ..widgets.shortcuts import native_key_text

_HINTS = {"search": "adds a node", "fit": "fits the graph", "commands": "finds any command"}


class StatusBar(QStatusBar):
    """Shows the counts of parameters, problems and findings, and either hints or the progress of background work."""

    busy_changed = Signal(bool)
    findings_wanted = Signal()

    def __init__(self, document: Document, session: RunSession, commands: Mapping[str, QAction]) -> None:
        super().__init__(sizeGripEnabled=False)
        self._document, self._session, self._commands = document, session, commands
        self.summary, self.notice = label("", "muted"), ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.setContentsMargins(10, 1, 12, 1)
        self.problems = button("", commands["problems"].trigger, "link", "List the problems")
        self.problems.setCursor(Qt.CursorShape.PointingHandCursor)
        self.findings = button("", self.findings_wanted.emit, "link", "Show what went wrong in the run")
        self.findings.setCursor(Qt.CursorShape.PointingHandCursor)
        self.addPermanentWidget(self.summary)
        self.addPermanentWidget(self.problems)
        self.addPermanentWidget(self.findings)
        self.addPermanentWidget(self.notice, 1)
        self.loading, self.stage, self.bar = QWidget(), label(), QProgressBar(textVisible=False, maximum=1000)
        self.bar.setFixedWidth(180)
        self.bar.setAccessibleName("Progress")
        self._jobs: dict[Callable[[], None], tuple[str, float]] = {}
        """How far each has come, by what cancels it. The oldest is shown, so that Cancel keeps its meaning."""
        self.cancel = button("Cancel", self._cancel, "link")
        row(self.loading, None, self.stage, self.bar, self.cancel, spacing=10)
        self.addPermanentWidget(self.loading, 1)
        self.loading.hide()
        for source in (document.background, document.exports, session.job_queue):
            source.progressed.connect(partial(self._show_progress, source.cancel))
        for signal in (document.analyzed, document.saved, document.history.cleanChanged, session.state.changed):
            signal.connect(self._refresh)
        for name in _HINTS:
            commands[name].changed.connect(self._show_notice)
        self._refresh()

    def _show_progress(self, cancel: Callable[[], None], progress: tuple[str, float] | None) -> None:
        if progress:
            self._jobs[cancel] = progress
        else:
            self._jobs.pop(cancel, None)
        self.loading.setVisible(bool(self._jobs))
        self.notice.setVisible(not self._jobs)
        if self._jobs:
            stage, share = next(iter(self._jobs.values()))
            count = len(self._session.job_queue.unfinished)
            if self._document.background.cancel in self._jobs:
                count += 1
            self.stage.setText(f"{stage[:80]} (and {count - 1} more)" if count > 1 else stage[:80])
            self.bar.setValue(round(1000 * share))
        self.busy_changed.emit(bool(self._jobs))

    def _cancel(self) -> None:
        if self._jobs:
            next(iter(self._jobs))()

    def _refresh(self) -> None:
        document, analysis = self._document, self._document.analysis
        count = len(analysis.problems) if document.graph.nodes else 0
        self.problems.setText(counted(count, "problem"))
        self.problems.setVisible(count > 0)
        findings = sum(not one.is_fixed_in(analysis) for one in self._session.state.findings)
        self.findings.setText(counted(findings, "finding"))
        self.findings.setVisible(findings > 0)
        saved = "saved" if document.history.isClean() else "unsaved changes"
        self.summary.setText(f"{analysis.parameters:,} parameters  ·  {saved if document.path else 'not saved'}")
        self._show_notice()

    def _show_notice(self) -> None:
        keys = {effect: native_key_text(self._commands[name].shortcut()) for name, effect in _HINTS.items()}
        hints = "  ·  ".join(f"{key} {effect}" for effect, key in keys.items() if key)
        self.notice.setText(self._session.live_edits.notice or hints)
        set_role(self.notice, "warning" if self._session.live_edits.notice else "muted")
