"""From a file's bytes to a cropped grid, by the reader that its content calls for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..schema import TableLayout
from . import lines
from .cropping import crop
from .delimited import read_delimited
from .dialects import as_utf8
from .grid import Grid
from .options import ReadOptions
from .typed_files import read_json_lines, read_parquet, read_sheet

_READERS: dict[bytes, Callable[[Path, bytes, ReadOptions], Grid]] = {
    b"PK\x03\x04": read_sheet,
    b"\xd0\xcf\x11\xe0": read_sheet,
    b"PAR1": read_parquet,
    b"{": read_json_lines,
    b"[{": read_json_lines,
    b"[\n": read_json_lines,
    b"\xef\xbb\xbf{": read_json_lines,
}


def is_text_table(content: bytes) -> bool:
    return not content.startswith(tuple(_READERS))


def _has_only_texts(text: str, name: str, like: TableLayout) -> bool:
    """For a model of one text: whether a file has no columns, and so each line is a text whatever its commas."""
    first = text.lstrip().partition("\n")[0]
    if name.casefold() in [
        cell.strip(' "').casefold() for cell in first.replace(";", ",").replace("\t", ",").split(",")
    ]:
        return False
    if like.separator == lines.SEPARATOR:
        return not (lines.has_marked_labels(text) or lines.starts_with_labels(text))
    return "\t" not in first and (like.header or like.separator == "tab")


def load(
    path: Path, content: bytes, options: ReadOptions, like: TableLayout | None, only_text: str | None = None
) -> tuple[Grid, list[str] | None, ReadOptions]:
    """The grid, its columns' names if it has any, and the options as `like` has settled them."""
    reader = next((reader for start, reader in _READERS.items() if content.startswith(start)), read_delimited)
    text = as_utf8(path, content, options)[0].decode() if like and only_text and reader is read_delimited else ""
    if like and only_text and text.strip() and _has_only_texts(text, only_text, like):
        grid = lines.read_texts(text, only_text)
    else:
        grid = reader(path, content, options)
    if like and options.header == "auto":
        numbered = bool(len(grid.lines)) and str(grid.columns[0][0]) == "c1"
        options = replace(options, header="yes" if like.header or numbered else "no")
    return grid, crop(path, grid, options), options
