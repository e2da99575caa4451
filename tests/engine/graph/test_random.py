"""The counter-based random number generator."""

import numpy as np
import pytest

from gradwire.engine.graph import random


def test_draws_are_uniform_and_independent_across_seed_stream_and_step():
    keys = [(0, "a", 0), (1, "a", 0), (0, "b", 0), (0, "a", 1)]
    samples = np.array(
        [random.bits(np, random.key_for(seed, step), stream, 100_000) / 2**32 for seed, stream, step in keys]
    )
    shifted = np.roll(samples[:1], 1)
    assert np.abs(np.corrcoef(np.vstack([samples, shifted])) - np.eye(5)).max() < 0.015
    assert np.abs(np.histogram(samples, 20, (0, 1))[0] / 20_000 - 1).max() < 0.03
    normal = random.normal(0, "n", 100_000)
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.01)
