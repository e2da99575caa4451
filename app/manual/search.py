"""Full-text search of the manual, which takes a few words or a whole question.

SQLite's FTS5 stems the words and scores passages by BM25. A passage counts for more if it has more of the query's rare
words, if it has them side by side, if its heading says the same as the query, and if it is in a guide.
"""

import difflib
import itertools
import math
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from .page import Page
from .vocabulary import VAGUE_WORDS, key_words, split_words, variants

MARK = "\x01"
"""In an excerpt, it stands before and after each word that matched."""

_MAX_HITS = 40
_WEIGHTS = {"guides": 1.4, "concepts": 1.4, "reference": 1.0}
_PAGE_WEIGHTS = {"tutorial.md": 1.2, "index.md": 0.7, "architecture.md": 0.4, "reference/performance.md": 0.7}
_ON_REQUEST = {
    "concepts/glossary.md": re.compile(r"what( is| are|['’]s)\b|\bmean(s|ing)?\W*$", re.IGNORECASE),
    "reference/commands.md": re.compile(r"--|\b(command|cli|terminal)\b|^gradwire ", re.IGNORECASE),
    "reference/python.md": re.compile(r"_|\w\.\w|\bapi\b", re.IGNORECASE),
}
"""Their short entries would outrank the guides, so they come first only for a query of the matching form."""
_REQUESTED_WEIGHT, _UNREQUESTED_WEIGHT, _ROW_WEIGHT, _VAGUE_WEIGHT = 1.5, 0.5, 0.5, 0.2
_PHRASE_BONUS, _HEADING_BONUS = 0.25, 2.0
_TYPO_SIMILARITY = 0.85
_RANKED = f"""
    SELECT rowid, -bm25(passages, 2, 5, 3, 1), snippet(passages, 3, '{MARK}', '{MARK}', '…', 20),
        highlight(passages, 1, '{MARK}', '{MARK}') || highlight(passages, 2, '{MARK}', '{MARK}')
    FROM passages WHERE passages MATCH ?
"""


@dataclass(frozen=True)
class Hit:
    """A section that a search has found."""

    address: str
    heading: str
    place: str
    """The part of the manual and the page, such as "Guides › Sort photos"."""
    excerpt: str
    words: frozenset[str]
    """The words that matched, as the section has them."""


def _marked(text: str) -> set[str]:
    return set(split_words(" ".join(text.split(MARK)[1::2])))


def _fit(title: str) -> float:
    """Return the share of a marked title's words that the query has."""
    words = key_words(title)
    return len(_marked(title).intersection(words)) / len(words) if words else 0.0


def _place(page: Page) -> str:
    folder = page.path.rpartition("/")[0]
    return f"{folder.capitalize()} › {page.title}" if folder else page.title


def _weight(path: str, query: str) -> float:
    if path in _ON_REQUEST:
        return _REQUESTED_WEIGHT if _ON_REQUEST[path].search(query) else _UNREQUESTED_WEIGHT
    return _PAGE_WEIGHTS.get(path) or _WEIGHTS.get(path.partition("/")[0], 1.0)


class SearchIndex:
    """An index of some pages, in memory."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self._passages = [(page, passage) for page in pages for passage in page.passages if passage.text]
        self._database = sqlite3.connect(":memory:")
        self._database.execute(
            "CREATE VIRTUAL TABLE passages USING fts5(page, heading, term, text, tokenize='porter unicode61')"
        )
        self._database.executemany(
            "INSERT INTO passages (rowid, page, heading, term, text) VALUES (?, ?, ?, ?, ?)",
            (
                # A row is found by its own words and its column's title, since its section would match too widely.
                (number, *((one.column, "") if one.term else (page.title, one.heading.text)), one.term, one.text)
                for number, (page, one) in enumerate(self._passages)
            ),
        )

    def close(self) -> None:
        """Free the index."""
        self._database.close()

    def _matching(self, expression: str) -> list[int]:
        return [
            row for (row,) in self._database.execute("SELECT rowid FROM passages WHERE passages MATCH ?", [expression])
        ]

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {word for _, one in self._passages for word in split_words(f"{one.heading.text} {one.term} {one.text}")}

    def _expression(self, word: str) -> str | None:
        """Match a word in either spelling, or a synonym. One that the manual lacks is half typed, or mistyped."""
        for expression in (" OR ".join(f'"{variant}"' for variant in variants(word)), f'"{word}"*'):
            if self._matching(expression):
                return f"({expression})"
        close = difflib.get_close_matches(word, self._vocabulary, 1, _TYPO_SIMILARITY)
        return f'"{close[0]}"' if close else None

    def unknown_words(self, query: str) -> list[str]:
        """Return the words of a query that a search leaves out, because the manual has nothing like them."""
        return [word for word in key_words(query) if word not in VAGUE_WORDS and not self._expression(word)]

    def _importance(self, words: list[str]) -> dict[str, float]:
        """Return the expression for each known word, with its share of the query. Rare words count for more."""
        weights = {}
        for word in words:
            if (expression := self._expression(word)) and (count := len(self._matching(expression))):
                rarity = math.log(1 + len(self._passages) / count) ** 2
                weights[expression] = rarity * _VAGUE_WEIGHT if word in VAGUE_WORDS else rarity
        return {expression: weight / sum(weights.values()) for expression, weight in weights.items()}

    def _shares(self, importance: dict[str, float], columns: str) -> defaultdict[int, float]:
        """Return for each passage how much of the query it has in these columns."""
        shares = defaultdict[int, float](float)
        for expression, share in importance.items():
            for row in self._matching(f"{{{columns}}}: {expression}"):
                shares[row] += share
        return shares

    def search(self, query: str) -> list[Hit]:
        """Return the sections that answer a query, the best first."""
        words = key_words(query)
        if not (importance := self._importance(words)):
            return []
        anywhere = self._shares(importance, "page heading term text")
        in_titles = self._shares(importance, "heading term")
        phrases = Counter(row for one, other in itertools.pairwise(words) for row in self._matching(f'"{one} {other}"'))
        scored = []
        for row, relevance, excerpt, title in self._database.execute(_RANKED, [" OR ".join(importance)]):
            page, passage = self._passages[row]
            bonus = 1 + _PHRASE_BONUS * phrases[row] + _HEADING_BONUS * in_titles[row] * _fit(title)
            weight = _weight(page.path, query) * (_ROW_WEIGHT if passage.term else 1.0)
            scored.append((relevance * anywhere[row] * bonus * weight, row, excerpt, title))
        hits: dict[tuple[str, str], Hit] = {}
        for _, row, excerpt, title in sorted(scored, reverse=True):
            page, passage = self._passages[row]
            text = " ".join((f"{title}: {excerpt}" if passage.term else excerpt).split())
            matched = frozenset((_marked(title) | _marked(excerpt)) - VAGUE_WORDS)
            hit = Hit(f"{page.path}#{passage.anchor}", passage.heading.text, _place(page), text, matched)
            hits.setdefault((page.path, passage.heading.anchor), hit)
            if len(hits) == _MAX_HITS:
                break
        return list(hits.values())
