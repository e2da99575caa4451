"""The sparse parts of text networks: lookups, and the maximum over steps."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from ..reference.arithmetic import rows
from .jit import Kernel, share
from .site import ELEMENT, Site, tuned
from .vectors import clear


@Kernel
def _lookup(task: int, tasks: int, table: Array, indices: Array, out: Array) -> None:
    first, last = share(len(indices), task, tasks)
    for place in range(first, last):
        source, target = table[min(max(indices[place], 0), len(table) - 1)], out[place]
        for feature in range(len(target)):
            target[feature] = source[feature]


@Kernel
def _lookup_gradient(task: int, tasks: int, upstream: Array, indices: Array, out: Array) -> None:
    # Each task owns some rows of the table, so the order of the sums does not depend on the threads.
    first, last = share(len(out), task, tasks)
    for row in range(first, last):
        clear(out[row])
    for place in range(len(indices)):
        if first <= indices[place] < last:
            source, target = upstream[place], out[indices[place]]
            for feature in range(len(target)):
                target[feature] += source[feature]


@Kernel
def _max_over_steps(task: int, tasks: int, x: Array, lengths: Array, out: Array, winners: Array) -> None:
    first, last = share(len(x), task, tasks)
    for sample in range(first, last):
        best, winner = out[sample], winners[sample]
        for feature in range(len(best)):
            best[feature], winner[feature] = x[sample, 0, feature], 0
        for step in range(1, min(lengths[sample], x.shape[1])):
            values = x[sample, step]
            for feature in range(len(best)):
                value = values[feature]
                wins = (value > best[feature]) | (value != value)
                best[feature] = value if wins else best[feature]
                winner[feature] = step if wins else winner[feature]


@Kernel
def _max_over_steps_gradient(task: int, tasks: int, upstream: Array, winners: Array, out: Array) -> None:
    first, last = share(len(out), task, tasks)
    for sample in range(first, last):
        for step in range(out.shape[1]):
            clear(out[sample, step])
        for feature in range(out.shape[2]):
            out[sample, winners[sample, feature], feature] = upstream[sample, feature]


@tuned(ops.Lookup)
def lookup(op: ops.Lookup, site: Site, table: Array, indices: Array, out: Array) -> Step:
    return site.step(_lookup, site.tasks(ELEMENT * out.size, indices.size), table, indices.reshape(-1), rows(out))


@tuned(ops.LookupGradient)
def lookup_gradient(op: ops.LookupGradient, site: Site, upstream: Array, indices: Array, out: Array) -> Step:
    tasks = site.tasks(ELEMENT * out.size, len(out))
    return site.step(_lookup_gradient, tasks, rows(upstream), indices.reshape(-1), out)


@tuned(ops.MaxOverSteps)
def max_over_steps(op: ops.MaxOverSteps, site: Site, x: Array, *others: Array) -> Step:
    lengths = others[0] if len(others) == 3 else np.full(len(x), x.shape[1], np.int32)
    return site.step(_max_over_steps, site.tasks(ELEMENT * x.size, len(x)), x, lengths, *others[-2:])


@tuned(ops.MaxOverStepsGradient)
def max_over_steps_gradient(
    op: ops.MaxOverStepsGradient, site: Site, upstream: Array, winners: Array, out: Array
) -> Step:
    return site.step(_max_over_steps_gradient, site.tasks(ELEMENT * out.size, len(out)), upstream, winners, out)
