"""The factors behind confidence intervals."""

import pytest

from gradwire.engine.metrics.intervals import student_factor


def test_students_factor_is_that_of_the_tables():
    assert [student_factor(degrees) for degrees in (1, 4, 30)] == pytest.approx([12.706, 2.776, 2.042], abs=1e-3)
