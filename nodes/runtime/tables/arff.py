"""Reading Weka's ARFF, dense or sparse, into a grid."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from ....engine.errors import GradwireError
from .grid import FileFacts, Grid, Skipped, require_size

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CELL = re.compile(rf"\s*+((?:{_QUOTED}|[^,%])*+)(,|%.*|$)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_WEIGHT = re.compile(r",\s*\{\s*[\d.eE+-]+\s*\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_MOST_UNEVEN = 0.1


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_nominal: bool
    default: str
    """What a sparse row has where it says nothing."""


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1]).strip()


def _split(line: str) -> list[str]:
    """Split a line at the commas outside quotation marks, up to a comment."""
    if not re.search("['\"%]", line):
        return [cell.strip() for cell in line.split(",")]
    cells = []
    for found in _CELL.finditer(line):
        cells.append(found[1].strip())
        if found[2] != ",":
            break
    return cells


def _attribute(path: Path, line: str) -> _Attribute | None:
    found = _ATTRIBUTE.fullmatch(line)
    if found is None:
        return None
    name, kind = _unquoted(found[1]), found[2]
    if kind.lower().startswith("relational"):
        raise GradwireError(
            f'{path} is an ARFF file whose attribute "{name}" holds a table in each row, and such files are not read. '
            "Save it as CSV, with one value in each cell."
        )
    if kind.startswith("{"):
        return _Attribute(name, True, _unquoted(_split(kind[1:].rpartition("}")[0])[0]))
    return _Attribute(name, False, "" if kind.lower().startswith(("string", "date")) else "0")


def _sparse_row(line: str, attributes: list[_Attribute]) -> list[str]:
    """Spell out a row such as `{0 1.5, 3 yes}`. It has no cells if it is malformed."""
    row = [attribute.default for attribute in attributes]
    for entry in filter(None, _split(line[1:].rpartition("}")[0])):
        found = re.fullmatch(r"([0-9]{1,9})\s+(.+)", entry)
        if found is None or int(found[1]) >= len(row):
            return []
        row[int(found[1])] = _unquoted(found[2])
    return row if "}" in line else []


def _row(line: str, attributes: list[_Attribute]) -> list[str]:
    if line.startswith("{"):
        return _sparse_row(line, attributes)
    cells = _split(line)
    if len(cells) == len(attributes) + 1 and not cells[-1]:
        cells.pop()
    if len(cells) < len(attributes):  # Weka takes spaces and tabs for separators too.
        words = _WORD.findall(line)
        cells = words if len(words) == len(attributes) else cells
    return [_unquoted(cell) for cell in cells] if "'" in line or '"' in line else cells


def read_arff(path: Path, text: str) -> Grid:
    """Read the attributes' names and the rows. Nominal attributes are categories, whatever their values look like."""
    stripped = (line.strip() for line in text.split("\n"))
    lines = ((number, line) for number, line in enumerate(stripped, start=1) if line and not line.startswith("%"))
    attributes = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _attribute(path, line):
            attributes.append(attribute)
    data = dict(lines)
    if not attributes or not data:
        raise GradwireError(f"{path} is an ARFF file with no rows. It needs @attribute lines, and rows after @data.")
    require_size(path, len(data), len(attributes))
    rows, skipped, notices = {}, [], []
    for number, line in data.items():
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            line = line[: weight.start()]
            notices = [f"The weights of the rows in {path.name} are not read, so all rows have equal weight."]
        cells = _row(line, attributes)
        if len(cells) == len(attributes):
            rows[number] = cells
        else:
            skipped.append(Skipped(number, f"it does not have a value for each of the {len(attributes)} attributes"))
    if not rows or len(skipped) > max(2, _MOST_UNEVEN * len(rows)):
        raise GradwireError(
            f"{len(skipped):,} rows of the ARFF file {path} do not fit; the first is line {skipped[0].line}: "
            f"{skipped[0].why}. Put quotes around values that hold a comma."
        )
    facts = FileFacts(categories=tuple(one.name for one in attributes if one.is_nominal), holds_more=True)
    names, guesses = [attribute.name for attribute in attributes], {"decimal": "point"}
    return Grid.of_rows(
        list(rows.values()), list(rows), names=names, skipped=skipped, notices=notices, guesses=guesses, facts=facts
    )
