"""Making a starter network for some data, off the UI thread."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data.images import holds_images
from ...nodes.data.progress import Cancelled
from ...nodes.document import Batch, Describe, Graph
from ...nodes.library.sources import Images, ReadsTable, Series, Table
from ..api.datasets import download
from ..api.graphs import copy_of
from ..api.starters import TRANSFER, new
from ..api.steering.changes import becoming, changes
from .document import Document

_OF_ANY_NETWORK = ("seed", "precision", "checkpoint_budget", "feature_cache", "tf32", "capture")
"""The training settings that stay when the network is replaced. The others are the recipe of the one that goes."""


def _downloaded(name: str) -> Graph:
    return new(data=download(name)["path"])


def _attempt(data: Path) -> Graph | tuple[str, Exception]:
    """The starter or, if there can be none, the type of node that reads this path, and why."""
    try:
        return new(data=data)
    except Cancelled:
        raise
    except Exception as error:
        with suppress(GradwireError):
            if holds_images(data):
                return "images", error
        return "table", error


class Starters:
    def __init__(self, document: Document, may_leave: Callable[[], bool], complain: Callable[[str], object]) -> None:
        self._document, self._may_leave, self._complain = document, may_leave, complain
        self._made: tuple[Graph, str | None] | None = None
        """The last network as it was made for the data, and from which template."""
        document.replaced.connect(lambda: setattr(self, "_made", None))

    def start_from(self, data: Path) -> None:
        """Open a starter network for this data, once it has been read."""
        self._document.background.submit("starter", partial(_attempt, data), partial(self._open_starter, data))

    def download(self, name: str) -> None:
        self._document.background.submit("starter", partial(_downloaded, name), partial(self._open_starter, Path(name)))

    def _open_starter(self, data: Path, result: Graph | tuple[str, Exception] | Exception) -> None:
        document = self._document
        if isinstance(result, Exception):
            if not isinstance(result, Cancelled):
                self._complain(str(result))
        elif not self._may_leave():
            return
        elif isinstance(result, Graph):
            document.open(result, name=data.stem)
            self._made = copy_of(result), None
            document.informed.emit(f"{result.description} The Data tab shows how it was read. Press Train.")
            document.data_opened.emit()
        else:
            # The data node alone, so that the guess at fault can be overridden in its settings.
            document.open(new(), name=data.stem)
            document.add_node(result[0], (0, 0), {"path": str(data)})
            document.refused.emit(f"{result[1]} Then press New starter in the Data tab.")
            document.data_opened.emit()

    def follow_target(self) -> None:
        """Another target may need another loss. A network that the user has not worked on is simply made anew."""
        if self._made:
            (made, template), document = self._made, self._document
            if all(change.address.startswith(f"{document.data_node}.") for change in changes(made, document.graph)):
                self._rebuild(None, template, self.follow_target)

    def rebuild(self, task: str | None = None, template: str | None = None) -> None:
        """Replace the network by a starter or a template for the data node's present settings, as one undo step."""
        self._rebuild(task, template, partial(self.rebuild, task, template))

    def _rebuild(self, task: str | None, template: str | None, again: Callable[[], None]) -> None:
        """`again` is called if the graph is edited while the data is read, since the result would undo that edit."""
        document = self._document
        node = document.graph.nodes.get(document.data_node or "")
        if node is None or not node.settings.get("path"):
            document.refused.emit("A starter network needs a Table, Images or Series node with a file.")
            return
        settings = {name: value for name, value in node.settings.items() if name != "features"}
        task = task or ("forecast" if node.type == Series.name else settings.get("task", "auto"))
        if node.type in (Table.name, Series.name):
            if (task == "forecast") != (node.type == Series.name):
                settings = {name: value for name, value in settings.items() if name in ReadsTable.declared()}
            settings["task"] = task
        job = partial(new, template=template, data=node.settings["path"], settings=settings)
        graph, asked_for = document.graph, copy_of(document.graph)

        def take(starter: Graph | Exception) -> None:
            if document.graph is not graph:
                return
            if changes(asked_for, graph) and not isinstance(starter, Cancelled):
                again()
            else:
                self._replace_network(template, starter)

        document.background.submit("starter", job, take)

    def use_pretrained(self) -> None:
        """Replace the network by the template that fine-tunes a pretrained one, as one undo step."""
        document = self._document
        node = document.graph.nodes.get(document.data_node or "")
        if node is None or node.type != Images.name or not node.settings.get("path"):
            document.refused.emit("A pretrained network needs an Images node with a folder.")
        else:
            self.rebuild(template=TRANSFER)

    def _replace_network(self, template: str | None, starter: Graph | Exception) -> None:
        document, graph = self._document, self._document.graph
        if isinstance(starter, Exception):
            document.reanalyze()
            if not isinstance(starter, Cancelled):
                document.refused.emit(str(starter))
        else:
            starter.training |= {name: value for name, value in graph.training.items() if name in _OF_ANY_NETWORK}
            edit = Batch((becoming(graph, starter, afresh=True), Describe(starter.description)))
            document.do(f"use the template {template}" if template else "make a starter network", edit)
            self._made = copy_of(graph), template
            network = f"the template {template}" if template else "a new starter"
            document.informed.emit(f"{starter.description} The network is {network}. Press Train.".strip())
            document.data_opened.emit()
