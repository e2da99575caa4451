"""Making a starter network for some data, off the UI thread."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....engine.errors import GradwireError
from ....nodes.data import DataReport
from ....nodes.data.sources.image_list import ImageList, list_images
from ....nodes.declaration import DataNode
from ....nodes.document import UNSET, Batch, Graph, SetDescription
from ....nodes.library.sources import FileNode, Images, Series, TableNode
from ....nodes.runtime.progress import Cancelled
from ...authoring.data_nodes import node_type_for
from ...authoring.graph_diff import changes, edit_towards
from ...authoring.graphs import copy_of
from ...authoring.starters.decisions import Decision, Settings, names_in
from ...authoring.starters.networks import design_network
from ...authoring.starters.new_graph import TRANSFER, Starter, make_starter, network_for
from ...authoring.starters.text_transfer import TEXT_TRANSFER
from ...jobs.child_process import run_in_child
from ...jobs.download import download
from ...jobs.new import new
from ...jobs.runner import Request
from .document import Document

_OF_ANY_NETWORK = ("seed", "precision", "checkpoint_budget", "feature_cache", "tf32", "capture")
"""The training settings that stay when the network is replaced. The others are the recipe of the one that goes."""


def _downloaded(name: str) -> Starter:
    return make_starter(data=run_in_child(Request(download, name), "download", "Downloading")["path"])


def _unlabelled(data: Path) -> ImageList | None:
    """The images at a path if labelling comes before a network: there are not two classes, or most have no label."""
    images = list_images(str(data))
    if images.has_masks or "training" not in images.parts:
        return None
    labels = [label for label, part in zip(images.labels, images.parts, strict=True) if part == "training"]
    is_labelled = len(set(labels) - {""}) > 1 and 2 * labels.count("") <= len(labels)
    return None if is_labelled else images


def _starter_or_error(data: Path) -> Starter | tuple[str, Exception | ImageList] | None:
    """The starter or, if there can be none, the type of node that reads this path, and why. A table gives None.

    Images that lack labels are their own reason.
    """
    kind: type[FileNode] = TableNode
    with suppress(GradwireError):  # Reading it as a table says what is wrong.
        kind = node_type_for(data)
    try:
        if kind is Images and (images := _unlabelled(data)):
            return kind.name, images
        return None if kind is TableNode else make_starter(data=data)
    except Cancelled:
        raise
    except Exception as error:
        return kind.name, error


def _next_step(starter: Starter) -> str:
    if starter.offer is None:
        return "Press Train."
    return f"Use a pretrained network from the Data tab ({starter.offer.megabytes} MB), or press Train without one."


class Starters(QObject):
    """Makes a starter network or fits a template to the user's data, and keeps what was decided about that data.

    `may_leave` asks whether the open graph may be replaced.
    """

    table_found = Signal(object)
    """The data at this path is a table, which the user is to set up before it gets a network."""

    def __init__(self, document: Document, may_leave: Callable[[], bool], show_error: Callable[[str], object]) -> None:
        super().__init__(document)
        self._document, self._may_leave, self._show_error = document, may_leave, show_error
        self._made: tuple[Graph, str | None] | None = None
        """The last network as it was made for the data, and from which template."""
        self._decisions: list[Decision] = []
        document.replaced.connect(self._forget)

    def _forget(self) -> None:
        self._made, self._decisions = None, []

    def _data_settings(self) -> Settings:
        node = self._document.drawn_data_node
        return dict(node.settings) if node else {}

    @property
    def decisions(self) -> list[Decision]:
        """What was decided about the data when the network was made, as far as it still holds."""
        settings = self._data_settings()
        return [decision for decision in self._decisions if decision.holds_in(settings)]

    def start_from(self, data: Path) -> None:
        """Open a starter network for this data, once it has been read. A table is handed on to be set up."""
        self._document.background.submit("starter", partial(_starter_or_error, data), partial(self._open_starter, data))

    def download(self, name: str) -> None:
        """Download a sample data set by name, and open a starter network for it."""
        self._document.background.submit("starter", partial(_downloaded, name), partial(self._open_starter, Path(name)))

    def _open_starter(self, data: Path, result: Starter | tuple[str, Exception | ImageList] | Exception | None) -> None:
        document = self._document
        if result is None:
            self.table_found.emit(data)
        elif isinstance(result, Exception):
            if not isinstance(result, Cancelled):
                self._show_error(str(result))
        elif isinstance(result, Starter):
            self._open(data.stem, result)
        elif self._may_leave():
            # The data node alone, so that the guess at fault can be overridden in its settings.
            document.open(new(), name=data.stem)
            document.add_node(result[0], (0, 0), {"path": str(data)})
            if isinstance(result[1], ImageList):
                document.labels_wanted.emit(result[1])
            else:
                document.refused.emit(f"{result[1]} Then press New starter in the Data tab.")
            document.data_opened.emit()

    def _open(self, name: str, starter: Starter) -> bool:
        if not self._may_leave():
            return False
        self._document.open(starter.graph, name=name)
        self._made, self._decisions = (copy_of(starter.graph), None), starter.decisions
        self._document.informed.emit(f"{starter.graph.description} {_next_step(starter)}")
        self._document.data_opened.emit()
        return True

    def open_for(
        self, name: str, kind: type[DataNode], settings: Settings, report: DataReport, decisions: Sequence[Decision]
    ) -> bool:
        """Open a starter network for data that is set up and read. Return False if the user would rather stay."""
        return self._open(name, Starter(network_for(kind, settings, report, None), list(decisions)))

    def _origin(self) -> tuple[Graph, str | None] | None:
        """The network as it was made and its template, unless more than its data and its training has been edited."""
        document, node = self._document, self._document.drawn_data_node
        if node is None:
            return None
        origins = [self._made] if self._made else []
        # That finds a starter again after it was saved and opened, or came back by undo.
        if (report := document.report_of(node.id)) and report.schema:
            origins.append((design_network(node.type, dict(node.settings), report), None))
        outside = f"{node.id}.", "training."
        for origin in origins:
            if all(change.address.startswith(outside) for change in changes(origin[0], document.graph)):
                return origin
        return None

    @property
    def is_unedited(self) -> bool:
        """Whether the graph has no network, or one that was made for its data and has not been worked on."""
        return len(self._document.graph.nodes) == 1 or self._origin() is not None

    def change_data(
        self, kind: type[DataNode], settings: Settings, report: DataReport, decisions: Sequence[Decision], *, anew: bool
    ) -> None:
        """Give the data node other settings as one undo step. An unedited network, or with `anew` any, follows them."""
        document, graph, node = self._document, self._document.graph, self._document.drawn_data_node
        assert node is not None
        document.go("")
        self._decisions = list(decisions)
        if not anew and not self.is_unedited:
            document.configure(node.id, dict.fromkeys(node.settings, UNSET) | settings)
            document.informed.emit("The data node was updated. Your network is unchanged.")
            return
        made, template = self._origin() or (None, None)
        try:
            network = network_for(kind, settings, report, template if node.type == kind.name else None)
        except GradwireError:  # The template does not fit the new roles.
            network, template = network_for(kind, settings, report, None), None
        self._made = copy_of(network), template if node.type == kind.name else None
        own = {name for name, value in graph.training.items() if made and made.training.get(name) != value}
        network.training |= {name: value for name, value in graph.training.items() if name in {*own, *_OF_ANY_NETWORK}}
        # The same layers for the same target keep their places, and their weights if they are trained.
        keeps_target = names_in(settings, "target") == names_in(node.settings, "target")
        if not anew and keeps_target and {*network.wires} == {*graph.wires}:
            edit = edit_towards(graph, network)
        else:
            edit = Batch((edit_towards(graph, network, afresh=True), SetDescription(network.description)))
        document.do("change the columns", edit)
        document.informed.emit(f"{network.description} Press Train.")
        document.data_opened.emit()

    def rebuild(self, template: str | None = None) -> None:
        """Replace the network by a starter or a template for the data node's present settings, as one undo step."""
        document = self._document
        node = document.drawn_data_node
        if node is None or not node.settings.get("path"):
            document.refused.emit("A starter network needs a Table, Images or Series node with a file.")
            return
        settings = {name: value for name, value in node.settings.items() if name != "features"}
        if "tokenizer" in node.automatic and template != TEXT_TRANSFER:  # It goes with its encoder.
            settings.pop("tokenizer", None)
        # What was decided for one target need not suit another, so it is decided anew.
        for decision in self.decisions:
            settings = decision.revert(settings)
        if node.type in (TableNode.name, Series.name):
            settings["task"] = "forecast" if node.type == Series.name else settings.get("task", "auto")
        job = partial(make_starter, template=template, data=node.settings["path"], settings=settings)
        graph, asked_for = document.graph, copy_of(document.graph)

        def take(starter: Starter | Exception) -> None:
            if document.graph is not graph:
                return
            if changes(asked_for, graph) and not isinstance(starter, Cancelled):
                self.rebuild(template)  # The result would undo an edit that was made while the data was read.
            else:
                self._replace_network(template, starter)

        document.background.submit("starter", job, take)

    def refit(self) -> None:
        """Make the network anew for data that has grown, unless the user has changed it or its training."""
        if self._made:
            (made, template), document = self._made, self._document
            if all(change.address.startswith(f"{document.data_node}.") for change in changes(made, document.graph)):
                self.rebuild(template)

    def use_pretrained(self) -> None:
        """Replace the network by the template that fine-tunes a pretrained one, as one undo step."""
        document = self._document
        node = document.drawn_data_node
        report = document.report_of(node.id) if node else None
        has_images = report and report.schema and any(field.pixels for field in report.schema.inputs)
        if report and report.schema and report.schema.text:
            self.rebuild(template=TEXT_TRANSFER)
        elif has_images or (node and node.type == Images.name and node.settings.get("path")):
            self.rebuild(template=TRANSFER)
        else:
            document.refused.emit("A pretrained network needs images, or a table with a column of text.")

    def _replace_network(self, template: str | None, result: Starter | Exception) -> None:
        document, graph = self._document, self._document.graph
        if isinstance(result, Exception):
            document.reanalyze()
            if not isinstance(result, Cancelled):
                document.refused.emit(str(result))
        else:
            starter = result.graph
            self._decisions = result.decisions
            starter.training |= {name: value for name, value in graph.training.items() if name in _OF_ANY_NETWORK}
            edit = Batch((edit_towards(graph, starter, afresh=True), SetDescription(starter.description)))
            document.do(f"use the template {template}" if template else "make a starter network", edit)
            self._made = copy_of(graph), template
            network = f"the template {template}" if template else "a new starter"
            document.informed.emit(f"{starter.description} The network is {network}. Press Train.".strip())
            document.data_opened.emit()
