"""The manual's pages and their order, which `docs/contents.yml` gives to the site too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

from ... import resources
from ...nodes.declaration import NodeType
from ...nodes.document import UserBlock
from ...nodes.library import BUILT_IN
from .markup import prose
from .node_entries import node_anchor, node_entry
from .page import Page, parse_page, slug

HOME = "index.md"


@dataclass(frozen=True)
class Part:
    """A titled group in the contents. Its entries are the paths of pages, or smaller groups."""

    title: str
    entries: Sequence[Part | str]


def _entry(written: str | dict[str, Any]) -> Part | str:
    if isinstance(written, str):
        return written
    ((title, entries),) = written.items()
    return Part(title, [_entry(one) for one in entries])


def _paths(entries: Sequence[Part | str]) -> Iterator[str]:
    for entry in entries:
        yield from _paths(entry.entries) if isinstance(entry, Part) else [entry]


class Manual:
    """The pages in a folder, each parsed when it is first needed. An address is `PATH` or `PATH#ANCHOR`."""

    def __init__(self, folder: Path = resources.MANUAL) -> None:
        self.folder = folder
        self._pages: dict[str, Page] = {}

    @cached_property
    def contents(self) -> list[Part | str]:
        """The top level of the contents."""
        written = yaml.safe_load((self.folder / "contents.yml").read_text(encoding="utf-8"))
        return [_entry(one) for one in written["nav"]]

    @property
    def paths(self) -> list[str]:
        """The paths of all pages in the contents, in order."""
        return list(_paths(self.contents))

    def page(self, path: str) -> Page:
        """Return the page at a path."""
        if path not in self._pages:
            self._pages[path] = parse_page(path, (self.folder / path).read_text(encoding="utf-8"))
        return self._pages[path]

    def title(self, path: str) -> str:
        """Return a page's title, without parsing the rest of it."""
        with (self.folder / path).open(encoding="utf-8") as file:
            return parse_page(path, file.readline()).title

    def node_address(self, kind: type[NodeType]) -> str:
        """Return the address of a node type's entry. A plug-in's type gets a page that is made from its class."""
        if issubclass(kind, UserBlock):
            return "reference/blocks.md"
        if kind.name in BUILT_IN:
            return f"reference/nodes.md#{node_anchor(kind)}"
        path = f"reference/plug-in-{kind.name}.md"
        parts = (
            f"# {prose(kind.title)} (`{kind.name}`)",
            *node_entry(kind, {}),
            "A [plug-in](plugins.md) provides this node.",
        )
        self._pages[path] = parse_page(path, "\n\n".join(parts))
        return path


def view_address(title: str) -> str:
    """Return the address of the section on the view whose tab has this title."""
    return f"reference/views.md#{slug(title)}"
