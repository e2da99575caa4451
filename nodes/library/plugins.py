"""Node types from installed packages, through the entry point `gradwire.nodes`."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Mapping
from importlib import metadata

from ..declaration import NodeType


def _validated(kind: object, taken: dict[str, type[NodeType]]) -> type[NodeType]:
    if not (isinstance(kind, type) and issubclass(kind, NodeType)):
        raise TypeError(f"{kind!r} is not a subclass of NodeType")
    if not re.fullmatch(r"[\w-]{1,60}", kind.name) or kind.name in taken:
        raise ValueError(f'the name "{kind.name}" is taken, or has characters other than letters, digits, _ and -')
    if not (
        kind.title and kind.family and kind.declared() is not None and (kind().input_ports() or kind().output_ports())
    ):
        raise ValueError(f"{kind.name} needs a title, a family and a port")
    return kind


def _add_plugins(registry: dict[str, type[NodeType]]) -> list[str]:
    """Register each entry point's node types. Skip those that fail, and return their error messages."""
    faults = []
    for entry in sorted(metadata.entry_points(group="gradwire.nodes"), key=lambda entry: entry.name):
        try:
            loaded = entry.load()
            offered = loaded if isinstance(loaded, list | tuple) else [loaded]
            kinds = [_validated(kind, registry) for kind in offered]
        except Exception as error:  # A plug-in can raise anything.
            faults.append(
                f"The plug-in {entry.name} could not be loaded ({type(error).__name__}: {error}). Update or remove it."
            )
        else:
            registry |= {kind.name: kind for kind in kinds}
    return faults


class PluginRegistry(Mapping[str, type[NodeType]]):
    """The registry of the built-in types and those of plug-ins.

    Plug-ins load at first use, since they import Gradwire.
    """

    def __init__(self, built_in: Mapping[str, type[NodeType]]) -> None:
        self._types = dict(built_in)
        self._faults: list[str] | None = None
        self._loading = threading.RLock()

    def _all(self) -> dict[str, type[NodeType]]:
        with self._loading:
            if self._faults is None:
                self._faults = []
                self._faults += _add_plugins(self._types)
        return self._types

    def faults(self) -> list[str]:
        """Return a message for each plug-in that could not be loaded."""
        self._all()
        return list(self._faults or ())

    def __getitem__(self, name: str) -> type[NodeType]:
        return self._types.get(name) or self._all()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())
