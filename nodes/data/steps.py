"""Applying fitted preprocessing. This module needs NumPy alone, so that it can travel with a model.

A column of numbers or dates is a float array with NaN for blanks; one of categories holds strings, "" for blanks;
one of images is samples×height×width×channels.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

CYCLES = {"year": 365.2425 * 86400, "week": 7 * 86400, "day": 86400}


def plain(label: str) -> str:
    """What the spellings of one label have in common. Single letters keep their case, which may be what counts."""
    bare = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".") or label
    return bare.casefold() if len(bare) > 1 else bare


def indices(values: NDArray[Any], known: Sequence[str]) -> NDArray[np.int32]:
    """Each value's place among the known ones, or -1."""
    places = {plain(name): place for place, name in enumerate(known)}
    exact = {name: place for place, name in enumerate(known)}
    found = {value: exact.get(value, places.get(plain(value), -1)) for value in set(values)}
    return np.fromiter(map(found.__getitem__, values), np.int32, len(values))


def apply_step(step: Mapping[str, Any], values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    match step["step"]:
        case "number":
            scaled = (values - step["mean"]) / step["scale"]
            return np.where(np.isnan(scaled), 0, scaled).astype(dtype)[:, None]
        case "date":
            angles = 2 * np.pi * values[:, None] / np.array(list(CYCLES.values()))
            features = np.column_stack([(values - step["mean"]) / step["scale"], np.sin(angles), np.cos(angles)])
            return np.asarray(np.nan_to_num(features), dtype)
        case "one_hot":
            hot = indices(values, step["categories"])[:, None] == np.arange(len(step["categories"]))
            return np.asarray(hot, dtype)
        case "pixels":
            pixels = np.array(values, dtype)
            pixels -= step["mean"]
            pixels /= step["scale"]
            return pixels
        case "class_index":
            return indices(values, step["classes"])
    raise ValueError(f"Unknown preprocessing step {step['step']!r}.")


def encode(steps: Sequence[Mapping[str, Any]], columns: Mapping[str, NDArray[Any]], dtype: Any) -> NDArray[Any]:
    """The results of all steps, side by side."""
    parts = [apply_step(step, columns[step["column"]], dtype) for step in steps]
    if len(parts) == 1:
        return parts[0]
    # Joining whole columns would stride through all of the result once for each.
    result = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), dtype)
    for start in range(0, len(result), 4096):
        result[start : start + 4096] = np.concatenate([part[start : start + 4096] for part in parts], axis=1)
    return result
