"""Telling rows apart by their contents, so that a row is recognised wherever it stands in a file."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Categorical
from ...runtime.image_stack import ImageStack, hash_bytes
from ...runtime.threads import in_threads
from ...runtime.wording import one_line

Keys = NDArray[np.uint64]
"""A hash for each row. Model files store them, so the way that they are computed must not change."""

Column = tuple[str, str]
"""A column's name, and its kind: a column type, an image's form, or FILE_NAME.

A kind such as "number/0.125" says that the values are first rounded to multiples of that step.
"""

FILE_NAME = "file name"

_IGNORED_BITS = np.uint64(12)
"""A spreadsheet keeps only 15 digits of a number, so the last bits must not count."""
_OFF_THE_GRID = 0.381966
"""Keeps the edges between steps away from round numbers, which the slightest error would push across."""
_STEPS_A_SPREAD = 256
_NATURAL_TWINS = 1.5
_FEW_ROWS, _MANY_REPEATS = 20, 5
_MAX_LOOKED_AT = 20_000
_BLOCK_ROWS = 2**15
_SHORT_COLUMN, _BLOCK_COLUMNS = 2**10, 2**7
"""Short columns of numbers are hashed many at a time, since a call for each would take longer than its work."""


def _mixed(values: Keys) -> Keys:
    """Scramble each number with the finaliser of SplitMix64."""
    values = values ^ (values >> np.uint64(30))
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


def _of_numbers(values: NDArray[Any]) -> Keys:
    numbers = np.add(values, 0.0, dtype=np.float64)  # A copy, in which −0 is 0.
    numbers[np.isnan(numbers)] = np.inf  # Every blank gets the same bits.
    bits: Keys = numbers.view(np.uint64)
    bits += np.uint64(1) << (_IGNORED_BITS - np.uint64(1))
    bits >>= _IGNORED_BITS
    return bits


def _hasher(values: Any, step: float = 0.0) -> Callable[[slice], Keys]:
    """What gives a number for each of some rows of a column, equal for equal values."""
    if isinstance(values, ImageStack):
        return values.signatures().__getitem__
    if isinstance(values, Categorical):
        texts = (one_line(label).casefold().encode(errors="replace") for label in values.labels)
        of_labels = np.array([hash_bytes(text) for text in texts], np.uint64)
        return lambda rows: of_labels[values.codes[rows]]
    if step:
        return lambda rows: _of_numbers(np.floor(values[rows] / step + _OFF_THE_GRID))
    return lambda rows: _of_numbers(values[rows])


def number_copies(keys: Keys) -> Keys:
    """Make keys that also tell the first of several equal rows from the second, and so on."""
    order = np.argsort(keys, kind="stable")
    ordered, places = keys[order], np.arange(len(keys))
    starts = np.where(np.append(True, ordered[1:] != ordered[:-1]), places, 0)
    occurrence = np.empty(len(keys), np.uint64)
    occurrence[order] = places - np.maximum.accumulate(starts)
    return _mixed(keys + _mixed(occurrence))


def uniform_draws(keys: Keys) -> NDArray[np.float64]:
    """Turn each key into a number from 0 to 1 that has nothing to do with the order of the keys."""
    return np.asarray((_mixed(~keys) >> np.uint64(11)) / 2.0**53)


def count_distinct(keys: Keys) -> int:
    """Count the different keys."""
    return int(np.count_nonzero(np.diff(np.sort(keys)))) + min(len(keys), 1)


class RowKeys:
    """The keys of some rows, over any of their columns. `read` gives a column's values, or None if there is none."""

    def __init__(self, count: int, read: Callable[[str, str], Any]) -> None:
        self.count, self._read = count, read
        self._keys: dict[tuple[Column, ...], Keys | None] = {}

    def over(self, columns: Iterable[Column]) -> Keys | None:
        """Hash each row's values in these columns, whatever their order. None if the data lacks one of them."""
        columns = tuple(sorted(columns))
        if columns not in self._keys:
            self._keys[columns] = self._sum(columns)
        return self._keys[columns]

    def _sum(self, columns: Sequence[Column]) -> Keys | None:
        hashers, numbers = [], []
        for name, kind in columns:
            plain_kind, _, step = kind.partition("/")
            values = self._read(name, plain_kind)
            if values is None:
                return None
            of_name = hash_bytes(name.encode(errors="replace"))
            if isinstance(values, np.ndarray) and not step and self.count <= _SHORT_COLUMN:
                numbers.append((values, of_name))
            else:
                hashers.append((_hasher(values, float(step or 0)), np.uint64(of_name)))
        total = np.zeros(self.count, np.uint64)
        for start in range(0, len(numbers), _BLOCK_COLUMNS):
            block, of_names = zip(*numbers[start : start + _BLOCK_COLUMNS], strict=True)
            total += _mixed(_of_numbers(np.array(block)) + np.array(of_names, np.uint64)[:, None]).sum(axis=0)

        def add_block(start: int) -> None:
            rows = slice(start, start + _BLOCK_ROWS)
            for hasher, of_name in hashers:
                total[rows] += _mixed(hasher(rows) + of_name)

        list(in_threads("Comparing rows", add_block, range(0, self.count, _BLOCK_ROWS)))
        return total

    def rounded(self, column: Column) -> tuple[Column, float]:
        """Return a column in a form that rounding seldom changes, and about how many bits a value of it has."""
        name, kind = column
        values = self._read(name, kind)
        known = values[np.isfinite(values)] if kind == "number" else ()
        if len(known) and 0 < (spread := float(np.ptp(np.quantile(known, [0.1, 0.9])))) < math.inf:
            step = 2.0 ** math.floor(math.log2(spread / _STEPS_A_SPREAD))
            column = name, f"{kind}/{step!r}"
        keys = self.over([column])
        assert keys is not None
        return column, math.log2(count_distinct(keys))

    def repeats_are_natural(self, inputs: Sequence[Column], targets: Sequence[Column]) -> bool:
        """Whether rows with equal inputs are separate observations, because so few rows are possible, and no copies."""
        keys = self.over(inputs)
        assert keys is not None
        distinct = count_distinct(keys)
        if distinct == self.count:
            return False
        if distinct < _FEW_ROWS and self.count >= _MANY_REPEATS * distinct:
            return True
        if any(kind not in ("number", "date", "category") for _, kind in inputs):
            return False
        # A copy has the target of its original. Repeated measurements have targets of their own.
        with_targets = self.over([*inputs, *targets]) if self.count >= 3 * distinct else None
        if with_targets is not None and count_distinct(with_targets) > 1.5 * distinct:
            return True
        chance = math.prod(self._chance_of_equal(column) for column in inputs)
        return self.count * chance >= _NATURAL_TWINS

    def _chance_of_equal(self, column: Column) -> float:
        """The chance that two different rows agree in a column."""
        keys = _hasher(self._read(*column))(slice(None, None, 1 + self.count // _MAX_LOOKED_AT))
        counts = np.unique(keys, return_counts=True)[1]
        return float((counts * (counts - 1)).sum() / (len(keys) * (len(keys) - 1)))
