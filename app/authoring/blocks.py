"""Making blocks and taking them apart. Each function gives an edit for the graph that holds the nodes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...nodes import document
from ...nodes.declaration import DataNode, Learner, LossNode, NodeType, OutputNode, TrainingSettings
from ...nodes.declaration.expressions import expressions_in, names_in, takes_expression
from ...nodes.document import (
    BLOCK_PREFIX,
    AddNode,
    AddWire,
    Batch,
    Block,
    BlockInput,
    BlockOutput,
    Composite,
    Container,
    DefineBlock,
    Edit,
    ExposedSetting,
    Graph,
    InvalidEdit,
    Node,
    PortNode,
    SetSetting,
    Wire,
    port_nodes,
)
from ...nodes.document.blocks import is_ensemble
from ...nodes.document.graph import is_within
from ...nodes.lowering import Analysis

Moves = dict[str, str]
"""New paths by old, so that weights can follow their nodes."""

_GAP = 230


def _free(stem: str, taken: Any) -> str:
    return next(name for number in range(1, len(taken) + 2) if (name := f"{stem}_{number}") not in taken)


def block_name(graph: Graph, title: str) -> str:
    """Turn a title into a block name that is still free in the graph."""
    stem = re.sub(r"[^\w-]+", "_", title.lower()).strip("_")[:60] or "block"
    return _free(stem, graph.registry.blocks) if stem in graph.registry.blocks or stem in graph.registry else stem


def _kind(graph: Graph, name: str) -> type[NodeType]:
    return graph.class_of(graph.nodes[name])


def stage_edits(graph: Graph, moves: Moves) -> list[Edit]:
    """Return the edits that keep the training stages naming the same nodes after `moves`."""

    def now(path: str) -> list[str]:
        found = [new for old, new in moves.items() if old.startswith(f"{path}/")]
        found += [new + path.removeprefix(old) for old, new in moves.items() if is_within(path, old)]
        return found or [path]

    parsed, stages = TrainingSettings.parse_leniently(graph.training).stages, []
    for stage, written in zip(parsed, graph.training["stages"] if parsed else (), strict=True):
        nodes = [new for path in stage.nodes for new in now(path)]
        stages.append(written if nodes == list(stage.nodes) else {**written, "nodes": nodes})
    return [SetSetting(None, "stages", stages)] if stages and stages != graph.training["stages"] else []


def reference_edits(
    graph: Graph, prefix: str, moves: Moves, trail: Sequence[tuple[Graph, str]]
) -> list[tuple[Graph, Edit]]:
    """Return the edits that keep stages and overrides valid when nodes move within a block.

    `trail` leads from `graph` to that block, as pairs of a graph and a node's id. Each edit comes with its graph.
    """
    edits = [(graph, edit) for edit in stage_edits(graph, {prefix + old: prefix + new for old, new in moves.items()})]
    within = ""
    for outer, name in reversed(trail):
        given = outer.nodes[name].settings.get("inner")
        places = {within + old: within + new for old, new in moves.items()}
        now = {moved_path(key, places): value for key, value in given.items()} if isinstance(given, dict) else given
        if now != given:
            edits.append((outer, SetSetting(name, "inner", now)))
        within = f"{name}/{within}"
    return edits


def moved_path(path: str, moves: Moves) -> str:
    """Return the path of a node, or of something within one, after `moves`."""
    return next((new + path.removeprefix(old) for old, new in moves.items() if is_within(path, old)), path)


def unused_blocks(graph: Graph) -> list[str]:
    """Return the names of the graph's blocks that no node uses, directly or within other blocks."""
    left, bodies = dict(graph.registry.blocks), [graph]
    for body in bodies:
        found = (graph.registry.block(node.type) for node in body.nodes.values())
        bodies += [left.pop(block.name).body for block in found if block and block.name in left]
    return list(left)


def _require_groupable(graph: Graph, names: Sequence[str]) -> None:
    if not names:
        raise InvalidEdit("Select the layers to group first. Data, losses and ports stay outside.")
    outside = {wire.source for name in names for wire in graph.incoming[name].values()} - {*names}
    if between := sorted(name for name in outside if not graph.upstream([name]).isdisjoint(names)):
        raise InvalidEdit(
            f"{between[0]} lies between the selected nodes, so the block would form a cycle. Select it too."
        )
    for name, node in graph.nodes.items():
        kind = _kind(graph, name)
        for other in kind.parse_leniently(node.settings).references():
            if (name in names) != (other.partition("/")[0] in names):
                raise InvalidEdit(f"{name} uses the weights of {other}. Select both, or neither.")


