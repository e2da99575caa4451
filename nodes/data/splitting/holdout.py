"""Choosing the rows that are held out from training. A row that the weights have learned is never among them."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...numerals import counted
from ..base_source import RowSource
from ..history.row_history import RowHistory, RowMask
from ..history.row_keys import Keys, count_distinct
from ..labelling.suggested import LABEL_BY_HAND, validation_share
from . import splits

_NOTABLY_FEWER = 0.9


class AllLearned(GradwireError):
    """No row is left to validate on, since the weights have learned them all."""

    def __init__(
        self,
        message: str = (
            "The model was already trained on every row that could be held out, so none is left for validation. "
            "Add new rows, use the model's original split, or train from scratch."
        ),
    ) -> None:
        super().__init__(message)


@dataclass(frozen=True)
class SplitCandidates:
    """What decides each row's part."""

    keys: Keys
    """Copies of a row have the same key."""
    learned: RowMask
    validated: RowMask
    """Whether the weights were validated on the row before."""
    classes: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    times: NDArray[Any] | None = None
    suggested: RowMask | None = None
    """Whether the row's label is an accepted suggestion."""

    def __len__(self) -> int:
        return len(self.keys)

    def only(self, rows: NDArray[Any]) -> SplitCandidates:
        """Return the candidates that a mask or some indices choose."""
        arrays = {one.name: getattr(self, one.name) for one in fields(self)}
        return replace(self, **{name: values[rows] for name, values in arrays.items() if values is not None})

    @property
    def units(self) -> NDArray[Any]:
        """Rows that agree in this stay on one side of a split."""
        return self.keys if self.groups is None else self.groups

    def with_their_units(self, rows: RowMask) -> RowMask:
        """Also mark the rows that share a group with a marked row, or are copies of one."""
        return np.isin(self.units, self.units[rows]) if rows.any() else rows

    def first_of_units(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the first row of each unit, in the order of the data, and each row's place among those."""
        if self.groups is None and count_distinct(self.keys) == len(self):
            return np.arange(len(self)), np.arange(len(self))
        _, firsts, places = np.unique(self.units, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        return firsts[order], np.argsort(order)[places]

    def classes_of(self, rows: NDArray[np.intp]) -> NDArray[Any] | None:
        """Return the classes to keep in proportion. A group has no one class."""
        return None if self.classes is None or self.groups is not None else self.classes[rows]


@dataclass(frozen=True)
class Split:
    """The rows of each part. A row may be in none."""

    training: RowMask
    validation: RowMask
    test: RowMask


def method_of(source: RowSource) -> str:
    """Write down the settings of a split, other than its fraction, that decide which rows may be validation rows."""
    settings = [getattr(source, "group", ""), source.folds, source.fold, source.fold_role]
    return repr(settings if source.folds else settings[:1])


def _by_share(rows: SplitCandidates, source: RowSource) -> RowMask:
    if rows.groups is not None:
        return splits.grouped(rows.groups, source.validation, source.split_seed)
    return _some(rows, source.validation, source.split_seed, at_least_one=True)


def _some(rows: SplitCandidates, share: float, seed: int, *, at_least_one: bool = False) -> RowMask:
    """About this fraction of the rows, which of very few is none."""
    if not len(rows):
        return np.zeros(0, bool)
    firsts, places = rows.first_of_units()
    classes, sizes = rows.classes_of(firsts), np.bincount(places)
    return splits.stratified(len(firsts), share, seed, classes, sizes=sizes, at_least_one=at_least_one)[places]


def _fold(rows: SplitCandidates, source: RowSource) -> RowMask:
    if rows.groups is not None:
        return splits.fold(len(rows), source.folds, source.fold - 1, source.split_seed, groups=rows.groups)
    firsts, places = rows.first_of_units()
    return splits.fold(len(firsts), source.folds, source.fold - 1, source.split_seed, rows.classes_of(firsts))[places]


def _continued(
    rows: SplitCandidates, source: RowSource, history: RowHistory, learned: RowMask, by_folds: bool
) -> RowMask:
    """Validation rows stay so, and new rows are split among themselves."""
    share = 1 / source.folds if by_folds else source.validation
    held = rows.with_their_units(rows.validated) & ~learned
    new = ~held & ~learned
    # A fraction that was raised in vain, and is lowered again, must not cost any rows.
    wanted = share * np.count_nonzero(~new)
    if not by_folds and share < history.share and wanted < _NOTABLY_FEWER * held.sum():
        fewer = _some(rows.only(held), wanted / held.sum(), source.split_seed)
        if fewer.any():
            held[held] = fewer
    held[new] = _some(rows.only(new), share, source.split_seed)
    if not held.any() and new.any():
        held = rows.with_their_units(np.arange(len(rows)) == np.argmax(new))
    return held


def _validation(rows: SplitCandidates, source: RowSource, history: RowHistory) -> RowMask:
    by_folds = bool(source.folds) and source.fold_role == "validation"
    same_method = history.method == method_of(source)
    learned = rows.with_their_units(rows.learned)
    if rows.groups is not None and same_method:
        # A validation group may hold a copy of a training row. That row is left out, and the group stays.
        learned &= ~rows.with_their_units(rows.validated)
    is_known = rows.learned.any() or rows.validated.any()
    if rows.times is not None:
        held = splits.latest(rows.times, source.validation, rows.groups)
    elif by_folds and not (is_known and same_method):
        held = _fold(rows, source) & ~learned
        if held.any():  # Few rows of a fold are unlearned, and validation rows that are trained on are lost for good.
            held |= rows.with_their_units(rows.validated)
    elif is_known:
        held = _continued(rows, source, history, learned, by_folds)
    else:
        held = _by_share(rows, source)
    return held & ~learned


def _test_fold(rows: SplitCandidates, source: RowSource) -> tuple[RowMask, RowMask]:
    """The rows of the fold that is scored, and those that may be trained and validated on."""
    if rows.times is None:
        fold = _fold(rows, source) & ~rows.with_their_units(rows.learned)
        return fold, ~fold
    periods = splits.periods(rows.times, source.folds + 1, rows.groups)
    return (periods == source.fold) & ~rows.with_their_units(rows.learned), periods < source.fold


def _check_folds(source: RowSource, by_time: bool, has_validation: bool) -> None:
    if source.folds < 2 or source.fold > source.folds:
        raise GradwireError(f"There is no fold {source.fold} of {source.folds}. Use 2 folds or more, or 0 for none.")
    if source.fold_role == "validation" and (has_validation or by_time):
        raise GradwireError(
            "Validation folds cannot be used with a split by time or a separate validation set. Set folds to 0."
        )


def split(rows: SplitCandidates, source: RowSource, history: RowHistory, has_validation: bool) -> Split:
    """Divide the rows. With `has_validation`, the data comes with validation rows of its own.

    Accepted suggestions and their copies are training rows, and the others are divided among themselves.
    """
    if source.folds:
        _check_folds(source, rows.times is not None, has_validation)
    if rows.suggested is None or not rows.suggested.any():
        return _divide(rows, source, history, has_validation)
    by_hand = ~rows.with_their_units(rows.suggested)
    source = replace(source, validation=validation_share(source.validation, int(by_hand.sum()), int((~by_hand).sum())))
    try:
        parts = _divide(rows.only(by_hand), source, history, has_validation)
    except GradwireError as error:
        raise GradwireError(_too_few_by_hand(int(by_hand.sum()), are_learned=isinstance(error, AllLearned))) from None
    whole = Split(~by_hand, np.zeros(len(rows), bool), np.zeros(len(rows), bool))
    whole.training[by_hand], whole.validation[by_hand] = parts.training, parts.validation
    whole.test[by_hand] = parts.test
    return whole


def _too_few_by_hand(count: int, *, are_learned: bool) -> str:
    if are_learned:
        return (
            "The model was already trained on every image labelled by hand that could be held out, and accepted "
            "suggestions are never scored. Label new images by hand, or train from scratch."
        )
    return (
        f"With {counted(count, 'image')} labelled by hand, there are too few to hold any out for validation, and "
        f"accepted suggestions are never scored. {LABEL_BY_HAND}"
    )


def _divide(rows: SplitCandidates, source: RowSource, history: RowHistory, has_validation: bool) -> Split:
    test, rest = np.zeros(len(rows), bool), np.ones(len(rows), bool)
    tests_fold = source.folds and source.fold_role == "test"
    if tests_fold:
        test, rest = _test_fold(rows, source)
    validation = np.zeros(len(rows), bool)
    if not has_validation:
        validation[rest] = _validation(rows.only(rest), source, history)
    training = rest & ~validation
    if rows.groups is not None or rows.times is not None:
        # Here copies of a row can lie on both sides.
        copies = rows.learned | np.isin(rows.keys, rows.keys[training])
        if rows.groups is None:
            training |= validation & copies
        validation, test = validation & ~copies, test & ~copies
    if (tests_fold and not test.any()) or not (has_validation or validation.any()):
        if rows.learned.any():
            raise AllLearned
        raise GradwireError("Every row that would be held out is a duplicate of a training row. Add other rows.")
    return Split(training, validation, test)
