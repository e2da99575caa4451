"""New graphs: empty, from a template, or a starter network that suits some data."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ....engine.errors import GradwireError
from ....nodes import document
from ....nodes.data import DataReport
from ....nodes.declaration import DataNode, LossNode
from ....nodes.document import AddNode, Graph, Node
from ....nodes.library import REGISTRY
from ....nodes.library.sources import TableNode
from ....nodes.lowering import analyze
from ....nodes.runtime.schema import Schema
from ....nodes.runtime.tasks.registry import task_for
from ....nodes.storage.file_names import PathLike
from ..data_nodes import node_for, sound_report
from ..graphs import data_node, load_template, save_graph, template_names
from .decisions import Decision, names_in
from .embedded_categories import without_embeddings
from .networks import describe_purpose, design_network
from .photo_transfer import adapt_transfer, less_shrunk
from .pretrained_offer import FOR_PHOTOS, PretrainedOffer, pretrained_offer
from .roles import Suggestion, suggest_settings
from .text_starter import with_ngrams, with_words_in_order
from .text_transfer import TEXT_TRANSFER, text_transfer_network, with_tokenizer

_INPUTS = {"features": "a table", "images": "images", "text": "text", "past": "a series"}
_RELIED_ON = ("scaling", "calendar", "height", "width", "channels")

_FOR_MASKS = ("unet",)
_SLICES_TARGETS = "dlinear"
"""This template cuts the targets out of the past, and so must know how many there are."""

TRANSFER = FOR_PHOTOS.template


@cache
def _needs(template: str) -> tuple[str, frozenset[str], str]:
    """The type of its data node, the ports that it cannot do without, and its summary."""
    graph = load_template(template)
    source = data_node(graph)
    ports = frozenset(wire.source_port for wire in graph.outgoing[source]) - {"static"}
    return graph.nodes[source].type, ports, graph.description


def templates_for(type_name: str, schema: Schema) -> dict[str, str]:
    """Return the templates that learn this data's target from its inputs, with their summaries."""
    if len(schema.targets) != 1:
        return {TEXT_TRANSFER: _needs(TEXT_TRANSFER)[2]} if schema.text else {}
    ports, target = {field.port for field in schema.fields}, schema.targets[0]
    found = {}
    for name in template_names():
        kind, needed, summary = _needs(name)
        if kind == type_name and {"target"} <= needed <= ports and (name in _FOR_MASKS) == target.is_mask:
            found[name] = summary
    return found


def _kept(graph: Graph, kind: type[DataNode]) -> dict[str, Any]:
    """Of a template's data settings, those that its network relies on, whatever the data."""
    node = graph.nodes[data_node(graph)]
    return {name: value for name, value in node.settings.items() if name in _RELIED_ON and node.type == kind.name}


def _refit(graph: Graph, kind: type[DataNode], settings: dict[str, Any], report: DataReport) -> None:
    """Give a template other data and, where the target is of another kind now, the loss that suits it."""
    assert report.schema is not None
    source, (target, *others) = data_node(graph), report.schema.targets
    ports = {field.port for field in report.schema.fields}
    for wire in [wire for wire in graph.outgoing[source] if wire.target_port == "static" and "static" not in ports]:
        graph.apply(document.configure(graph, wire.target, {"with_static": document.UNSET}))
    wired = {wire.source_port for wire in graph.outgoing[source]}
    if not wired <= ports or others:
        takes = " and ".join(words for port, words in _INPUTS.items() if port in wired)
        raise GradwireError(
            f"This template takes {takes} with one target for each sample. "
            "Choose another, or leave the template out to get a starter network."
        )
    losses = [
        wire.target
        for wire in graph.outgoing[source]
        if wire.source_port == "target" and issubclass(graph.registry[graph.nodes[wire.target].type], LossNode)
    ]
    # Masks and forecasts have templates of their own, whose losses are part of what they show.
    chosen_anew = [] if target.length or target.is_mask else losses
    replacements = {source: (kind.name, settings)} | dict.fromkeys(chosen_anew, task_for(target).starter_loss(target))
    for old, (type_name, chosen) in replacements.items():
        before, index = graph.nodes[old], list(graph.nodes).index(old)
        wires = graph.wires_at(old)
        graph.apply(document.delete(graph, [old]))
        name = old if type_name == before.type or graph.training.get("stages") else graph.new_id(type_name)
        graph.apply(AddNode(Node(name, type_name, chosen, before.position), index))
        for wire in wires:
            moved = replace(wire, source=name) if wire.source == old else replace(wire, target=name)
            graph.apply(document.AddWire(moved))
    graph.description = describe_purpose(report.schema, settings["path"]) if losses else ""
    if errors := analyze(graph, lambda source: report).errors:
        raise GradwireError(
            f"The template does not fit this data. {errors[0]} Or leave the template out to get a starter network."
        )


def network_for(kind: type[DataNode], settings: dict[str, Any], report: DataReport, template: str | None) -> Graph:
    """Build the starter network for a data node whose settings are complete, or fit a template to it."""
    if template is None:
        return design_network(kind.name, *with_ngrams(settings, report))
    if template == TEXT_TRANSFER:
        return text_transfer_network(kind.name, settings, report)
    graph = load_template(template)
    if template == _SLICES_TARGETS and report.schema:
        graph.apply(document.configure(graph, "targets", {"stop": len(report.schema.targets[0].steps)}))
    _refit(graph, kind, settings, report)
    if template == TRANSFER:
        adapt_transfer(graph, report)
    return graph


@dataclass(frozen=True)
class Starter:
    """A new graph, and what was decided about its data."""

    graph: Graph
    decisions: list[Decision]
    likely_targets: Sequence[str] = ()
    """If the target is a guess: it, and then the other candidates."""
    offer: PretrainedOffer | None = None
    """The pretrained network that is likely to do better."""


def make_starter(
    path: PathLike | None = None,
    *,
    template: str | None = None,
    data: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    keep: str | Sequence[str] = (),
    overwrite: bool = False,
) -> Starter:
    """Do the work of `new`, and return its decisions for the caller to show."""
    if path is not None and os.path.lexists(path) and not overwrite:
        raise GradwireError(f"{path} already exists. Choose another name, or add --overwrite.")
    graph = Graph(REGISTRY) if template is None else load_template(template)
    settings = dict(settings or {})
    if keep:
        settings["keep"] = [*names_in(settings, "keep"), *([keep] if isinstance(keep, str) else keep)]
    suggestion, offer = Suggestion(settings), None
    if data is not None:
        kind, stored = node_for(data, settings)
        relied_on = _kept(graph, kind) if template else {}
        suggestion = suggest_settings(relied_on | stored, lambda chosen: kind.parse(chosen).source())
        stored = suggestion.settings
        if template == TEXT_TRANSFER and kind is TableNode:
            stored = with_tokenizer(stored)
        elif template:
            stored = with_words_in_order(without_embeddings(stored))
        report = sound_report(kind.parse(stored).source())
        if template == TRANSFER and (sized := less_shrunk(stored, report)) != stored:
            stored, report = sized, sound_report(kind.parse(sized).source())
        graph = network_for(kind, stored, report, template)
        offer = pretrained_offer(analyze(graph, lambda source: report)) if template is None else None
    elif settings:
        raise GradwireError("Data options need data. Give --data too.")
    if path is not None:
        save_graph(graph, path)
    return Starter(graph, suggestion.decisions, suggestion.likely_targets, offer)
