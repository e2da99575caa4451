"""Text as a bag of n-grams: the words, phrases and parts of words that it has, whatever their order."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..cards import SamplePlot
from ..columns import Categorical
from ..labels import NEVER_SEEN, commonest
from ..starter_layers import Branch, NodeSpec
from .base import Extension, FitOptions
from .text import FIRST_TOKEN, PADDING, UNKNOWN, Tokens, number_token, tokenize

START, END = "<s>", "</s>"
PART_SIZE, PLACED_WORDS = 4, 4

_LONG_TEXT = 60
"""From this mean number of words on, words and pairs say enough, and the other n-grams would only cost time."""
_FITTED_CHARACTERS = 8_000_000
_MOST_IDS = 1000
_MEASURED_TEXTS = 1000


@lru_cache(maxsize=2**16)
def _parts(word: str) -> tuple[str, ...]:
    """A word's runs of characters, which it shares with its other forms and misspellings, and a number's length."""
    marked = f"<{word}>"
    runs = range(len(marked) - PART_SIZE + 1) if len(marked) > PART_SIZE else ()
    return number_token(word), *(f"#{marked[start : start + PART_SIZE]}" for start in runs)


def ngrams_of(words: Sequence[str], detailed: bool) -> set[str]:
    """Collect a text's words and pairs of words.

    If `detailed`, also its triples, its pairs that skip a word, its first and last words with their positions, and
    the parts of its words. Each kind is spelt so that it cannot be taken for another.
    """
    if not words:
        return set()
    marked = [START, *words, END]
    found = {*words, *map(" ".join, pairwise(marked))}
    if detailed:
        found.update(map(" ".join, zip(marked, marked[1:], marked[2:], strict=False)))
        found.update(map(" .. ".join, zip(marked, marked[2:], strict=False)))
        placed = [word for word in words if len(word) != 1 or word.isalnum()]  # A full stop must not shift them.
        found.update(f"@{place} {word}" for place, word in enumerate(placed[:PLACED_WORDS], start=1))
        found.update(f"@-{place} {word}" for place, word in enumerate(placed[::-1][:PLACED_WORDS], start=1))
        found.update(*map(_parts, words))
    return found


def _is_word(ngram: str) -> bool:
    return " " not in ngram and not ngram.startswith("#")


def _spread_over(texts: Sequence[str], count: int) -> Sequence[str]:
    """At most `count` texts, from all over a file that may be sorted by class."""
    return texts[:: max(math.ceil(len(texts) / count), 1)]


@dataclass(frozen=True, kw_only=True)
class NGrams(Tokens):
    """Encodes a text as the ids of its different n-grams, in falling order, so that a cut loses the most frequent.

    All that are not in the vocabulary count as one unknown token.
    """

    keeps_order = False

    step: Literal["ngrams"] = "ngrams"  # type: ignore[assignment]
    detailed: bool
    """Whether there are more kinds of n-grams than words and pairs."""
    max_words: int = 0
    """The number of words that are read of a text. With 0, all."""

    @classmethod
    def unfitted(cls, column: str, options: FitOptions) -> Self:
        """Return a step that knows no n-gram yet."""
        lowercase, most = options.lowercase, options.text_length
        return cls(
            column=column, unit="ngrams", lowercase=lowercase, length=1, vocabulary=(), detailed=True, max_words=most
        )

    @classmethod
    def fit_to(cls, column: str, values: Categorical, options: FitOptions) -> Self:
        """An n-gram must come in two texts, so a text's copies do not put its phrases into the vocabulary."""
        step, rows = cls.unfitted(column, options), values.counts()
        texts = [text for text in rows if text]
        mean_size = max(sum(map(len, texts)) / max(len(texts), 1), 1)
        texts = list(_spread_over(texts, math.ceil(_FITTED_CHARACTERS / mean_size)))
        worded = [step.words(text) for text in texts]
        detailed = sum(map(len, worded)) <= _LONG_TEXT * len(worded)
        counts: Counter[str] = Counter()
        for text, words in zip(texts, worded, strict=True):
            counts.update(ngrams_of(words, detailed))
            if rows[text] > 1:
                counts.update(set(words))
        recurring = {ngram: count for ngram, count in counts.items() if count > 1}
        known = commonest(recurring if len(recurring) >= 20 else counts, options.vocabulary)
        return replace(step, detailed=detailed, vocabulary=tuple(known))._with_length_for(texts)

    def _with_length_for(self, texts: Sequence[str]) -> Self:
        """Leave room for nearly all texts, and for longer ones than these if they are all short."""
        sizes = [len(self._ids(self.words(text))) for text in _spread_over(texts, _MEASURED_TEXTS)] or [1]
        roomy = min(2 * max(sizes), 128)
        return replace(self, length=min(max(math.ceil(np.quantile(sizes, 0.99)), roomy, 1), _MOST_IDS))

    def extend(self, fresh: Self, extension: Extension) -> Self:
        """The length grows with the vocabulary, since no weight depends on it."""
        if self.lowercase != fresh.lowercase or not extension.keeps("vocabulary"):
            return fresh
        vocabulary = tuple(dict.fromkeys([*self.vocabulary, *fresh.vocabulary]))
        detailed = fresh.detailed if extension.is_borrowed else self.detailed
        return replace(fresh, vocabulary=vocabulary, detailed=detailed, length=max(self.length, fresh.length))

    def is_valid(self) -> bool:
        return self.length > 0 and self.max_words >= 0 and self.unit == "ngrams"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {ngram: place for place, ngram in enumerate(self.vocabulary, start=FIRST_TOKEN)}

    @property
    def known_names(self) -> tuple[str, ...]:
        """The whole words among the n-grams."""
        return tuple(filter(_is_word, self.vocabulary))

    def _ids(self, words: Sequence[str]) -> list[int]:
        place_of = self._places.get
        return sorted({place_of(ngram, UNKNOWN) for ngram in ngrams_of(words, self.detailed)}, reverse=True)

    def _encode_words(self, texts: Sequence[str], words_of: Callable[[str], list[str]]) -> NDArray[np.int32]:
        ids = np.full((len(texts), self.length), PADDING, np.int32)
        for row, text in enumerate(texts):
            found = self._ids(words_of(text))[: self.length]
            ids[row, : len(found)] = found
        return ids

    def encode(self, values: Sequence[str], dtype: Any) -> NDArray[np.int32]:
        return self._encode_words(values, self.words)

    def words(self, text: str) -> list[str]:
        """Spell the words from which a text's n-grams are made."""
        return tokenize(text, "words", self.lowercase)[: self.max_words or None]

    def unknown_places(self, words: Sequence[str], ids: NDArray[Any]) -> list[int]:
        """A word is unknown if none of its parts is known either."""
        return [
            place
            for place, word in enumerate(words)
            if word and self._places.keys().isdisjoint([word, *(_parts(word) if self.detailed else ())])
        ]

    def without_each(self, words: Sequence[str], ids: NDArray[Any], count: int) -> NDArray[np.int32]:
        """A word is blanked wherever it comes, and not removed, so that its neighbours form no new n-grams."""
        return self._encode_words(words[:count], lambda left_out: ["" if one == left_out else one for one in words])

    def cut_texts(self, texts: Sequence[str]) -> list[str]:
        return [text for text in texts if len(self._ids(self.words(text))) > self.length]

    def notices(self, values: Categorical, where: str) -> list[str]:
        """The share is estimated, since counting would take as long as encoding."""
        texts = _spread_over(list(values.counts()), _MEASURED_TEXTS)
        share = len(self.cut_texts(texts)) / max(len(texts), 1)
        if share <= 0.1:
            return []
        return [
            f'About {share:.0%} of the texts in "{self.column}" of {where} have over {self.length:,} known n-grams. '
            "Their most frequent ones are left out."
        ]

    def plot(self, encoded: NDArray[Any]) -> SamplePlot:
        """The whole words come first, since they are the easiest to read."""
        plot = super().plot(encoded)
        order = np.argsort([not _is_word(name) for name in plot.names], kind="stable")
        return replace(plot, values=plot.values[order], names=tuple(plot.names[place] for place in order))

    def starter_branch(self, shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
        # Most n-grams are seldom seen, so their vectors start small and learn fast.
        layers: list[NodeSpec] = [
            ("embedding", {"size": 96, "initial_scale": 0.2, "rate_factor": 6.0}),
            ("dropout", {"rate": 0.5, "whole_steps": True}),
            ("mean_over_time", {}),
            ("relu", {}),  # With it, a word such as "not" can turn another round.
        ]
        return Branch(layers, steps=600, max_epochs=40, nodes_a_row=5, training={"learning_rate": 0.005})

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        known = (*(one.removeprefix("#") for one in self.vocabulary[:2000]), NEVER_SEEN)
        chosen = random.integers(len(known), size=random.integers(1, self.length // 4 + 3))
        return " ".join(known[place] for place in chosen).capitalize()


KINDS = (NGrams,)
