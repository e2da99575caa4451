"""A typical sample that takes the place of a model's training data, so that the model can be tried without it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import TensorGraph, ops
from ...nodes.data import PreparedData, Preview
from ...nodes.data.history.row_history import RowHistory
from ...nodes.runtime.cards import SampleCard
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ...nodes.runtime.samples import Batch, Samples
from ...nodes.runtime.schema import Schema

_NEUTRAL_AT_ONE = (":lengths", ":spread", ":weights")
"""The inputs that must not be 0. All others are standardised, so 0 is their mean."""


def _typical_cells(schema: Schema) -> dict[str, str]:
    return {step.column: step.typical_cell for step in schema.input_steps if step.typical_cell is not None}


class Placeholder(Samples):
    """One sample, made from the fitted preprocessing alone. Its target means nothing, so it is never scored."""

    def __init__(self, schema: Schema, network: TensorGraph, precision: str) -> None:
        self._rows = np.arange(1)
        self._cells = _typical_cells(schema) if sample_kind(schema).is_one_row else {}
        self._batch: Batch = {}
        weights = [field.port for field in schema.fields if field.role == "weight"]
        for call in network.calls:
            if isinstance(call.op, ops.Input):
                name, kind = call.op.name, call.op.type
                value = 1 if name.endswith(_NEUTRAL_AT_ONE) or name in weights else 0
                self._batch[name] = np.full(kind.bound(1), value, np.int32 if kind.dtype == "int" else precision)

    def take(self, rows: NDArray[np.intp]) -> Batch:
        return {port: values[rows] for port, values in self._batch.items()}

    def card(self, row: int) -> SampleCard:
        return SampleCard("a typical sample", dict(self._cells))

    def signatures(self, ports: Iterable[str]) -> NDArray[np.uint64]:
        return np.zeros(len(self), np.uint64)


def placeholder_data(schema: Schema, network: TensorGraph, precision: str) -> PreparedData:
    """Make data for a network, of which each part is the placeholder."""
    sample = Placeholder(schema, network, precision)
    return PreparedData(schema, sample, sample, None, [], RowHistory(), fingerprint="", preview=Preview())


def is_placeholder(data: PreparedData) -> bool:
    """Whether a typical sample stands in for the data."""
    return isinstance(data.validation, Placeholder)
