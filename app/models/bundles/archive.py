"""What a bundle's zip may hold. Writing and unpacking go by the same rules."""

from __future__ import annotations

import os
import re
import zipfile
from pathlib import Path

from ....nodes.storage.limits import FREE_BUNDLE_BYTES, MAX_GROWTH

BUNDLE_SUFFIX = ".gwpack"
BUNDLE_FORMAT = 1
MANIFEST, GRAPH, MODEL, START = "bundle.json", "graph.gradwire", "model.gwmodel", "start.gwmodel"

_DEEPEST = 100
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)', re.IGNORECASE)


def is_bundle(path: Path) -> bool:
    """Return whether a file is a bundle, by its suffix or, under another name, by its content."""
    if path.suffix.lower() == BUNDLE_SUFFIX:
        return True
    try:
        if not path.is_file():  # Opening a pipe can wait for ever.
            return False
        with path.open("rb") as file:
            return file.read(2) == b"PK" and MANIFEST in zipfile.ZipFile(file).namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def fault_of_name(name: str) -> str | None:
    """Say why a zip entry of this name might not land within the folder that it is unpacked into, if so."""
    parts = name.split("/")
    if name.startswith("/") or re.match("[A-Za-z]:", name):
        return "is an absolute path"
    if "\\" in name or "\0" in name:
        return "has a backslash or a null in its name"
    if ".." in parts:
        return "points outside its folder"
    if "" in parts or "." in parts or len(parts) > _DEEPEST:
        return "has no plain name"
    if os.name == "nt" and any(map(_NOT_ON_WINDOWS.search, parts)):
        return "has a name that Windows does not allow"
    return None


def is_zip_bomb(unpacked: int, packed: int) -> bool:
    """Return whether so many bytes from so few are a zip bomb."""
    return unpacked > MAX_GROWTH * packed + FREE_BUNDLE_BYTES
