"""The values that weights start from."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph import ops, random


def starting_values(state: ops.State, seed: int) -> NDArray[Any]:
    """Return a state's initial array, which depends only on its initializer, its name and the seed."""
    rule, shape = state.initializer, state.shape
    if not rule.spread:
        return np.full(shape, rule.centre)
    if rule.form == "identity":
        values = np.zeros(shape)
        values[tuple((size - 1) // 2 for size in shape[:-2])] = np.eye(shape[-2], shape[-1])
    elif rule.form == "uniform":
        values = 2 * random.uniform(seed, state.name, math.prod(shape)).reshape(shape) - 1
    else:
        values = random.normal(seed, state.name, math.prod(shape)).reshape(-1, shape[-1])
        if rule.form == "orthogonal":
            left, _, right = np.linalg.svd(values, full_matrices=False)
            values = left @ right
    return rule.centre + rule.spread * values.reshape(shape)
