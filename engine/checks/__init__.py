"""The case table, and the checks that run on it: in the tests, and on a user's machine through `doctor`."""

from .cases import CASES
from .runner import Case, CaseRun, compare_backends, difference, gradient_error, self_test

__all__ = ["CASES", "Case", "CaseRun", "compare_backends", "difference", "gradient_error", "self_test"]
