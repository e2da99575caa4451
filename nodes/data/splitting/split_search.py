"""Finding the rows that a model of format 1 has learned. Its file has no hashes of them.

It does have their statistics, such as each column's mean to the last digit. So rows are split as its run split them,
and a split whose training rows give those statistics again is the one that the run had.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.columns import Categorical
from ...runtime.inputs.images import Pixels
from ...runtime.inputs.numbers import Scaled, ScaledNumber
from ...runtime.inputs.text import Tokens
from ...runtime.progress import report_progress
from ...runtime.schema import Schema
from ...runtime.steps import Step
from ...runtime.target_steps import ClassIndex
from ..base_source import Fitter, RawRows, RowSource
from ..history.row_history import RowHistory, RowMask
from ..history.row_keys import RowKeys
from ..preprocessing.extending import known_step
from . import holdout

_MIN_BITS = 3
"""Columns with less entropy than this between them could have the stored statistics by chance."""
_SLACK_ROWS = 100
"""Rounding by class, whole groups and equal times move the validation part this far from its fraction."""
_MAX_ROWS_SPLIT = 50_000_000
"""Over all the lengths that are tried, which keeps a search in vain to a few seconds."""
_MAX_COLUMNS_COMPARED = 50
_LEVEL, _LEVEL_FOR_SAME_SIZE = 0.01, 0.1
"""How often other rows may be taken for the model's own. Data of just their size is under more suspicion."""


@dataclass(frozen=True)
class _Column:
    """A column of the data, and the step that the model has stored for it."""

    stored: Step
    values: Any
    fitter: Fitter
    is_target: bool

    def matches(self, training: NDArray[np.intp]) -> bool:
        """Whether these rows give the stored statistics."""
        stored, values = self.stored, self.values[training]
        if isinstance(stored, Scaled):
            are_numbers = isinstance(values, np.ndarray)
            return are_numbers and has_statistics_of(stored, ScaledNumber.standardizing(stored.column, values))
        if isinstance(stored, ClassIndex):
            counts = values.counts() if isinstance(values, Categorical) else {}
            return tuple(counts.get(label, 0) / len(values) for label in stored.classes) == stored.shares
        fresh = self.fitter(stored.column, values)
        if isinstance(stored, Pixels) and isinstance(fresh, Pixels):
            return has_statistics_of(stored, fresh)
        return isinstance(stored, Tokens) and isinstance(fresh, Tokens) and stored.vocabulary == fresh.vocabulary

    def entropy(self) -> float:
        """The entropy of the values in bits. The higher it is, the less likely a match by chance."""
        keys = RowKeys(len(self.values), lambda name, kind: self.values).over([("", "")])
        assert keys is not None
        shares = np.unique(keys, return_counts=True)[1] / len(keys)
        return float(-(shares * np.log2(shares)).sum())


def has_statistics_of(stored: Scaled | Pixels, fresh: Scaled | Pixels) -> bool:
    """Whether two steps have the same mean and scale, but for the last digits, which differ between machines."""
    same_mean = math.isclose(stored.mean, fresh.mean, rel_tol=1e-13, abs_tol=1e-9 * stored.scale)
    return same_mean and math.isclose(stored.scale, fresh.scale, rel_tol=1e-9)


