"""Inlining blocks. Every node within one joins a single flat graph, under its instance path."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from ...engine.errors import GradwireError
from ..declaration import Learner, NodeType, Registry, WireType
from ..document import BlockInput, BlockOutput, Composite, Container, Graph, Node, UserBlock, Wire, port_nodes
from ..document.blocks import is_ensemble
from ..storage.limits import (
    DEEPEST_BLOCKS,
    FREE_OPENED_NODES,
    MAX_OPENED_NODES,
    OPENED_FOR_EACH_DRAWN,
    WIRES_FOR_EACH_OPENED,
)
from .fragments import reporting_bugs


class InliningBudget:
    """Limits how many nodes and wires inlining may create, so that repeats within repeats cannot run away."""

    def __init__(self, drawn: int) -> None:
        self._max_nodes = min(max(FREE_OPENED_NODES, OPENED_FOR_EACH_DRAWN * drawn), MAX_OPENED_NODES)
        self._nodes, self._wires = drawn, 0
        self.is_spent = False

    def take(self, body: Graph, repeats: int) -> None:
        """Count the repeats of a block's body. Raises GradwireError if that exceeds the limit."""
        self._nodes += repeats * len(body.nodes)
        self._wires += repeats * sum(map(len, body.incoming.values()))
        max_wires = WIRES_FOR_EACH_OPENED * self._max_nodes
        if self._nodes > self._max_nodes or self._wires > max_wires:
            self.is_spent = True
            excess = f"{self._max_nodes:,} nodes" if self._nodes > self._max_nodes else f"{max_wires:,} wires"
            raise GradwireError(f"With its blocks expanded, the graph has over {excess}. Use fewer repeats.")


class LearningOptions(NamedTuple):
    """How a node's weights are trained, and the path (`home`) under which they are stored."""

    home: str
    rate: float = 1.0
    optimizer: str = ""


_AS_THE_RUN = LearningOptions("")


def learning_of(outer: LearningOptions, path: str, node: NodeType) -> LearningOptions:
    """Combine a node's own learning settings with `outer`, those of the block that it lies in."""
    name = path.rpartition("/")[2]
    if not isinstance(node, Learner):
        return outer._replace(home=posixpath.join(outer.home, name))
    home = posixpath.normpath(posixpath.join(outer.home, node.shares or name))
    optimizer = outer.optimizer if node.optimizer == "same" else node.optimizer
    return LearningOptions(home, 0.0 if node.frozen else outer.rate * node.rate_factor, optimizer)


@dataclass(frozen=True)
class Scope:
    """One instance of a block's body, or the top level: what the nodes in it inherit."""

    prefix: str = ""
    learning: LearningOptions = _AS_THE_RUN
    values: Mapping[str, Any] = field(default_factory=dict)
    """The block's own settings."""
    inputs: tuple[str, ...] = ()
    """The paths of its input nodes."""
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    above: tuple[str, ...] = ()
    """The types of the blocks that it lies in."""
    built_in: bool = False
    mark: str = ""
    """Of a built-in layer, whose nodes are drawn again and so have no lasting marks of their own."""

    def names(self, types: Mapping[str, WireType]) -> dict[str, Any]:
        """Return the variables that expressions can use, given the types of the input nodes."""
        names = dict(self.values)
        for path in self.inputs:
            sizes = dict(zip(types[path].axes, types[path].shape, strict=False))
            if types[path].shape:
                sizes |= dict.fromkeys(("channels", "features"), types[path].shape[-1])
            names |= {f"{path.removeprefix(self.prefix)}.{axis}": size for axis, size in sizes.items()}
            if path == self.inputs[0]:
                names |= sizes
        return names


@dataclass(frozen=True)
class _RegistryKey:
    """Lets a registry be part of a cache's key."""

    registry: Registry = field(hash=False)


@lru_cache(maxsize=1024)
def _drawn(kind: type[Composite], settings: str, inputs: tuple[WireType, ...], types: _RegistryKey) -> Graph:
    node = kind.model_validate_json(settings)
    with reporting_bugs(node):
        return node.body(types.registry, inputs)


def body_of(flat: Graph, node: Container, inputs: tuple[WireType, ...]) -> Graph:
    """Return the graph that a block or a composite layer stands for."""
    if block := flat.registry.block(node.name):
        return block.body
    assert isinstance(node, Composite)
    settings = node.model_dump_json(exclude=set(Container.model_fields))
    return _drawn(type(node), settings, inputs, _RegistryKey(flat.registry.base))


