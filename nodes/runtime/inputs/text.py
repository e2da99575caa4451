"""Text as an input kind, and the tokenizer."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..cards import SamplePlot
from ..columns import Categorical
from ..image_stack import hash_bytes
from ..labels import NEVER_SEEN, commonest, normalize_label
from ..parsing.cells import Cells
from ..starter_layers import Branch, NodeSpec
from ..wording import one_line
from .base import MIN_MATCHING_SHARE, Extension, FitOptions, InputStep, TokenUnit

PADDING, UNKNOWN, FIRST_TOKEN = 0, 1, 2
"""Token ids. Those of the vocabulary start at the last."""

_SHORT_TEXT, _LONG_TEXT = 64, 400
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Thai, Japanese and Chinese set no spaces between words, so each character is a token."""
_UNSPACED_TEXT = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uff66-\uff9d].{7}"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"
TOKEN = re.compile(rf"{_LETTER}+|'(?<=\w'){_LETTER}+|\S")


def tokenize(text: str, unit: str, lowercase: bool) -> list[str]:
    """Cut a text into "words" or "characters". Punctuation marks count as words."""
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    text = text.casefold() if lowercase else text
    return TOKEN.findall(text) if unit == "words" else list(one_line(text))


def number_token(token: str) -> str:
    """Return the token that stands for a rare number. It gives the length: a telephone number is not a price."""
    return f"<{min(len(token), 12)} digits>" if token.isdecimal() else token


@dataclass(frozen=True, kw_only=True)
class TextStep(InputStep):
    """The base of the steps that encode a text as `length` token ids, padded at the end."""

    column_type = "text"
    port = "text"
    usage = "texts.txt", '["One text", "Another"]'
    guess_order = 4
    has_lengths = True
    keeps_order: ClassVar[bool] = True
    """Whether the ids are those of a text's `words`, one by one."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """What encoding needs besides NumPy, for the README of an export."""

    if TYPE_CHECKING:  # Each subclass has these as fields or properties, since a field's place is part of its files.

        @property
        def length(self) -> int:
            """The number of tokens after which a text is cut."""

        @property
        def size(self) -> int:
            """The number of different ids."""

        @property
        def padding(self) -> int:
            """The id that fills a short text up."""

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        texts = cells.tolist()
        wordy = (
            np.mean([text.count(" ") for text in texts]) >= 3
            or cells.matches(_UNSPACED_TEXT).mean() >= MIN_MATCHING_SHARE
        )
        return bool(wordy) and len(set(texts)) > min(len(cells) / 2, 200)

    @property
    def port_shape(self) -> tuple[int, ...]:
        return (self.length,)

    def is_valid(self) -> bool:
        return self.length > 0

    def words(self, text: str) -> list[str]:
        """Spell the tokens of a text that a network gets."""
        raise NotImplementedError

    def unknown_places(self, words: Sequence[str], ids: NDArray[Any]) -> list[int]:
        """List the places of those of a text's `words` that are not in the vocabulary. `ids` is the encoded text."""
        raise NotImplementedError

    def without_each(self, words: Sequence[str], ids: NDArray[Any], count: int) -> NDArray[np.int32]:
        """Encode that text again for each of its first `count` words, with that word left out."""
        return np.array([np.append(np.delete(ids, place), self.padding) for place in range(count)], np.int32)

    def marker_places(self, ids: NDArray[Any]) -> list[int]:
        """List the places in one encoded text whose tokens the tokenizer has added, such as [CLS]."""
        return []

    def cut_texts(self, texts: Sequence[str]) -> list[str]:
        """Pick the texts that have more tokens than fit."""
        raise NotImplementedError

    def signatures(self, values: Categorical) -> NDArray[np.uint64]:
        """Hash the texts themselves, since those that differ only in unknown words are no copies."""
        of_texts = np.array([hash_bytes(normalize_label(text).encode()) for text in values.labels], np.uint64)
        return np.asarray(of_texts[values.codes])

    def notices(self, values: Categorical, where: str) -> list[str]:
        count = int(values.among(self.cut_texts(values.labels)).sum())
        if count <= 0.02 * len(values):
            return []
        return [
            f'{count:,} of {len(values):,} texts in "{self.column}" of {where} are truncated to {self.length:,} tokens.'
        ]


