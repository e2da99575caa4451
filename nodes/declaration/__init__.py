"""What node types are made of.

- `node_type` has the base classes and ports, and `learning` those of nodes with weights.
- `settings` declares and validates settings, `expressions` evaluates formulas in them, and `training` has a graph's
  training settings.
- `builder` has what a node's `build` works with, and `wire_types` the types on wires and their conflicts.
"""

from .builder import FLAT, IMAGE, SEQUENCE, Builder, Signal, WireType, aligned, axes_for
from .conflicts import Conflict, Disagreement, Misfit, ShapeConflict, Sizes, TooSmall, Unembedded, conflicting
from .learning import InitializerName, Layer, Learner, Pretrained
from .node_type import DataNode, Family, LossNode, NodeType, OutputNode, Port, Ports, Registry
from .settings import (
    FOLLOW_TARGET,
    DataPath,
    Integers,
    Names,
    Numbers,
    Pair,
    Quantiles,
    SettingInfo,
    Settings,
    SettingsError,
    Width,
    pair_text,
    setting,
)
from .training import TrainingSettings

__all__ = [
    "FLAT",
    "FOLLOW_TARGET",
    "IMAGE",
    "SEQUENCE",
    "Builder",
    "Conflict",
    "DataNode",
    "DataPath",
    "Disagreement",
    "Family",
    "InitializerName",
    "Integers",
    "Layer",
    "Learner",
    "LossNode",
    "Misfit",
    "Names",
    "NodeType",
    "Numbers",
    "OutputNode",
    "Pair",
    "Port",
    "Ports",
    "Pretrained",
    "Quantiles",
    "Registry",
    "SettingInfo",
    "Settings",
    "SettingsError",
    "ShapeConflict",
    "Signal",
    "Sizes",
    "TooSmall",
    "TrainingSettings",
    "Unembedded",
    "Width",
    "WireType",
    "aligned",
    "axes_for",
    "conflicting",
    "pair_text",
    "setting",
]
