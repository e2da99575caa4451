"""Lookups, masks and pooling over steps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...graph import ops
from .arithmetic import rows
from .registry import kernel


def sum_into_rows(xp: Any, values: Any, places: Any, count: int) -> Any:
    """Scatter-add: row i of the result is the sum of the rows of `values` whose index is i.

    It takes differences of cumulative sums, since `add.at` adds in no fixed order on a GPU.
    """
    order = xp.argsort(places)
    running = xp.cumsum(values.take(order, axis=0), axis=0, dtype=np.float64)
    running = xp.concatenate([xp.zeros((1, values.shape[1]), np.float64), running], axis=0)
    edges = running.take(xp.searchsorted(places.take(order), xp.arange(count + 1, dtype=places.dtype)), axis=0)
    return edges[1:] - edges[:-1]


@kernel(ops.Lookup)
def lookup(op: ops.Lookup, xp: Any, table: Any, indices: Any) -> Any:
    return table.take(indices, axis=0)


@kernel(ops.LookupGradient)
def lookup_gradient(op: ops.LookupGradient, xp: Any, upstream: Any, indices: Any) -> Any:
    return sum_into_rows(xp, rows(upstream), indices.reshape(-1), op.shape[0])


def _steps(xp: Any, count: int) -> Any:
    return xp.arange(count, dtype=np.int32)[:, None]


@kernel(ops.StepMask)
def step_mask(op: ops.StepMask, xp: Any, lengths: Any) -> Any:
    mask = (_steps(xp, op.steps) < lengths[:, None, None]).astype(np.float64)
    return mask / lengths[:, None, None] if op.mean else mask


@kernel(ops.WindowCount)
def window_count(op: ops.WindowCount, xp: Any, lengths: Any) -> Any:
    return xp.maximum((lengths - op.needed) // op.stride + 1, 1)


@kernel(ops.MaxOverSteps)
def max_over_steps(op: ops.MaxOverSteps, xp: Any, x: Any, lengths: Any = None) -> tuple[Any, Any]:
    if lengths is not None:
        x = xp.where(_steps(xp, x.shape[1]) < lengths[:, None, None], x, -math.inf)
    return x.max(axis=1), x.argmax(axis=1)


@kernel(ops.MaxOverStepsGradient)
def max_over_steps_gradient(op: ops.MaxOverStepsGradient, xp: Any, upstream: Any, winners: Any) -> Any:
    return xp.where(_steps(xp, op.shape[1]) == winners[:, None], upstream[:, None], 0)
