"""Full-text search of the manual, which takes a few words or a whole question.

SQLite's FTS5 stems the words and scores passages by BM25. A passage counts for more if it has more of the query's rare
words, if it has them side by side or in its heading, and if it is in a guide and not in the reference.
"""

import itertools
import math
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .page import Page

MARK = "\x01"
"""In an excerpt, it stands before and after each word that matched."""

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about am an and any are as at be but by can could did do does for from get gradwire has have how i if in
        into is it its me mean my need of on or s should so t than that the their them then there these this to want was
        we what when where which who why will with would you your""",
    )
)
_SPELLINGS = (("is", "iz"), ("ys", "yz"), ("our", "or"), ("grey", "gray"))
"""British and American. A variant that is no word matches nothing."""
_SYNONYMS = (
    ("plot", "chart"),
    ("picture", "photo", "image"),
    ("dataframe", "data frame"),
    ("plugin", "plug in"),
    ("shortcut", "hotkey"),
    ("finetune", "fine tune"),
    ("excel", "spreadsheet"),
)
_MAX_WORDS, _MAX_HITS = 24, 40
_WEIGHTS = {"guides": 1.4, "concepts": 1.4, "reference": 1.0}
_PAGE_WEIGHTS = {
    "tutorial.md": 1.2,
    "index.md": 0.7,
    "architecture.md": 0.4,
    "reference/commands.md": 0.7,
    "reference/python.md": 0.7,
    "reference/performance.md": 0.7,
}
_GLOSSARY, _DEFINITION = "concepts/glossary.md", re.compile(r"what( is| are|['’]s)\b|\bmean(s|ing)?\W*$", re.IGNORECASE)
_PHRASE_BONUS, _HEADING_BONUS = 0.25, 1.0
_RANKED = f"""
    SELECT rowid, -bm25(passages, 2, 5, 3, 1), snippet(passages, 3, '{MARK}', '{MARK}', '…', 20)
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


def _words(query: str) -> list[str]:
    words = re.findall(r"[^\W_]+", query.lower())
    telling = [word for word in words if word not in _STOP_WORDS] or words
    return list(dict.fromkeys(telling))[:_MAX_WORDS]


def _place(page: Page) -> str:
    folder = page.path.rpartition("/")[0]
    return f"{folder.capitalize()} › {page.title}" if folder else page.title


def _weight(path: str, query: str) -> float:
    if path == _GLOSSARY:  # Its short entries would outrank the guides, which say what to do.
        return 1.5 if _DEFINITION.search(query) else 0.5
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
                # A row is found by its own words. Its section's heading would let every row of a table match.
                (number, *(("", "") if one.term else (page.title, one.heading.text)), one.term, one.text)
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

    def _expression(self, word: str) -> str:
        """Match a word in either spelling, or a synonym. One that the manual lacks is taken as half typed."""
        variants = {word.replace(*pair) for both in _SPELLINGS for pair in (both, both[::-1])} if len(word) > 3 else ()
        synonyms = (other for group in _SYNONYMS if word.removesuffix("s") in group for other in group)
        expression = " OR ".join(f'"{variant}"' for variant in sorted({word, *variants, *synonyms}))
        return f"({expression})" if self._matching(expression) else f'"{word}"*'

    def _shares(self, expressions: list[str], columns: str) -> Counter[int]:
        """Return for each passage how much of the query it has in these columns. Rare words count for more."""
        counts = {one: len(self._matching(one)) for one in expressions}
        rarity = {one: math.log(1 + len(self._passages) / count) ** 2 for one, count in counts.items() if count}
        shares: Counter[int] = Counter()
        for expression, weight in rarity.items():
            percent = round(100 * weight / sum(rarity.values()))
            shares.update(dict.fromkeys(self._matching(f"{{{columns}}}: {expression}"), percent))
        return shares

    def search(self, query: str) -> list[Hit]:
        """Return the sections that answer a query, the best first."""
        if not (words := _words(query)):
            return []
        expressions = [self._expression(word) for word in words]
        anywhere, in_headings = (
            self._shares(expressions, "page heading term text"),
            self._shares(expressions, "heading term"),
        )
        phrases = Counter(row for one, other in itertools.pairwise(words) for row in self._matching(f'"{one} {other}"'))
        scored = []
        for row, relevance, excerpt in self._database.execute(_RANKED, [" OR ".join(expressions)]):
            bonus = 1 + _PHRASE_BONUS * phrases[row] + _HEADING_BONUS * in_headings[row] / 100
            page, passage = self._passages[row]
            if not passage.term and set(_words(passage.heading.text)) <= set(words):
                bonus += _HEADING_BONUS
            weight = _weight(page.path, query)
            scored.append((relevance * anywhere[row] * bonus * weight, row, excerpt))
        hits: dict[tuple[str, str], Hit] = {}
        for _, row, excerpt in sorted(scored, reverse=True):
            page, passage = self._passages[row]
            text = f"{passage.term}: {excerpt}" if passage.term else excerpt
            hit = Hit(f"{page.path}#{passage.anchor}", passage.heading.text, _place(page), " ".join(text.split()))
            hits.setdefault((page.path, passage.heading.anchor), hit)
        return list(hits.values())[:_MAX_HITS]
