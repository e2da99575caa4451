"""Many runs of one graph: to cross-validate it, or to find the best settings or whether some nodes help."""

from .ablation import ablate
from .cross_validation import cross_validate
from .search import sweep

__all__ = ["ablate", "cross_validate", "sweep"]
