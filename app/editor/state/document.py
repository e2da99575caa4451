"""The open graph with its history, selection and analysis. Every part of the window follows its signals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ....engine.errors import GradwireError
from ....nodes import document as edits
from ....nodes.data import DataReport, Source, describe
from ....nodes.declaration import DataNode, LossNode, NodeType, OutputNode, WireType
from ....nodes.document import BLOCK_PREFIX, AddNode, Batch, Edit, Graph, InvalidEdit, Node, Position, Wire
from ....nodes.lowering import analyze
from ....nodes.runtime.progress import Cancelled
from ...authoring import block_library, graph_diff
from ...authoring.automatic_settings import adjust_automatic_settings, automatic_settings
from ...authoring.completion import Completion
from ...authoring.graphs import data_node
from ...authoring.memory import memory_bytes
from ...authoring.sample_data import SAMPLES
from ...data_paths.references import references
from ...jobs.new import new
from ..widgets.timers import delay_timer
from .background import Background
from .catalog import CatalogItem
from .places import Place, trail_to

_KEPT_REPORTS = 16
_PAUSE = 400
"""Milliseconds without an edit before a large graph's memory is worked out, since that thread slows painting."""
_FROM_LIBRARY, _SAMPLE = "library:", "sample:"


class _Command(QUndoCommand):
    """An edit that has just been made. Each use leaves it holding the way back."""

    def __init__(self, text: str, document: Document, graph: Graph, inverse: Edit) -> None:
        super().__init__(text)
        self._document, self._edit, self._fresh = document, inverse, True
        self._graph, self._prefix = graph, document.place.prefix

    def undo(self) -> None:
        self._document.go(self._prefix)
        self._edit = self._document.apply(self._graph, self._edit)
        self._document.follow_moved_files()
        self._document.settle()

    def redo(self) -> None:
        if not self._fresh:
            self.undo()
        self._fresh = False