def _scopes(path: str, node: Container, outer: Scope, body: Graph, mark: str) -> list[Scope]:
    learning, own = learning_of(outer.learning, path, node), f"{path.removeprefix(outer.prefix)}/"
    overrides = dict(node.inner)
    for address, settings in outer.overrides.items():
        if address.startswith(own):
            overrides[address.removeprefix(own)] = {**overrides.get(address.removeprefix(own), {}), **settings}
    if strays := [address for address in overrides if address.partition("/")[0] not in body.nodes]:
        is_numbered = strays[0].partition("/")[0].isdecimal()
        hint = " Leave out the repeat's number: the setting applies to all repeats." if is_numbered else ""
        raise GradwireError(
            f'There is no node "{strays[0]}" in this block. The nodes are: {", ".join(body.nodes)}.{hint}'
        )
    repeats, shared = (node.copies, node.shared_weights) if isinstance(node, UserBlock) else (1, False)
    shared = shared and not is_ensemble(node)
    values = {name: getattr(node, name) for name in type(node).model_fields.keys() - Container.model_fields.keys()}
    above, built_in = (*outer.above, node.name), isinstance(node, Composite)
    scopes = []
    for index in range(repeats):
        prefix = f"{path}/{index + 1}/" if repeats > 1 else f"{path}/"
        home = f"{learning.home}/{1 if shared else index + 1}" if repeats > 1 else learning.home
        inputs = tuple(prefix + name for name in port_nodes(body, BlockInput))
        given = dict(sorted(values.items())) | {"index": index}
        own_learning = learning._replace(home=home)
        scopes.append(Scope(prefix, own_learning, given, inputs, overrides, above, built_in, mark if built_in else ""))
    return scopes


def open_block(
    flat: Graph, path: str, node: Container, outer: Scope, body: Graph, wires: tuple[Wire, ...], budget: InliningBudget
) -> dict[str, Scope]:
    """Put a block's nodes between its inputs and itself, so that it only passes on or averages their results.

    Returns the new nodes' paths in order, with their scopes.
    """
    if node.name in outer.above:
        raise GradwireError("This block contains itself. Remove the inner copy.")
    if not (outputs := port_nodes(body, BlockOutput)):
        raise GradwireError("The block has no output. Go inside, and wire a node to a Block output.")
    if len(outer.above) >= DEEPEST_BLOCKS:
        raise GradwireError(f"Blocks are nested over {DEEPEST_BLOCKS} deep here. Ungroup some.")
    if isinstance(node, UserBlock) and min(node.repeat, node.ensemble_size) > 1:
        raise GradwireError(
            "A block cannot both repeat and be an ensemble. Group it into another block, and make that the ensemble."
        )
    budget.take(body, node.copies if isinstance(node, UserBlock) else 1)
    scopes = _scopes(path, node, outer, body, flat.nodes[path].mark)
    if len(scopes) > 1 and not is_ensemble(node) and len(outputs) > len(wires):
        raise GradwireError("To repeat, a block needs an input for each of its outputs. Set repeat to 1.")
    for wire in wires:
        del flat.incoming[path][wire.target_port]
        flat.outgoing[wire.source].remove(wire)
    added = {}
    feeds = [(wire.source, wire.source_port) for wire in wires]
    order, inner_wires = body.ordered(), body.wires
    for number, scope in enumerate(scopes, start=1):
        for name in order:
            inner, settings = scope.prefix + name, {**body.nodes[name].settings, **scope.overrides.get(name, {})}
            mark = f"{scope.mark}/{name}" if scope.mark else body.nodes[name].mark
            flat.nodes[inner] = Node(inner, body.nodes[name].type, settings, mark=mark)
            flat.incoming[inner], flat.outgoing[inner], added[inner] = {}, [], scope
        for wire in inner_wires:
            flat.link(Wire(scope.prefix + wire.source, wire.source_port, scope.prefix + wire.target, wire.target_port))
        for feed, inner in zip(feeds, scope.inputs, strict=True):
            flat.link(Wire(*feed, inner, "input"))
        if is_ensemble(node):
            for name in outputs:
                flat.link(Wire(scope.prefix + name, "output", path, f"{name} {number}"))
        else:
            feeds[: len(outputs)] = [(scope.prefix + name, "output") for name in outputs]
    if not is_ensemble(node):
        for feed, name in zip(feeds, outputs, strict=False):
            flat.link(Wire(*feed, path, name))
    return added
