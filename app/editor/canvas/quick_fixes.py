"""The best fix for an error, as a button under its message."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from ..views.problem_cards import fixes_for

if TYPE_CHECKING:
    from .scene import Scene

_MOST = 4
"""Each takes a few trials of the whole graph."""
_DELAY_MS = 200


class QuickFixes:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.fixes: dict[str, tuple[str, Callable[[], object]]] = {}
        """By node id: the label, and what makes it."""
        self._timer = QTimer(scene, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._find)

    def refresh(self) -> None:
        self.fixes = {}
        if self._scene.problems:
            self._timer.start()

    def _find(self) -> None:
        scene, document = self._scene, self._scene.document
        faulty = (name for name in scene.problems if name in scene.nodes and scene.nodes[name].card.error)
        found = {name: fixes_for(document, document.place.prefix + name) for name in islice(faulty, _MOST)}
        self.fixes = {name: fixes[0] for name, fixes in found.items() if fixes}
        if self.fixes:
            scene.invalidate()

    def label(self, name: str) -> str:
        return self.fixes[name][0] if name in self.fixes else ""
