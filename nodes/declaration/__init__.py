"""What a node type, its settings, its ports and its builder are."""

from .builder import FLAT, IMAGE, SEQUENCE, Builder, Signal, WireType, aligned, axes_for
from .learning import InitializerName, Layer, Learner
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
    "DataNode",
    "DataPath",
    "Family",
    "InitializerName",
    "Integers",
    "Layer",
    "Learner",
    "LossNode",
    "Names",
    "NodeType",
    "Numbers",
    "OutputNode",
    "Pair",
    "Port",
    "Ports",
    "Quantiles",
    "Registry",
    "SettingInfo",
    "Settings",
    "SettingsError",
    "Signal",
    "TrainingSettings",
    "Width",
    "WireType",
    "aligned",
    "axes_for",
    "pair_text",
    "setting",
]