class Document(QObject):
    """The graph that a window edits.

    `graph` is the top level, and `place` is what the canvas shows. The selection holds the ids of nodes in that place.
    All else names a node by its path, such as `encoder/dense_1`.
    """

    replaced = Signal()
    moved = Signal()
    """The canvas is to show another place."""
    library_changed = Signal()
    edited = Signal(object)
    """One small edit was made. More may follow before `analyzed`."""
    step_began = Signal()
    """An undo step is about to be made."""
    network_changed = Signal()
    """That step is made, and has changed more than the drawing's looks."""
    analyzed = Signal()
    measured = Signal()
    saved = Signal()
    selection_changed = Signal()
    revealed = Signal(str)
    """The canvas is to bring the node with this id into view."""
    data_opened = Signal()
    """A network has been made for some data."""
    labels_wanted = Signal(object)
    """The gallery is to be shown. It gives the list of the images, or None if that has yet to be made."""
    varied_changed = Signal()
    refused = Signal(str)
    informed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.history = QUndoStack(self)
        self.background = Background(self)
        self.exports = Background(self)
        """Apart from the rest, since one may take minutes, and the graph's data must be read meanwhile."""
        self._reports: dict[Source, DataReport] = {}
        self._pause = delay_timer(self, self._measure)
        self._reshaped = False
        self.edit_count = 0
        """Of small edits in the open place, undone or not."""
        self._select_nothing()
        self.memory: int | None = None
        self.read_library()
        self.open(new())

    def open(self, graph: Graph, path: Path | None = None, name: str = "untitled") -> None:
        """Replace the graph, and clear the undo history. `name` is shown until the graph has a path."""
        self.graph, self.path, self._name = graph, path, name
        self.varied: dict[str, str] = {}
        """The values that a sweep is to try, as they were typed, by `ID.SETTING`."""
        self.moved_files: dict[str, str] = {}
        """The new paths, by the old, of the files of labels that have followed the graph when it was saved."""
        self.trail = [Place(graph)]
        graph.listeners.append(self._on_edit)
        self._select_nothing()
        self.history.clear()
        self.history.setClean()  # Clearing an empty history leaves it marked as unsaved, if it was.
        self.analysis = analyze(graph, self._describe)
        self.moved.emit()
        self.replaced.emit()
        self.selection_changed.emit()
        self.reanalyze()

    @contextmanager
    def showing_refusal(self) -> Iterator[None]:
        """Show the user any `GradwireError` from the block, instead of raising it."""
        try:
            yield
        except GradwireError as error:
            self.refused.emit(str(error))

    def vary(self, varied: Mapping[str, str]) -> None:
        """Set the values that a sweep is to try."""
        self.varied = dict(varied)
        self.varied_changed.emit()

    def saved_as(self, path: Path, moved_files: Mapping[str, str]) -> None:
        """Note that the graph has been written to a file, in which it names the new places of `moved_files`."""
        self.path = path
        self.moved_files = {old: moved_files.get(new, new) for old, new in self.moved_files.items()} | dict(moved_files)
        self.follow_moved_files()
        self.history.setClean()
        self.saved.emit()
        self.settle()

    def follow_moved_files(self) -> None:
        """Name each moved file by its new path. It is no undo step, since the old one may be gone."""
        for one in references(self.graph) if self.moved_files else ():
            if one.value in self.moved_files:
                self.apply(one.graph, edits.SetSetting(one.node, one.setting, self.moved_files[one.value]))

    @property
    def name(self) -> str:
        """The graph's name, without folder or suffix."""
        return self.path.stem if self.path else self._name

    @property
    def folder(self) -> Path:
        """The folder in which file dialogs start: the graph's, or the working directory if it is untitled."""
        return self.path.parent if self.path else Path.cwd()

    @property
    def current(self) -> str | None:
        """The path of the selected node that the inspector and the plots show."""
        return self.place.prefix + self.selected[-1] if self.selected else None

    @property
    def place(self) -> Place:
        """The graph or block body that the canvas shows."""
        return self.trail[-1]

    def node_at(self, path: str) -> Node | None:
        """Return the node at a path as the user gave it, with its expressions."""
        place = trail_to(self.graph, self.analysis, path)[-1] if "/" in path else self.trail[0]
        return place.graph.nodes.get(path.removeprefix(place.prefix))

    def type_of(self, path: str) -> type[NodeType] | None:
        """Return the type of the node at a path, or None if there is no such node or type."""
        return self.graph.registry.get(node.type) if (node := self.node_at(path)) else None

    def carried_by(self, wire: Wire) -> WireType | None:
        """Return the type of the value on a wire of the open place, if it is known."""
        return self.analysis.type_on(replace(wire, source=self.place.prefix + wire.source))

    def go(self, prefix: str) -> None:
        """Show a place or, if it is gone, the nearest above it."""
        before, self.trail = self.place, trail_to(self.graph, self.analysis, prefix)
        if self.place.graph is not before.graph or self.place.prefix != before.prefix:
            before.graph.listeners.remove(self._on_edit)
            self.place.graph.listeners.append(self._on_edit)
            self._select_nothing()
            self.moved.emit()
            self.selection_changed.emit()

    def reveal(self, path: str) -> None:
        """Go to where a node lies, and select it."""
        self.go(path)
        self.select(self.place.graph.nodes.keys() & {path.removeprefix(self.place.prefix)})
        if self.selected:
            self.revealed.emit(self.selected[0])

    def read_library(self) -> None:
        """Read the user's library of blocks again."""
        self._library = {f"{_FROM_LIBRARY}{index}": block for index, block in enumerate(block_library.saved_blocks())}
        self.library_changed.emit()

    def offered(self) -> dict[str, CatalogItem]:
        """Return what `add_node` takes: the types and samples that may lie here, and the library's other blocks."""
        registry = self.graph.registry
        items = {key: CatalogItem(kind) for key, kind in registry.items()}
        for sample in SAMPLES:
            items[_SAMPLE + sample.title] = CatalogItem(registry[sample.node_type], sample)
        for key, block in self._library.items():
            own = registry.blocks.values()
            if not any(one.title == block.title and block_library.is_same(one, block) for one in own):
                items[key] = CatalogItem(block.body.registry[BLOCK_PREFIX + block.name])
        unfit = (DataNode, LossNode, OutputNode) if self.place.prefix else (edits.PortNode,)
        return {key: item for key, item in items.items() if not issubclass(item.kind, unfit)}

    def _select_nothing(self) -> None:
        self.selected: tuple[str, ...] = ()
        self.selected_annotations: tuple[str, ...] = ()
        self.selected_wire: Wire | None = None
        self.selected_point: int | None = None
        """One of the selected wire's."""

    def select(
        self,
        nodes: Iterable[str] = (),
        wire: Wire | None = None,
        *,
        annotations: Iterable[str] = (),
        point: int | None = None,
    ) -> None:
        """Replace the selection. `point` is the index of one of the wire's reroute points."""
        chosen = tuple(dict.fromkeys(nodes)), tuple(dict.fromkeys(annotations)), wire, point
        if chosen != (self.selected, self.selected_annotations, self.selected_wire, self.selected_point):
            self.selected, self.selected_annotations, self.selected_wire, self.selected_point = chosen
            self.selection_changed.emit()

    def apply(self, graph: Graph, edit: Edit) -> Edit:
        """Apply an edit without making an undo step, and return its inverse. Call `settle` afterwards."""
        self._reshaped |= graph is not self.place.graph
        return graph.apply(edit)

    def may_edit_here(self) -> bool:
        """Return whether the open place can be edited. If not, tell the user why."""
        if not self.place.editable:
            self.refused.emit("This layer is built in. Make an editable copy to change it.")
        return self.place.editable

    def do_here(self, text: str, edit: Edit) -> bool:
        """Make an edit to the graph on the canvas."""
        return self.may_edit_here() and self.do(text, edit, self.place.graph)

    def do(self, text: str, edit: Edit, graph: Graph | None = None) -> bool:
        """Make an edit as one undo step, or say why not. By default it is to the top level.

        The automatic settings of layers follow within the same step.
        """

        def steps(graph: Graph) -> Iterator[Edit]:
            yield edit
            if self._reshaped:
                yield from adjust_automatic_settings(self.graph, graph)

        graph = graph or self.graph
        self.step_began.emit()
        try:
            inverse = self.apply(graph, edits.LazyBatch(steps))
        except InvalidEdit as refusal:
            self.refused.emit(str(refusal))
            return False
        changes_network = self._reshaped
        self.history.push(_Command(text, self, graph, inverse))
        self.settle()
        if changes_network:
            self.network_changed.emit()
        return True

    def change_to(self, text: str, wanted: Graph) -> None:
        """Make the graph equal to another as one undo step, unless it is already."""
        if graph_diff.changes(self.graph, wanted):
            self.go("")
            self.do(text, graph_diff.edit_towards(self.graph, wanted))

    def build(self, text: str, edit: Edit) -> bool:
        """Add or wire nodes on the canvas, and in the same step supply what the network then plainly lacks."""
        completion = Completion(self.graph, self.place.graph, self.analysis)
        done = self.do_here(text, Batch((edit, edits.LazyBatch(lambda graph: completion.steps()))))
        if done and completion.notice:
            self.informed.emit(completion.notice)
        return done

    def obtain(self, key: str) -> tuple[Edit, str]:
        """For one of the offered items, return the edit that brings its type into the graph, and its name there."""
        if key in self._library:
            return block_library.import_block(self.graph, self._library[key])
        return Batch(()), self.offered()[key].kind.name

    def add_node(
        self,
        key: str,
        position: Position,
        settings: Mapping[str, Any] | None = None,
        then: Callable[[Graph, str], Iterable[Edit]] = lambda graph, name: (),
    ) -> None:
        """`then` gets the graph with the node in it, and the node's id. Its edits are part of the same step."""
        item, (brought, type_name) = self.offered()[key], self.obtain(key)
        settings = item.settings | dict(settings or {})
        name = self.place.graph.new_id(type_name)
        node = Node(name, type_name, settings, position, automatic=automatic_settings(type_name, settings))
        steps = [brought, AddNode(node), edits.LazyBatch(lambda graph: then(graph, name))]
        if item.sample and self.data_node is None and not self.graph.training:
            steps.append(edits.configure(self.graph, None, item.sample.training))
        if self.build(f"add {item.title}", Batch(tuple(steps))):
            self.reveal(self.place.prefix + name)

    def configure(self, node: str | None, changes: Mapping[str, Any]) -> None:
        """Change a node's settings, or with None the training settings."""
        graph = self.place.graph if node and "/" in node else self.graph
        node = node and node.rpartition("/")[2]
        present = graph.training if node is None else graph.nodes[node].settings
        automatic = graph.nodes[node].automatic if node else ()
        changes = {
            name: value
            for name, value in changes.items()
            if present.get(name, edits.UNSET) != value or name in automatic
        }
        if changes:
            do = self.do if graph is self.graph else self.do_here
            do(f"change {next(iter(changes)).replace('_', ' ')}", edits.configure(graph, node, changes))

    def delete_selection(self, *, heal: bool = True, text: str = "delete") -> None:
        """Delete what is selected as one undo step. With `heal`, the wires around deleted nodes are joined."""
        graph, wire, point = self.place.graph, self.selected_wire, self.selected_point
        if wire and point is not None:
            points = graph.points[wire]
            self.do_here("delete a reroute point", edits.SetPoints(wire, points[:point] + points[point + 1 :]))
            self.select(wire=wire)
        elif wire:
            self.do_here(text, edits.RemoveWire(wire))
        elif self.selected or self.selected_annotations:
            nodes = (edits.dissolve if heal else edits.delete)(graph, self.selected)
            self.do_here(text, Batch((nodes, *(edits.Annotate(name, None) for name in self.selected_annotations))))

    def _on_edit(self, edit: Edit) -> None:
        self._reshaped |= not isinstance(edit, edits.COSMETIC)
        self.edit_count += 1
        self.edited.emit(edit)

    def settle(self) -> None:
        """Bring selection and analysis up to date with the edits that were made."""
        graph, wire, point = self.place.graph, self.selected_wire, self.selected_point
        wire = wire if wire and wire in graph.outgoing.get(wire.source, ()) else None
        self.select(
            [node for node in self.selected if node in graph.nodes],
            wire,
            annotations=[name for name in self.selected_annotations if name in graph.annotations],
            point=point if wire and point is not None and point < len(graph.points.get(wire, ())) else None,
        )
        if self._reshaped:
            self.reanalyze()

    def reanalyze(self) -> None:
        """Work out the graph's shapes, costs and problems again, and emit `analyzed`."""
        self._reshaped, self.memory = False, None
        self._forget_stale_data()
        self.analysis = analyze(self.graph, self._describe)
        self.go(self.place.prefix)
        self.analyzed.emit()
        self._pause.start(_PAUSE if len(self.analysis.nodes) > 50 else 0)

    def check_trainable(self) -> bool:
        """Return whether the graph can be trained. If not, show the user its first error."""
        self.reanalyze()
        if errors := self.analysis.errors:
            self.reveal(errors[0].node or "")
            self.refused.emit(f"Cannot train yet. {errors[0]}")
        return not errors

    def can_predict(self) -> bool:
        """Return whether the graph has no errors but those that only keep it from learning."""
        return not self.analysis.errors or not analyze(self.graph, self._describe, learns=False).errors

    def stop(self) -> None:
        """Cancel all background work."""
        self._pause.stop()
        self.background.stop()
        self.exports.stop()

    @property
    def too_large_to_measure(self) -> bool:
        """Whether planning the graph's memory would hold up other work for many seconds."""
        return len(self.analysis.nodes) > 3000

    def _measure(self) -> None:
        if not (analysis := self.analysis).errors and not analysis.waiting and not self.too_large_to_measure:
            self.background.submit("memory", partial(memory_bytes, analysis), partial(self._on_memory, analysis))

    def _on_memory(self, analysis: object, result: int | Exception) -> None:
        if analysis is self.analysis and isinstance(result, int):
            self.memory = result
            self.measured.emit()

    @property
    def drawn_data_node(self) -> Node | None:
        """The node that `data_node` names, unless it lies inside a block."""
        return self.graph.nodes.get(self.data_node or "")

    @property
    def data_node(self) -> str | None:
        """The id of the data node that training reads or, failing that, of the one with the most wires."""
        with suppress(GradwireError):
            return self.analysis.data_node if self.analysis.data_node in self.graph.nodes else data_node(self.graph)
        return None

    def source_of(self, node: str) -> Source | None:
        """Return what a data node reads, or None for any other node."""
        kind = self.type_of(node)
        if kind is None or not issubclass(kind, DataNode) or node not in self.graph.nodes:
            return None
        return kind.parse_leniently(self.graph.nodes[node].settings).source()

    def report_of(self, node: str) -> DataReport | None:
        """Return what is known of a data node's source. It is None for other nodes, and while it is being read."""
        source = self.source_of(node)
        return self._describe(source) if source else None

    def read_again(self) -> None:
        """Forget what is known of the data, and read it anew."""
        self._reports.clear()
        self.reanalyze()

    def _describe(self, source: Source) -> DataReport | None:
        if source not in self._reports and not self.background.busy_with(source):
            self.background.submit(source, partial(describe, source), partial(self._on_report, source))
        return self._reports.get(source)

    def _forget_stale_data(self) -> None:
        kinds = {name for name, kind in self.graph.registry.base.items() if issubclass(kind, DataNode)}
        wanted = {self.source_of(name) for name, node in self.graph.nodes.items() if node.type in kinds}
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
