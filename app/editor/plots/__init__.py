"""The live plots."""

from .activations import ActivationsPanel
from .curves import CurvesPanel

__all__ = ["ActivationsPanel", "CurvesPanel"]
