"""What a node type, its settings, its ports and its builder are."""

from .builder import FLAT, IMAGE, Builder, Signal, WireType
from .node_type import DataNode, Family, LossNode, NodeType, OutputNode, Port, Ports, Registry
from .settings import (
    FOLLOW_TARGET,
    DataPath,
    Names,
    Pair,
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
