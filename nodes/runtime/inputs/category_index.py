"""A category as an index on a port of its own, for an Embedding to look up. Any number of categories will do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..cards import SamplePlot
from ..columns import EMBEDDING, Categorical
from ..image_stack import hash_bytes
from ..labels import NEVER_SEEN, label_indices, match_numbered_labels
from ..parsing.cells import Cells
from ..row_warnings import RowWarning
from ..starter_layers import Branch, NodeSpec
from .base import Extension, FitOptions, InputStep
from .categories import OneHot, frequent_categories, unknown_category_warnings

OTHER, BLANK, FIRST_CATEGORY = 0, 1, 2
"""The indices of an unknown or rare category, of a blank, and of the first of the categories."""


@dataclass(frozen=True, kw_only=True)
class CategoryIndex(InputStep):
    """Encodes a category as its index. The rare ones of training share that of unknown ones, which so gets learned."""

    column_type = OneHot.column_type
    port = "category"
    names_noun = "categories"

    step: Literal["category_index"] = "category_index"
    categories: tuple[str, ...]
    """The most frequent first, and then those that further training has added."""
    had_blanks: bool

    @classmethod
    def type_name(cls) -> str:
        return EMBEDDING

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        """It is never guessed: such a column reads as categories, and gets this type from a starter or the user."""
        return False

    @classmethod
    def fit_to(cls, column: str, values: Categorical, options: FitOptions) -> Self:
        counts = values.counts()
        return cls(column=column, categories=tuple(frequent_categories(counts, len(counts))), had_blanks="" in counts)

    def extend(self, fresh: Self, extension: Extension) -> Self:
        places = zip(fresh.categories, label_indices(fresh.categories, self.categories), strict=True)
        categories = (*self.categories, *(name for name, place in places if place < 0))
        return replace(fresh, categories=categories, had_blanks=self.had_blanks or fresh.had_blanks)

    @property
    def size(self) -> int:
        """The number of different indices."""
        return FIRST_CATEGORY + len(self.categories)

    @property
    def blank_index(self) -> int:
        """The index of a blank. If training had none, nothing was learned for it, and it counts as unknown."""
        return BLANK if self.had_blanks else OTHER

    @property
    def port_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def known_names(self) -> tuple[str, ...]:
        return self.categories

    def encode(self, values: Sequence[str], dtype: Any) -> NDArray[np.int32]:
        places = label_indices(values, self.categories)
        indices = np.where(places < 0, OTHER, places + FIRST_CATEGORY).astype(np.int32)
        indices[np.array([label == "" for label in values], bool)] = self.blank_index
        return indices

    def signatures(self, values: Categorical) -> NDArray[np.uint64]:
        """Hash the labels themselves, since rows that differ in a rare category are no copies."""
        return np.asarray(np.array([hash_bytes(label.encode()) for label in values.labels], np.uint64)[values.codes])

    def respell(self, values: Any) -> Any:
        return match_numbered_labels(values, self.categories)

    def check(self, values: Categorical, where: str) -> list[RowWarning]:
        return unknown_category_warnings(self.column, self.categories, values, where)

    @property
    def blank_warning(self) -> str:
        return "" if self.had_blanks else f'"{self.column}" is blank, which it never was in training'

    @property
    def typical_cell(self) -> str:
        return next(iter(self.categories), "")

    def describe(self, quote: Callable[[str], str]) -> str:
        examples = ", ".join(map(quote, self.categories[:3]))
        return f"One of {len(self.categories):,} categories, such as {examples}"

    def plot(self, encoded: NDArray[Any]) -> SamplePlot:
        index = int(encoded.item())
        name = self.categories[index - FIRST_CATEGORY] if index >= FIRST_CATEGORY else ("…", "")[index]
        return SamplePlot("text", encoded.reshape(1), 1, (name,))

    def starter_branch(self, shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
        # A vector that starts small has no say until its few rows have given it one.
        layers: list[NodeSpec] = [("embedding", {"size": 8, "initial_scale": 0.1}), ("dropout", {"rate": 0.1})]
        return Branch(layers)

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        is_unknown = not self.categories or random.random() < 0.1
        return NEVER_SEEN if is_unknown else self.categories[random.integers(len(self.categories))]


KINDS = (CategoryIndex,)
