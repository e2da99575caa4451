"""Fitting the steps of targets and of row weights. An input kind fits its own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...numerals import counted
from ...runtime.columns import Categorical
from ...runtime.image_stack import ImageStack
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.labels import case_counts, normalize_label, split_labels
from ...runtime.target_steps import ClassIndex, Labels, Mask, Weight
from ...runtime.wording import listed
from ...storage.limits import MAX_CLASSES

_MAX_MASK_CLASSES = 200
_YES, _NO = ("1", "yes", "true", "y", "x", "t"), ("0", "no", "false", "n", "f", "")


def weight(column: str, values: NDArray[Any]) -> Weight:
    """Fit the step that brings the rows' weights to a mean of 1."""
    if not (mean := ScaledNumber.standardizing(column, values).mean) > 0:
        raise GradwireError(f'No training row has a weight above 0 in "{column}". Choose another column.')
    return Weight(column=column, mean=mean)


def _natural_order(label: str) -> tuple[bool, int, str]:
    numbered = re.fullmatch(r"-?[0-9]{1,18}", label) is not None
    return not numbered, int(label) if numbered else 0, label


def require_classes(column: str, count: int) -> None:
    """Refuse a target with too few or too many classes."""
    if not 2 <= count <= MAX_CLASSES:
        remedy = "Add rows of the other classes, or choose another target." if count == 1 else "Choose another target."
        raise GradwireError(
            f'The target "{column}" has {counted(count, "different value")}, but classification needs 2 to '
            f"{MAX_CLASSES:,}. {remedy}"
        )


def class_index(column: str, values: Categorical, names: Sequence[str] = ()) -> ClassIndex:
    """Fit the step for one class a row. `names` are shown for the labels 0, 1, 2, …"""
    counts = values.counts()
    classes = sorted(counts, key=_natural_order)
    require_classes(column, len(classes))
    by_number = {str(place): name for place, name in enumerate(names)}
    shown = tuple(by_number.get(label, label) for label in classes)
    shares = tuple(counts[label] / len(values) for label in classes)
    return ClassIndex(column=column, classes=tuple(classes), names=shown, shares=shares)


def labels(column: str, values: Categorical) -> Labels:
    """Fit the step for several labels a row. A column of yes and no is one label, named after it."""
    cells = values.counts()
    if all(cell.casefold() in _YES + _NO for cell in cells):
        yes = {cell: count for cell, count in cells.items() if cell.casefold() in _YES} or {"1": 0}
        if len(yes) == 1:
            return Labels(column=column, classes=tuple(yes), names=(column,), shares=(sum(yes.values()) / len(values),))
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    keeps_case = case_counts(Counter(label for cell in cells for label in split_labels(cell)))
    for cell in sorted(cells):
        spelt = [spellings.setdefault(normalize_label(label, keeps_case), label) for label in split_labels(cell)]
        counts.update(dict.fromkeys(spelt, cells[cell]))
    classes = tuple(sorted(counts, key=_natural_order))
    require_classes(column, len(classes))
    shares = tuple(counts[name] / len(values) for name in classes)
    return Labels(column=column, classes=classes, names=classes, shares=shares)


def mask(column: str, masks: ImageStack, names: Sequence[str] = ()) -> Mask:
    """Fit the step for a class at each pixel. `names` are shown for the masks' values, in rising order."""
    counts: Counter[int] = Counter()
    for chunk in masks.chunks():
        counts.update(dict(zip(*(part.tolist() for part in np.unique(chunk, return_counts=True)), strict=True)))
        if len(counts) > 256:
            break
    total, dark = counts.total(), sum(count for value, count in counts.items() if value < 128)
    extreme = sum(count for value, count in counts.items() if not 16 <= value < 240)
    # JPEG and smoothing blur the edges of a black and white mask into many greys.
    soft = len(counts) > 16 and max(counts) <= 255 and extreme > 0.8 * total and 0 < dark < total and counts[254] > 0
    if soft:
        counts = Counter({0: dark, 255: total - dark})
    values = sorted(counts)
    classes = tuple(f"#{value % 2**24:06x}" if value >= 2**24 else str(value) for value in values)
    if not 2 <= len(values) <= _MAX_MASK_CLASSES:
        raise GradwireError(
            f"The masks hold {'one value' if len(values) == 1 else 'too many values'} ({listed(classes, 4)}), but "
            f"need 2 to {_MAX_MASK_CLASSES}. Save them as PNG, with one exact colour or grey for each class."
        )
    return Mask(
        column=column,
        shape=(masks.shape[0], masks.shape[1]),
        values=tuple(map(int, values)),  # An array of masks may hold booleans.
        soft=soft,
        classes=classes,
        names=tuple(names) if len(names) == len(values) else classes,
        shares=tuple(counts[value] / total for value in values),
    )
