"""Finding the columns that give a target away.

A leak is an exact relation: a sum, a monotone function, a relabelling, or being blank. A column that is merely a strong
predictor has noise, and passes every test here.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Categorical
from ...runtime.wording import listed
from .column_names import is_named_after, words_of
from .dependence import ColumnValues, is_filled, levels_of, predicts, word_columns
from .placeholders import placeholder_rows
from .screening import worth_testing

_ENOUGH_ROWS, _ENOUGH_FOR_RANGES = 20, 100
_TYPOS = 0.01
"""The fraction of exceptions that an exact relation may have."""
_BLANK_EXCEPTIONS = 0.1
"""Records of what happened afterwards are incomplete: some of the Titanic's survivors have no lifeboat."""
_UNEXPLAINED = 1e-4
"""The fraction of the target's variance that a sum may leave, for rounding."""
_MAX_WEIGHTED_PARTS = 4
_MAX_NUMBERED_LABELS = 20
_DATE_WORDS = frozenset(words_of("year yr date datetime timestamp"))
_FROM_DATES = frozenset(words_of("age years days months tenure decade century era generation"))


@dataclass(frozen=True)
class Leak:
    """Columns that give a target away."""

    columns: tuple[str, ...]
    target: str
    reason: str
    """A clause such as "it is a monotone function of the target"."""

    @property
    def names(self) -> str:
        """The columns, quoted and listed for a sentence."""
        *others, last = (f'"{name}"' for name in self.columns)
        return f"{listed(others)} and {last}" if others else last

    @property
    def sentence(self) -> str:
        """The finding, in words for the user."""
        verb = "gives" if len(self.columns) == 1 else "give"
        return f'{self.names} {verb} the target "{self.target}" away: {self.reason}.'


class _Column:
    """A column's values, with what several of the tests need."""

    def __init__(self, name: str, values: ColumnValues) -> None:
        self.name, self.values = name, values
        self.numbers = None if isinstance(values, Categorical) else values

    @cached_property
    def levels(self) -> NDArray[np.intp]:
        return levels_of(self.values)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.levels)

    @property
    def distinct(self) -> int:
        return len(self.counts)

    def only(self, rows: NDArray[np.bool_]) -> _Column:
        return self if rows.all() else _Column(self.name, self.values[rows])


