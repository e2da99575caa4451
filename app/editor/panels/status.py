"""The status bar."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QStatusBar, QWidget

from ..document import Document
from ..trainer import Trainer
from .widgets import ElidedLabel, button, label, row, set_role

_HINT = "Wheel zooms  ·  right button or Space pans  ·  F fits"


class StatusBar(QStatusBar):
    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(sizeGripEnabled=False)
        self._document, self._trainer = document, trainer
        self.summary, self.notice = label("", "muted"), ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.setContentsMargins(10, 1, 12, 1)
        self.addPermanentWidget(self.summary)
        self.addPermanentWidget(self.notice, 1)
        self.loading, self.stage, self.bar = QWidget(), label(), QProgressBar(textVisible=False, maximum=1000)
        self.bar.setFixedWidth(180)
        self.cancel = button("Cancel", document.background.cancel, "link")
        row(self.loading, None, self.stage, self.bar, self.cancel, spacing=10)
        self.addPermanentWidget(self.loading, 1)
        self.loading.hide()
        document.background.progressed.connect(self._show_progress)
        for signal in (document.analyzed, document.saved, document.history.cleanChanged, trainer.changed):
            signal.connect(self._refresh)

    def _show_progress(self, progress: tuple[str, float] | None) -> None:
        self.loading.setVisible(progress is not None)
        self.notice.setVisible(progress is None)
        if progress:
            self.stage.setText(progress[0][:80])
            self.bar.setValue(round(1000 * progress[1]))

    def _refresh(self) -> None:
        document, analysis = self._document, self._document.analysis
        parts = [f"{analysis.parameters:,} parameters"]
        if document.graph.nodes and (count := len(analysis.problems)):
            parts.append(f"{count} problem{'s' * (count > 1)}")
        if count := sum(not one.is_fixed_in(analysis) for one in self._trainer.findings):
            parts.append(f"{count} finding{'s' * (count > 1)}")
        parts.append(
            "not saved" if document.path is None else "saved" if document.history.isClean() else "unsaved changes"
        )
        self.summary.setText("  ·  ".join(parts))
        self.notice.setText(self._trainer.notice or _HINT)
        set_role(self.notice, "warning" if self._trainer.notice else "muted")