def _handed_on(graph: Graph, names: Sequence[str]) -> tuple[ExposedSetting, ...]:
    """If the graph is a block's body, return those of the block's settings that these nodes use."""
    own = {one.name: one for block in graph.registry.blocks.values() if block.body is graph for one in block.settings}
    used: dict[str, ExposedSetting] = {}
    for name in names:
        settings = graph.nodes[name].settings
        for setting in expressions_in(_kind(graph, name), settings):
            found = names_in(settings[setting])
            if not own.keys() >= set(found):
                raise InvalidEdit(
                    f"The setting {setting} of {name} would mean something else in another block. "
                    "Give it a value first."
                )
            used |= {one: own[one] for one in found}
    return tuple(used.values())


def group(graph: Graph, selected: Sequence[str]) -> tuple[Edit, str, Moves]:
    """Return the edit that turns the selected nodes into a block, the new node's id, and the moved paths."""
    outside = DataNode | LossNode | OutputNode | PortNode
    names = [name for name in graph.nodes if name in selected and not issubclass(_kind(graph, name), outside)]
    _require_groupable(graph, names)
    body, name, exposed = Graph(graph.registry), block_name(graph, "group"), _handed_on(graph, names)
    left, top = (min(graph.nodes[inner].position[axis] for inner in names) for axis in (0, 1))
    right = max(graph.nodes[inner].position[0] for inner in names)
    node = Node(graph.new_id("group"), BLOCK_PREFIX + name, {one.name: one.name for one in exposed}, (left, top))
    for inner in names:
        body.apply(AddNode(graph.nodes[inner]))
    ports: dict[tuple[str, str], str] = {}
    outer: dict[Wire, None] = {}

    def port_for(wire: Wire, kind: type[PortNode], x: float) -> str:
        if (wire.source, wire.source_port) not in ports:
            port = ports[wire.source, wire.source_port] = _free(kind.name.removeprefix("block_"), body.nodes)
            body.apply(AddNode(Node(port, kind.name, {}, (x, top + 170 * len(port_nodes(body, kind))))))
            if kind is BlockOutput:
                body.link(replace(wire, target=port, target_port="input"))
        return ports[wire.source, wire.source_port]

    for wire in graph.wires:
        if wire.source in names and wire.target in names:
            body.link(wire, graph.points.get(wire, ()))
        elif wire.target in names:
            port = port_for(wire, BlockInput, left - _GAP)
            body.link(replace(wire, source=port, source_port="output"))
            outer[replace(wire, target=node.id, target_port=port)] = None
        elif wire.source in names:
            outer[replace(wire, source=node.id, source_port=port_for(wire, BlockOutput, right + _GAP))] = None
    last = [inner for inner in graph.ordered() if inner in names][-1]
    if not port_nodes(body, BlockOutput) and (outputs := graph.ports(graph.nodes[last])[1]):
        port_for(Wire(last, outputs[0].name, "", ""), BlockOutput, right + _GAP)
    block = Block(name, name.replace("_", " ").capitalize(), body, exposed)
    edits = DefineBlock(name, block), document.delete(graph, names), AddNode(node)
    moves = {inner: f"{node.id}/{inner}" for inner in names}
    return Batch((*edits, *map(AddWire, outer), *stage_edits(graph, moves))), node.id, moves


def _opened(graph: Graph, name: str, analysis: Analysis, prefix: str) -> tuple[Container, Graph]:
    if not issubclass(_kind(graph, name), Container):
        raise InvalidEdit(f"{name} is not a block. Select one that has an arrow after its title.")
    lowered = analysis.nodes.get(prefix + name)
    if lowered and lowered.settings.bypass:
        raise InvalidEdit(f"{name} is bypassed. Turn off Bypass first.")
    if lowered is None or not isinstance(lowered.settings, Container):
        raise InvalidEdit(f"The contents of {name} depend on its inputs. Connect it, and fix its problems first.")
    return lowered.settings, analysis.bodies[prefix + name]


