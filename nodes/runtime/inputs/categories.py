"""Categories as an input kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from ..columns import Categorical
from ..labels import NEVER_SEEN, commonest, label_indices, match_numbered_labels, unknown_labels
from ..parsing.cells import Cells
from ..row_warnings import RowWarning, warning_on
from ..steps import Encoder
from ..wording import listed
from .base import Extension, FeatureStep, FitOptions

_ALWAYS_KEPT = 100


def frequent_categories(counts: dict[str, int], limit: int) -> list[str]:
    """List the categories by their counts. Among many, one that comes only once could only be learned by heart."""
    return [name for rank, name in enumerate(commonest(counts, limit)) if rank < _ALWAYS_KEPT or counts[name] > 1]


def unknown_category_warnings(column: str, known: Sequence[str], values: Categorical, where: str) -> list[RowWarning]:
    """Warn of the new rows whose category is not among the known ones. `where` names their file."""
    unknown = unknown_labels(values.counts(), known)
    return warning_on(
        values.among(unknown),
        f'"{column}" has a category that the model does not know',
        notice=f'"{column}" in {where} has categories that the model does not know: {listed(unknown, 5)}.',
    )


@dataclass(frozen=True, kw_only=True)
class OneHot(FeatureStep):
    """Encodes a category as one feature for each that is known. A blank or unknown one sets none."""

    column_type = "category"
    names_noun = "categories"
    guess_order = 100  # Any column can be read as categories.

    step: Literal["one_hot"] = "one_hot"
    categories: tuple[str, ...]

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        return True

    @classmethod
    def fit_to(cls, column: str, values: Categorical, options: FitOptions) -> Self:
        counts = values.counts()
        kept = frequent_categories(counts, options.categories)
        had_blanks = "" in counts
        flags_blanks = had_blanks and bool(kept) and options.blanks == "feature"
        return cls(column=column, categories=tuple(sorted(kept)), had_blanks=had_blanks, flags_blanks=flags_blanks)

    def extend(self, fresh: Self, extension: Extension) -> Self:
        if extension.keeps("categories"):
            places = zip(fresh.categories, label_indices(fresh.categories, self.categories), strict=True)
            fresh = replace(fresh, categories=(*self.categories, *(name for name, place in places if place < 0)))
        return self._with_known_blanks(fresh, extension)

    @property
    def features(self) -> list[str]:
        return [*(f"{self.column} = {name}" for name in self.categories), *self.blank_features]

    @property
    def known_names(self) -> tuple[str, ...]:
        return self.categories

    def encoder(self, values: Categorical, dtype: Any) -> Encoder:
        """Compare places row by row, since a table of all labels by all categories could be huge."""
        places, width = label_indices(values.labels, self.categories), len(self.categories)
        if self.flags_blanks:
            places[np.array([label == "" for label in values.labels], bool)] = width
            width += 1
        features = np.arange(width, dtype=np.int32)
        return lambda rows: np.asarray(places[values.codes[rows]][:, None] == features)

    def respell(self, values: Any) -> Any:
        return match_numbered_labels(values, self.categories)

    def check(self, values: Categorical, where: str) -> list[RowWarning]:
        return unknown_category_warnings(self.column, self.categories, values, where)

    @property
    def typical_cell(self) -> str:
        return next(iter(self.categories), "")

    def describe(self, quote: Callable[[str], str]) -> str:
        return f"One of {listed(map(quote, self.categories))}"

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        return (*self.categories, NEVER_SEEN)[random.integers(len(self.categories) + 1)]


KINDS = (OneHot,)
