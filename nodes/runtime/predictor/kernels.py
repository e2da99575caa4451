"""Running one op on NumPy arrays, with no Program and no buffers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ....engine.backends.reference import KERNELS
from ....engine.graph import Op


def run(op: Op, *arrays: NDArray[Any], precision: DTypeLike | None = None) -> Any:
    """Apply an op's reference kernel, and return its result or a list of them.

    Floats come out in the precision of the arrays, or in `precision` if that is given.
    """
    found = KERNELS[type(op)](op, np, *arrays)
    precision = precision or next((array.dtype for array in arrays if array.dtype.kind == "f"), None)
    results = [np.asarray(result) for result in (found if isinstance(found, tuple) else [found])]
    results = [np.asarray(result, precision if result.dtype.kind == "f" else None) for result in results]
    if hasattr(op, "shape"):  # A kernel may leave it to its caller to broadcast the result.
        results[0] = np.broadcast_to(results[0], op.shape)
    return results if len(results) > 1 else results[0]