def _require_alike(analysis: Analysis, path: str) -> None:
    """Fixing a node's sizes would change the network if it lies in a block whose uses or repeats give it others."""

    def contents(at: str) -> object:
        return {name.removeprefix(at): own for name, own in analysis.resolved.items() if name.startswith(f"{at}/")}

    for other in (other for other in analysis.bodies if analysis.marks[other] == analysis.marks[path]):
        is_shared = "/" in other and "/" in path and other.rpartition("/")[2] == path.rpartition("/")[2]
        if is_shared and contents(other) != contents(path):
            raise InvalidEdit(
                f"This layer differs between {path} and {other}, which share one graph, and its parts would have fixed "
                f"sizes. Go back out and ungroup {path.partition('/')[0]} first."
            )


def _inherited(name: str, settings: Mapping[str, Any], kind: type[NodeType], block: Container) -> dict[str, Any]:
    """Return a node's settings, with those that it inherited from the block around it."""
    if not issubclass(kind, Learner):
        return dict(settings)
    own = kind.parse_leniently(settings)
    more: dict[str, Any] = {"frozen": True} if block.frozen else {}
    for address, given in block.inner.items():
        if isinstance(own, Container) and (deeper := address.removeprefix(f"{name}/")) != address:
            more["inner"] = more.get("inner", own.inner) | {deeper: own.inner.get(deeper, {}) | given}
    if block.rate_factor != 1:
        more["rate_factor"] = own.rate_factor * block.rate_factor
    if own.optimizer == "same" and block.optimizer != "same":
        more["optimizer"] = block.optimizer
    return {**settings, **more}


def ungroup(graph: Graph, name: str, analysis: Analysis, prefix: str = "") -> tuple[Edit, Moves]:
    """Return the edit that replaces a block by its nodes, and the moved paths.

    Repeats are unrolled and expressions evaluated. `prefix` is the instance path of `graph`.
    """
    block, body = _opened(graph, name, analysis, prefix)
    if is_ensemble(block):
        raise InvalidEdit(f"{name} is an ensemble, whose members need their block. Set its ensemble size to 1 first.")
    _require_alike(analysis, prefix + name)
    for other, node in graph.nodes.items():
        references = _kind(graph, other).parse_leniently(node.settings).references()
        if any(name in (other, used.partition("/")[0]) for used in references):
            raise InvalidEdit(f"{name} shares weights with another node. Clear that setting of {other} first.")
    repeats, inputs, outputs = getattr(block, "repeat", 1), port_nodes(body, BlockInput), port_nodes(body, BlockOutput)
    layers = [inner for inner in body.nodes if inner not in (*inputs, *outputs)]
    xs, ys = ([body.nodes[inner].position[axis] for inner in layers] or [0] for axis in (0, 1))
    (x, y), width = graph.nodes[name].position, max(xs) - min(xs) + _GAP
    edits: list[Edit] = [document.delete(graph, [name])]
    edits += [
        document.MoveNode(other, (node.position[0] + repeats * width - _GAP, node.position[1]))
        for other, node in graph.nodes.items()
        if node.position[0] > x
    ]
    feeds = [(wire.source, wire.source_port) for wire in map(graph.incoming[name].__getitem__, inputs)]
    taken, moves, firsts = {*graph.nodes, "training"} - {name}, Moves(), dict[str, str]()
    for index in range(repeats):
        ids, path = dict[str, str](), f"{name}/{index + 1}/" if repeats > 1 else f"{name}/"
        for inner in layers:
            ids[inner] = moves[path + inner] = _free(document.stem_of(inner), taken) if inner in taken else inner
            taken.add(ids[inner])
        borrows = index > 0 and getattr(block, "shared_weights", False)
        for inner in layers:
            node, kind = body.nodes[inner], _kind(body, inner)
            settings = _inherited(inner, analysis.resolved.get(prefix + path + inner, node.settings), kind, block)
            settings = renamed_references(settings, kind, firsts if borrows else ids)
            if borrows and issubclass(kind, Learner) and not settings.get("shares"):
                settings["shares"] = firsts[inner]
            position = x + index * width + node.position[0] - min(xs), y + node.position[1] - min(ys)
            mark = analysis.marks[prefix + path + inner]
            edits.append(AddNode(replace(node, id=ids[inner], settings=settings, position=position, mark=mark)))
        firsts, given = firsts or ids, dict(zip(inputs, feeds, strict=True))
        for wire in body.wires:
            source = given.get(wire.source) or (ids[wire.source], wire.source_port)
            if wire.target in outputs:
                given[wire.target] = source
            else:
                edits.append(AddWire(Wire(*source, ids[wire.target], wire.target_port)))
        feeds[: len(outputs)] = [given[port] for port in outputs]
    edits += [
        AddWire(Wire(*feeds[outputs.index(wire.source_port)], wire.target, wire.target_port))
        for wire in graph.outgoing[name]
    ]
    return Batch((*edits, *stage_edits(graph, moves))), moves


