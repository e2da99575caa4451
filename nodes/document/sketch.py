"""Composite layers: built-in blocks, which draw their graph from their settings and input shapes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..declaration import Registry, WireType
from .blocks import BlockInput, BlockOutput, Container
from .edits import AddNode
from .graph import Graph, Node, Wire
from .layout import tidy


@dataclass(frozen=True)
class Link:
    """A node's first output. `link["weights"]` is another of that node's."""

    node: str
    port: str

    def __getitem__(self, port: str) -> Link:
        return Link(self.node, port)


@dataclass(frozen=True)
class Given(Link):
    """One of the composite's own inputs, whose type is known."""

    type: WireType

    @property
    def width(self) -> int:
        return self.type.shape[-1]


class Sketch:
    def __init__(self, registry: Registry) -> None:
        self.graph = Graph(registry)
        self.plan = ""
        """Where the nodes lie, as `tidy` takes it, for a graph that it would tangle."""

    def add(self, type_name: str, name: str, /, *inputs: Link, **settings: Any) -> Link:
        """The name becomes part of the weights' names, so a released one must not change."""
        kind = self.graph.registry[type_name]
        configured = kind.parse(settings)
        plain = {key: list(value) if isinstance(value, tuple) else value for key, value in settings.items()}
        changed = {
            key: value for key, value in plain.items() if getattr(configured, key) != kind.declared()[key].default
        }
        self.graph.apply(AddNode(Node(name, type_name, changed)))
        for link, port in zip(inputs, configured.input_ports(), strict=True):
            self.graph.link(Wire(link.node, link.port, name, port.name))
        return Link(name, next((port.name for port in configured.output_ports()), ""))


class Composite(Container):
    """A layer that is a graph of smaller ones, which the user can open."""

    def draw(self, sketch: Sketch, *inputs: Any, **_: Any) -> Link | Mapping[str, Link]:
        """Add the nodes, given a `Given` for each input port. Raise GradwireError if those do not fit."""
        raise NotImplementedError

    def body(self, registry: Registry, inputs: tuple[WireType, ...]) -> Graph:
        sketch, given = Sketch(registry), []
        for port, wire in zip(self.input_ports(), inputs, strict=True):
            given.append(Given(sketch.add(BlockInput.name, port.name).node, "output", wire))
        drawn = self.draw(sketch, *given)
        for port in self.output_ports():
            sketch.add(BlockOutput.name, port.name, drawn if isinstance(drawn, Link) else drawn[port.name])
        sketch.graph.apply(tidy(sketch.graph, plan=sketch.plan))
        return sketch.graph
