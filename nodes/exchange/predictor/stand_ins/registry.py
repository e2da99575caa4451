"""Calling a reference kernel with no op and no buffers."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any

import numpy as np


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function(op, array module, *arrays)` callable as `function(*arrays, **settings)`.

    Its results get the precision of the arrays, and the `shape` if there is such a setting.
    """

    @wraps(function)
    def call(*arrays: Any, precision: Any = None, **settings: Any) -> Any:
        found = function(SimpleNamespace(**settings), np, *arrays)
        precision = precision or next((array.dtype for array in arrays if array.dtype.kind == "f"), None)
        results = [np.asarray(result) for result in (found if isinstance(found, tuple) else [found])]
        results = [np.asarray(result, precision if result.dtype.kind == "f" else None) for result in results]
        if "shape" in settings:
            results[0] = np.broadcast_to(results[0], settings["shape"])
        return results if len(results) > 1 else results[0]

    return call