def _errors(known: NDArray[np.intp], wanted: NDArray[np.intp]) -> int:
    """Count the rows that are wrong if each level of `known` predicts its most common level of `wanted`."""
    width = int(wanted.max()) + 1
    pairs, counts = np.unique(known * width + wanted, return_counts=True)
    right = np.zeros(int(known.max()) + 1, np.intp)
    np.maximum.at(right, pairs // width, counts)
    return len(known) - int(right.sum())


def _determines(known: _Column, wanted: _Column) -> bool:
    """Whether rows that agree in one column agree in the other, where chance would often make them differ."""
    rows = len(known.levels)
    by_chance = (rows - known.distinct) * (1 - wanted.counts.max() / rows)
    if known.distinct > rows / 4 or by_chance < 10:
        return False
    return bool(_errors(known.levels, wanted.levels) <= _TYPOS * by_chance)


def _relabels(column: _Column, target: _Column) -> bool:
    if column.numbers is not None:
        # Measurements that repeat, as over a patient's visits, would match any target that repeats with them.
        is_label = target.numbers is None or target.distinct <= _MAX_NUMBERED_LABELS
        if not is_label or column.distinct > target.distinct + 1:
            return False
    return _determines(column, target)


def _encodes_a_class(column: _Column, target: _Column) -> bool:
    """Whether this is one of the target's one-hot columns, such as `species_Adelie`."""
    return is_named_after(column.name, target.name) and _determines(target, column)


def _is_monotone(column: _Column, target: _Column) -> bool:
    if column.numbers is None or target.numbers is None:
        return False
    fewer, more = sorted((column.distinct, target.distinct))
    if fewer < max(10, more / 4):
        return False
    for direction in (target.levels, target.distinct - 1 - target.levels):
        ordered = np.sort(column.levels * target.distinct + direction) % target.distinct
        if np.sum(np.diff(ordered) < 0) <= _TYPOS * fewer:
            return True
    return False


def _bands_touch(ordered: NDArray[Any], sizes: NDArray[np.intp]) -> bool:
    """Whether sorted numbers are as dense where one band meets the next as they are around it.

    A threshold cuts through the thick of the rows. Natural clusters, such as two species' petals, thin out first.
    """
    resolution = np.diff(np.unique(ordered)).min()
    near, around = 0, 0
    for end, before, after in zip(np.cumsum(sizes), sizes, sizes[1:], strict=False):
        reach = max(1, min(before, after) // 2)
        below, above = ordered[end - reach : end], ordered[end : end + reach]
        around += 2 * reach
        cut = (below[-1] + above[0]) / 2
        # Rounded numbers cannot come closer than their resolution.
        least = resolution if above[0] - below[-1] < 1.5 * resolution else 0
        near += np.sum(cut - below <= max((cut - below[0]) / 3, least))
        near += np.sum(above - cut <= max((above[-1] - cut) / 3, least))
    # Evenly spread rows would give a third.
    return bool(near >= 0.15 * around)


def _is_cut_into(fine: _Column, coarse: _Column) -> bool:
    """Whether the levels of `coarse` are ranges of `fine`, as a pass is of marks."""
    rows = len(coarse.levels)
    if fine.numbers is None or not 2 <= coarse.distinct <= min(rows / 4, fine.distinct - 1):
        return False
    # Two measurements of the same people pair off, with about one value in each "range".
    if coarse.numbers is not None and coarse.distinct > max(_MAX_NUMBERED_LABELS, fine.distinct / 2):
        return False
    order = np.argsort(fine.levels, kind="stable")
    bands = coarse.levels[order]
    by_chance = rows * (1 - np.sum((coarse.counts / rows) ** 2))
    if by_chance < _ENOUGH_ROWS or np.sum(bands[1:] != bands[:-1]) > coarse.distinct - 1 + _TYPOS * by_chance:
        return False
    mean_places = np.bincount(bands, np.arange(rows)) / coarse.counts
    sizes, ordered = coarse.counts[np.argsort(mean_places)], fine.numbers[order]
    if coarse.distinct == 2 and np.mean(ordered[: sizes[0]] == 0) >= 1 - _TYPOS:
        return True
    # In a small table, a strong predictor often separates the classes without one error.
    is_sure = by_chance >= _ENOUGH_FOR_RANGES or is_named_after(coarse.name, fine.name)
    return bool(is_sure) and _bands_touch(ordered, sizes)


def _dates_the_rows(column: _Column, target: _Column) -> bool:
    """Whether a column says when a row was recorded. A target that only ever grows follows it without an error.

    A date such as `end_date` may well decide a class, and `decade` or `age` are derived from a year.
    """
    words, target_words = words_of(column.name), words_of(target.name)
    if not _DATE_WORDS.intersection(words[-1:]) or is_named_after(column.name, target.name):
        return False
    if (_DATE_WORDS | _FROM_DATES).intersection(target_words):
        return False
    return len(words) == 1 or (target.numbers is not None and target.distinct > _MAX_NUMBERED_LABELS)


_Test = Callable[[_Column, _Column], bool]
_TESTS: tuple[tuple[_Test, str], ...] = (
    (_is_monotone, "it is a monotone function of the target"),
    (_relabels, "each of its values maps to one value of the target"),
    (_encodes_a_class, "it is computed from the target"),
    (lambda column, target: _is_cut_into(target, column), "it is a binned copy of the target"),
    (_is_cut_into, "the target is a binned copy of it"),
)
"""From the strongest sign that a column was computed from the target to the weakest."""


def _blank_reason(filled: NDArray[np.bool_], target: _Column, blank: str = "is blank") -> str | None:
    fewer = min(filled.sum(), (~filled).sum())
    if fewer < 10:
        return None
    classes = target.levels
    if target.numbers is not None and target.distinct > _MAX_NUMBERED_LABELS:
        # Of amounts, a blank can only tell whether there is one: no date of a claim, and so a claim of 0.
        classes = (classes == target.counts.argmax()).astype(np.intp)
    shares = np.bincount(classes) / len(classes)
    # A measurement that one class of many lacks still tells the others apart.
    is_broad = len(shares) == 2 or np.mean(~filled) >= 0.25
    classes_repeat = len(shares) <= len(classes) / 10
    if is_broad and classes_repeat and _errors(classes, filled.astype(np.intp)) <= _BLANK_EXCEPTIONS * fewer:
        return f"whether it {blank} depends on the target"
    among_filled = np.bincount(classes[filled])
    by_chance = filled.sum() * (1 - shares[among_filled.argmax()])
    if by_chance >= _ENOUGH_ROWS and filled.sum() - among_filled.max() <= _BLANK_EXCEPTIONS / 2 * by_chance:
        return "it is filled in for only one value of the target"
    return None


def _placeholder_reason(values: ColumnValues, target: _Column) -> str | None:
    placeholders = placeholder_rows(values)
    if not placeholders.any():
        return None
    return _blank_reason(is_filled(values) & ~placeholders, target, "holds a placeholder")


def _single_leaks(columns: list[_Column], target: _Column) -> list[Leak]:
    ranked: list[tuple[int, Leak]] = []
    for column in columns:
        filled = is_filled(column.values)
        if reason := _blank_reason(filled, target) or _placeholder_reason(column.values, target):
            ranked.append((0, Leak((column.name,), target.name, reason)))
        elif filled.sum() >= max(_ENOUGH_ROWS, len(filled) / 2) and not _dates_the_rows(column, target):
            known, wanted = column.only(filled), target.only(filled)
            for rank, (test, reason) in enumerate(_TESTS):
                if test(known, wanted):
                    ranked.append((rank, Leak((column.name,), target.name, reason)))
                    break
    return [leak for _, leak in sorted(ranked, key=lambda pair: pair[0])]


def _usable(numbers: Mapping[str, NDArray[Any]], rows: int) -> tuple[list[str], NDArray[np.bool_]]:
    """Choose as many columns as leave enough rows without a blank, and those rows."""
    names: list[str] = []
    complete = np.ones(rows, bool)
    for name in sorted(numbers, key=lambda name: -np.count_nonzero(np.isfinite(numbers[name]))):
        narrowed = complete & np.isfinite(numbers[name])
        if narrowed.sum() < max(_ENOUGH_ROWS, rows / 2, 3 * (len(names) + 2)):
            break
        names.append(name)
        complete = narrowed
    return names, complete


def _standardized(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    spreads = matrix.std(axis=0)
    spreads[spreads == 0] = 1
    return np.nan_to_num((matrix - matrix.mean(axis=0)) / spreads, posinf=0, neginf=0), spreads


def _fit(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Regress the last column on the others. Return the weights and the residuals."""
    products = matrix.T @ matrix
    weights = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1], rcond=1e-10)[0]
    return weights, matrix[:, :-1] @ weights - matrix[:, -1]


def _parts_of_sum(numbers: Mapping[str, NDArray[Any]], target: NDArray[Any]) -> tuple[str, ...]:
    """Find the columns of which the target is a sum or a difference, or a weighted sum of a few."""
    names, complete = _usable(numbers, len(target))
    if not names:
        return ()
    matrix = np.column_stack([*(numbers[name] for name in names), target])[complete]
    # One wild value would hide a sum, or pass for one. Columns of mostly zeros have many, so there is a limit.
    wildness = np.abs(_standardized(matrix)[0]).max(axis=1)
    matrix = matrix[wildness <= max(8, np.quantile(wildness, 1 - _TYPOS))]
    misses = np.abs(_fit(_standardized(matrix)[0])[1])
    if np.median(misses) > 0.2:
        return ()
    matrix = matrix[misses <= np.quantile(misses, 1 - _TYPOS)]
    scaled, spreads = _standardized(matrix)
    weights, residuals = _fit(scaled)
    if not scaled[:, -1].any() or residuals.var() > _UNEXPLAINED:
        return ()
    is_part = np.abs(weights) > max(1e-4, 3 * residuals.std())
    factors = (weights * spreads[-1] / spreads[:-1])[is_part]
    # A formula with weights of its own for many measurements is what the network is asked to find.
    if len(factors) > _MAX_WEIGHTED_PARTS and not np.allclose(np.abs(factors), abs(factors[0]), rtol=0.05):
        return ()
    parts = {name for name, found in zip(names, is_part, strict=True) if found}
    return tuple(name for name in numbers if name in parts)


def _sums(numbers: dict[str, NDArray[Any]], target: _Column) -> list[Leak]:
    if target.numbers is None:
        return []
    parts = _parts_of_sum(numbers, target.numbers)
    if not parts and not all(np.isfinite(values).all() for values in numbers.values()):
        # A spreadsheet's sum takes a blank for 0.
        parts = _parts_of_sum({name: np.nan_to_num(values) for name, values in numbers.items()}, target.numbers)
    if not parts:
        return []
    reason = "it is a sum of these columns" if len(parts) > 1 else "it is the target on another scale"
    others = {name: values for name, values in numbers.items() if name not in parts}
    return [Leak(parts, target.name, reason), *_sums(others, target)]


def exact_relations(inputs: Mapping[str, ColumnValues], target_name: str, target: ColumnValues) -> list[Leak]:
    """Find all columns that give the target away. The rows must be shuffled, and have a target."""
    wanted = _Column(target_name, target)
    if len(target) < _ENOUGH_ROWS or wanted.distinct < 2:
        return []
    with np.errstate(all="ignore"):
        found = _single_leaks([_Column(name, inputs[name]) for name in worth_testing(inputs, target)], wanted)
        taken = {leak.columns[0] for leak in found}
        numbers = {name: values for name, values in inputs.items() if not isinstance(values, Categorical)}
        return found + _sums({name: values for name, values in numbers.items() if name not in taken}, wanted)


def removable_leaks(
    leaks: list[Leak], inputs: Mapping[str, ColumnValues], target: ColumnValues, texts: Collection[str]
) -> list[Leak]:
    """Choose the leaks that can be left out. `texts` names the inputs that are read word by word.

    If no other column predicts the target, an exact relation is the very thing to learn, and its columns stay. One that
    is named after the target, such as `log_price`, was computed from it, and goes as long as any input is left.
    """

    def is_derived(leak: Leak) -> bool:
        return all(is_named_after(name, leak.target) for name in leak.columns)

    def is_learnable(columns: Mapping[str, ColumnValues]) -> bool:
        read = [values for name, values in columns.items() if name in texts and isinstance(values, Categorical)]
        return predicts(columns.values(), target) or any(predicts(word_columns(text), target) for text in read)

    remaining, chosen = dict(inputs), []
    for leak in sorted(leaks, key=is_derived, reverse=True):
        others = {name: values for name, values in remaining.items() if name not in leak.columns}
        if others and (is_derived(leak) or is_learnable(others)):
            remaining = others
            chosen.append(leak)
    return chosen
