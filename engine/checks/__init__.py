"""Checks of the ops and kernels, which run in the tests and on a user's machine through `doctor`.

`cases` is the table of cases. `runner` compares back ends with the reference, and gradients with finite differences.
"""

from .cases import CASES
from .runner import Case, CaseRun, compare_backends, difference, gradient_error, self_test

__all__ = ["CASES", "Case", "CaseRun", "compare_backends", "difference", "gradient_error", "self_test"]
