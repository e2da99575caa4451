"""Validated settings, with what lowering asks of them. Nodes with equal settings share one object."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..declaration import DataNode, NodeType, SettingsError
from ..document import BlockInput, Container, PortNode
from .fragments import CACHE_SIZE


class NodeConfig:
    """A node's validated settings, with the answers that lowering needs as plain attributes.

    Asking a pydantic model takes about a microsecond, which is too long for every node after every edit.
    """

    def __init__(self, node: NodeType) -> None:
        self.node = node
        self.inputs = tuple(port.name for port in node.input_ports())
        self.outputs = tuple(port.name for port in node.output_ports())
        self.input_set = frozenset(self.inputs)
        self.bypass, self.follows_target = node.bypass, node.follows_target
        self.is_data, self.is_block = isinstance(node, DataNode), isinstance(node, Container)
        self.is_port, self.is_block_input = isinstance(node, PortNode), isinstance(node, BlockInput)
        special = self.bypass or self.follows_target or self.is_block or self.is_port
        self.sole_input = self.inputs[0] if len(self.inputs) == 1 and not special else None
        """Of a layer that needs nothing but that input."""


_known: dict[tuple[type[NodeType], str], NodeConfig | str] = {}


def config_of(kind: type[NodeType], settings: Mapping[str, Any]) -> NodeConfig | str:
    """Validate a node's settings, with a cache. Returns the error message if they are wrong."""
    # Settings are plain data, whose repr tells 1 from 1.0 and True, as equality would not.
    key = kind, repr(settings) if settings else ""
    if (found := _known.get(key)) is None:
        try:
            found = NodeConfig(kind.parse(settings))
        except SettingsError as error:
            found = str(error)
        if len(_known) >= CACHE_SIZE:
            _known.clear()
        _known[key] = found
    return found
