"""Giving an imported network data: a data node and normalisation before it, and a fitting head and a loss behind."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ....nodes import document
from ....nodes.data import DataReport, describe
from ....nodes.data.locations import locate
from ....nodes.data.sources.described import DescribedSource
from ....nodes.document import UNSET, AddNode, AddWire, Batch, Edit, Graph, Node, Wire
from ....nodes.library.imported import Input
from ....nodes.lowering import Analysis, analyze
from ....nodes.runtime.images.discovery import holds_images
from ....nodes.runtime.schema import Field
from ....nodes.runtime.tasks.registry import task_for
from ....nodes.storage.file_names import PathLike
from ...authoring.data_nodes import node_for, sound_report
from ...authoring.graphs import Outlet, copy_of, data_node
from ...authoring.starters.roles import suggest_settings

_WIDTHS = {"dense": "units", "conv2d": "filters", "conv1d": "filters", "conv2d_transpose": "filters"}
_RECTIFIERS = ("relu", "leaky_relu", "elu", "gelu", "silu", "mish", "formula")
_SCALINGS = {"unit": (0, 1), "signed": (0.5, 0.5), "raw": (0, 1 / 255)}
_STEPS = 300
_HEAD_RATE = 10
"""A new head has everything to learn, and the rest little."""


def awaits_data(graph: Graph) -> bool:
    """Return whether a graph was imported and has no data yet, which is when its data node is an Input."""
    return any(node.type == Input.name for node in graph.nodes.values()) and (
        graph.nodes[data_node(graph)].type == Input.name
    )


class _EditRecorder:
    """Makes edits to a copy of a graph, and keeps them."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.edits = copy_of(graph), list[Edit]()

    def do(self, edit: Edit) -> None:
        self.graph.apply(edit)
        self.edits.append(edit)

    def add(self, type_name: str, *inputs: Outlet, first: bool = False, **settings: Any) -> Outlet:
        node = Node(self.graph.new_id(type_name), type_name, settings)
        self.do(AddNode(node, 0 if first else None))
        for outlet, port in zip(inputs, self.graph.ports(node)[0], strict=True):
            self.do(AddWire(Wire(outlet.id, outlet.port, node.id, port.name)))
        return Outlet(node.id, "output")

    def remove(self, names: set[str]) -> None:
        self.do(document.delete(self.graph, [name for name in self.graph.nodes if name in names]))

    def feeder(self, name: str) -> Outlet:
        wire = next(iter(self.graph.incoming[name].values()))
        return Outlet(wire.source, wire.source_port)


def _read(path: PathLike, shape: tuple[int, ...], given: Mapping[str, Any]) -> tuple[str, dict[str, Any], DataReport]:
    sizing: dict[str, Any] = {}
    if len(shape) == 3 and shape[2] in (1, 3):
        sizing = {"channels": "grey" if shape[2] == 1 else "colour"}
        sizing |= {} if given.keys() & {"height", "width"} else {"height": shape[0], "width": shape[1]}
    kind, stored = node_for(path, {**sizing, **given} if holds_images(locate(str(path))) else given)
    # The imported network has settled how many inputs and outputs there are.
    stored = suggest_settings(stored, lambda chosen: kind.parse(chosen).source(), judge_values=False).settings
    if "image" in stored.get("types", {}).values():
        stored = sizing | stored
    report = sound_report(kind.parse(stored).source())
    if report.preview.read_as.get("file") and report.schema and report.schema.inputs[0].shape[:2] != shape[:2]:
        # Arrays keep their size, and a Resize follows.
        stored = {name: value for name, value in stored.items() if name in given or name not in ("height", "width")}
        report = sound_report(kind.parse(stored).source())
    return kind.name, stored, report


def _normalization(
    recorder: _EditRecorder, source: DescribedSource, readers: list[Wire], channels: int
) -> dict[str, Any]:
    """A file does not say how its training images were scaled. For colour, ImageNet's way is by far the commonest."""
    has_own = any(recorder.graph.nodes[wire.target].type in ("formula", "arithmetic", "normalize") for wire in readers)
    if channels == 3 and source.pixels == "unit" and not has_own:
        return {}
    mean, deviation = _SCALINGS[source.pixels]
    return {"mean": [mean] * channels, "deviation": [deviation] * channels}


