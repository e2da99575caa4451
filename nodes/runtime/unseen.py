"""Rows to be scored, among which may be classes that training never saw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...engine.heads import UNSEEN
from ..numerals import counted
from .samples import Batch, RowSamples, Samples
from .schema import Field
from .schema_matching import unknown_targets, unseen_labels
from .target_steps import Mask, mask_indices
from .wording import listed


class UnseenSamples(RowSamples):
    """Samples among which are classes that training never saw.

    The network has no score for such a class. It is given the first class instead, and `PORT:unseen` says where, so
    that `Inference` can report the row or pixel as wrong.
    """

    def __init__(self, samples: RowSamples, unseen: NDArray[np.bool_], further: dict[str, NDArray[np.bool_]]) -> None:
        """The same samples, of which those that are `unseen` have such a class.

        `further` has, by the port of a target with several labels a row, the samples that list an unseen one.
        """
        vars(self).update(vars(samples))
        self._class_targets = [field for field in self._fields if field.labels]
        self._unseen_rows = self._rows[unseen]
        self._further = {port: self._rows[rows] for port, rows in further.items()}

    def known(self) -> Self:
        """Return the samples whose classes training has seen."""
        return self.only(~np.isin(self._rows, self._unseen_rows))

    def take(self, rows: NDArray[np.intp]) -> Batch:
        batch = super().take(rows)
        for field in self._class_targets:
            if isinstance(field.first, Mask):
                masks = self._columns[field.column][self._rows[rows]].read()
                unseen = mask_indices(field.first, masks) < 0
            else:
                unseen = batch[field.port] < 0
            batch[field.port], batch[field.port + UNSEEN] = np.maximum(batch[field.port], 0), unseen
        for port, listing in self._further.items():
            batch[port + UNSEEN] = np.isin(self._rows[rows], listing)
        return batch

    def classes(self, port: str) -> NDArray[Any] | None:
        """Without the unseen ones."""
        found = super().classes(port)
        return None if found is None else found[found >= 0]

    def label(self, target: Field, row: int) -> str:
        """A sample's class as the file has it."""
        values = self._columns[target.column]
        return str(values.labels[values.codes[self._rows[row]]])


def counting_unseen(samples: RowSamples, targets: Sequence[Field], where: str) -> tuple[RowSamples, list[str]]:
    """The samples, ready to be scored whatever their classes, and notices of the unseen classes."""
    columns, unseen, further = samples.columns(), np.zeros(len(samples), bool), {}
    faults = unknown_targets(targets, columns, where)[0]
    for rows in faults.values():
        unseen |= rows
    for target in targets:
        rows, labels = unseen_labels(target, columns)
        if labels:
            further[target.port] = faults[f"a label not seen in training: {listed(labels, 5)}"] = rows
    notices = [
        f"Counted as wrong in {where}: {counted(count, 'row')} with {fault}."
        for fault, rows in faults.items()
        if (count := int(rows.sum()))
    ]
    return UnseenSamples(samples, unseen, further) if notices else samples, notices


def without_unseen(samples: Samples) -> Samples:
    """The samples whose classes the network has a score for."""
    return samples.known() if isinstance(samples, UnseenSamples) else samples
