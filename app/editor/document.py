"""The open graph with its history, selection and analysis. Every part of the window follows its signals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ...engine.errors import GradwireError
from ...nodes import document as edits
from ...nodes.data import DataReport, Source, describe
from ...nodes.data.progress import Cancelled
from ...nodes.declaration import DataNode, NodeType
from ...nodes.document import BLOCK_PREFIX, AddNode, Batch, Edit, Graph, Node, Position, Refusal, Wire
from ...nodes.lowering import analyze
from ..api import block_library
from ..api.checking import memory_bytes
from ..api.graphs import data_node
from ..api.starters import new
from .background import Background
from .places import Place, trail_to

_KEPT_REPORTS = 16
_FROM_LIBRARY = "library:"


class _Command(QUndoCommand):
    """An edit that has just been made. Each use leaves it holding the way back."""

    def __init__(self, text: str, document: Document, graph: Graph, inverse: Edit) -> None:
        super().__init__(text)
        self._document, self._edit, self._fresh = document, inverse, True
        self._graph, self._prefix = graph, document.place.prefix

    def undo(self) -> None:
        self._document.go(self._prefix)
        self._edit = self._document.apply(self._graph, self._edit)
        self._document.settle()

    def redo(self) -> None:
        if not self._fresh:
            self.undo()
        self._fresh = False


class Document(QObject):
    """`graph` is the top level, and `place` what the canvas shows. The selection holds ids; all else goes by path."""

    replaced = Signal()
    moved = Signal()
    """The canvas is to show another place."""
    library_changed = Signal()
    edited = Signal(object)
    """One small edit was made. More may follow before `analyzed`."""
    analyzed = Signal()
    measured = Signal()
    saved = Signal()
    selection_changed = Signal()
    data_opened = Signal()
    """A network has been made for some data."""
    refused = Signal(str)
    informed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.history = QUndoStack(self)
        self.background = Background(self)
        self._reports: dict[Source, DataReport] = {}
        self._reshaped = False
        self.selected: tuple[str, ...] = ()
        self.selected_wire: Wire | None = None
        self.memory: int | None = None
        self.read_library()
        self.open(new())

    def open(self, graph: Graph, path: Path | None = None, name: str = "untitled") -> None:
        self.graph, self.path, self._name = graph, path, name
        self.trail = [Place(graph)]
        graph.listeners.append(self._on_edit)
        self.selected, self.selected_wire = (), None
        self.history.clear()
        self.analysis = analyze(graph, self._describe)
        self.moved.emit()
        self.replaced.emit()
        self.selection_changed.emit()
        self.reanalyze()

    @contextmanager
    def showing_refusal(self) -> Iterator[None]:
        try:
            yield
        except GradwireError as error:
            self.refused.emit(str(error))

    def saved_as(self, path: Path) -> None:
        self.path = path
        self.history.setClean()
        self.saved.emit()

    @property
    def name(self) -> str:
        return self.path.stem if self.path else self._name

    @property
    def current(self) -> str | None:
        """The path of the selected node that the inspector and the plots show."""
        return self.place.prefix + self.selected[-1] if self.selected else None

    @property
    def place(self) -> Place:
        return self.trail[-1]

    def node_at(self, path: str) -> Node | None:
        """The node as the user gave it, with its expressions."""
        place = trail_to(self.graph, self.analysis, path)[-1] if "/" in path else self.trail[0]
        return place.graph.nodes.get(path.removeprefix(place.prefix))

    def type_of(self, path: str) -> type[NodeType] | None:
        return self.graph.registry.get(node.type) if (node := self.node_at(path)) else None

    def go(self, prefix: str) -> None:
        """Show a place or, if it is gone, the nearest above it."""
        before, self.trail = self.place, trail_to(self.graph, self.analysis, prefix)
        if self.place.graph is not before.graph or self.place.prefix != before.prefix:
            before.graph.listeners.remove(self._on_edit)
            self.place.graph.listeners.append(self._on_edit)
            self.selected, self.selected_wire = (), None
            self.moved.emit()
            self.selection_changed.emit()

    def reveal(self, path: str) -> None:
        """Go to where a node lies, and select it."""
        self.go(path)
        self.select(self.place.graph.nodes.keys() & {path.removeprefix(self.place.prefix)})

    def read_library(self) -> None:
        self._library = {f"{_FROM_LIBRARY}{index}": block for index, block in enumerate(block_library.kept())}
        self.library_changed.emit()

    def offered(self) -> dict[str, type[NodeType]]:
        """What `add_node` takes: the graph's types, and the library's blocks that the graph does not have."""
        own = self.graph.registry.blocks.values()
        return dict(self.graph.registry) | {
            key: block.body.registry[BLOCK_PREFIX + block.name]
            for key, block in self._library.items()
            if not any(one.title == block.title and block_library.is_same(one, block) for one in own)
        }

    def select(self, nodes: Iterable[str] = (), wire: Wire | None = None) -> None:
        chosen = tuple(dict.fromkeys(nodes)), wire
        if chosen != (self.selected, self.selected_wire):
            self.selected, self.selected_wire = chosen
            self.selection_changed.emit()

    def apply(self, graph: Graph, edit: Edit) -> Edit:
        self._reshaped |= graph is not self.place.graph
        return graph.apply(edit)

    def do_here(self, text: str, edit: Edit) -> bool:
        """Make an edit to the graph on the canvas."""
        if not self.place.editable:
            self.refused.emit("This layer is built in. Take an editable copy to change it.")
            return False
        return self.do(text, edit, self.place.graph)

    def do(self, text: str, edit: Edit, graph: Graph | None = None) -> bool:
        """Make an edit as one undo step, or say why not. By default it is to the top level."""
        graph = graph or self.graph
        try:
            inverse = self.apply(graph, edit)
        except Refusal as refusal:
            self.refused.emit(str(refusal))
            return False
        self.history.push(_Command(text, self, graph, inverse))
        self.settle()
        return True

    def add_node(self, type_name: str, position: Position, settings: Mapping[str, Any] | None = None) -> None:
        title, edit = self.offered()[type_name].title, cast(Edit, Batch(()))
        if type_name in self._library:
            edit, type_name = block_library.bring(self.graph, self._library[type_name])
        node = Node(self.place.graph.new_id(type_name), type_name, settings or {}, position)
        if self.do_here(f"add {title}", Batch((edit, AddNode(node)))):
            self.select([node.id])

    def configure(self, node: str | None, changes: Mapping[str, Any]) -> None:
        """Change a node's settings, or with None the training settings."""
        graph = self.place.graph if node and "/" in node else self.graph
        node = node and node.rpartition("/")[2]
        present = graph.training if node is None else graph.nodes[node].settings
        if changes := {name: value for name, value in changes.items() if present.get(name, edits.UNSET) != value}:
            do = self.do if graph is self.graph else self.do_here
            do(f"change {next(iter(changes)).replace('_', ' ')}", edits.configure(graph, node, changes))

    def delete_selection(self) -> None:
        if self.selected or self.selected_wire:
            self.do_here("delete", edits.delete(self.place.graph, self.selected, filter(None, [self.selected_wire])))

    def _on_edit(self, edit: Edit) -> None:
        self._reshaped |= not isinstance(edit, edits.COSMETIC)
        self.edited.emit(edit)

    def settle(self) -> None:
        """Bring selection and analysis up to date with the edits that were made."""
        wire = self.selected_wire
        wire = wire if wire and wire in self.place.graph.outgoing.get(wire.source, ()) else None
        self.select([node for node in self.selected if node in self.place.graph.nodes], wire)
        if self._reshaped:
            self.reanalyze()

    def reanalyze(self) -> None:
        self._reshaped, self.memory = False, None
        self._forget_stale_data()
        analysis = self.analysis = analyze(self.graph, self._describe)
        self.go(self.place.prefix)
        self.analyzed.emit()
        if not analysis.errors and not analysis.waiting:
            self.background.submit("memory", partial(memory_bytes, analysis), partial(self._on_memory, analysis))

    def _on_memory(self, analysis: object, result: int | Exception) -> None:
        if analysis is self.analysis and isinstance(result, int):
            self.memory = result
            self.measured.emit()

    @property
    def data_node(self) -> str | None:
        """The one that training reads or, failing that, the one with the most wires."""
        with suppress(GradwireError):
            return self.analysis.data_node if self.analysis.data_node in self.graph.nodes else data_node(self.graph)
        return None

    def _source_of(self, node: str) -> Source | None:
        kind = self.type_of(node)
        if kind is None or not issubclass(kind, DataNode) or node not in self.graph.nodes:
            return None
        return kind.parse_leniently(self.graph.nodes[node].settings).source()

    def report_of(self, node: str) -> DataReport | None:
        """What is known of a data node's source. None for other nodes, and while it is being read."""
        source = self._source_of(node)
        return self._describe(source) if source else None

    def read_again(self) -> None:
        self._reports.clear()
        self.reanalyze()

    def _describe(self, source: Source) -> DataReport | None:
        if source not in self._reports and not self.background.busy_with(source):
            self.background.submit(source, partial(describe, source), partial(self._on_report, source))
        return self._reports.get(source)

    def _forget_stale_data(self) -> None:
        wanted = set(map(self._source_of, self.graph.nodes))
        self.background.drop(lambda key: isinstance(key, Source) and key not in wanted)
        recent = list(self._reports)[-_KEPT_REPORTS:]
        self._reports = {
            source: report
            for source, report in self._reports.items()
            if (report.is_current if source in wanted else source in recent)
        }

    def _on_report(self, source: Source, result: DataReport | Exception) -> None:
        if isinstance(result, Cancelled):
            result = DataReport(error=str(result))
        elif isinstance(result, Exception):
            result = DataReport(
                error=f"The data could not be read ({type(result).__name__}: {result}). Choose another file."
            )
        self._reports[source] = result
        self.reanalyze()
