"""Finding a text table's encoding and separator."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ....engine.errors import GradwireError
from .options import ReadOptions

# In the order that settles a tie: commas also stand inside numbers and sentences.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE_ROWS = 200
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')


def as_utf8(path: Path, content: bytes, options: ReadOptions) -> tuple[bytes, str]:
    """Convert text to UTF-8 with line feeds and no byte-order mark. Also return the encoding that it had."""
    encoding = options.encoding
    marked = [name for mark, name in _MARKS.items() if content.startswith(mark)][:1]
    for name in [encoding] if encoding else marked or ["utf-8", options.usual_encoding]:
        try:
            converted = content if name == "utf-8" and content.isascii() else content.decode(name).encode()
        except UnicodeError:
            continue
        except LookupError:
            raise GradwireError(
                f'There is no encoding "{name}". Use a name such as utf-8, cp1250 or shift_jis.'
            ) from None
        if b"\0" not in converted:
            converted = converted.removeprefix(codecs.BOM_UTF8)
            return converted.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in converted else converted, name
    raise GradwireError(
        f"{path} is not a text table in {encoding or 'a usual encoding'}. Save it as CSV in UTF-8, or set the encoding."
    )


def split_words(line: str) -> list[str]:
    """Split a line at white space, but not inside quotation marks."""
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def usual_width(widths: list[int]) -> tuple[int, float]:
    """Return the commonest number of cells, and the share of rows that have it. Single cells may be notes."""
    counts = Counter(width for width in widths if width > 1)
    if sum(counts.values()) < len(widths) / 3:
        return 1, 0.0
    width = max(counts, key=lambda width: (counts[width], width), default=1)
    return width, counts[width] / max(len(widths), 1)


def measure_width(sample: str, separator: str, quotes: bool) -> tuple[int, float]:
    """Split a sample with a separator, and return its `usual_width`."""
    if separator == "spaces":
        return usual_width([len(split_words(line)) for line in sample.split("\n")[:_SAMPLE_ROWS] if line.strip()])
    reader = csv.reader(
        io.StringIO(sample), delimiter=SEPARATORS[separator], quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    )
    widths = list[int]()
    with suppress(csv.Error):  # At a very long cell, the rows before it will do.
        widths.extend(len(row) for row in islice(reader, _SAMPLE_ROWS) if "".join(row).strip())
    return usual_width(widths)


def guess_separator(sample: str) -> str:
    """Return the name of the separator that splits a sample most evenly."""
    name, *lines = sample.strip().split("\n")[:_SAMPLE_ROWS]
    is_one_name = re.fullmatch(r"[^,;\t|\d][^,;\t|]*", name)
    if lines and is_one_name and all(re.fullmatch(r"-?[\d.]*(,\d+)?", line) for line in lines):
        return "semicolon"  # One column, whose commas are decimal marks.
    found = {
        name: max((measure_width(sample, name, quotes) for quotes in (True, False)), key=lambda pair: pair[1])
        for name in SEPARATORS
    }
    best = max(found, key=lambda name: found[name][1])
    width, evenness = measure_width(sample, "spaces", True)
    aligned = found[best][1] == 0 or (best == "tab" and "  " in sample)
    if aligned and evenness >= 0.8 and width > found[best][0]:
        return "spaces"
    return best if found[best][1] else "comma"
