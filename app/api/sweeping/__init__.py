"""Many runs of one graph: to find the best settings, or whether some nodes help."""

from .ablation import ablate
from .search import sweep

__all__ = ["ablate", "sweep"]
