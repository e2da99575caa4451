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
class PortRef:
    """A reference to a node's output port in a Sketch. `ref["weights"]` refers to another output of the same node."""

    node: str
    port: str

    def __getitem__(self, port: str) -> PortRef:
        return PortRef(self.node, port)


@dataclass(frozen=True)
class Given(PortRef):
    """An input of a composite layer, as `draw` gets it. Pass it to `sketch.add` like any other output.

    Attributes:
        type: The type on the wire. `type.shape` leaves out the batch.
    """

    type: WireType

    @property
    def width(self) -> int:
        """The size of the last axis: the number of features or channels."""
        return self.type.shape[-1]


class Sketch:
    """The graph that a composite layer draws. `Composite.draw` gets an empty one.

    Example:
        hidden = sketch.add("dense", "hidden", x, units=32, activation="relu")
        return sketch.add("dense", "out", hidden, units=x.width)
    """

    def __init__(self, registry: Registry) -> None:
        self.graph = Graph(registry)
        self.plan = ""
        """Where the nodes lie, as `tidy` takes it, for a graph that it would tangle."""

    def add(self, type_name: str, name: str, /, *inputs: PortRef, **settings: Any) -> PortRef:
        """Add a node, and wire up its inputs.

        Args:
            type_name: The node's type, such as "dense".
            name: Its id within the layer. It becomes part of the weights' names, so a released one must not change.
            *inputs: What feeds each of its input ports, in order.
            **settings: Its settings.

        Returns:
            Its first output. Index that with a port's name for another.

        Raises:
            GradwireError: If a setting is not valid.
        """
        kind = self.graph.registry[type_name]
        configured = kind.parse(settings)
        plain = {key: list(value) if isinstance(value, tuple) else value for key, value in settings.items()}
        changed = {
            key: value for key, value in plain.items() if getattr(configured, key) != kind.declared()[key].default
        }
        self.graph.apply(AddNode(Node(name, type_name, changed)))
        for link, port in zip(inputs, configured.input_ports(), strict=True):
            self.graph.link(Wire(link.node, link.port, name, port.name))
        return PortRef(name, next((port.name for port in configured.output_ports()), ""))


class Composite(Container):
    """The base of layers that are a graph of other nodes, which the user can open.

    Subclasses write `draw` instead of `build`. They have the settings of a `Learner`, which apply to all nodes within.

    Example:
        class Bottleneck(Composite):
            '''Narrows the features, and widens them again.'''

            name = "bottleneck"
            title = "Bottleneck"
            family = Family.DENSE

            def draw(self, sketch, x):
                narrow = sketch.add("dense", "down", x, units=8, activation="relu")
                return sketch.add("dense", "up", narrow, units=x.width)
    """

    def draw(self, sketch: Sketch, *inputs: Any, **_: Any) -> PortRef | Mapping[str, PortRef]:
        """Add the layer's nodes to a sketch.

        Args:
            sketch: The graph to draw in.
            *inputs: A `Given` for each input port.

        Returns:
            The result of `sketch.add` that is the output or, with several outputs, a dictionary of them by port name.

        Raises:
            GradwireError: If the inputs do not fit. The message is shown on the node.
        """
        raise NotImplementedError

    def body(self, registry: Registry, inputs: tuple[WireType, ...]) -> Graph:
        """Return the layer's graph for `inputs` of these types, laid out and with the node types of `registry`."""
        sketch, given = Sketch(registry), []
        for port, wire in zip(self.input_ports(), inputs, strict=True):
            given.append(Given(sketch.add(BlockInput.name, port.name).node, "output", wire))
        drawn = self.draw(sketch, *given)
        for port in self.output_ports():
            sketch.add(BlockOutput.name, port.name, drawn if isinstance(drawn, PortRef) else drawn[port.name])
        sketch.graph.apply(tidy(sketch.graph, plan=sketch.plan))
        return sketch.graph
