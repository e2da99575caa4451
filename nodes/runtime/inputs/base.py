"""The interface of an input kind."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import Cells
from ..row_warnings import RowWarning, warning_on
from ..starter_layers import Branch, NodeSpec, dense
from ..steps import Step

Blanks = Literal["feature", "fill"]
Outliers = Literal["limit", "keep"]
TokenUnit = Literal["words", "characters", "ngrams"]
Fit = Literal["crop", "pad", "stretch"]

MIN_MATCHING_SHARE = 0.7
"""The fraction of a column's cells that must look like a kind for the column to be taken for it."""


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The data node's settings that bear on fitting. Each kind reads its own."""

    blanks: Blanks = "feature"
    outliers: Outliers = "limit"
    categories: int = 10_000
    tokens: TokenUnit = "words"
    lowercase: bool = True
    vocabulary: int = 20_000
    text_length: int = 0
    fit: Fit = "stretch"
    unit_pixels: bool = False


@dataclass(frozen=True, kw_only=True)
class Extension:
    """The circumstances in which trained weights continue with other data."""

    keeps: Callable[[str], bool]
    """Whether the data node's setting of this name is as it was in training."""
    is_borrowed: bool
    """Whether the weights are another graph's, whose data may be unrelated."""
    is_input: bool


@dataclass(frozen=True, kw_only=True)
class InputStep(Step):
    """The base of the input kinds.

    A kind must define `column_type`, `step`, `recognizes`, `fit_to`, `encode`, `starter_branch` and `synthetic_cell`.
    The rest has defaults for a column of strings, which is how the reader gives all but numbers, dates and files.
    """

    port: ClassVar[str] = ""
    """The name of the port that each such column gets. Without one, the columns share the port "features"."""
    guess_order: ClassVar[int] = 0
    """A column is taken for the first kind that recognises it, by this number."""
    has_lengths: ClassVar[bool] = False
    """Whether samples are padded sequences, whose `lengths` travel with them."""
    usage: ClassVar[tuple[str, str] | None] = None
    """For the README of a model that takes only this: a file for its command, and an argument for its function."""

    step: str = ""  # Declared here to keep its place among the keys, on which the fingerprints of stored runs depend.

    @classmethod
    def type_name(cls) -> str:
        """Return the name by which a user gives a column this kind. It is usually the type as which that is read."""
        return cls.column_type

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        """Whether a sample of a column's cells, none of them blank, looks like this kind."""
        return False

    @classmethod
    def fit_to(cls, column: str, values: Any, options: FitOptions) -> Self:
        """Fit a step to the training rows of a column."""
        raise NotImplementedError

    def extend(self, fresh: Self, extension: Extension) -> Self:
        """Return the step for further training: `fresh`, fitted to the new rows, with what the weights know of this."""
        return fresh

    def starter_branch(self, shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
        """Return the layers that a starter network gives a port that begins with this step.

        Args:
            shape: That of one sample at the port.
            rows: The number of training rows.
            classifies: Whether no target is a number.
        """
        raise NotImplementedError

    def lengths(self, encoded: NDArray[Any]) -> NDArray[np.int32]:
        """Count the steps of each encoded sample before its padding. Only a kind that `has_lengths` is asked."""
        raise NotImplementedError

    def signatures(self, values: Any) -> NDArray[np.uint64] | None:
        """Hash each row for finding copies. None if the encoded values should be hashed."""
        return None

    def check(self, values: Any, where: str) -> list[RowWarning]:
        """Warn of the new rows whose values are unlike any in training. `where` names their file."""
        return []

    @property
    def blank_warning(self) -> str:
        """What to say of a new row that is blank here. It is empty if that is nothing unusual."""
        return f'"{self.column}" is blank'

    def check_blanks(self, rows: NDArray[np.bool_], where: str) -> list[RowWarning]:
        """Warn of these new rows, which are blank, if that is unusual or is so throughout."""
        notice = f'The column "{self.column}" of {where} is entirely blank.' if rows.all() else ""
        if not self.blank_warning and not (notice and len(rows) > 1):
            return []
        return warning_on(rows, self.blank_warning or f'"{self.column}" is blank', notice=notice)

    def notices(self, values: Any, where: str) -> list[str]:
        """Say what encoding loses of a column as a whole."""
        return []

    def preview(self, values: Any, row: int) -> str | NDArray[np.uint8]:
        """Show a row's value on its card, as text or as a small picture."""
        return str(values.labels[int(values.codes[row])])

    @property
    def typical_cell(self) -> str | None:
        """What Try it starts from when a model comes without its data. None if the value cannot be typed."""
        return ""

    def describe(self, quote: Callable[[str], str]) -> str:
        """Say what the column holds, for the README of an export. `quote` marks up a user's text."""
        return f"A {self.column_type}"


@dataclass(frozen=True, kw_only=True)
class FeatureStep(InputStep):
    """The base of the kinds that give a few features a row, the last of which may flag a blank."""

    flags_blanks: bool = False
    """Whether a last feature is 1 where the cell is blank."""
    had_blanks: bool | None = None
    """Whether a training row was blank here. None if that is not known."""

    @property
    def blank_features(self) -> list[str]:
        """The name of the feature that flags a blank, if there is one."""
        return [f"{self.column} is blank"] if self.flags_blanks else []

    @property
    def blank_warning(self) -> str:
        return f'"{self.column}" is blank, which it never was in training' if self.had_blanks is False else ""

    def starter_branch(self, shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
        # Many features for few rows are learned by heart, unless much is dropped.
        dropout: NodeSpec = "dropout", {"rate": 0.3 if shape[0] > 20 else 0.1}
        return Branch([dense(128 if rows >= 10_000 else 64), dropout] * 2)

    def _with_known_blanks(self, fresh: Self, extension: Extension) -> Self:
        flags_blanks = fresh.flags_blanks or (self.flags_blanks and extension.keeps("blanks"))
        return replace(fresh, flags_blanks=flags_blanks, had_blanks=bool(fresh.had_blanks or self.had_blanks))
