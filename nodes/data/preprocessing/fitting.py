"""Fitting each kind of step to a column's training rows."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.columns import Categorical
from ...runtime.image_stack import ImageStack
from ...runtime.inputs.categories import OneHot
from ...runtime.inputs.dates import Date
from ...runtime.inputs.images import Fit, Pixels
from ...runtime.inputs.numbers import Number
from ...runtime.inputs.outliers import fence_for
from ...runtime.inputs.text import Tokens, TokenUnit, number_token, tokenize
from ...runtime.labels import normalize_label, split_labels
from ...runtime.target_steps import ClassIndex, Labels, Mask, Weight
from ...runtime.wording import listed
from ...storage.limits import MOST_CLASSES

_MOST_MASK_CLASSES = 200
_MOST_PIXELS_READ = 2**26
_ALWAYS_KEPT_CATEGORIES = 100
_SHORT_TEXT, _LONG_TEXT = 64, 400
_YES, _NO = ("1", "yes", "true", "y", "x", "t"), ("0", "no", "false", "n", "f", "")


Blanks = Literal["feature", "fill"]
Outliers = Literal["limit", "keep"]


@dataclass(frozen=True)
class Encoding:
    """How the input columns of a table become features."""

    blanks: Blanks = "feature"
    outliers: Outliers = "limit"
    categories: int = 10_000


def _without_blanks(values: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        return values if math.isfinite(values.sum()) else values[~np.isnan(values)]


def number(column: str, values: NDArray[Any]) -> Number:
    """Standardise by the mean and deviation of all values."""
    known = _without_blanks(values)
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    mean, scale = low, 1.0
    if low != high:
        # Squares of very large or small numbers would leave the range.
        unit = 2.0 ** (math.frexp(max(-low, high))[1] - 1)
        centred = known / unit
        mean = float(centred.mean())
        centred -= mean
        mean, scale = mean * unit, math.sqrt(np.einsum("i,i", centred, centred) / known.size) * unit
    return Number(column=column, mean=mean, scale=scale, low=low, high=high, had_blanks=known.size < values.size)


def input_number(column: str, values: NDArray[Any], encoding: Encoding) -> Number:
    """Standardise by the values that are no outliers, and flag blanks if there are any."""
    step = number(column, values)
    flags: dict[str, Any] = {"had_blanks": step.had_blanks}
    flags["flags_blanks"] = step.had_blanks and encoding.blanks == "feature"
    if encoding.outliers == "keep":
        return replace(step, **flags)
    known = _without_blanks(values)
    fence = fence_for(known)
    assert step.low is not None and step.high is not None
    if fence and (step.low < fence[0] or step.high > fence[1]):
        step = number(column, known[(known >= fence[0]) & (known <= fence[1])])
    return replace(step, fence=fence, **flags)


def date(column: str, values: NDArray[Any], encoding: Encoding) -> Date:
    scaled: dict[str, Any] = vars(input_number(column, values, encoding)) | {"step": "date"}
    return Date(**scaled)


def weight(column: str, values: NDArray[Any]) -> Weight:
    if not (mean := number(column, values).mean) > 0:
        raise GradwireError(f'No training row has a weight above 0 in "{column}". Choose another column.')
    return Weight(column=column, mean=mean)


def _commonest(counts: dict[str, int], most: int) -> list[str]:
    return sorted(counts.keys() - {""}, key=lambda name: (-counts[name], name))[:most]


def one_hot(column: str, values: Categorical, encoding: Encoding) -> OneHot:
    """Among many categories, one that comes only once gets no feature: it could only be learned by heart."""
    counts = values.counts()
    ranked = _commonest(counts, encoding.categories)
    kept = [name for rank, name in enumerate(ranked) if rank < _ALWAYS_KEPT_CATEGORIES or counts[name] > 1]
    had_blanks = "" in counts
    return OneHot(
        column=column,
        categories=tuple(sorted(kept)),
        had_blanks=had_blanks,
        flags_blanks=had_blanks and bool(kept) and encoding.blanks == "feature",
    )


def _natural_order(label: str) -> tuple[bool, int, str]:
    numbered = re.fullmatch(r"-?[0-9]{1,18}", label) is not None
    return not numbered, int(label) if numbered else 0, label


def require_classes(column: str, count: int) -> None:
    if not 2 <= count <= MOST_CLASSES:
        remedy = "Add rows of the other classes, or choose another target." if count == 1 else "Choose another target."
        raise GradwireError(
            f'The target "{column}" has {count:,} different value{"s" * (count != 1)}, '
            f"and classifying takes 2 to {MOST_CLASSES:,}. {remedy}"
        )


def class_index(column: str, values: Categorical, names: Sequence[str] = ()) -> ClassIndex:
    counts = values.counts()
    classes = sorted(counts, key=_natural_order)
    require_classes(column, len(classes))
    by_number = {str(place): name for place, name in enumerate(names)}
    return ClassIndex(
        column=column,
        classes=tuple(classes),
        names=tuple(by_number.get(label, label) for label in classes),
        shares=tuple(counts[label] / len(values) for label in classes),
    )


def labels(column: str, values: Categorical) -> Labels:
    """A column of yes and no is one label, named after it. Any other lists labels in its cells."""
    cells = values.counts()
    if all(cell.casefold() in _YES + _NO for cell in cells):
        yes = {cell: count for cell, count in cells.items() if cell.casefold() in _YES} or {"1": 0}
        if len(yes) == 1:
            return Labels(column=column, classes=tuple(yes), names=(column,), shares=(sum(yes.values()) / len(values),))
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for cell in sorted(cells):
        counts.update(
            dict.fromkeys(
                (spellings.setdefault(normalize_label(label), label) for label in split_labels(cell)), cells[cell]
            )
        )
    classes = tuple(sorted(counts, key=_natural_order))
    require_classes(column, len(classes))
    return Labels(
        column=column, classes=classes, names=classes, shares=tuple(counts[name] / len(values) for name in classes)
    )


def vocabulary(column: str, values: Categorical, unit: TokenUnit, lowercase: bool, most: int, length: int) -> Tokens:
    """Tokens that come only once stay unknown, so that the network learns what to do with unknown ones."""
    counts: Counter[str] = Counter()
    lengths = []
    for text, count in values.counts().items():
        found = tokenize(text, unit, lowercase)
        counts.update(found * min(count, 2))
        lengths.append(len(found))
    least = 2 if sum(count > 1 for count in counts.values()) >= 20 else 1
    for token in [token for token, count in counts.items() if token.isdecimal() and count < 3 * (least - 1)]:
        counts[number_token(token)] += counts.pop(token)
    known = _commonest({token: count for token, count in counts.items() if count >= least}, most)
    if not length:
        longest = max(lengths)
        length = min(longest, _LONG_TEXT, max(_SHORT_TEXT, math.ceil(np.quantile(lengths, 0.99))))
    return Tokens(column=column, unit=unit, lowercase=lowercase, length=max(length, 1), vocabulary=tuple(known))


def pixels(column: str, images: ImageStack, fit: Fit, unit: bool = False) -> Pixels:
    some = images[:: 1 + len(images) * math.prod(images.shape) // _MOST_PIXELS_READ]
    size = len(some) * math.prod(some.shape)
    mean = sum(float(chunk.sum(dtype=np.float64)) for chunk in some.chunks()) / size
    variance = sum(float(np.square(chunk - np.float64(mean)).sum()) for chunk in some.chunks()) / size
    if images.pixels.dtype.kind == "f":
        white = 1.0 if max(float(chunk.max()) for chunk in some.chunks()) <= 1 else 255.0
    else:
        white = 65535.0 if images.pixels.dtype == np.uint16 else 255.0
    if unit:
        mean = min(float(chunk.min()) for chunk in some.chunks())
        variance = (max(float(chunk.max()) for chunk in some.chunks()) - mean) ** 2
    height, width, channels = images.shape
    return Pixels(
        column=column, shape=(height, width, channels), mean=mean, scale=variance**0.5 or 1.0, fit=fit, white=white
    )


def mask(column: str, masks: ImageStack, names: Sequence[str] = ()) -> Mask:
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
    if not 2 <= len(values) <= _MOST_MASK_CLASSES:
        raise GradwireError(
            f"The masks hold {'one value' if len(values) == 1 else 'too many values'} ({listed(classes, 4)}), and "
            "need 2 to "
            f"{_MOST_MASK_CLASSES}. Save them as PNG, with one exact colour or grey for each class."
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
