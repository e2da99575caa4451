"""Plain Python that encodes texts as n-grams, for the exports that take ids. It needs only the standard library."""

from ..runtime.inputs.ngrams import END, PART_SIZE, PLACED_WORDS, START
from ..runtime.inputs.text import FIRST_TOKEN, PADDING, TOKEN, UNKNOWN

NGRAM_CODE = f'''import re
import unicodedata

WORD = re.compile(r"{TOKEN.pattern}")


def encode(texts, step):
    """Return a list of ids for each text. `step` is the JSON that has the vocabulary."""
    known = {{ngram: index for index, ngram in enumerate(step["vocabulary"], start={FIRST_TOKEN})}}
    rows = []
    for text in texts:
        text = unicodedata.normalize("NFKC", text).replace("\\u2019", "'")
        words = WORD.findall(text.casefold() if step["lowercase"] else text)[: step["max_words"] or None]
        marked = ["{START}", *words, "{END}"] if words else []
        ngrams = words + [f"{{a}} {{b}}" for a, b in zip(marked, marked[1:])]
        if step["detailed"]:
            for a, b, c in zip(marked, marked[1:], marked[2:]):
                ngrams += [f"{{a}} {{b}} {{c}}", f"{{a}} .. {{c}}"]
                if b.isdecimal():
                    ngrams.append(f"<{{min(len(b), 12)}} digits>")
                if len(b) > {PART_SIZE - 2}:
                    ngrams += ["#" + f"<{{b}}>"[i : i + {PART_SIZE}] for i in range(len(b) - {PART_SIZE - 3})]
            placed = [word for word in words if len(word) > 1 or word.isalnum()]
            ngrams += [f"@{{place}} {{word}}" for place, word in enumerate(placed[:{PLACED_WORDS}], start=1)]
            ngrams += [f"@-{{place}} {{word}}" for place, word in enumerate(placed[::-1][:{PLACED_WORDS}], start=1)]
        ids = sorted({{known.get(ngram, {UNKNOWN}) for ngram in ngrams}}, reverse=True)[: step["length"]]
        rows.append(ids + [{PADDING}] * (step["length"] - len(ids)))
    return rows
'''
"""It is the same for every model, and has nothing from a user's data."""
