"""What trained weights bring to the data that they continue with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..runtime.schema import Schema
from .base_source import Source
from .history.row_history import RowHistory

Relation = Literal["same", "edited", "model", "borrowed"]
"""
same: the data that the weights were last trained on. The preprocessing is taken as it is.
edited: a run continues with changed data or settings. The preprocessing grows to cover them.
model: a model is trained further. As edited, but columns that it has never been offered stay out.
borrowed: a graph starts from another's weights, whose data may have nothing to do with its own.
"""


@dataclass(frozen=True)
class FoundRows:
    """The outcome of searching data for the rows that some weights have learned."""

    history: RowHistory
    is_certain: bool
    """If it is not, the history has every row of the data as learned."""


@dataclass(frozen=True)
class Prior:
    """The preprocessing and the row history that trained weights bring, and their `relation` to the data."""

    schema: Schema
    history: RowHistory
    source: Source
    """The data settings under which the weights were trained."""
    relation: Relation
    training_sizes: range | None = None
    """Set if the learned rows must be looked for in the data, as for a model of format 1. It holds their number, or
    is empty if that is not known. `history` then has rows from elsewhere that may have been learned.
    """

    def history_for(self, source: Source, found: FoundRows, resembles: bool) -> RowHistory:
        """Choose the history to split a source by, after its rows have been searched for the learned ones.

        If they were not found and yet may be there, all its rows count as learned.
        """
        may_be_there = self.relation != "same" and (resembles or self.keeps(source, "path"))
        return found.history if found.is_certain or may_be_there else self.history

    def takes_new_columns(self, source: Source) -> bool:
        """Whether a column that the weights have never been offered becomes an input."""
        if self.relation == "edited":  # In the same file, such a column has been left out on purpose.
            return not self.keeps(source, "path", "reading", "features")
        return self.relation == "borrowed"

    def keeps(self, source: Source, *settings: str) -> bool:
        """Whether a source has these settings as they were."""
        return all(getattr(self.source, name, None) == getattr(source, name, None) for name in settings)
