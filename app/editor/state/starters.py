"""Making a starter network for some data, off the UI thread."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ....engine.errors import GradwireError
from ....nodes.data import DataReport, describe
from ....nodes.document import UNSET, Batch, Graph, SetDescription
from ....nodes.library.sources import Images, ReadsTable, Series, TableNode
from ....nodes.runtime.progress import Cancelled
from ...authoring.data_nodes import node_type_for
from ...authoring.graph_diff import changes, edit_towards
from ...authoring.graphs import copy_of
from ...authoring.starters.decisions import Decision, Settings, names_in
from ...authoring.starters.new_graph import TRANSFER, Starter, make_starter
from ...jobs.child_process import run_in_child
from ...jobs.download import download
from ...jobs.new import new
from ...jobs.runner import Request
from .document import Document

_OF_ANY_NETWORK = ("seed", "precision", "checkpoint_budget", "feature_cache", "tf32", "bfloat16", "capture")
"""The training settings that stay when the network is replaced. The others are the recipe of the one that goes."""


def _downloaded(name: str) -> Starter:
    return make_starter(data=run_in_child(Request(download, name), "download", "Downloading")["path"])


def _as_forecast(data: Path) -> Starter | None:
    """Return the starter that forecasts a table, or None if its times do not make a series."""
    try:
        return make_starter(data=data, settings={"task": "forecast"})
    except Cancelled:
        raise
    except GradwireError:
        return None


def is_bare_series(starter: Starter) -> bool:
    """Whether the data has nothing but a date and the number to predict."""
    node = next(iter(starter.graph.nodes.values()))
    report = describe(TableNode.parse(node.settings).source()) if node.type == TableNode.name else DataReport()
    has_number_target = bool(report.schema and report.schema.targets[0].number)
    return has_number_target and sorted(column.type for column in report.preview.columns) == ["date", "number"]


def _starter_or_error(data: Path) -> Starter | tuple[str, Exception]:
    """The starter or, if there can be none, the type of node that reads this path, and why."""
    try:
        starter = make_starter(data=data)
        if is_bare_series(starter):
            return _as_forecast(data) or starter
        return starter
    except Cancelled:
        raise
    except Exception as error:
        with suppress(GradwireError):
            return node_type_for(data).name, error
        return TableNode.name, error


class Starters:
    """Makes a starter network or fits a template to the user's data, and keeps what was decided about that data.

    `may_leave` asks whether the open graph may be replaced.
    """

    def __init__(self, document: Document, may_leave: Callable[[], bool], show_error: Callable[[str], object]) -> None:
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

    def overrule(self, decision: Decision) -> None:
        """Do the opposite of a decision."""
        if decision.kind in ("number", "category"):
            self.rebuild("classify" if decision.kind == "number" else "regress")
            return
        before = self._data_settings()
        after = decision.revert(before) | {"keep": [*names_in(before, "keep"), *decision.columns]}
        self._document.configure(self._document.data_node, dict.fromkeys(before, UNSET) | after)
        # A column may need a port that the network has no branch for.
        types = before.get("types", {})
        if not before.get("features", True) or any(types.get(name) == "text" for name in decision.columns):
            self.follow_target()

    def start_from(self, data: Path) -> None:
        """Open a starter network for this data, once it has been read."""
        self._document.background.submit("starter", partial(_starter_or_error, data), partial(self._open_starter, data))

    def download(self, name: str) -> None:
        """Download a sample data set by name, and open a starter network for it."""
        self._document.background.submit("starter", partial(_downloaded, name), partial(self._open_starter, Path(name)))

    def _open_starter(self, data: Path, result: Starter | tuple[str, Exception] | Exception) -> None:
        document = self._document
        if isinstance(result, Exception):
            if not isinstance(result, Cancelled):
                self._show_error(str(result))
        elif not self._may_leave():
            return
        elif isinstance(result, Starter):
            document.open(result.graph, name=data.stem)
            self._made, self._decisions = (copy_of(result.graph), None), result.decisions
            shown = "what was decided" if result.decisions else "how it was read"
            document.informed.emit(f"{result.graph.description} The Data tab shows {shown}. Press Train.")
            document.data_opened.emit()
        else:
            # The data node alone, so that the guess at fault can be overridden in its settings.
            document.open(new(), name=data.stem)
            document.add_node(result[0], (0, 0), {"path": str(data)})
            document.refused.emit(f"{result[1]} Then press New starter in the Data tab.")
            document.data_opened.emit()

    def follow_target(self) -> None:
        """Make the network anew for another target, which may need another loss, unless the user has worked on it."""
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
        node = document.drawn_data_node
        if node is None or not node.settings.get("path"):
            document.refused.emit("A starter network needs a Table, Images or Series node with a file.")
            return
        settings = {name: value for name, value in node.settings.items() if name != "features"}
        # What was decided for one target need not suit another, so it is decided anew.
        for decision in self.decisions:
            settings = decision.revert(settings)
        task = task or ("forecast" if node.type == Series.name else settings.get("task", "auto"))
        if node.type in (TableNode.name, Series.name):
            if (task == "forecast") != (node.type == Series.name):
                settings = {name: value for name, value in settings.items() if name in ReadsTable.declared()}
            settings["task"] = task
        job = partial(make_starter, template=template, data=node.settings["path"], settings=settings)
        graph, asked_for = document.graph, copy_of(document.graph)

        def take(starter: Starter | Exception) -> None:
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
        node = document.drawn_data_node
        if node is None or node.type != Images.name or not node.settings.get("path"):
            document.refused.emit("A pretrained network needs an Images node with a folder.")
        else:
            self.rebuild(template=TRANSFER)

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
