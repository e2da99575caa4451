"""Applying fitted preprocessing: from raw columns to the arrays that a network takes.

A column of numbers or dates is a float array with NaN for blanks; one of categories or text is `Categorical`; one of
images is samples×height×width×channels.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Categorical
from .inputs.categories import OneHot
from .inputs.dates import CYCLES, Date
from .inputs.images import Pixels
from .inputs.numbers import Number, Scaled
from .inputs.series import Calendar
from .inputs.tensors import Values
from .inputs.text import FIRST_TOKEN, PADDING, UNKNOWN, Tokens, number_token, tokenize
from .labels import label_indices, split_labels
from .schema import AnyStep
from .target_steps import ClassIndex, Labels, Mask, Weight, mask_indices

_BLOCK_VALUES = 2**20


def _token_ids(step: Tokens, texts: Sequence[str]) -> NDArray[np.int32]:
    known = {token: place for place, token in enumerate(step.vocabulary, start=FIRST_TOKEN)}
    ids = np.full((len(texts), step.length), PADDING, np.int32)
    for row, text in enumerate(texts):
        found = tokenize(text, step.unit, step.lowercase)[: step.length]
        ids[row, : len(found)] = [known.get(token) or known.get(number_token(token), UNKNOWN) for token in found]
    return ids


def _by_label(step: AnyStep, labels: Sequence[str]) -> NDArray[Any]:
    """The result for each of the different strings of a column."""
    match step:
        case ClassIndex():
            return label_indices(labels, step.classes)
        case Labels():
            hot = np.zeros((len(labels), len(step.classes) + 1), bool)
            parts = [split_labels(cell) for cell in labels]
            rows = np.repeat(np.arange(len(labels)), list(map(len, parts)))
            hot[rows, label_indices((label for found in parts for label in found), step.classes)] = True
            return hot[:, :-1]
        case Tokens():
            return _token_ids(step, labels)
    raise ValueError(f"Unknown preprocessing step {step.step!r} for text.")


def _waves(seconds: NDArray[Any], periods: Sequence[float]) -> list[NDArray[Any]]:
    angles = 2 * np.pi * seconds[:, None] / np.array(periods)
    return [np.sin(angles), np.cos(angles)]


def _standardised(step: Scaled, values: NDArray[Any]) -> NDArray[Any]:
    if step.fence and step.low is not None and step.high is not None:
        values = np.where(values < step.fence[0], step.low, values)
        values = np.where(values > step.fence[1], step.high, values)
    return np.asarray((values - step.mean) / step.scale)


def _with_blank_flag(step: Scaled, features: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([features, np.isnan(values)]) if step.flags_blanks else features


def _of_numbers(step: AnyStep, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    match step:
        case Number():
            scaled = _standardised(step, values).astype(dtype)
            scaled[np.isnan(scaled)] = 0
            return _with_blank_flag(step, scaled[:, None], values)
        case Weight():
            return np.asarray(np.nan_to_num(values / step.mean, nan=1.0), dtype)
        case Date():
            features = [_standardised(step, values), *_waves(values, list(CYCLES.values()))]
            return _with_blank_flag(step, np.asarray(np.nan_to_num(np.column_stack(features)), dtype), values)
        case Calendar():
            periods = [CYCLES[cycle] / times for cycle in step.cycles for times in (1, 2)]
            return np.asarray(np.column_stack(_waves(values, periods)), dtype)
        case Pixels():
            pixels = np.array(values, dtype)
            if values.dtype == np.uint8 and step.white != 255:
                pixels *= step.white / 255
            pixels -= step.mean
            pixels /= step.scale
            return pixels
        case Values():
            return np.asarray(values, dtype)
        case Mask():
            return mask_indices(step, values).clip(0)
    raise ValueError(f"Unknown preprocessing step {step.step!r} for numbers.")


Encoder = Callable[[Any], NDArray[Any]]
"""Gives a step's result for some rows, chosen by a slice or by their indices."""


def _one_hot_encoder(step: OneHot, column: Categorical) -> Encoder:
    places, width = label_indices(column.labels, step.categories), len(step.categories)
    if step.flags_blanks:
        places[np.array([label == "" for label in column.labels], bool)] = width
        width += 1
    features = np.arange(width, dtype=np.int32)
    return lambda rows: np.asarray(places[column.codes[rows]][:, None] == features)


def encoder_for(step: AnyStep, column: Any, dtype: Any) -> Encoder:
    if not isinstance(column, Categorical):
        return lambda rows: _of_numbers(step, column[rows], dtype)
    if isinstance(step, OneHot):
        return _one_hot_encoder(step, column)
    table = _by_label(step, column.labels)
    return lambda rows: table.take(column.codes[rows], axis=0)


def encode(
    steps: Sequence[AnyStep], columns: Mapping[str, Any], dtype: Any, each: Callable[..., Any] = map
) -> NDArray[Any]:
    """The results of all steps, side by side. `each` may spread blocks of rows over threads."""
    encoders = [encoder_for(step, columns[step.column], dtype) for step in steps]
    if len(encoders) == 1:
        only = encoders[0](slice(None))
        return only.astype(dtype) if only.dtype == bool else only
    edges = np.cumsum([0, *(encoder(slice(0)).shape[1] for encoder in encoders)])
    result = np.empty((len(columns[steps[0].column]), edges[-1]), dtype)
    count = max(1024, _BLOCK_VALUES // max(1, result.shape[1]))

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