def renamed_references(settings: dict[str, Any], kind: type[NodeType], ids: Mapping[str, str]) -> dict[str, Any]:
    """Point the settings that name other nodes at their new `ids`. It changes `settings`, and returns them."""

    def renamed(reference: str) -> str:
        return re.sub(r"^[\w-]+", lambda found: ids.get(found[0], found[0]), reference)

    for key in settings.keys() & {"shares", "tie"}:
        value = getattr(kind.parse_leniently(settings), key)
        settings[key] = renamed(value) if isinstance(value, str) else list(map(renamed, value))
    return settings


def editable_copy(graph: Graph, name: str, analysis: Analysis, prefix: str = "") -> Edit:
    """Return the edit that gives a node a block of its own with the same contents. Its weights keep their names."""
    settings, drawn = _opened(graph, name, analysis, prefix)
    if isinstance(settings, Composite):
        _require_alike(analysis, prefix + name)
    node, body, original = graph.nodes[name], Graph(graph.registry), graph.registry.block(graph.nodes[name].type)
    body.fill_from(
        drawn, lambda inner: replace(inner, mark=analysis.marks.get(f"{prefix}{name}/{inner.id}", inner.mark))
    )
    title = f"My {settings.title}" if isinstance(settings, Composite) else f"{settings.title} copy"
    block = Block(block_name(graph, title), title, body, original.settings if original else (), settings.help()[0])
    kept = {key: value for key, value in node.settings.items() if original or key in Container.model_fields}
    attached, index = graph.wires_at(name), list(graph.nodes).index(name)
    wires = [AddWire(wire, graph.points.get(wire, ())) for wire in attached]
    copy = replace(node, type=BLOCK_PREFIX + block.name, settings=kept)
    return Batch((DefineBlock(block.name, block), document.delete(graph, [name]), AddNode(copy, index), *wires))


def expose_setting(block: Block, name: str, setting: str) -> Edit:
    """Return the edit that makes an inner node's setting one of the block's own, with its present value as
    the default.
    """
    node, kind = block.body.nodes[name], _kind(block.body, name)
    if setting in expressions_in(kind, node.settings):
        raise InvalidEdit(f"{setting} is already computed from the block's settings. Give it a value first.")
    if not takes_expression(kind, setting):
        raise InvalidEdit(
            f"{setting} holds text or names, which cannot be exposed as a block's setting. Set it here, within the "
            "block."
        )
    taken = [exposed.name for exposed in block.settings]
    own = setting if setting not in taken and document.may_expose(setting) else _free(setting, taken)
    parsed = kind.parse_leniently(node.settings)
    value = parsed.model_dump(mode="json").get(setting, getattr(parsed, setting))
    like = f"{node.type}.{setting}"
    if inner := block.body.registry.block(node.type):
        like = next((one.like for one in inner.settings if one.name == setting), f"{BLOCK_PREFIX}.{setting}")
    changed = replace(block, settings=(*block.settings, ExposedSetting(own, value, like)))
    return Batch((DefineBlock(block.name, changed), SetSetting(name, setting, own)))


def define_setting(block: Block, name: str, default: Any) -> Edit:
    """Return the edit that adds a setting to a block, or changes its default."""
    settings = {one.name: one for one in block.settings}
    settings[name] = replace(settings[name], default=default) if name in settings else ExposedSetting(name, default)
    return DefineBlock(block.name, replace(block, settings=tuple(settings.values())))


def remove_setting(block: Block, name: str) -> Edit:
    """Return the edit that removes a block's setting. Inner settings that were just that name get its default."""
    (gone,) = (exposed for exposed in block.settings if exposed.name == name)
    remaining = tuple(one for one in block.settings if one is not gone)
    edits: list[Edit] = [DefineBlock(block.name, replace(block, settings=remaining))]
    for inner, node in block.body.nodes.items():
        expressions = expressions_in(_kind(block.body, inner), node.settings)
        edits += [SetSetting(inner, key, gone.default) for key in expressions if node.settings[key].strip() == name]
    return Batch(tuple(edits))
