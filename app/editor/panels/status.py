"""The status bar."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QStatusBar, QWidget

from ..document import Document
from ..keymap import shown
from ..trainer import Trainer
from .widgets import ElidedLabel, button, label, row, set_role

_HINTS = {"search": "adds a node", "fit": "fits the graph", "commands": "finds any command"}


class StatusBar(QStatusBar):
    def __init__(self, document: Document, trainer: Trainer, commands: Mapping[str, QAction]) -> None:
        super().__init__(sizeGripEnabled=False)
        self._document, self._trainer, self._commands = document, trainer, commands
        self.summary, self.notice = label("", "muted"), ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.setContentsMargins(10, 1, 12, 1)
        self.problems = button("", commands["problems"].trigger, "link", "List the problems")
        self.problems.setCursor(Qt.CursorShape.PointingHandCursor)
        self.addPermanentWidget(self.summary)
        self.addPermanentWidget(self.problems)
        self.addPermanentWidget(self.notice, 1)
        self.loading, self.stage, self.bar = QWidget(), label(), QProgressBar(textVisible=False, maximum=1000)
        self.bar.setFixedWidth(180)
        self.bar.setAccessibleName("Progress of reading")
        self.cancel = button("Cancel", document.background.cancel, "link")
        row(self.loading, None, self.stage, self.bar, self.cancel, spacing=10)
        self.addPermanentWidget(self.loading, 1)
        self.loading.hide()
        document.background.progressed.connect(self._show_progress)
        for signal in (document.analyzed, document.saved, document.history.cleanChanged, trainer.changed):
            signal.connect(self._refresh)
        for name in _HINTS:
            commands[name].changed.connect(self._show_notice)
        self._refresh()

    def _show_progress(self, progress: tuple[str, float] | None) -> None:
        self.loading.setVisible(progress is not None)
        self.notice.setVisible(progress is None)
        if progress:
            self.stage.setText(progress[0][:80])
            self.bar.setValue(round(1000 * progress[1]))

    def _refresh(self) -> None:
        document, analysis = self._document, self._document.analysis
        parts = [f"{analysis.parameters:,} parameters"]
        count = len(analysis.problems) if document.graph.nodes else 0
        self.problems.setText(f"{count:,} problem{'s' * (count > 1)}")
        self.problems.setVisible(count > 0)
        if count := sum(not one.is_fixed_in(analysis) for one in self._trainer.findings):
            parts.append(f"{count} finding{'s' * (count > 1)}")
        parts.append(
            "not saved" if document.path is None else "saved" if document.history.isClean() else "unsaved changes"
        )
        self.summary.setText("  ·  ".join(parts))
        self._show_notice()

    def _show_notice(self) -> None:
        keys = {effect: shown(self._commands[name].shortcut()) for name, effect in _HINTS.items()}
        hints = "  ·  ".join(f"{key} {effect}" for effect, key in keys.items() if key)
        self.notice.setText(self._trainer.notice or hints)
        set_role(self.notice, "warning" if self._trainer.notice else "muted")