class SplitSearch:
    """Looks among the usable rows of some data for the split that a model's run had."""

    def __init__(
        self, rows: RawRows, usable: RowMask, classes: NDArray[Any] | None, schema: Schema, source: RowSource
    ) -> None:
        """`source` has the settings of that run."""
        self._source, self._usable = source, np.flatnonzero(usable)
        self._may_be_unsplit = rows.validation is not None or bool(getattr(source, "validation_path", ""))
        nothing = np.zeros(len(usable), bool)
        self._candidates = holdout.SplitCandidates(
            keys=np.arange(len(usable), dtype=np.uint64),  # In format 1, copies of a row went separate ways.
            learned=nothing,
            validated=nothing,
            classes=classes,
            groups=rows.groups if getattr(source, "group", "") else None,
            times=rows.times if getattr(source, "time", ()) else None,
        )
        self._columns = []
        for plan in rows.plans:
            for name, fitter in plan.fitters.items():
                stored = known_step(schema, name, plan.role)
                if isinstance(stored, Scaled | Pixels | Tokens | ClassIndex):
                    self._columns.append(_Column(stored, rows.columns[name], fitter, plan.role == "target"))
        # Class frequencies are not evidence, since a stratified split has the same ones however the rows are shuffled.
        self._evidence = [(one, one.entropy()) for one in self._columns if not isinstance(one.stored, ClassIndex)]

    def find(self, training_sizes: range) -> holdout.Split | None:
        """The run's split, also if rows have been added after or before its own. None if it cannot be proved.

        `training_sizes` holds the number of rows that the run trained on, if that is known.
        """
        if sum(bits for _, bits in self._evidence) < _MIN_BITS:
            return None
        for training, validation in self._possible_splits(training_sizes):
            if self._is_proved(training):
                places = np.arange(len(self._candidates))
                return holdout.Split(np.isin(places, training), np.isin(places, validation), places < 0)
        return None

    def _split(self, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The training and validation rows, had the run been given these rows."""
        try:
            split = holdout.split(self._candidates.only(rows), self._source, RowHistory(), has_validation=False)
        except GradwireError:  # Too few rows to split.
            return rows, rows[:0]
        return rows[split.training], rows[split.validation]

    def _possible_splits(self, training_sizes: range) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        everything = self._usable
        yield self._split(everything)
        if self._may_be_unsplit:
            yield everything, everything[:0]
        # The target is quick to compare, and avoids fitting images or texts for each length.
        targets = [column for column in self._columns if column.is_target]
        if not targets or not training_sizes:
            return
        for training, validation in self._splits_of_stretches(training_sizes):
            if len(training) in training_sizes and all(column.matches(training) for column in targets):
                yield training, validation

    def _splits_of_stretches(self, training_sizes: range) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Split the first rows and the last rows, for each length that the run's data may have had."""
        source, usable = self._source, self._usable
        trained_share = 1 - (1 / source.folds if source.folds else source.validation)
        shortest, longest = (round(size / trained_share) for size in (training_sizes[0], training_sizes[-1]))
        lengths = sorted(
            range(max(shortest - _SLACK_ROWS, 1), min(longest + _SLACK_ROWS, len(usable))),
            key=lambda length: abs(2 * length - shortest - longest),
        )[: _MAX_ROWS_SPLIT // (2 * longest)]
        for done, length in enumerate(lengths):
            report_progress("Looking for the model's training rows", done / len(lengths))
            yield self._split(usable[:length])
            yield self._split(usable[-length:])
        for length in training_sizes if self._may_be_unsplit else ():
            yield usable[:length], usable[:0]
            yield usable[-length:], usable[:0]

    def _is_proved(self, training: NDArray[np.intp]) -> bool:
        """Most of the evidence must match. The rest may be columns in which a cell has been corrected."""
        total, against = sum(bits for _, bits in self._evidence), 0.0
        for column, bits in self._evidence:
            if not column.matches(training):
                against += bits
            if against >= total / 2:
                return False
        return total - against >= _MIN_BITS

    def resembles_training_rows(self, training_sizes: range) -> bool:
        """Whether the data's statistics are closer to the stored ones than those of other rows would be."""
        numbers = [
            (column.values[self._usable] - column.stored.mean) / column.stored.scale
            for column in self._columns
            if isinstance(column.stored, Scaled) and isinstance(column.values, np.ndarray)
        ]
        training, _ = self._split(self._usable)
        if numbers:
            level = _LEVEL_FOR_SAME_SIZE if len(training) in training_sizes else _LEVEL
            size = training_sizes[len(training_sizes) // 2] if training_sizes else len(training)
            return _are_too_close(numbers, size, level)
        # Without numbers there are only the class frequencies, and even ones say nothing.
        return any(
            isinstance(column.stored, ClassIndex) and len(set(column.stored.shares)) > 1 and column.matches(training)
            for column in self._columns
        )


def _are_too_close(standardized: list[NDArray[Any]], training_rows: int, level: float) -> bool:
    """Test whether columns have means nearer to 0, and variances nearer to 1, than chance allows at `level`.

    For independent rows, the squared Mahalanobis distance has a chi-squared distribution. Shared rows shrink it.
    """
    count = len(standardized[0])
    columns = np.column_stack(standardized[: min(_MAX_COLUMNS_COMPARED, 1 + count // 20)])
    with np.errstate(all="ignore"):
        moments = np.column_stack([columns, columns**2 - 1])
        moments[np.isnan(moments)] = 0  # Blanks, which the stored statistics leave out.
        covariance = np.cov(moments, rowvar=False, bias=True)
    if not np.isfinite(covariance).all():
        return False
    variances, directions = np.linalg.eigh(covariance)
    varying = variances > 1e-9 * variances.max()
    degrees = int(varying.sum())
    if not degrees:
        return False
    offsets = moments.mean(axis=0) @ directions[:, varying]
    distance = float((offsets**2 / variances[varying]).sum()) / (1 / count + 1 / training_rows)
    # Wilson and Hilferty's approximation of the chi-squared distribution's quantile.
    spread = 2 / (9 * degrees)
    return distance < degrees * (1 - spread + NormalDist().inv_cdf(level) * math.sqrt(spread)) ** 3
