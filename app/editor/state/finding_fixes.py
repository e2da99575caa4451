"""Applying the fix that a finding about a run offers."""

from __future__ import annotations

from ....nodes.declaration import TrainingSettings
from ....nodes.document import AddNode, AddWire, Batch, Edit, EditOther, Graph, InvalidEdit, Node, SetSetting, delete
from ...runs import checkpoints
from ...runs.diagnostics.findings import FindingFix
from ...runs.run_folder import RunFolder
from .document import Document
from .places import trail_to
from .run_session import RunSession


def _retyped(graph: Graph, name: str, type_name: str) -> Edit:
    node = Node(name, type_name, {}, graph.nodes[name].position)
    wires = graph.wires_at(name)
    return Batch((delete(graph, [name]), AddNode(node, list(graph.nodes).index(name)), *map(AddWire, wires)))


def _rewind_with_lower_rate(document: Document, session: RunSession, fix: FindingFix) -> None:
    assert session.state.run is not None and session.state.run.folder is not None
    folder = RunFolder(session.state.run.folder)
    best = folder.checkpoint("best")
    if best.exists():
        point = checkpoints.Checkpoint(best, folder.record["best_step"])
    else:
        point = checkpoints.nearest(folder, folder.record["steps"])
    graph = point.graph()
    if not session.controller.reopen(point, graph):
        return
    rate = min(fix.settings["training"]["learning_rate"], TrainingSettings.parse(graph.training).learning_rate / 2)
    document.configure(None, {"learning_rate": rate})
    session.controller.proceed()


def apply_fix(document: Document, session: RunSession, fix: FindingFix) -> None:
    """Change the graph as one undo step, or rewind to the best checkpoint with a lower learning rate."""
    with document.showing_refusal():
        if fix.rewinds:
            _rewind_with_lower_rate(document, session, fix)
            return
        edits: dict[tuple[int, str], Edit] = {}
        for path in (*fix.settings, *fix.types):
            graph, name = trail_to(document.graph, document.analysis, path)[-1].graph, path.rpartition("/")[2]
            if path != "training" and not document.node_at(path):
                raise InvalidEdit(f"{path} is no longer in the graph.")
            owner = None if path == "training" else name
            settings = Batch(tuple(SetSetting(owner, *change) for change in fix.settings.get(path, {}).items()))
            edits[id(graph), name] = EditOther(
                graph, _retyped(graph, name, fix.types[path]) if path in fix.types else settings
            )
        document.do(fix.label[0].lower() + fix.label[1:], Batch(tuple(edits.values())))
