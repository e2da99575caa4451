"""Making a starter network for some data, off the UI thread."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data.images import holds_images
from ...nodes.data.progress import Cancelled
from ...nodes.document import UNSET, AddNode, AddWire, Batch, Edit, Graph, configure, delete
from ...nodes.library.sources import Images, ReadsTable, Series, Table
from ..api.datasets import download
from ..api.starters import TRANSFER, new
from .document import Document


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
            document.informed.emit(f"{result.description} The Data tab shows how it was read. Press Train.")
            document.data_opened.emit()
        else:
            # The data node alone, so that the guess at fault can be overridden in its settings.
            document.open(new(), name=data.stem)
            document.add_node(result[0], (0, 0), {"path": str(data)})
            document.refused.emit(f"{result[1]} Then press New starter in the Data tab.")
            document.data_opened.emit()

    def rebuild(self, task: str | None = None) -> None:
        """Replace the network by a starter for the data node's present settings, as one undo step."""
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
        job = partial(new, data=node.settings["path"], settings=settings)
        document.background.submit("starter", job, partial(self._replace_network, document.graph))

    def use_pretrained(self) -> None:
        """Replace the network by the template that fine-tunes a pretrained one, as one undo step."""
        document = self._document
        node = document.graph.nodes.get(document.data_node or "")
        if node is None or node.type != Images.name or not node.settings.get("path"):
            document.refused.emit("A pretrained network needs an Images node with a folder.")
            return
        job = partial(new, template=TRANSFER, data=node.settings["path"], settings=node.settings)
        document.background.submit("starter", job, partial(self._replace_network, document.graph))

    def _replace_network(self, asked_for: Graph, starter: Graph | Exception) -> None:
        document = self._document
        if isinstance(starter, Exception):
            document.reanalyze()
            if not isinstance(starter, Cancelled):
                document.refused.emit(str(starter))
        elif document.graph is asked_for:
            # Stages and a model to start from belong to the nodes that go.
            training = dict.fromkeys(("stages", "start_from"), UNSET) | starter.training
            cleared = delete(asked_for, asked_for.nodes), configure(asked_for, None, training)
            added: list[Edit] = [*map(AddNode, starter.nodes.values()), *map(AddWire, starter.wires)]
            document.do("make a starter network", Batch((*cleared, *added)))
            document.informed.emit(starter.description or "The network is replaced. Press Train.")
            document.data_opened.emit()
