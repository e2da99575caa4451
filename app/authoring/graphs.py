"""Making, opening, changing and saving graphs."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ... import resources
from ...engine.errors import GradwireError
from ...nodes import document
from ...nodes.data import NAMED_PREFIXES
from ...nodes.declaration import DataNode, NodeType, Settings, TrainingSettings
from ...nodes.declaration.expressions import expressions_in
from ...nodes.document import AddNode, AddWire, Block, Container, ExposedSetting, Graph, Node, Wire
from ...nodes.document.blocks import is_ensemble
from ...nodes.library import REGISTRY
from ...nodes.library.text_encoder import TextEncoder
from ...nodes.storage.file_names import GRAPH_SUFFIX, PathLike
from ...nodes.storage.limits import DEEPEST_BLOCKS, MAX_OPENED_NODES
from ..data_paths.data_copies import held_references, hold_data, hold_data_of, is_in_memory, move_data_beside
from ..data_paths.overwrite_check import protect_data
from .automatic_settings import follow_text_encoders

_FIRST_TEMPLATES = ("spirals", "penguins", "digits", "fashion-cnn")


def load_graph(path: PathLike) -> Graph:
    """Read a graph's file.

    Args:
        path: A `.gradwire` file.

    Returns:
        The graph, which the jobs take in place of a path.

    Raises:
        GradwireError: If the file is missing or damaged, or is from a newer Gradwire.

    Example:
        >>> "dense_1" in api.load_graph("penguins.gradwire").nodes
        True
    """
    return document.load_graph(Path(path), REGISTRY)


def save_graph(graph: Graph, path: PathLike) -> None:
    """Write a graph's file. If that fails, the old file is left intact.

    If the graph was given data in memory, a copy of that goes into the folder `NAME.gwdata` beside the file.

    Args:
        graph: The graph.
        path: The file to write, whose name usually ends in `.gradwire`.

    Raises:
        GradwireError: If the file cannot be written, or is data that the network reads.

    Example:
        >>> api.save_graph(api.new(template="spirals"), "spirals.gradwire")
    """
    protect_data(path, graph)
    if held_references(graph):
        graph = copy_of(graph)
        move_data_beside(graph, Path(path))
    document.save_graph(graph, Path(path))


def copy_of(graph: Graph) -> Graph:
    """Return an independent copy of a graph, with its own blocks."""
    return document.graph_from_data(document.graph_to_data(graph), graph.registry)


def template_names() -> list[str]:
    """List the bundled templates, the simplest first."""
    others = sorted(path.stem for path in resources.TEMPLATES.glob(f"*{GRAPH_SUFFIX}"))
    return list(dict.fromkeys([*_FIRST_TEMPLATES, *others]))


def load_template(name: str) -> Graph:
    """Read a bundled template. Raises GradwireError if there is none of this name."""
    if name not in template_names():
        raise GradwireError(f'There is no template "{name}". Choose one of {", ".join(template_names())}.')
    return load_graph(resources.TEMPLATES / f"{name}{GRAPH_SUFFIX}")


def stored_settings(
    kind: type[Settings], settings: Mapping[str, Any], present: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Convert settings to the form that a graph holds: JSON data, with absolute paths.

    Data in memory becomes the path of a copy, whose columns are named by these settings and the node's `present` ones.
    """
    stored = {}
    for name, value in settings.items():
        info = kind.declared().get(name)
        if info and info.kind == "path" and issubclass(kind, DataNode) and is_in_memory(value):
            value = hold_data(value, {**(present or {}), **settings})
        if info and info.kind == "path" and isinstance(value, str | os.PathLike):
            value = os.fspath(value)
            if value and not value.startswith(NAMED_PREFIXES):
                value = os.path.normpath(Path(value).absolute())
        try:
            stored[name] = json.loads(json.dumps(value, allow_nan=False, default=lambda item: item.tolist()))
        except (AttributeError, ValueError):
            raise GradwireError(
                f"The setting {name} cannot be {value!r}. Give finite numbers, text or lists."
            ) from None
    return stored


def data_node(graph: Graph) -> str:
    """Return the id of the data node that has the most wires. Raises GradwireError if there is none."""
    sources = [name for name, node in graph.nodes.items() if issubclass(REGISTRY.get(node.type, NodeType), DataNode)]
    if not sources:
        raise GradwireError("The graph has no data node. Add a Table, Images, Series or Toy data node in the editor.")
    return max(sources, key=lambda name: len(graph.outgoing[name]))


