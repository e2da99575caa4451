"""What a run remembers of its edits of the data, so that undoing one loses nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from ...nodes.data import Source
from ...nodes.data.history.row_history import RowHistory
from ...nodes.data.prior import Prior
from ...nodes.runtime.schema import Schema

Weights = Mapping[str, NDArray[Any]]

_MAX_REMEMBERED = 8


def _names_in(schema: Schema) -> set[tuple[str, str, str]]:
    """Each column with its role, and with each of its features, classes and words."""
    return {
        (field.role, step.column, name)
        for field in schema.fields
        for step in field.steps
        for name in (*step.features, *getattr(step, "classes", ()), *getattr(step, "vocabulary", ()))
    }


@dataclass(frozen=True)
class _BeforeEdit:
    """The run before an edit that dropped columns, classes or words."""

    schema: Schema
    weights: Weights
    """Only the arrays that the edit changed."""


class DataUndo:
    """The preprocessing, learned rows and weights that a run had before its latest edits of the data."""

    def __init__(self) -> None:
        self._formers: dict[Source, _BeforeEdit] = {}
        self._trained: tuple[int, RowHistory] | None = None
        """The step of the latest edit, and the rows that had been trained on by then."""

    def prior_for(self, source: Source, present: Prior, step: int) -> Prior:
        """Return the prior for an edit to `source`. Data on which no step was taken has not been learned."""
        prior = present
        if self._trained and self._trained[0] == step and self._trained[1] != present.history:
            prior = replace(prior, history=self._trained[1])
        if former := self._formers.get(source):
            prior = replace(prior, schema=former.schema, source=source)
        return prior

    def weights_for(self, source: Source) -> Weights:
        """Return the arrays that an edit changed when it left this source."""
        return self._formers[source].weights if source in self._formers else {}

    def note_edit(self, step: int, history: RowHistory, source: Source) -> None:
        """Note that the run goes on with `source`, after having trained on the rows of `history`."""
        self._trained = step, history
        self._formers.pop(source, None)

    def note_weights(self, left: Prior, schema: Schema, before: Weights, after: Weights) -> None:
        """Keep the arrays that have changed, if the new `schema` lacks names that the data which is `left` had."""
        if _names_in(left.schema) <= _names_in(schema):
            return
        changed = {name: values for name, values in before.items() if after.get(name) is not values}
        self._formers[left.source] = _BeforeEdit(left.schema, changed)
        while len(self._formers) > _MAX_REMEMBERED:
            del self._formers[next(iter(self._formers))]
