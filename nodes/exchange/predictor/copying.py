"""Copying the part of our source that an exported predictor runs, file for file.

The copy has our layout, so its relative imports work unchanged. An import contract keeps these modules from needing
any others.
"""

from __future__ import annotations

import shutil
from pathlib import Path
from types import ModuleType
from typing import Any

from ....engine import errors, graph, heads, metrics
from ....engine.backends import reference, resources
from ... import numerals, runtime
from ...storage import atomic, csv_files, file_names, files, limits, size_checks

_STORAGE = (atomic, csv_files, file_names, files, limits, size_checks)
COPIED = (errors, graph, heads, metrics, resources, reference, numerals, *_STORAGE, runtime)
"""Modules, and packages with all that is in them."""


def _name_in_copy(module_name: str) -> str:
    return module_name.partition(".")[2]


def import_statement(imported: Any) -> str:
    """Write the line by which a file at the top of the copy imports one of our modules, classes or functions."""
    if isinstance(imported, ModuleType):
        module, _, name = imported.__name__.rpartition(".")
    else:
        module, name = imported.__module__, imported.__name__
    return f"from .{_name_in_copy(module)} import {name}"


def source_files() -> dict[Path, Path]:
    """List our files that are copied, by their path in the copy."""
    found: dict[Path, Path] = {}
    for module in COPIED:
        assert module.__file__ is not None
        source, place = Path(module.__file__), Path(*_name_in_copy(module.__name__).split("."))
        if source.name == "__init__.py":
            found |= {place / file.relative_to(source.parent): file for file in source.parent.rglob("*.py")}
        else:
            found[place.with_suffix(".py")] = source
    return found


def copy_runtime(package: Path) -> None:
    """Copy those files into a folder. A package that is copied only in part gets an empty `__init__.py`."""
    sources = source_files()
    for folder in {folder for place in sources for folder in place.parents}:
        (package / folder).mkdir(parents=True, exist_ok=True)
        (package / folder / "__init__.py").touch()
    for place, source in sources.items():
        shutil.copyfile(source, package / place)
