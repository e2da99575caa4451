"""Which samples some weights have been trained or validated on."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Columns, row_count
from ...runtime.samples import RowSamples, Samples
from .row_history import RowHistory
from .row_keys import RowKeys, uniform_draws


def keys_of(columns: Columns) -> RowKeys:
    """Return the keys of the rows of some raw columns."""
    return RowKeys(row_count(columns), lambda name, kind: columns.get(name))


def learned_samples(samples: Samples, history: RowHistory) -> NDArray[np.bool_]:
    """Mark the samples that the weights have been trained on. A window counts if one of its future steps does."""
    return samples.scored_on(lambda columns: history.learned_in(keys_of(columns)))


def validated_samples(samples: Samples, history: RowHistory) -> NDArray[np.bool_]:
    """Mark the samples that the weights were validated on. A window counts if one of its future steps does."""
    return samples.scored_on(lambda columns: history.validated_in(keys_of(columns)))


def lasting_draws(samples: Samples, history: RowHistory) -> NDArray[np.float64] | None:
    """Give each row a number from 0 to 1 that it keeps in any later data. The rows of a group share theirs.

    There are none where rows that are held out at random would not test the weights: if samples overlap or are split by
    time, or if the weights have known these rows by other columns, and so under other numbers.
    """
    schemes = [one.scheme for one in history.sets if one.scheme.use in ("whole", "earlier")]
    if not isinstance(samples, RowSamples) or samples.times is not None or len(schemes) != 1:
        return None
    keys = schemes[0].keys(keys_of(samples.columns()))
    if keys is not None and (groups := samples.clusters()) is not None:
        smallest = np.full(groups.max() + 1, keys.max())
        np.minimum.at(smallest, groups, keys)
        keys = smallest[groups]
    return None if keys is None else uniform_draws(keys)
