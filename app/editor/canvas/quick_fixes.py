"""The best fix for an error, as a button under its message."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice

from PySide6.QtCore import QObject, Signal

from ..state.document import Document
from ..state.problem_fixes import fixes_for
from ..widgets.timers import delay_timer

_MAX_NODES = 4
"""The search for each node's fix lowers the whole graph a few times."""
_DELAY_MS = 200


class QuickFixes(QObject):
    """Finds the best fix for each of the first few nodes with an error, once edits have paused."""

    found = Signal()

    def __init__(self, document: Document, nodes_with_errors: Callable[[], Iterable[str]], parent: QObject) -> None:
        super().__init__(parent)
        self._document, self._nodes_with_errors = document, nodes_with_errors
        self.fixes: dict[str, tuple[str, Callable[[], object]]] = {}
        """By node id: the fix's label, and the function that applies it."""
        self._timer = delay_timer(self, self._find, _DELAY_MS)

    def refresh(self) -> None:
        """Drop the fixes that were found, and search again shortly."""
        self.fixes = {}
        if self._document.analysis.problems:
            self._timer.start()

    def _find(self) -> None:
        document, faulty = self._document, islice(self._nodes_with_errors(), _MAX_NODES)
        found = {name: fixes_for(document, document.place.prefix + name) for name in faulty}
        self.fixes = {name: fixes[0] for name, fixes in found.items() if fixes}
        if self.fixes:
            self.found.emit()

    def label(self, name: str) -> str:
        """Return the label of a node's fix, or an empty string."""
        return self.fixes[name][0] if name in self.fixes else ""
