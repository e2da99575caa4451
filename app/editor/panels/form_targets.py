"""What a form edits: one node, several, or the training settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....nodes.declaration import SettingInfo, Settings, SettingsError, TrainingSettings
from ....nodes.declaration.expressions import takes_expression
from ....nodes.document import UNSET, Batch, Edit, Graph
from ...authoring.quickfix.fixes import Configure
from ..state.document import Document

Changes = Mapping[str | None, Mapping[str, Any]]
"""New settings by node."""


def shared_settings(kinds: Sequence[type[Settings]]) -> list[SettingInfo]:
    """Return the settings that all of these types have, with the same kind of value."""
    return [
        info
        for name, info in kinds[0].declared().items()
        if all(
            (other := kind.declared().get(name)) and (other.kind, other.choices) == (info.kind, info.choices)
            for kind in kinds
        )
    ]


@dataclass(frozen=True, eq=False)
class ParsedSettings:
    """A node's settings as a form shows them."""

    declared: Mapping[str, SettingInfo]
    raw: Mapping[str, Any]
    values: Mapping[str, Any]
    """Valid ones as they are understood, and wrong ones and expressions as they are written."""
    faulty: frozenset[str]

    @classmethod
    def of(cls, kind: type[Settings], raw: Mapping[str, Any], in_block: bool) -> ParsedSettings:
        """Parse a node's raw settings. With `in_block`, an expression is not a fault."""
        try:
            valid, odd = kind.parse(raw), []
        except SettingsError as error:
            valid, odd = kind.parse_leniently(raw), list(error.faults)
        values = {name: raw[name] if name in odd and name in raw else getattr(valid, name) for name in kind.declared()}
        worked_out = (name for name in odd if in_block and takes_expression(kind, name) and isinstance(raw[name], str))
        return cls(kind.declared(), raw, values, frozenset(odd).difference(worked_out))

    def is_changed(self, name: str) -> bool:
        """Return whether a setting differs from its default."""
        return bool(self.values[name] != self.declared[name].default)

    @property
    def unknown(self) -> list[str]:
        """The stored settings that the node's type does not declare."""
        return [name for name in self.raw if name not in self.declared]


class FormTargets:
    """Reads and changes the settings of some nodes of one graph. A path of None stands for the training settings."""

    def __init__(self, document: Document, paths: Sequence[str | None]) -> None:
        self._document, self.paths = document, tuple(paths)
        self._prefix = (self.paths[0] or "").removesuffix((self.paths[0] or "").rpartition("/")[2])
        self._graph = document.place.graph if self._prefix else document.graph
        self._preview: Edit | None = None
        """The way back from a change that is shown but not made."""

    @property
    def graph(self) -> Graph | None:
        """The nodes' graph, or None once the canvas has left their block or shows another document."""
        document = self._document
        if self.paths == (None,):
            return document.graph
        return self._graph if self._graph is (document.place.graph if self._prefix else document.graph) else None

    def read(self) -> dict[str | None, ParsedSettings]:
        """Return each node's settings by id. Nodes with equal settings share one result."""
        if (graph := self.graph) is None:
            return {}
        if self.paths == (None,):
            return {None: ParsedSettings.of(TrainingSettings, graph.training, False)}
        found: dict[str | None, ParsedSettings] = {}
        alike: dict[tuple[str, str], ParsedSettings] = {}
        for path in filter(None, self.paths):
            if node := graph.nodes.get(path.removeprefix(self._prefix)):
                if (key := (node.type, repr(node.settings))) not in alike and node.type in graph.registry:
                    alike[key] = ParsedSettings.of(graph.registry[node.type], node.settings, bool(self._prefix))
                if key in alike:
                    found[node.id] = alike[key]
        return found

    def _take_back(self) -> bool:
        undo, self._preview = self._preview, None
        if undo and self.graph:
            self._document.apply(self.graph, undo)
        return undo is not None

    def preview(self, changes: Changes) -> None:
        """Let shapes and costs follow a change that stays out of the undo history. Call `change` after it."""
        self._take_back()
        if graph := self.graph:
            self._preview = self._document.apply(graph, Batch(tuple(Configure(*one) for one in changes.items())))
            self._document.settle()

    def change(self, changes: Changes, text: str = "") -> None:
        """Make the changes as one undo step called `text`, or as none if nothing differs."""
        previewed, present, edits = self._take_back(), self.read(), []
        for node in (node for node in changes if node in present):
            raw = present[node].raw
            # To choose the value that an automatic setting happens to have is to fix it there.
            automatic = self._graph.nodes[node].automatic if node else ()
            own = {
                name: value
                for name, value in changes[node].items()
                if raw.get(name, UNSET) != value or (name in automatic and value is not UNSET)
            }
            if own:
                edits.append(Configure(node, own))
        if edits:
            text = text or f"change {next(iter(edits[0].settings)).replace('_', ' ')}"
            (self._document.do_here if self._prefix else self._document.do)(text, Batch(tuple(edits)))
        elif previewed:
            self._document.settle()
