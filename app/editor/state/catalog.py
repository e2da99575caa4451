"""What the palette and the searches offer: node types, the library's blocks, and sample data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ....nodes.declaration import NodeType
from ...authoring.sample_data import SampleData
from ..widgets.fuzzy_search import Rank, rank


@dataclass(frozen=True)
class CatalogItem:
    """Something that can be added to the canvas: a node type, perhaps with sample data."""

    kind: type[NodeType]
    sample: SampleData | None = None
    """The data that a data node comes with."""

    @property
    def title(self) -> str:
        """The name that lists show."""
        return self.sample.title if self.sample else self.kind.title

    @property
    def about(self) -> str:
        """A one-line description."""
        return self.sample.about if self.sample else self.kind.help()[0]

    @property
    def category(self) -> str:
        """The heading under which the palette lists it."""
        return "Sample data" if self.sample else self.kind.family

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that a new node starts with."""
        return dict(self.sample.settings) if self.sample else {}

    def rank(self, query: str) -> Rank | None:
        """Return how well a search matches. Lower is better, and None is no match."""
        names = self.sample.aliases if self.sample else (self.kind.name, *self.kind.aliases)
        return rank(query, (self.title, *names), f"{self.category} {self.about}")
