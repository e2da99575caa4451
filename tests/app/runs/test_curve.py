"""Smoothing and thinning a long curve."""

import numpy as np
import pytest

from gradwire.app.runs.curve import CurveData

pytestmark = pytest.mark.slow


def test_smoothing_is_flat_on_a_constant_and_a_spike_stays_in_view():
    series = CurveData()
    series.extend(100_000, np.full(100_000, 1e-4))
    assert series.smoothed(160, 25)[1] == pytest.approx(1e-4)
    series.extend(100_003, [1e-4, 5.0, 1e-4])
    _, values = series.peaks(300)
    assert (len(values), values.max()) == (600, 5.0)
