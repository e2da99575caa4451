"""Settings that follow a layer's place in the network until the user sets them.

A hidden Dense or convolution has ReLU. The output layer has no activation, and is as wide as the target. A table
has the tokenizer of its text encoder.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from ...nodes.declaration import FOLLOW_TARGET, Family, Learner, LossNode, NodeType, OutputNode
from ...nodes.document import UNSET, BlockOutput, Edit, EditOther, Graph, SetSetting
from ...nodes.library.sources import TableNode
from ...nodes.library.text_encoder import TextEncoder
from ...nodes.lowering.activation_checks import LINEAR_NODES, WIDTH_SETTINGS

_FAMILIES_THAT_KEEP_THE_WIDTH = (Family.ACTIVATION, Family.NORMALIZE, Family.POOLING, Family.AUGMENT)
_NODES_THAT_KEEP_THE_WIDTH = ("add", "upsample", "resize", "stop_gradient")


def automatic_settings(type_name: str, given: Mapping[str, Any]) -> frozenset[str]:
    """Return the settings that are automatic in a new node for which the user has `given` some."""
    if type_name not in WIDTH_SETTINGS:
        return frozenset()
    return frozenset({"activation", WIDTH_SETTINGS[type_name]} - given.keys())


@dataclass(frozen=True)
class _Use:
    """Where a layer's output ends up, past all nodes that have no matrix or filters of their own."""

    end: Literal["layer", "loss", "output", "nowhere"] = "nowhere"
    activated: bool = False
    """Whether an activation node lies on the way."""
    same_width: bool = True
    has_target: bool = False
    """Whether it ends as the prediction of a loss whose target is wired."""


def _block_instances(top: Graph, body: Graph) -> Iterator[tuple[Graph, str]]:
    for graph in top.with_block_bodies():
        for node in graph.nodes.values():
            block = graph.registry.block(node.type)
            if block and block.body is body:
                yield graph, node.id


def _past(kind: type[NodeType], use: _Use) -> _Use:
    keeps_width = kind.family in _FAMILIES_THAT_KEEP_THE_WIDTH or kind.name in _NODES_THAT_KEEP_THE_WIDTH
    activates = kind.family is Family.ACTIVATION or kind.name == "formula"
    return replace(use, activated=use.activated or activates, same_width=use.same_width and keeps_width)


def _is_layer(kind: type[NodeType]) -> bool:
    return issubclass(kind, Learner) and kind.family not in (Family.ACTIVATION, Family.NORMALIZE)


def _uses(top: Graph, graph: Graph, name: str) -> set[_Use]:
    """Follow a node's output downstream, into the user's blocks and out of them."""
    found: set[_Use] = set()
    waiting: list[tuple[Graph, str, str | None, _Use]] = [(graph, name, None, _Use())]
    seen = set()
    while waiting:
        if (entry := waiting.pop()) in seen:
            continue
        seen.add(entry)
        graph, name, port, use = entry
        wires = [wire for wire in graph.outgoing.get(name, ()) if port in (None, wire.source_port)]
        if not wires:
            found.add(use)
        for wire in wires:
            type_name = graph.nodes[wire.target].type
            kind, block = graph.registry.get(type_name), graph.registry.block(type_name)
            if block:
                waiting.append((block.body, wire.target_port, None, use))
            elif kind is BlockOutput:
                for outer, instance in _block_instances(top, graph):
                    waiting.append((outer, instance, wire.target, use))
                    if outer.nodes[instance].settings.get("repeat", 1) != 1:  # It also feeds the next repeat.
                        found.add(replace(use, end="layer"))
            elif kind is None or _is_layer(kind):
                found.add(replace(use, end="layer"))
            elif issubclass(kind, LossNode):
                has_target = wire.target_port == "prediction" and "target" in graph.incoming[wire.target]
                found.add(replace(use, end="loss", has_target=has_target))
            elif issubclass(kind, OutputNode):
                found.add(replace(use, end="output"))
            else:
                waiting.append((graph, wire.target, None, _past(kind, use)))
    return found


def _is_sized_by_target(uses: set[_Use]) -> bool:
    return any(use.has_target and use.same_width for use in uses) and all(use.end != "layer" for use in uses)


def _is_output_layer(uses: set[_Use], follows_target: bool) -> bool:
    ends = {use.end for use in uses}
    return "loss" in ends or ("layer" not in ends and ("output" in ends or follows_target))


