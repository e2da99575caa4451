"""Pointing a graph to a file that has moved. Nothing else of the node changes, so its column choices stay."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath

from PySide6.QtWidgets import QApplication

from ....nodes.document import Batch, SetSetting
from ....nodes.lowering import Problem
from ...runs.relinking import is_gone
from ..widgets.dialogs import ask_path
from .document import Document


def _missing(document: Document, node: str) -> dict[str, str]:
    """Return a node's paths that lead nowhere, by setting."""
    if node not in document.graph.nodes or not (kind := document.type_of(node)):
        return {}
    paths = {name: document.graph.nodes[node].settings.get(name) for name in kind.path_settings()}
    return {name: path for name, path in paths.items() if isinstance(path, str) and path and is_gone(path)}


def _locate(document: Document, node: str, setting: str, *, folder: bool) -> None:
    missing = _missing(document, node)
    if setting not in missing or not (window := QApplication.activeWindow()):
        document.reanalyze()
        return
    old = PurePath(missing[setting])
    start = next((Path(one) for one in old.parents if os.path.isdir(one)), Path.cwd())  # noqa: PTH112 (it never raises)
    pattern = "All files (*)"
    if old.suffix[1:].isalnum():
        pattern = f"Files like it (*{old.suffix});;{pattern}"
    if not (new := ask_path(window, f"Locate {old.name}", start, pattern, folder=folder)):
        return
    # What lay beside it has most likely moved with it.
    beside = {
        name: new.parent / PurePath(path).relative_to(old.parent)
        for name, path in missing.items()
        if PurePath(path).is_relative_to(old.parent)
    }
    found = {name: path for name, path in beside.items() if not is_gone(str(path))} | {setting: new}
    document.do(f"locate {old.name}", Batch(tuple(SetSetting(node, name, str(path)) for name, path in found.items())))


def offers(document: Document, problem: Problem) -> dict[str, Callable[[], object]]:
    """Return the functions that let the user locate a missing file, by label. Other problems have none."""
    node = problem.node or ""
    for setting, path in _missing(document, node).items():
        if str(PurePath(path)) in problem.message:
            name, locate = PurePath(path).name[:60], partial(_locate, document, node, setting)
            file, folder = partial(locate, folder=False), partial(locate, folder=True)
            # The name alone does not always tell a file from a folder.
            if PurePath(path).suffix[1:].isalpha():
                return {f"Locate {name}…": file}
            return {f"Locate the folder {name}…": folder, "Choose a file instead…": file}
    return {}
