"""What a plug-in needs to declare a node type and to check it."""

from ...engine.errors import GradwireError
from ...engine.graph import ops
from ...nodes.declaration import Builder, Family, Layer, Learner, NodeType, Port, Signal, setting
from ...nodes.document import Composite, Given, Sketch
from ..authoring.node_check import check_node

__all__ = [
    "Builder",
    "Composite",
    "Family",
    "Given",
    "GradwireError",
    "Layer",
    "Learner",
    "NodeType",
    "Port",
    "Signal",
    "Sketch",
    "check_node",
    "ops",
    "setting",
]
