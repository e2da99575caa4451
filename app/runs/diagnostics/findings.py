"""What a diagnosis says, and the edit that it offers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from ....nodes.lowering import Analysis


@dataclass(frozen=True)
class FindingFix:
    """An edit of the graph that one click makes."""

    label: str
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By path, or by "training"."""
    types: Mapping[str, str] = field(default_factory=dict)
    """By path, the type that takes a node's place."""
    rewinds: bool = False
    """Whether the run first goes back to its best checkpoint."""
    anew: bool = False
    """Whether it helps only weights that start again."""

    def is_in(self, analysis: Analysis) -> bool:
        """Whether a graph has all that this fix would give it."""
        present = {path: node.settings for path, node in analysis.nodes.items()} | {"training": analysis.training}
        return all(getattr(present.get(path), "name", None) == name for path, name in self.types.items()) and all(
            getattr(present.get(path), name, None) == value
            for path, settings in self.settings.items()
            for name, value in settings.items()
        )


class FindingSummary(TypedDict):
    """Something that the diagnostics found wrong with a run."""

    kind: str
    node: str | None
    message: str
    remedy: str


@dataclass(frozen=True)
class Finding:
    """Something that is going wrong in a run, the node where it shows, and what would help."""

    kind: str
    node: str | None
    badge: str
    """A word or two for the node's card."""
    message: str
    remedy: str
    fix: FindingFix | None = None

    def is_fixed_in(self, analysis: Analysis) -> bool:
        """Return whether a graph has this finding's fix already."""
        return self.fix is not None and self.fix.is_in(analysis)

    def as_data(self) -> FindingSummary:
        """Describe the finding for a run's record and for JSON."""
        return {"kind": self.kind, "node": self.node, "message": self.message, "remedy": self.remedy}
