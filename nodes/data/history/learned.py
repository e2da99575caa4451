"""Which samples some weights have been trained or validated on."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Columns, row_count
from ...runtime.samples import RowSamples, Samples
from .row_history import RowHistory
from .row_keys import RowKeys


def keys_of(columns: Columns) -> RowKeys:
    """Return the keys of the rows of some raw columns."""
    return RowKeys(row_count(columns), lambda name, kind: columns.get(name))


def learned_samples(samples: Samples, history: RowHistory) -> NDArray[np.bool_]:
    """Mark the samples that the weights have been trained on. A window counts if one of its future steps does."""
    return samples.scored_on(lambda columns: history.learned_in(keys_of(columns)))


def validated_samples(samples: Samples, history: RowHistory) -> NDArray[np.bool_]:
    """Mark the samples that the weights were validated on. No such record is kept of windows."""
    if isinstance(samples, RowSamples):
        return history.validated_in(keys_of(samples.columns()))
    return np.zeros(len(samples), bool)
