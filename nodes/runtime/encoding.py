"""Applying fitted preprocessing: from raw columns to the arrays that a network takes.

A column of numbers or dates is a float array with NaN for blanks; one of categories or text is `Categorical`; one of
images is samples×height×width×channels.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .schema import Field
from .steps import Step

_BLOCK_VALUES, _MIN_BLOCK_ROWS = 2**20, 1024


def encode(
    steps: Sequence[Step], columns: Mapping[str, Any], dtype: Any, each: Callable[..., Any] = map
) -> NDArray[Any]:
    """Apply the steps, and put their results side by side. `each` may spread blocks of rows over threads."""
    encoders = [step.encoder(columns[step.column], dtype) for step in steps]
    if len(encoders) == 1:
        only = encoders[0](slice(None))
        return only.astype(dtype) if only.dtype == bool else only
    if len(columns[steps[0].column]) <= _MIN_BLOCK_ROWS:
        with np.errstate(over="ignore"):  # It shows in the loss.
            parts = [encoder(slice(None)) for encoder in encoders]
            return np.ascontiguousarray(np.concatenate(parts, axis=1), dtype)
    edges = np.cumsum([0, *(encoder(slice(0)).shape[1] for encoder in encoders)])
    result = np.empty((len(columns[steps[0].column]), edges[-1]), dtype)
    count = max(_MIN_BLOCK_ROWS, _BLOCK_VALUES // max(1, result.shape[1]))

    def fill(start: int) -> None:
        # Written column by column, the result would be strided through once for each.
        rows = slice(start, start + count)
        block = np.empty((result.shape[1], len(result[rows]) + 16), dtype)[:, :-16]
        with np.errstate(over="ignore"):  # It shows in the loss.
            for encoder, left, right in zip(encoders, edges, edges[1:], strict=False):
                block[left:right] = encoder(rows).T
        result[rows] = block.T

    list(each(fill, range(0, len(result), count)))
    return result


def encode_field(
    field: Field, columns: Mapping[str, Any], dtype: Any, each: Callable[..., Any] = map
) -> dict[str, NDArray[Any]]:
    """Encode what a field gives to a batch: its port and, for padded sequences, `PORT:lengths`."""
    encoded = encode(field.steps, columns, dtype, each)
    if field.has_lengths:
        return {field.port: encoded, f"{field.port}:lengths": field.input_steps[0].lengths(encoded)}
    return {field.port: encoded}
