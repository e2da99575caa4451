"""What node types are made of.

- `node_type` has the base classes and ports, and `learning` those of nodes with weights.
- `settings` declares and validates settings, `expressions` evaluates formulas in them, and `training` has a graph's
  training settings.
- `builder` has what a node's `build` works with, and `wire_types` the types on wires and their conflicts.
"""

from .builder import Builder, Signal, aligned, axes_for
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
from .wire_types import (
    FLAT,
    IMAGE,
    SEQUENCE,
    Conflict,
    ImageTooSmall,
    NeedsEmbedding,
    ShapeConflict,
    ShapeMismatch,
    Sizes,
    WireType,
    WrongShape,
    as_conflict,
)

__all__ = [
    "FLAT",
    "FOLLOW_TARGET",
    "IMAGE",
    "SEQUENCE",
    "Builder",
    "Conflict",
    "DataNode",
    "DataPath",
    "Family",
    "ImageTooSmall",
    "InitializerName",
    "Integers",
    "Layer",
    "Learner",
    "LossNode",
    "Names",
    "NeedsEmbedding",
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
    "ShapeMismatch",
    "Signal",
    "Sizes",
    "TrainingSettings",
    "Width",
    "WireType",
    "WrongShape",
    "aligned",
    "as_conflict",
    "axes_for",
    "pair_text",
    "setting",
]
