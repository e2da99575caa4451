"""Applying fitted preprocessing. This module needs NumPy alone, so that it can travel with a model.

A column of numbers is a float array with NaN for blanks; one of categories holds strings, "" for blanks; one of
images is samples×height×width×channels.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _indices(values: NDArray[Any], known: Sequence[str]) -> NDArray[np.int32]:
    """Each value's place among the known ones, or -1."""
    places = {name: place for place, name in enumerate(known)}
    return np.fromiter((places.get(value, -1) for value in values), np.int32, len(values))


def apply_step(step: Mapping[str, Any], values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    match step["step"]:
        case "number":
            scaled = (values - step["mean"]) / step["scale"]
            return np.where(np.isnan(scaled), 0, scaled).astype(dtype)[:, None]
        case "one_hot":
            hot = _indices(values, step["categories"])[:, None] == np.arange(len(step["categories"]))
            return np.asarray(hot, dtype)
        case "pixels":
            pixels = np.array(values, dtype)
            pixels -= step["mean"]
            pixels /= step["scale"]
            return pixels
        case "class_index":
            return _indices(values, step["classes"])
    raise ValueError(f"Unknown preprocessing step {step['step']!r}.")


def encode(steps: Sequence[Mapping[str, Any]], columns: Mapping[str, NDArray[Any]], dtype: Any) -> NDArray[Any]:
    """The results of all steps, side by side."""
    parts = [apply_step(step, columns[step["column"]], dtype) for step in steps]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
