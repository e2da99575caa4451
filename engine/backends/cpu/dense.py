"""Matrix products, with bias and rectifier applied while the result is still in cache."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from ..reference.arithmetic import rows
from .blas import multiply
from .jit import Kernel, share
from .site import Site, tuned
from .vectors import bias_and_rectify

NO_BIAS = np.empty(0, np.float32)


@Kernel
def _product(
    task: int,
    tasks: int,
    a: Array,
    flip_a: bool,
    b: Array,
    flip_b: bool,
    bias: Array,
    slope: float,
    out: Array,
) -> None:
    top, bottom, left, right = 0, out.shape[0], 0, out.shape[1]
    # Each task packs all of one operand and its share of the other, so split the longer side.
    if bottom > right:
        top, bottom = share(bottom, task, tasks)
    else:
        left, right = share(right, task, tasks)
    a_part = a[:, top:bottom] if flip_a else a[top:bottom, 0 : a.shape[1]]
    b_part = b[left:right, 0 : b.shape[1]] if flip_b else b[:, left:right]
    multiply(a_part, flip_a, b_part, flip_b, out[top:bottom, left:right], 0.0)
    if len(bias):
        for row in range(top, bottom):
            bias_and_rectify(out[row][left:right], bias[left:right], slope)


def _bind(
    site: Site,
    a: Array,
    flip_a: bool,
    b: Array,
    flip_b: bool,
    out: Array,
    bias: Array = NO_BIAS,
    slope: float = 1,
) -> Step:
    a, b, out = rows(a), rows(b), rows(out)
    tasks = site.tasks(out.size * a.shape[0 if flip_a else 1], max(out.shape))
    return site.step(_product, tasks, a, flip_a, b, flip_b, bias, np.float32(slope), out)


@tuned(ops.Project)
def project(op: ops.Project, site: Site, x: Array, matrix: Array, out: Array) -> Step:
    return _bind(site, x, False, matrix, op.transposed, out)


@tuned(ops.FusedProject)
def fused_project(op: ops.FusedProject, site: Site, x: Array, matrix: Array, bias: Array, out: Array) -> Step:
    return _bind(site, x, False, matrix, op.product.transposed, out, bias, op.slope)


@tuned(ops.Outer)
def outer(op: ops.Outer, site: Site, left: Array, right: Array, out: Array) -> Step:
    return _bind(site, left, True, right, False, out)
