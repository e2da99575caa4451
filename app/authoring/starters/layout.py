"""Placing a starter network's nodes on the canvas as they are added."""

from __future__ import annotations

from ....nodes.document import MoveNode
from ....nodes.runtime.starter_layers import NodeSpec
from ..graphs import GraphBuilder, Outlet

LEFT, COLUMN, ROW = 240, 200, 200
"""Where the layers begin, and the distances between their columns and between their rows."""


class GraphLayout:
    """Adds nodes to a graph in rows of so many `columns`, which leave room for the data on their left.

    The rows after the first are moved to the right by `indent`.
    """

    def __init__(self, builder: GraphBuilder, columns: int, indent: int = 50) -> None:
        self.builder, self.columns, self._indent = builder, columns, indent
        self.top, self.column = 0, 0

    def at(self, x: float, y: float, layer: NodeSpec, *wired: Outlet) -> Outlet:
        """Add a node at a position."""
        outlet = self.builder.add(layer[0], *wired, **layer[1])
        self.builder.graph.apply(MoveNode(outlet.id, (x, y)))
        return outlet

    def left_of(self, column: int) -> int:
        """Return where a column begins in the present row."""
        return LEFT + column * COLUMN + (self._indent if self.top else 0)

    def new_row(self) -> None:
        """Begin a new row, unless the present one is empty."""
        if self.column:
            self.top, self.column = self.top + ROW, 0

    def add(self, layer: NodeSpec, *wired: Outlet) -> Outlet:
        """Add a node at the next free place."""
        if self.column == self.columns:
            self.new_row()
        self.column += 1
        return self.at(self.left_of(self.column - 1), self.top, layer, *wired)

    def chain(self, last: Outlet, layers: list[NodeSpec]) -> Outlet:
        """Add layers one after another, and return the output of the last."""
        for layer in layers:
            last = self.add(layer, last)
        return last
