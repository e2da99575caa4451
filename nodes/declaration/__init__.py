"""What a node type, its settings, its ports and its builder are."""

from .builder import FLAT, IMAGE, SEQUENCE, Builder, Signal, WireType
from .node_type import DataNode, Family, LossNode, NodeType, OutputNode, Port, Ports, Registry
from .settings import (
    FOLLOW_TARGET,
    DataPath,
    Names,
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
    "LossNode",
    "Names",
    "NodeType",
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
    "pair_text",
    "setting",
]