def _is_scaling(graph: Graph, name: str, others: set[str]) -> bool:
    """Whether a node applies a factor or an offset that these other nodes hold for it alone."""
    node = graph.nodes[name]
    if node.type not in ("add", "arithmetic") or node.settings.get("operation") in ("maximum", "minimum"):
        return False
    return all(graph.nodes[other].type == "parameter" and len(graph.outgoing[other]) == 1 for other in others)


def _remove_scaling(recorder: _EditRecorder, source: str) -> None:
    """Remove the constant factors and offsets that a network applies to its columns, as a Table node scales them."""
    graph, columns = recorder.graph, {source}
    for name in list(graph.ordered()):
        wires = list(graph.incoming[name].values()) if name in graph.nodes else []
        own = [wire for wire in wires if wire.source in columns]
        others = {wire.source for wire in wires} - columns
        if own and not others and graph.nodes[name].type in ("slice", "concatenate"):
            columns.add(name)
        elif len(own) == len(others) == 1 and _is_scaling(graph, name, others):
            readers = list(graph.outgoing[name])
            recorder.remove({name, *others})
            for wire in readers:
                recorder.do(AddWire(replace(wire, source=own[0].source, source_port=own[0].source_port)))


def _fitted(
    recorder: _EditRecorder, x: Outlet, found: tuple[int, ...], shape: tuple[int, ...], any_size: bool
) -> Outlet:
    """Add the nodes that lead from the data's shape to the network's."""
    if len(found) == len(shape) == 3:
        if found[2] != shape[2] == 1:
            x = recorder.add("reduce", x, keep=True)
        elif found[2] != shape[2]:
            x = recorder.add("dense", x, units=shape[2])
        return x if any_size or found[:2] == shape[:2] else recorder.add("resize", x, height=shape[0], width=shape[1])
    if found == shape:
        return x
    if math.prod(found) == math.prod(shape):
        return recorder.add("flatten", x) if len(shape) == 1 else recorder.add("reshape", x, shape=list(shape))
    if len(found) == len(shape) == 1:
        return recorder.add("dense", x, units=shape[0], rate_factor=_HEAD_RATE)
    raise GradwireError(
        f"The network takes {shape_text(shape)}, and a sample of this data is {shape_text(found)}. "
        "Choose data of the kind that it was made for."
    )


def _old_head(recorder: _EditRecorder, analysis: Analysis, end: Outlet) -> str | None:
    """The last layer, if it gives scores and not features, and all that follows it depends on it alone."""
    graph = recorder.graph
    last = next((name for name in reversed(graph.ordered()) if analysis.costs[name].parameters), None)
    if last is None or graph.nodes[last].type not in _WIDTHS or len(graph.incoming[last]) != 1:
        return None
    after = graph.downstream(last)
    if end.id not in after or any(
        w.source not in after for name in after - {last} for w in graph.incoming[name].values()
    ):
        return None
    kinds = {graph.nodes[name].type for name in after} | {graph.nodes[last].settings.get("activation")}
    # scikit-learn's classifiers work their probabilities out in many ways, and say so only in the output's name.
    is_named = "probabilit" in getattr(analysis.nodes[analysis.outputs[0]].settings, "called", "")
    return last if is_named or kinds & {"softmax", "log_softmax"} or kinds.isdisjoint(_RECTIFIERS) else None


def _new_head(recorder: _EditRecorder, analysis: Analysis, end: Outlet, target: Field) -> Outlet:
    def shape_of(outlet: Outlet) -> tuple[int, ...]:
        return analysis.nodes[outlet.id].outputs[outlet.port].shape

    rank = 3 if target.is_mask else 1
    if old := _old_head(recorder, analysis, end):
        node, end = recorder.graph.nodes[old], recorder.feeder(old)
        stays = len(shape_of(end)) == rank and node.settings.get("groups", 1) == 1
        recorder.remove(recorder.graph.downstream(old) - ({old} if stays else set()))
        if stays:  # With as many classes as before, it even keeps its weights.
            changes = {_WIDTHS[node.type]: "target", "activation": UNSET, "rate_factor": _HEAD_RATE}
            recorder.do(document.configure(recorder.graph, old, changes))
            return Outlet(old, "output")
    if rank == 3 and len(shape_of(end)) != 3:
        raise GradwireError(
            "This data has masks, but the network does not output an image. Choose images that have classes."
        )
    if len(shape_of(end)) != rank:
        end = recorder.add({2: "mean_over_time", 3: "global_average_pool"}.get(len(shape_of(end)), "flatten"), end)
    return recorder.add("dense", end, units="target", rate_factor=_HEAD_RATE)


