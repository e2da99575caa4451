"""The graphs that the canvas can show: the top level, and what lies inside each block."""

from __future__ import annotations

from dataclasses import dataclass

from ....nodes.document import Block, Graph, UserBlock
from ....nodes.document.blocks import is_ensemble
from ....nodes.lowering import Analysis


@dataclass(frozen=True)
class PortAddress:
    """A port of a node in the open place."""

    node: str
    name: str
    is_output: bool


@dataclass(frozen=True)
class Place:
    """A graph that the canvas can show: the top level, or the body of one use of a block."""

    graph: Graph
    prefix: str = ""
    """With a node's id after it, that node's path."""
    owner: str = ""
    """The path of the block's own node."""
    block: Block | None = None
    """None at the top level and in a built-in layer."""
    repeat: int = 1
    repeats: int = 1
    """Which of the block's repeats or members this is, and how many there are."""
    is_member: bool = False

    @property
    def editable(self) -> bool:
        """Whether the user may edit here. The inside of a built-in layer is read-only."""
        return self.block is not None or not self.prefix


def trail_to(root: Graph, analysis: Analysis, prefix: str) -> list[Place]:
    """Return the places from the top level down to `prefix`, as far as they exist."""
    trail, parts = [Place(root)], prefix.split("/")[:-1]
    while parts and (node := trail[-1].graph.nodes.get(parts.pop(0))):
        path, block = trail[-1].prefix + node.id, root.registry.block(node.type)
        if (body := block.body if block else analysis.bodies.get(path)) is None:
            break
        settings = root.registry[node.type].parse_leniently(analysis.resolved.get(path, node.settings))
        repeats = settings.copies if isinstance(settings, UserBlock) else 1
        numbered = parts and parts[0].isdecimal() and (repeats > 1 or parts[0] not in body.nodes)
        repeat = min(int(parts.pop(0)), repeats) if numbered else 1
        inner = f"{path}/{repeat}/" if repeats > 1 else f"{path}/"
        trail.append(Place(body, inner, path, block, repeat, repeats, is_ensemble(settings)))
    return trail
