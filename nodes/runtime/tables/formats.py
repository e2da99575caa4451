"""From a file's bytes to a grid, by the reader that its content calls for."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ....engine.errors import GradwireError
from ..notices import Notice
from ..schema import TableLayout
from . import lines
from .arff import read_arff
from .decoding import as_utf8, is_unicode
from .delimited import read_delimited
from .grid import Format, Grid
from .json_lines import is_json_row, read_json
from .options import ReadOptions
from .orange import take_orange_header
from .parser import TableParser
from .zipped import ZIP_SIGNATURE, unzipped

WORKBOOK_SIGNATURES = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")

_SIGNATURES: dict[tuple[bytes, ...], Format] = {WORKBOOK_SIGNATURES: "workbook", (b"PAR1",): "parquet"}
_NUMPY_SIGNATURE = b"\x93NUMPY"
_JSON = re.compile(rb'\{|\[[{\n]|\s*\[\s*\[[\s"\d-]|(\s*(#|//|```).*\n)*+\s*(\[\s*)?\{\s*"')
_DECLARATION = re.compile(rb"(?:\s*+[%#].*+)*+\s*+@(relation|attribute|problemname)\b", re.IGNORECASE)
_OF_SEQUENCES = re.compile(
    rb"^@(problemname|classlabel|targetlabel|equallength|frequency)\b", re.IGNORECASE | re.MULTILINE
)
_HEADER_LINES = 60


@dataclass(frozen=True)
class TableContent:
    """A file's bytes and their format. Those of a text format are in UTF-8, whatever `encoding` it had."""

    data: bytes
    format: Format
    encoding: str = ""
    was_zipped: bool = False


def _text_format(path: Path, text: bytes, options: ReadOptions) -> Format:
    if _JSON.match(text) or (text.startswith(b"[") and is_json_row(text.partition(b"\n")[0])):
        return "json"
    if options.is_first_edition or not _DECLARATION.match(text):
        return "text"
    if _OF_SEQUENCES.search(text):
        raise GradwireError(
            f"{path} is in the .ts or .tsf format of time series archives, which is not read. "
            "Save it as CSV, with a row for each series and a column for each step."
        )
    return "arff"


def open_content(path: Path, content: bytes, parser: TableParser, options: ReadOptions) -> TableContent:
    """Unzip a file's bytes, tell their format, and decode them if they are text."""
    inner = unzipped(path, content)
    if inner.startswith(_NUMPY_SIGNATURE):
        raise GradwireError(
            f"{path} is a NumPy array, and such files are read only as images. Save it as CSV with a row for each "
            "sample or, in Python, pass the array itself."
        )
    for start, found in _SIGNATURES.items():
        if inner.startswith(start):
            return TableContent(inner, found, was_zipped=inner is not content)
    text, encoding = as_utf8(path, inner, parser, options)
    return TableContent(text, _text_format(path, text, options), encoding, inner is not content)


@dataclass(frozen=True)
class OnlyText:
    """The column of a model whose one input is a text, and the classes that a line may begin with."""

    name: str
    classes: tuple[str, ...]


def _as_lines(path: Path, text: str, wanted: OnlyText, like: TableLayout) -> Grid | None:
    """A file without columns, in which each line is a text whatever its commas."""
    rows = [line.strip() for line in text.split("\n", 200)[:200] if line.strip()]
    if not rows or lines.has_marked_labels(text):
        return None
    if like.separator == lines.SEPARATOR and sum(row.split()[0] in wanted.classes for row in rows) > 0.9 * len(rows):
        return lines.read_labelled(text, keep_unlabelled=True)
    names = [cell.strip(' "').casefold() for cell in re.split("[,;\t|]", rows[0])]
    if names == [wanted.name.casefold()] and '"' not in text:
        grid = lines.read_texts(text, wanted.name)
        grid.keep(slice(1, None))
        return grid
    later = (re.split("[,;\t|]", row.casefold()) for row in rows[1:_HEADER_LINES])
    if rows[0].startswith("#") and any(len(cells) > 1 and wanted.name.casefold() in cells for cells in later):
        return None
    has_separators = len(rows) > 1 and all(re.search(r"[,;]\S", row) for row in rows)
    if wanted.name.casefold() in names or has_separators or all("\t" in row for row in rows):
        return None
    grid = lines.read_texts(text, wanted.name)
    grid.notices.append(f'{path.name} has no column "{wanted.name}", so each of its lines is read as one text.')
    return grid


def _read_text(
    path: Path, text: bytes, parser: TableParser, options: ReadOptions, like: TableLayout | None, every_row: bool
) -> Grid:
    # Where the training table had no header, a comment is not taken for one.
    goes_by_place = like is not None and not like.header and options.header == "auto"
    options = replace(options, header="no") if goes_by_place else options
    grid = read_delimited(path, text, parser, options, every_row=every_row)
    is_open = options.header != "no" and options.first_line <= 1 and options.header_rows in (0, 3)
    if grid.guesses["separator"] == "tab" and is_open and not options.is_first_edition:
        take_orange_header(grid)
    return grid


def _encoding_notice(path: Path, encoding: str, options: ReadOptions) -> str:
    remedy = "save it as UTF-8" if options.is_for_model else "set encoding, for example to cp1250 or cp1251"
    text = f"{path.name} is not Unicode, and is read as {encoding}. If its characters look wrong, {remedy}."
    return Notice(text, settings=["encoding"])


def read_grid(
    path: Path,
    content: TableContent,
    parser: TableParser,
    options: ReadOptions,
    like: TableLayout | None,
    only_text: OnlyText | None = None,
    *,
    every_row: bool = False,
) -> tuple[Grid, ReadOptions]:
    """Read a file's cells, header and notes included. Also return the options as `like` has settled them."""
    match content.format:
        case "workbook":
            grid = parser.read_sheet(path, content.data, options)
        case "parquet":
            grid = parser.read_parquet(path, content.data, options)
        case "json":
            grid = read_json(path, content.data, options)
        case "arff":
            grid = read_arff(path, content.data.decode())
        case "text":
            texts = _as_lines(path, content.data.decode(), only_text, like) if like and only_text else None
            grid = texts or _read_text(path, content.data, parser, options, like, every_row)
    grid.facts.format = content.format
    grid.facts.holds_more |= content.was_zipped
    if content.encoding:
        grid.guesses = {"encoding": content.encoding} | grid.guesses
        if not options.encoding and not is_unicode(content.encoding):
            grid.notices.insert(0, _encoding_notice(path, content.encoding, options))
    grid.convert(parser.cell_type)
    if like and options.header == "auto":
        numbered = bool(len(grid.lines)) and grid.columns[0].text(0) == "c1"
        options = replace(options, header="yes" if like.header or numbered else "no")
    return grid, options