def _nodes_within(graph: Graph, prefix: str, depth: int) -> Iterator[tuple[str, Node]]:
    for name, node in graph.nodes.items():
        yield prefix + name, node
        if (block := graph.registry.block(node.type)) and depth < DEEPEST_BLOCKS:
            yield from _nodes_within(block.body, f"{prefix}{name}/", depth + 1)


def nodes_by_path(graph: Graph) -> Iterator[tuple[str, Node]]:
    """Give a graph's nodes and those within the user's blocks, by paths that have no repeat's or member's number."""
    return islice(_nodes_within(graph, "", 0), MAX_OPENED_NODES)


def has_ensemble(graph: Graph) -> bool:
    """Return whether a graph uses a block with several members."""
    blocks = (node for _, node in nodes_by_path(graph) if graph.registry.block(node.type))
    return any(is_ensemble(graph.class_of(node).parse_leniently(node.settings)) for node in blocks)


def full_path(graph: Graph, path: str) -> str:
    """Complete the path of a node that lies within one of the user's blocks, as `dense_1` to `ensemble/dense_1`.

    Any other path is returned as it is. Raises GradwireError if it could mean several nodes.
    """
    first, slash, rest = path.partition("/")
    if first in graph.nodes or path in ("training", "data"):
        return path
    found = [one + slash + rest for one, _ in nodes_by_path(graph) if one.endswith(f"/{first}")]
    if len(found) > 1:
        raise GradwireError(f'Several blocks have a node "{first}". Write one of: {", ".join(found[:10])}.')
    return found[0] if found else path


def _body_with(graph: Graph, path: str) -> Graph | None:
    """The body that holds the node at a path within the user's blocks, unless a use on the way overrides settings."""
    for name in path.split("/")[:-1]:
        block = graph.registry.block(graph.nodes[name].type)
        if block is None or graph.nodes[name].settings.get("inner"):
            return None
        graph = block.body
    return graph


def set_settings(graph: Graph, settings: Mapping[str, Any]) -> None:
    """Apply settings by `ID.SETTING`, where the id may also be `training`, `data` or `BLOCK/ID`.

    The block may be left out if only one has a node of that id.
    """
    for address, value in settings.items():
        owner, _, name = address.rpartition(".")
        if not owner:
            raise GradwireError(
                f'"{address}" does not name a setting. Write ID.SETTING, such as training.learning_rate.'
            )
        if owner == "training":
            graph.apply(document.configure(graph, None, stored_settings(TrainingSettings, {name: value})))
            continue
        if owner == "data" and owner not in graph.nodes:
            owner = data_node(graph)
        path = full_path(graph, owner)
        if path != owner and "/" not in owner and (body := _body_with(graph, path)):
            set_settings(body, {address: value})  # There it is seen and edited, as an override would not be.
            continue
        owner, _, within = path.partition("/")
        if owner not in graph.nodes:
            known = ", ".join(one for one, _ in nodes_by_path(graph)) or "none"
            raise document.InvalidEdit(f'There is no node "{owner}". The nodes are: {known}.')
        kind = graph.class_of(graph.nodes[owner])
        if within:
            if not issubclass(kind, Container):
                raise GradwireError(
                    f'{owner} is not a block, so "{address}" does not name a setting. Write {owner}.{name}.'
                )
            inner = kind.parse_leniently(graph.nodes[owner].settings).inner
            name, value = "inner", inner | {within: inner.get(within, {}) | {name: value}}
        if kind.declared().keys() >= {"path", "horizon"} and name == "test_path":
            raise GradwireError(
                "The test set of a series is its latest period. Set test to the fraction to hold out, such as 0.15."
            )
        if issubclass(kind, DataNode) and name in ("path", "test_path") and name not in kind.declared():
            raise GradwireError(
                f"{kind.title} generates its own points and does not read a file. Use a graph with a Table or Images "
                "node."
            )
        present = graph.nodes[owner].settings
        change = stored_settings(kind, {name: value}, present)
        implications = kind.implied_by(change, present)
        graph.apply(document.SetSetting(owner, name, change[name]))
        for other, implied in implications.items():
            if f"{owner}.{other}" not in settings:
                graph.apply(document.SetSetting(owner, other, implied))
    for edit in follow_text_encoders(graph):
        graph.apply(edit)


@dataclass(frozen=True)
class Outlet:
    """A reference to a node's output, as `GraphBuilder.add` returns it.

    `outlet["target"]` is another of that node's.
    """

    id: str
    port: str

    def __getitem__(self, port: str) -> Outlet:
        return Outlet(self.id, port)


