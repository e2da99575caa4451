"""The panels round the canvas."""

from .data import DataPanel
from .node import NodePanel
from .outline import OutlinePanel
from .palette import PalettePanel
from .rows import RowsPage
from .status import StatusBar
from .toolbar import Toolbar
from .training import TrainingPanel
from .welcome import Welcome

__all__ = [
    "DataPanel",
    "NodePanel",
    "OutlinePanel",
    "PalettePanel",
    "RowsPage",
    "StatusBar",
    "Toolbar",
    "TrainingPanel",
    "Welcome",
]
