"""The result of a split: training, validation and test samples."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...runtime.samples import Samples
from ...runtime.schema import Schema
from ..history.row_history import RowHistory
from ..prior import FoundRows


@dataclass(frozen=True)
class DataParts:
    """The samples of each part, with the preprocessing that was fitted to the training part."""

    schema: Schema
    train: Samples
    validation: Samples
    test: Samples | None
    notices: list[str]
    history: RowHistory
    """That of weights which have been trained on these parts."""
    split_notice: str = field(default="", kw_only=True)
    """Among the notices, the one that says why validation is not what the settings ask for."""
    found: FoundRows | None = field(default=None, kw_only=True)
    """Where the rows that earlier weights have learned had to be looked for."""

    @property
    def by_name(self) -> dict[str, Samples]:
        """The parts that have samples."""
        parts = {"training": self.train, "validation": self.validation, "test": self.test}
        return {name: part for name, part in parts.items() if part}
