"""Finding what lies in an area without looking at everything."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

from ....nodes.document.cards import Box

Item = TypeVar("Item", bound=Hashable)

_CELL, _MAX_CELLS = 1024, 16
_ANYWHERE = 0.5, 0.5
"""The cell of things that would fill too many."""


def _spans(box: Box) -> tuple[range, range]:
    left, top, right, bottom = box
    return range(int(left // _CELL), int(right // _CELL) + 1), range(int(top // _CELL), int(bottom // _CELL) + 1)


def _cells(box: Box) -> list[tuple[float, float]]:
    across, down = _spans(box)
    return [(x, y) for x in across for y in down] if len(across) * len(down) <= _MAX_CELLS else [_ANYWHERE]


class SpatialIndex(Generic[Item]):
    """A uniform grid that finds the items whose boxes intersect an area."""

    def __init__(self) -> None:
        self._boxes: dict[Item, Box] = {}
        self._cells: dict[tuple[float, float], set[Item]] = {}

    def insert(self, item: Item, box: Box) -> None:
        """Add an item, or move it to a new box."""
        self.remove(item)
        self._boxes[item] = box
        for cell in _cells(box):
            self._cells.setdefault(cell, set()).add(item)

    def remove(self, item: Item) -> None:
        """Remove an item, if it is there."""
        if item not in self._boxes:
            return
        for cell in _cells(self._boxes.pop(item)):
            self._cells[cell].remove(item)
            if not self._cells[cell]:
                del self._cells[cell]

    def intersecting(self, area: Box) -> list[Item]:
        """Return the items whose boxes intersect an area, in no particular order."""
        across, down = _spans(area)
        if len(across) * len(down) < len(self._cells):
            cells = [self._cells.get((x, y), ()) for x in across for y in down]
        else:
            cells = [items for (x, y), items in self._cells.items() if int(x) in across and int(y) in down]
        return [one for one in set(self._cells.get(_ANYWHERE, ())).union(*cells) if self._boxes[one].meets(area)]
