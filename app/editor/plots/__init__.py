"""The live plots."""

from .activations import ActivationsPanel
from .curves import CurvesPanel
from .evaluation import EvaluationPage
from .samples import SamplesPage

__all__ = ["ActivationsPanel", "CurvesPanel", "EvaluationPage", "SamplesPage"]
