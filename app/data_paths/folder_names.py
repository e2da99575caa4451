"""Keeping the names of the user's folders out of the files that are handed on.

A model must still find its data, also after both have moved together. So it stores the relative path with a short
hash in place of each folder's name, and opening it looks for the folders whose names have those hashes.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.data import NAMED_PREFIXES
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph, data_with_paths, graph_from_data
from ...nodes.document.migrations import GraphData
from .references import references

_HIDDEN = re.compile(r"hidden-folder-[0-9a-f]{6}")
_ABSOLUTE_FOLDER = re.compile(r"""(?<![^\s"'(=])(?:/|~/|[A-Za-z]:[\\/]|\\\\)(?:[^\s\\/]+[\\/])+(?=[^\s\\/])""")


def hidden_name(name: str) -> str:
    """Give what a model stores in place of a folder's name."""
    if name == ".." or _HIDDEN.fullmatch(name):
        return name
    # File systems differ on case and on how they compose accents.
    spelling = unicodedata.normalize("NFC", name).casefold()
    return f"hidden-folder-{hashlib.sha256(spelling.encode(errors='backslashreplace')).hexdigest()[:6]}"


def _hide(path: str, folder: Path) -> str:
    """Give the way from `folder` to a path, with no name but the last."""
    try:
        way = PurePath(os.path.relpath(path, folder))
    except ValueError:  # On another drive, to which no relative path leads.
        return PurePath(path).name
    return "/".join([*map(hidden_name, way.parts[:-1]), way.name or "."])


def _places_of(path: PurePath) -> list[Path]:
    """List what exists at an absolute path whose hidden folders may have any name that fits."""
    places = [Path(path.anchor)]
    for part in path.parts[1:]:
        if not _HIDDEN.fullmatch(part):
            places = [place / part for place in places]
            continue
        parents, places = places, []
        for parent in parents:
            with suppress(OSError, ValueError):
                places += [child for child in parent.iterdir() if hidden_name(child.name) == part]
    return [place for place in places if os.path.exists(place)]  # noqa: PTH110 (Path.exists raises if access is denied)


def _find(path: str, folder: Path) -> str:
    """Find a path's hidden folders. If the data is not there, that of the same name in `folder` is taken.

    What is not found keeps its hidden names, so that the model can find it again after it has been saved anew.
    """
    if not any(map(_HIDDEN.fullmatch, PurePath(path).parts)):
        return path
    stored = PurePath(os.path.normpath(folder / path))
    places = _places_of(stored) or _places_of(folder / stored.name)
    places = places or [parent / stored.name for parent in _places_of(stored.parent)]
    return str(places[0] if len(places) == 1 else stored)


def _bodies(data: GraphData) -> list[GraphData]:
    """The data of a graph and of its blocks."""
    blocks = data["blocks"] if isinstance(data["blocks"], list) else []
    return [data, *(block for block in blocks if isinstance(block, dict) and isinstance(block.get("nodes"), list))]


def _data_with_all_paths(graph: Graph, change: Callable[[str], str]) -> GraphData:
    """Like `data_with_paths`, and also for the paths in a block's defaults and in the overrides of a block's use."""
    names = set(TrainingSettings.path_settings()).union(*(kind.path_settings() for kind in graph.registry.values()))

    def changed(value: Any) -> Any:
        return change(value) if isinstance(value, str) and value and not value.startswith(NAMED_PREFIXES) else value

    def changed_settings(settings: Any) -> Any:
        if not isinstance(settings, dict):
            return settings
        return {name: changed(value) if name in names else value for name, value in settings.items()}

    data = data_with_paths(graph, change)
    known_blocks = _bodies(data)[1 : 1 + len(graph.registry.blocks)]
    for block in known_blocks:
        paths = graph.registry[f"block:{block['name']}"].path_settings()
        for exposed in block["settings"]:
            if exposed["name"] in paths:
                exposed["default"] = changed(exposed["default"])
    for body in (data, *known_blocks):
        for node in body["nodes"]:
            inner = node["settings"].get("inner")
            if isinstance(inner, dict):
                node["settings"]["inner"] = {within: changed_settings(own) for within, own in inner.items()}
    return data


def paths_in(graph: Graph) -> list[str]:
    """List the files and folders that a graph's settings name."""
    found: list[str] = []

    def collect(path: str) -> str:
        found.append(path)
        return path

    _data_with_all_paths(graph, collect)
    return found


def without_folders(text: str, paths: Iterable[str] = ()) -> str:
    """Cut each absolute path in a text down to its last name. Folders with spaces are known from `paths`."""
    folders = {str(folder) for path in paths for folder in PurePath(path).parents if folder.name and folder.anchor}
    for folder in sorted(folders, key=len, reverse=True):
        text = re.sub(rf"(?<![\w.]){re.escape(folder)}[\\/](?:[^\s\\/]+[\\/])*", "", text)
    return _ABSOLUTE_FOLDER.sub("", text)


def _with_clean_texts(data: GraphData, paths: list[str]) -> GraphData:
    """Remove the folders from a graph's descriptions, labels and notes."""

    def cleaned(item: Any, key: str) -> Any:
        if isinstance(item, dict) and isinstance(item.get(key), str):
            return item | {key: without_folders(item[key], paths)}
        return item

    def cleaned_body(body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        body = dict(cleaned(body, "description"))
        for kind, key in (("nodes", "label"), ("notes", "text")):
            if isinstance(body.get(kind), list):
                body[kind] = [cleaned(item, key) for item in body[kind]]
        return body

    data = dict(cleaned_body(data))
    if isinstance(data["blocks"], list):
        data["blocks"] = list(map(cleaned_body, data["blocks"]))
    return data


def with_clean_texts(graph: Graph) -> Graph:
    """Copy a graph, with no folders in the texts that a figure, a report or a bundle shows."""
    return graph_from_data(_with_clean_texts(data_with_paths(graph, str), paths_in(graph)), graph.registry)


def data_without_folders(graph: Graph, folder: Path) -> GraphData:
    """Give a graph's data as a model in `folder` stores it."""
    # Without the prefix, a path among a block's overrides would start from the working folder.
    data = _data_with_all_paths(graph, lambda path: f"./{_hide(path, folder)}")
    return _with_clean_texts(data, paths_in(graph))


def with_folders_found(graph: Graph, folder: Path) -> Graph:
    """Undo `data_without_folders` for the graph of a model that has been read from `folder`."""

    def found(path: str) -> str:
        return _find(os.path.normpath(folder / path) if path.startswith("./") else path, folder)

    if all(found(path) == path for path in paths_in(graph)):
        return graph
    return graph_from_data(_data_with_all_paths(graph, found), graph.registry)


def require_folders_found(graph: Graph) -> None:
    """Refuse the graph of a model whose data was not found, in better words than a path with hidden folders."""
    for reference in references(graph):
        path = PurePath(reference.value)
        if reference.source() and any(map(_HIDDEN.fullmatch, path.parts)):
            option = "--data PATH" if reference.setting == "path" else f"--set {reference}=PATH"
            raise GradwireError(
                f"The model's data {path.name} does not exist at its path relative to the model. Put it beside the "
                f"model, or give its location with {option}."
            )
