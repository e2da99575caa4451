"""All tables under a folder, for a model to predict."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ....engine.errors import GradwireError
from ..files.listing import walk
from .folders import is_rarer_table_name, is_table_name, names_no_data

_PROSE_SUFFIXES = ("", ".txt")


@dataclass(frozen=True)
class ListedTable:
    """A table that was found under a folder."""

    path: Path
    name: str
    """Its path from the folder."""
    may_be_no_data: bool = False
    """Whether its name is that of a companion, such as `sample_submission.csv`."""


def tables_under(path: Path) -> list[ListedTable]:
    """List the file itself, or the tables in a folder and its subfolders in the order of their names."""
    if not os.path.isdir(path):  # noqa: PTH112  Unlike pathlib's, it raises nothing for an impossible name.
        return [ListedTable(path, path.name)]
    files = {name: path / name for name in walk(path)}
    tables = [
        ListedTable(file, name, names_no_data(file.name)) for name, file in files.items() if is_table_name(file.name)
    ]
    # A model of texts would take each line of a README for a sample.
    tables = [table for table in tables if not (table.may_be_no_data and table.path.suffix.lower() in _PROSE_SUFFIXES)]
    tables = tables or [ListedTable(file, name) for name, file in files.items() if is_rarer_table_name(file.name)]
    if not tables:
        raise GradwireError(f"{path} holds no table. Choose a CSV file or a spreadsheet, or a folder of them.")
    return tables