def _training(rows: int) -> dict[str, Any]:
    epochs = min(max(math.ceil(_STEPS / math.ceil(rows / 32)), 2), 40)
    rates = {"optimizer": "adamw", "learning_rate": 3e-4, "schedule": "cosine", "warm_up": 20}
    return {"epochs": epochs, "batch_size": 32, **rates}


def adaptation(graph: Graph, data: PathLike, settings: Mapping[str, Any] | None = None) -> Edit:
    """Make the edit that gives data to a graph which awaits it.

    `settings` are the new data node's. The other nodes keep their ids and weights.
    """
    recorder, given = _EditRecorder(graph), settings or {}
    graph, analysis = recorder.graph, analyze(recorder.graph, describe)
    analysis.raise_errors()
    source, old, outputs = analysis.source, analysis.data_node, analysis.outputs
    if not (isinstance(source, DescribedSource) and old and outputs):
        raise GradwireError("The network has to lead from its Input to an Output. Wire them up, and try again.")
    if len(source.names) > 1:
        raise GradwireError(
            f"The network has {len(source.names)} inputs, so it is not clear which data goes to which. In the editor, "
            "replace Input with a Table node, and wire its ports and a loss."
        )
    shape = source.conventions()["input"].shape
    type_name, stored, report = _read(data, shape, given)
    assert report.schema is not None
    (field, *more), (target, *others) = report.schema.inputs, report.schema.targets
    if more or others or field.ids:
        raise GradwireError(
            "An imported network takes images or rows of numbers, with one target. "
            "Choose such data, or leave out the other columns."
        )

    end = recorder.feeder(outputs[0])
    recorder.remove(graph.nodes.keys() - graph.upstream([end.id]) - {old})
    head = _new_head(recorder, analysis, end, target)
    if len(shape) == 1 and not field.pixels:
        _remove_scaling(recorder, old)
    readers = list(graph.outgoing[old])
    recorder.remove({old})
    rows = recorder.add(type_name, first=True, **stored)
    x, found = rows[field.port], field.shape
    if field.pixels:
        channels = shape[2] if len(shape) == 3 and found[2] == 1 and shape[2] == 3 else found[2]
        x, found = (
            recorder.add("normalize", x, **_normalization(recorder, source, readers, channels)),
            (*found[:2], channels),
        )
    x = _fitted(recorder, x, found, shape, bool(given.keys() & {"height", "width"}))
    for wire in readers:
        recorder.do(AddWire(replace(wire, source=x.id, source_port=x.port)))
    loss, chosen = task_for(target).starter_loss(target)
    last = recorder.add(loss, head, rows[target.port], **chosen)
    scores = analyze(graph, lambda _: report).nodes.get(head.id)
    if scores and target.is_mask and scores.outputs["output"].shape[:2] != target.shape:
        recorder.remove({last.id})
        head = recorder.add("resize", head, height=target.shape[0], width=target.shape[1])
        recorder.add(loss, head, rows[target.port], **chosen)
    recorder.do(document.configure(graph, None, _training(report.rows["training"]) | graph.training))
    if errors := analyze(graph, lambda _: report).errors:
        raise GradwireError(f"The network does not fit this data. {errors[0]}")
    recorder.do(document.tidy(graph))
    return Batch(tuple(recorder.edits))


def adapt(graph: Graph, changes: dict[str, Any]) -> None:
    """Take the data node's settings out of a job's changes, and give the graph that data."""
    own = {name.removeprefix("data."): changes.pop(name) for name in list(changes) if name.startswith("data.")}
    graph.apply(adaptation(graph, own.pop("path"), own))
