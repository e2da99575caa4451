"""Finding out from labelled images which flips leave their classes as they are.

If a flip does not matter, the differences between a class's images and their flipped copies point in no common
direction. Digits, letters and arrows all differ from their mirror images in the same way, and so do outdoor scenes from
copies that stand on their heads.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import random
from ..runtime.samples import Samples
from ..runtime.schema import Field

Symmetry = Literal["none", "left_right", "both", "any"]
"""The flips that are harmless, as the node Random flip names them."""

_MOST_IMAGES, _MOST_VALUES, _AT_ONCE = 2000, 2**24, 64
_SIDE, _CELLS = 32, 4
_ORIENTED, _UNORIENTED = 0.1, 0.02
"""Agreements that count as high and as negligible. Digits and road signs have about 0.4, and aerial photos 0.01."""
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class _Agreement:
    """The mean cosine between the changes that a flip makes to two images of one class."""

    mean: float
    margin: float
    """How far chance may move it from 0."""
    pairs: int

    @classmethod
    def among(cls, changes: NDArray[Any]) -> _Agreement:
        """Measure it on two or more changes, each of length 1 or 0."""
        own, pairs = np.square(changes).sum(axis=1), len(changes) * (len(changes) - 1)
        mean = (np.square(changes.sum(axis=0)).sum() - own.sum()) / pairs
        mean_square = (np.square(changes.T @ changes).sum() - np.square(own).sum()) / pairs
        return cls(float(mean), _STANDARD_ERRORS * math.sqrt(2 * max(mean_square, 0) / pairs), pairs)

    @classmethod
    def overall(cls, classes: list[_Agreement]) -> _Agreement:
        """Average the agreements of several classes."""
        pairs = sum(one.pairs for one in classes)
        mean = sum(one.mean * one.pairs for one in classes) / pairs
        return cls(mean, math.hypot(*(one.margin * one.pairs for one in classes)) / pairs, pairs)


def _pooled(images: NDArray[Any], side: int) -> NDArray[Any]:
    """Resize grey images to a square by averaging areas, which treats both ends of an axis alike."""

    def weights(size: int) -> NDArray[Any]:
        edges, pixels = np.arange(side + 1)[:, None] * size / side, np.arange(size)
        return np.asarray(np.diff(np.clip(edges - pixels, 0, 1), axis=0) * side / size, np.float32)

    return np.asarray(weights(images.shape[1]) @ images @ weights(images.shape[2]).T)


def _features(images: NDArray[Any]) -> NDArray[Any]:
    """Describe each cell of a coarse grid by its brightness, and by its edges in four directions."""
    corner, right, below, opposite = images[:, :-1, :-1], images[:, :-1, 1:], images[:, 1:, :-1], images[:, 1:, 1:]
    falling, rising = opposite - corner, right - below
    edges = (np.abs(slope) for slope in (falling, rising, (falling + rising) / 2, (falling - rising) / 2))
    maps = np.stack([_pooled(values, _CELLS) for values in (images, *edges)], axis=1)
    # Brightness varies far more than the edges do, and would drown them.
    maps[:, 0] /= 8
    return maps.reshape(len(images), -1)


def _agreements(images: NDArray[Any], flipped: NDArray[Any], classes: list[NDArray[np.bool_]]) -> list[_Agreement]:
    changes = (_features(images) - _features(flipped)).astype(np.float64)
    # An image that is its own mirror image changes only by rounding.
    changes /= np.maximum(np.linalg.norm(changes, axis=1, keepdims=True), 1e-3)
    return [_Agreement.among(changes[members]) for members in classes]


def _changes_a_class(agreements: list[_Agreement]) -> bool:
    return any(one.mean > max(_ORIENTED, one.margin) for one in (*agreements, _Agreement.overall(agreements)))


def _is_surely_harmless(agreements: list[_Agreement]) -> bool:
    overall = _Agreement.overall(agreements)
    return overall.mean + overall.margin < _UNORIENTED and not _changes_a_class(agreements)


def symmetry_of(images: NDArray[Any], labels: NDArray[Any], is_square: bool) -> Symmetry:
    """Choose the flips for some small grey images, given their classes or a column of 0s and 1s for each label.

    Mirroring is allowed unless the images speak against it. Turning them upside down needs evidence in its favour.
    """
    columns = labels.T > 0 if labels.ndim > 1 else (labels == label for label in np.unique(labels))
    classes = [members for members in columns if members.sum() > 1]
    if not classes or _changes_a_class(_agreements(images, images[:, :, ::-1], classes)):
        return "none"
    if not _is_surely_harmless(_agreements(images, images[:, ::-1], classes)):
        return "left_right"
    if is_square and _is_surely_harmless(_agreements(images, images.swapaxes(1, 2), classes)):
        return "any"
    return "both"


def find_symmetry(samples: Samples, images: Field, target: Field) -> Symmetry:
    """Choose the flips for a training set from a sample of it. Only photos with classes or labels get any.

    Grey images get none, since they are often writing or scans, whose orientation may lie in details.
    """
    is_photo = images.pixels is not None and images.pixels.is_photo and images.shape[2] > 1
    if not is_photo or not (target.row_labels or target.label_shares):
        return "none"
    count = min(_MOST_IMAGES, max(_AT_ONCE, _MOST_VALUES // math.prod(images.shape)))
    rows = np.sort(random.permutation(0, "symmetry", len(samples))[:count])
    at_once = max(1, min(_AT_ONCE, _MOST_VALUES // math.prod(images.shape)))
    small, labels = [], []
    for start in range(0, len(rows), at_once):
        batch = samples.take(rows[start : start + at_once])
        channels = batch[images.port].shape[-1]
        small.append(_pooled(batch[images.port] @ np.full(channels, 1 / channels, np.float32), _SIDE))
        labels.append(batch[target.port])
    return symmetry_of(np.concatenate(small), np.concatenate(labels), images.shape[0] == images.shape[1])