class GraphBuilder:
    """Builds a graph node by node.

    Args:
        **training: Training settings, such as `epochs` and `learning_rate`.

    Attributes:
        graph: The graph as far as it has been built.

    Example:
        >>> builder = api.GraphBuilder(epochs=30, learning_rate=0.003)
        >>> table = builder.add("table", path="sample:penguins", target="species")
        >>> hidden = builder.add("dense", table, units=16, activation="relu")
        >>> scores = builder.add("dense", hidden, units="target")
        >>> loss = builder.add("cross_entropy", scores, table["target"])
        >>> api.check(builder.graph)["problems"]
        []
    """

    def __init__(self, **training: Any) -> None:
        training = stored_settings(TrainingSettings, training)
        TrainingSettings.parse(training)
        self.graph = Graph(REGISTRY)
        self.graph.apply(document.configure(self.graph, None, training))

    def _expressions(self, kind: type[NodeType], settings: Mapping[str, Any]) -> list[str]:
        return []

    def block(self, name: str, /, **settings: float) -> BlockBuilder:
        """Begin a block, which can then be added as the node type `block:NAME`.

        Args:
            name: The block's name.
            **settings: The block's own settings with their defaults. Its nodes may use them in expressions.

        Returns:
            The builder of the block's inside. Its ports are nodes of the types `block_input` and `block_output`.

        Example:
            >>> builder = api.GraphBuilder()
            >>> inside = builder.block("wide", size=8)
            >>> hidden = inside.add("dense", inside.add("block_input", id="input"), units="2 * size")
            >>> end = inside.add("block_output", hidden, id="output")
            >>> features = builder.add("block:wide", builder.add("toy"), size=16)
        """
        inner = BlockBuilder(Graph(self.graph.registry))
        exposed = tuple(ExposedSetting(key, value) for key, value in settings.items())
        self.graph.apply(document.DefineBlock(name, Block(name, name, inner.graph, exposed)))
        return inner

    def add(self, type: str, *inputs: Outlet, id: str | None = None, **settings: Any) -> Outlet:
        """Add a node, and wire it up.

        Args:
            type: The node's type, such as "dense".
            *inputs: Outputs of other nodes, which are wired to its input ports in order.
            id: The node's id. By default, its type and a number.
            **settings: The node's settings. A data node's `path` may be data in memory, as `new` takes it.

        Returns:
            The node's first output. Index that by a port's name for another, as in `table["target"]`.

        Raises:
            GradwireError: If the type is unknown, a setting is not valid, or there are more inputs than ports.

        Example:
            >>> builder = api.GraphBuilder()
            >>> builder.add("dense", builder.add("toy"), units=8).id
            'dense_1'
        """
        if type not in (types := self.graph.registry):
            raise GradwireError(f'There is no node type "{type}". The types are: {", ".join(types)}.')
        if "inputs" in (infos := types[type].declared()) and len(inputs) > infos["inputs"].default:
            settings.setdefault("inputs", len(inputs))
        settings = stored_settings(types[type], settings)
        configured = types[type].parse(
            {name: value for name, value in settings.items() if name not in self._expressions(types[type], settings)}
        )
        ports = configured.input_ports()
        if len(inputs) > len(ports):
            raise GradwireError(f"{configured.title} has {len(ports)} input ports, but was given {len(inputs)} inputs.")
        nodes = self.graph.nodes
        x = max((nodes[outlet.id].position[0] + 200 for outlet in inputs if outlet.id in nodes), default=0)
        y = 180 * sum(node.position[0] == x for node in nodes.values())
        node = Node(id or self.graph.new_id(type), type, settings, (x, y))
        wires = [
            AddWire(Wire(outlet.id, outlet.port, node.id, port.name))
            for outlet, port in zip(inputs, ports, strict=False)
        ]
        self.graph.apply(document.Batch((AddNode(node), *wires)))
        if issubclass(types[type], DataNode):
            hold_data_of(self.graph)
        if type == TextEncoder.name or self.graph.registry.block(type):
            for edit in follow_text_encoders(self.graph):
                self.graph.apply(edit)
        return Outlet(node.id, next((port.name for port in configured.output_ports()), ""))


class BlockBuilder(GraphBuilder):
    """Builds a block's graph. Its ports are nodes of the types `block_input` and `block_output`, named by their ids."""

    def __init__(self, body: Graph) -> None:
        self.graph = body

    def _expressions(self, kind: type[NodeType], settings: Mapping[str, Any]) -> list[str]:
        return expressions_in(kind, settings)


def with_settings(graph: Graph, settings: Mapping[str, Any]) -> Graph:
    """Return a copy of a graph with some settings changed."""
    changed = copy_of(graph)
    set_settings(changed, settings)
    return changed
