"""Which samples some weights have been trained or validated on."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...runtime.inputs.series import TIME
from ...runtime.samples import RowSamples, Samples
from ...runtime.series.windows import Windows
from .row_history import RowHistory
from .row_keys import RowKeys


def keys_of(samples: RowSamples) -> RowKeys:
    """Return the keys of some samples' raw values."""
    columns = samples.columns()
    return RowKeys(len(samples), lambda name, kind: columns.get(name))


def _learned_windows(windows: Windows, history: RowHistory) -> NDArray[np.bool_]:
    columns = windows.actual(slice(None)) | {TIME: windows.table.times}
    slots = history.learned_in(RowKeys(len(windows.table.times), lambda name, kind: columns.get(name)))
    running = np.append(0, np.cumsum(slots))
    return np.asarray(running[windows.origins + windows.timeline.horizon] > running[windows.origins])


def learned_samples(samples: Samples, history: RowHistory) -> NDArray[np.bool_]:
    """Mark the samples that the weights have been trained on. A window counts if one of its future steps does."""
    if isinstance(samples, Windows):
        return _learned_windows(samples, history)
    if isinstance(samples, RowSamples):
        return history.learned_in(keys_of(samples))
    return np.zeros(len(samples), bool)


def validated_samples(samples: Samples, history: RowHistory) -> NDArray[np.bool_]:
    """Mark the samples that the weights were validated on. No such record is kept of windows."""
    if isinstance(samples, RowSamples):
        return history.validated_in(keys_of(samples))
    return np.zeros(len(samples), bool)
