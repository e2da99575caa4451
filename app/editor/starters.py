"""Making a starter network for some data, off the UI thread."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data.idx import holds_images
from ...nodes.document import AddNode, AddWire, Batch, Edit, Graph, configure, delete
from ..api.graphs import data_node
from ..api.starters import new
from .document import Document


class Starters:
    def __init__(self, document: Document, may_leave: Callable[[], bool]) -> None:
        self._document, self._may_leave = document, may_leave

    def start_from(self, data: Path) -> None:
        """Open a starter network for this data, once it has been read."""
        self._document.informed.emit(f"Reading {data.name}…")
        self._document.background.submit("starter", partial(new, data=data), partial(self._open_starter, data))

    def _open_starter(self, data: Path, graph: Graph | Exception) -> None:
        if not self._may_leave():
            return
        if isinstance(graph, Exception):
            # The data node alone, so that the guess at fault can be overridden in its settings.
            self._document.open(new(), name=data.stem)
            self._document.add_node("images" if holds_images(data) else "table", (0, 0), {"path": str(data)})
            self._document.refused.emit(f"{graph} Then choose Make a starter network in the Graph menu.")
            return
        self._document.open(graph, name=data.stem)
        self._document.informed.emit(f"{graph.description} The Data tab has each column's role. Press Train.")

    def rebuild(self) -> None:
        """Replace the network by a starter for the data node's present settings, as one undo step."""
        document = self._document
        try:
            node = document.graph.nodes[data_node(document.graph)]
            if not node.settings.get("path"):
                raise GradwireError("A starter network needs a Table or Images node with a file.")
        except GradwireError as error:
            document.refused.emit(str(error))
            return
        job = partial(new, data=node.settings["path"], settings=node.settings)
        document.background.submit("starter", job, partial(self._replace_network, document.graph))

    def _replace_network(self, asked_for: Graph, starter: Graph | Exception) -> None:
        document = self._document
        if isinstance(starter, Exception):
            document.refused.emit(str(starter))
        elif document.graph is asked_for:
            cleared = delete(asked_for, asked_for.nodes), configure(asked_for, None, starter.training)
            added: list[Edit] = [*map(AddNode, starter.nodes.values()), *map(AddWire, starter.wires)]
            document.do("make a starter network", Batch((*cleared, *added)))
