"""A folder that holds a table, or a pair of them for training and test, or a table in the folder of each part."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ....engine.errors import GradwireError
from ...storage.file_names import label_files_among
from ..files.part_names import parts_of
from ..files.stamps import record_stamp
from ..wording import listed

_TABLE = re.compile(
    r"[^.~].*\.(csv|tsv|tab|txt|data?|train|test|dev|valid|label|xls[xm]?|ods|parquet|jsonl|ndjson)(\.gz)?|[^.]+",
    re.IGNORECASE,
)
_RARER_TABLE = re.compile(r"[^.~].*\.((json|arff)(\.gz|\.zip)?|(csv|tsv|txt|jsonl)\.zip)", re.IGNORECASE)
"""Such files are often copies or metadata beside the data, so they count only where little else is."""
_BESIDE_TABLES = (".ts", ".md", ".names", ".gradwire", ".gwmodel", ".gwpack", ".gwdata", ".runs")
_SURE_TABLE = re.compile(r"\.(csv|tsv|xls[xm]?|ods|parquet|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
"""Among samples, a text file or one with no ending is more likely a sample or a note."""
_NOT_DATA = re.compile(
    r"read_?me|licen[sc]e|credits|notes|copying|index$|makefile|.*submission|.*description", re.IGNORECASE
)


def is_table_name(name: str) -> bool:
    """Whether a file's name may be that of a table."""
    return _TABLE.fullmatch(name) is not None


def names_no_data(name: str) -> bool:
    """Whether a file's name is that of a data set's companion, such as a README or a sample submission."""
    return _NOT_DATA.match(name) is not None


def is_rarer_table_name(name: str) -> bool:
    """Whether a file's name is that of JSON, ARFF or a zipped table, which count where no other table is."""
    return _RARER_TABLE.fullmatch(name) is not None and not names_no_data(name)


def _rarer_tables(entries: list[Path], tables: list[Path]) -> list[Path]:
    """The JSON, ARFF and zipped tables in a folder, if they are its data and the other `tables` are not."""
    rarer = sorted(entry for entry in entries if is_rarer_table_name(entry.name) and entry.is_file())
    if not rarer or "training" in parts_of(file.name for file in tables).values():
        return []
    others = [
        entry
        for entry in set(entries).difference(rarer, tables)
        if not (entry.name.startswith(".") or entry.name.lower().endswith(_BESIDE_TABLES) or names_no_data(entry.name))
    ]
    if len(others) >= len(rarer) or any(entry.is_dir() for entry in others):
        return []
    is_pair = {"training", "test"} <= set(parts_of(file.name for file in rarer).values())
    return rarer if is_pair or not tables else []


def tables_in(folder: Path) -> list[Path]:
    """List the tables directly in a folder, without companions such as a README."""
    record_stamp(folder)
    try:
        entries = list(folder.iterdir())
        files = sorted(file for file in entries if is_table_name(file.name) and file.is_file())
    except OSError as error:
        raise GradwireError(f"{folder} cannot be read ({error.strerror}). Check its permissions.") from None
    ours = label_files_among(file.name for file in entries)
    tables = [file for file in files if not names_no_data(file.name) and file.name not in ours]
    return _rarer_tables(entries, tables) or tables


def tables_in_parts(folder: Path) -> dict[str, Path]:
    """Find the one table in each of a folder's parts, such as `train/metadata.csv`. Without one for training, none."""
    folders = sorted(folder.glob("[!._]*/"))
    named = parts_of(entry.name for entry in folders)
    found: dict[str, list[Path]] = {}
    for entry in folders:
        if part := named[entry.name]:
            found.setdefault(part, []).extend(file for file in tables_in(entry) if _SURE_TABLE.search(file.name))
    if len(found.get("training", ())) != 1 or any(len(files) > 1 for files in found.values()):
        return {}
    return {part: found[part][0] for part in ("training", "validation", "test") if found.get(part)}


def find_tables(path: Path) -> dict[str, Path]:
    """Find the table of each part in a folder. A file on its own is for training."""
    if not os.path.isdir(path):  # noqa: PTH112  Unlike pathlib's, it raises nothing for an impossible name.
        return {"training": path}
    files = tables_in(path)
    if len(files) == 1:
        return {"training": files[0]}
    if not files and (in_parts := tables_in_parts(path)):
        return in_parts
    named = parts_of(file.name for file in files)
    parts = {
        part: [file for file in files if named[file.name] == part] for part in ("training", "validation", "test", None)
    }
    training = parts.pop("training") or parts[None]
    found = {part: chosen for part, chosen in ({"training": training} | parts).items() if part and chosen}
    if not training or any(len(chosen) > 1 for chosen in found.values()):
        holds = f"several tables ({listed(file.name for file in files)})" if files else "no table"
        raise GradwireError(
            f"{path} holds {holds}. Choose one file, or a folder with a pair such as train.csv and test.csv."
        )
    return {part: chosen[0] for part, chosen in found.items()}
