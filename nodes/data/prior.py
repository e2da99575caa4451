"""What trained weights bring to the data that they go on with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .row_history import RowHistory
from .schema import Schema
from .sources import Source

Relation = Literal["same", "edited", "model", "borrowed"]
"""
same: the data that the weights were last trained on. The preprocessing is taken as it is.
edited: a run goes on with changed data or settings. The preprocessing grows to cover them.
model: a model is trained further. As edited, but columns that it has never been offered stay out.
borrowed: a graph starts from another's weights, whose data may have nothing to do with its own.
"""


@dataclass(frozen=True)
class Prior:
    schema: Schema
    history: RowHistory
    source: Source
    """The data settings under which the weights were trained."""
    relation: Relation
    notice: str = ""
    """What the user should know of it."""

    def takes_new_columns(self, source: Source) -> bool:
        """Whether a column that the weights have never been offered becomes an input."""
        if self.relation == "edited":  # In the same file, such a column has been left out on purpose.
            return not self.keeps(source, "path", "reading", "features")
        return self.relation == "borrowed"

    def keeps(self, source: Source, *settings: str) -> bool:
        """Whether a source has these settings as they were."""
        return all(getattr(self.source, name, None) == getattr(source, name, None) for name in settings)
