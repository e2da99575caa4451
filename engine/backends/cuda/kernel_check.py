"""Comparing each kernel with its reference kernel on the host, before it is trusted.

Ops are compared one by one, from the same inputs. Over a whole step, ReLUs that flip at a rounding error would make
the gradients of a deep network differ, however right its kernels are.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...graph import Op, ops
from ...graph.ops.updates import Update
from ..backend import Array, Backend, Step
from ..reference import KERNELS

_TOLERANCE = 0.02
"""Relative to the norm of a result, or of the change to a stored array."""
_ROUNDING = 2**-22
"""Relative to a stored array, whose change may be little more than its last bits."""
_FLUSHED = 1e-30
"""The GPU flushes subnormal numbers to 0."""
_NUDGE = 1e-4
"""A sum whose terms cancel is all rounding error. It may differ by what changing its inputs by this fraction does."""
_UPDATED_NUMBERS = 2**16
"""An optimiser treats all numbers alike, so it is checked on the first few."""

TunedBinder = Callable[[Op, Sequence[Array], Sequence[Array]], Step | None]


def _norm(values: NDArray[Any]) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).sum()))


def _reference(op: Op, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Return the op's outputs or, if it works in place, its inputs afterwards."""
    if op.writes_state:
        changed = [values.copy() for values in inputs]
        KERNELS[type(op)](op, np, *changed)
        return changed
    results = KERNELS[type(op)](op, np, *inputs)
    return [np.asarray(result) for result in (results if isinstance(results, tuple) else (results,))]


def _nudged(values: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    if values.dtype.kind != "f":
        return values
    return np.asarray(values * (1 + _NUDGE * random.standard_normal(values.shape, np.float32)))


def _agrees(op: Op, inputs: Sequence[NDArray[Any]], found: Sequence[NDArray[Any]]) -> bool:
    """Return whether these are the op's results. A reference that overflows proves nothing."""
    expected, nudged = _reference(op, inputs), None
    for at, (result, wanted) in enumerate(zip(found, expected, strict=True)):
        # Whole numbers that come beside a result say where its maxima lie, and rounding decides between ties.
        if not np.isfinite(wanted).all() or (at > 0 and result.dtype.kind != "f"):
            continue
        error = _norm(result - wanted)
        if op.writes_state:
            if not error <= _TOLERANCE * _norm(wanted - inputs[at]) + _ROUNDING * _norm(wanted) + _FLUSHED:
                return False
            continue
        leeway = _TOLERANCE * _norm(wanted) + _FLUSHED
        if error <= leeway:
            continue
        if nudged is None:
            random = np.random.default_rng(0)
            nudged = _reference(op, [_nudged(values, random) for values in inputs])
        if not error <= leeway + _norm(nudged[at] - wanted):
            return False
    return True


class KernelCheck:
    """Checks a back end's `tuned` kernels, and remembers which have passed."""

    def __init__(self, backend: Backend, tuned: TunedBinder) -> None:
        self._backend, self._tuned = backend, tuned
        self._passed: set[object] = set()

    def run(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Run the op and, if it is new, check it. Stored arrays are changed in copies only."""
        backend = self._backend
        if backend.notices:
            return
        if isinstance(op, Update) and not isinstance(op, ops.LimitNorm):
            inputs = [array[:_UPDATED_NUMBERS] for array in inputs]
        if op.writes_state:
            inputs = [array.copy() for array in inputs]
        written, tuned = inputs if op.writes_state else outputs, self._tuned(op, inputs, outputs)
        key = (
            replace(op, origins=()) if isinstance(op, ops.Group | ops.Batched) else op,
            tuple(array.shape for array in inputs),
        )
        if tuned is None or key in self._passed:
            (tuned or Backend.bind(backend, op, inputs, outputs))()
            return
        given = [backend.download(array) for array in inputs]
        try:
            tuned()
        except MemoryError:
            raise
        except Exception as error:
            backend.wait()  # It raises if the GPU itself is lost.
            fault = f"failed ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
        else:
            if _agrees(op, given, [backend.download(array) for array in written]):
                self._passed.add(key)
                return
            fault = "gave different results from the reference"
        backend.notices.append(
            f"The GPU's kernel for {type(op).__name__} {fault}. The slower reference kernels are used instead."
        )