@dataclass(frozen=True, kw_only=True)
class Tokens(TextStep):
    """Encodes a text's first `length` tokens: 0 for padding, 1 for an unknown one, and from 2 on the vocabulary."""

    names_noun = "words"

    step: Literal["tokens"] = "tokens"
    unit: TokenUnit
    lowercase: bool
    length: int
    vocabulary: tuple[str, ...]

    @classmethod
    def fit_to(cls, column: str, values: Categorical, options: FitOptions) -> Self:
        """Tokens that come only once stay unknown, so that the network learns what to do with unknown ones."""
        unit, lowercase, length = options.tokens, options.lowercase, options.text_length
        counts: Counter[str] = Counter()
        lengths = []
        for text, count in values.counts().items():
            found = tokenize(text, unit, lowercase)
            counts.update(found * min(count, 2))
            lengths.append(len(found))
        least = 2 if sum(count > 1 for count in counts.values()) >= 20 else 1
        for token in [token for token, count in counts.items() if token.isdecimal() and count < 3 * (least - 1)]:
            counts[number_token(token)] += counts.pop(token)
        known = commonest({token: count for token, count in counts.items() if count >= least}, options.vocabulary)
        if not length:
            length = min(max(lengths), _LONG_TEXT, max(_SHORT_TEXT, math.ceil(np.quantile(lengths, 0.99))))
        return cls(column=column, unit=unit, lowercase=lowercase, length=max(length, 1), vocabulary=tuple(known))

    def extend(self, fresh: Self, extension: Extension) -> Self:
        if (self.unit, self.lowercase) == (fresh.unit, fresh.lowercase) and extension.keeps("vocabulary"):
            fresh = replace(fresh, vocabulary=tuple(dict.fromkeys([*self.vocabulary, *fresh.vocabulary])))
        much_longer = extension.is_borrowed and fresh.length > 2 * self.length
        if self.unit == fresh.unit and extension.keeps("text_length") and not much_longer:
            fresh = replace(fresh, length=self.length)
        return fresh

    @property
    def size(self) -> int:
        return FIRST_TOKEN + len(self.vocabulary)

    @property
    def padding(self) -> int:
        return PADDING

    @property
    def known_names(self) -> tuple[str, ...]:
        return self.vocabulary

    def encode(self, values: Sequence[str], dtype: Any) -> NDArray[np.int32]:
        known = {token: place for place, token in enumerate(self.vocabulary, start=FIRST_TOKEN)}
        ids = np.full((len(values), self.length), PADDING, np.int32)
        for row, text in enumerate(values):
            found = self.words(text)
            ids[row, : len(found)] = [known.get(token) or known.get(number_token(token), UNKNOWN) for token in found]
        return ids

    def lengths(self, encoded: NDArray[Any]) -> NDArray[np.int32]:
        """An empty text is one token of padding."""
        return np.asarray(np.maximum((encoded != PADDING).sum(axis=-1), 1), np.int32)

    def words(self, text: str) -> list[str]:
        return tokenize(text, self.unit, self.lowercase)[: self.length]

    def unknown_places(self, words: Sequence[str], ids: NDArray[Any]) -> list[int]:
        return [int(place) for place in np.flatnonzero(ids == UNKNOWN)]

    def cut_texts(self, texts: Sequence[str]) -> list[str]:
        long = (text for text in texts if len(text) > self.length)
        return [text for text in long if len(tokenize(text, self.unit, self.lowercase)) > self.length]

    def plot(self, encoded: NDArray[Any]) -> SamplePlot:
        words, ids = ("", "…", *self.vocabulary), encoded[encoded != PADDING]
        return SamplePlot("text", ids, len(ids), tuple(words[index] for index in ids.tolist()))

    def starter_branch(self, shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
        by_words = self.unit == "words"
        layers: list[NodeSpec] = [
            ("embedding", {"size": 64 if by_words else 24}),
            ("dropout", {}),
            ("conv1d", {"filters": 128, "kernel": 3 if by_words else 5, "activation": "relu"}),
            ("max_over_time", {}),
            ("dropout", {"rate": 0.5}),
        ]
        return Branch(layers, steps=1000, nodes_a_row=5)

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        known = (*self.vocabulary, NEVER_SEEN)
        chosen = random.integers(len(known), size=random.integers(1, self.length + 3))
        return (" " if self.unit == "words" else "").join(known[place] for place in chosen).capitalize()


KINDS = (Tokens,)