def _adjust_layer(top: Graph, graph: Graph, name: str) -> Iterator[Edit]:
    node, uses = graph.nodes[name], _uses(top, graph, name)
    width = WIDTH_SETTINGS[node.type]
    # Any other value has been written into the file by hand.
    if width in node.automatic and node.settings.get(width, UNSET) in (UNSET, FOLLOW_TARGET):
        wanted: object = FOLLOW_TARGET if _is_sized_by_target(uses) else UNSET
        if wanted != node.settings.get(width, UNSET):
            yield SetSetting(name, width, wanted, automatic=True)
    if "activation" not in node.automatic or node.settings.get("activation", UNSET) not in (UNSET, "relu"):
        return
    if uses and all(use.activated for use in uses):
        # The user has chosen an activation node. If that is deleted, ReLU must not come back unasked.
        yield SetSetting(name, "activation", UNSET)
        return
    follows_target = graph.nodes[name].settings.get(width) == FOLLOW_TARGET
    wanted = UNSET if _is_output_layer(uses, follows_target) else "relu"
    if wanted != node.settings.get("activation", UNSET):
        yield SetSetting(name, "activation", wanted, automatic=True)


def _encoder_models(top: Graph, table: str) -> set[str]:
    """The models of the text encoders that a table is wired to, directly or within the user's blocks."""
    models, seen = set(), set()
    waiting: list[tuple[Graph, str]] = [(top, table)]
    while waiting:
        graph, name = waiting.pop()
        for wire in graph.outgoing.get(name, ()):
            node = graph.nodes[wire.target]
            if node.type == TextEncoder.name:
                models.add(TextEncoder.parse_leniently(node.settings).pretrained)
            elif (block := graph.registry.block(node.type)) and (node.type, wire.target_port) not in seen:
                seen.add((node.type, wire.target_port))
                waiting.append((block.body, wire.target_port))
    return models


def follow_text_encoders(top: Graph) -> Iterator[Edit]:
    """Yield the steps that give each table the tokenizer of its text encoders, unless the user has chosen one.

    A tokenizer stays when its encoder goes, since that may only have been ungrouped.
    """
    for node in [node for node in top.nodes.values() if node.type == TableNode.name]:
        present = node.settings.get("tokenizer", "")
        if present and "tokenizer" not in node.automatic:
            continue
        models = _encoder_models(top, node.id)
        if len(models) == 1 and (model := models.pop()) and model != present:
            yield SetSetting(node.id, "tokenizer", model, automatic=True)


def adjust_automatic_settings(top: Graph, edited: Graph) -> Iterator[Edit]:
    """Yield the steps that bring all automatic settings up to date. They apply to `edited`, which may be a block's."""
    for edit in follow_text_encoders(top):
        yield edit if top is edited else EditOther(top, edit)
    for graph in top.with_block_bodies():
        for name in [node.id for node in graph.nodes.values() if node.automatic and node.type in WIDTH_SETTINGS]:
            for edit in _adjust_layer(top, graph, name):
                yield edit if graph is edited else EditOther(graph, edit)


def _layer_before(graph: Graph, name: str) -> str | None:
    """Return the Dense or convolution that feeds a node through nothing but linear nodes, if one does."""
    while wire := graph.incoming[name].get("input"):
        name = wire.source
        if graph.nodes[name].type in WIDTH_SETTINGS:
            return name
        if graph.nodes[name].type not in LINEAR_NODES:
            break
    return None


def hand_over_output_role(top: Graph, graph: Graph, name: str) -> Iterator[Edit]:
    """Yield the steps that make the layer before a newly wired one automatic, where the user has chosen nothing.

    So the output layer of a template becomes a hidden layer when another is put after it.
    """
    node, before = graph.nodes[name], _layer_before(graph, name)
    if node.type not in WIDTH_SETTINGS or before is None:
        return
    old = graph.nodes[before]
    if old.settings.get("groups", 1) != 1 or any(use.end != "layer" for use in _uses(top, graph, before)):
        return
    if "activation" not in old.settings and "activation" not in old.automatic:
        yield SetSetting(before, "activation", UNSET, automatic=True)
    width, old_width = WIDTH_SETTINGS[node.type], WIDTH_SETTINGS[old.type]
    may_follow = width in node.automatic or node.settings.get(width) == FOLLOW_TARGET
    if old.settings.get(old_width) == FOLLOW_TARGET and may_follow and _is_sized_by_target(_uses(top, graph, name)):
        yield SetSetting(before, old_width, FOLLOW_TARGET, automatic=True)
