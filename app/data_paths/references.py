"""The files that a graph refers to: by its settings, and through the cells of its tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...nodes.data import NAMED_PREFIXES, Source, TableSource
from ...nodes.data.archives import unpacked
from ...nodes.data.readers.arrow_parser import ArrowParser
from ...nodes.declaration import DataNode, TrainingSettings
from ...nodes.document import BLOCK_PREFIX, Container, Graph, SetSetting, configure
from ...nodes.runtime.inputs import FILE_KINDS
from ...nodes.runtime.tables.folders import find_tables
from ...nodes.runtime.tables.path_columns import named_files
from ...nodes.runtime.tables.table import Table


@dataclass(frozen=True)
class Reference:
    """A setting that holds a path: a node's, or else one of the training settings."""

    graph: Graph
    node: str | None
    setting: str
    value: str

    def __str__(self) -> str:
        return f"{self.node or 'training'}.{self.setting}"

    def set(self, value: str) -> None:
        """Change the path in the graph."""
        self.graph.apply(SetSetting(self.node, self.setting, value))

    def configure(self, settings: Mapping[str, Any]) -> None:
        """Change other settings of the same node."""
        if settings:
            self.graph.apply(configure(self.graph, self.node, settings))

    def source(self) -> Source | None:
        """Return the data source if the setting names a data node's data. Other paths lead to weights."""
        if self.node is None or self.setting == "tokenizer":
            return None
        node = self.graph.nodes[self.node]
        settings = self.graph.registry[node.type].parse_leniently(node.settings)
        return settings.source() if isinstance(settings, DataNode) else None


def references(graph: Graph) -> list[Reference]:
    """List the settings that hold a path, in a graph and in its blocks."""
    given: list[tuple[Graph, str | None, str, object]] = [
        (body, node.id, name, node.settings.get(name))
        for body in graph.with_block_bodies()
        for node in body.nodes.values()
        for name in graph.class_of(node).path_settings()
    ]
    given += [(graph, None, name, graph.training.get(name)) for name in TrainingSettings.path_settings()]
    return [Reference(body, node, name, value) for body, node, name, value in given if isinstance(value, str) and value]


def fixed_path(graph: Graph) -> str | None:
    """Name a path that no file keeps relative to itself, if there is one: in a block's default or a node's `inner`."""
    names = {name for kind in graph.registry.values() for name in kind.path_settings()}
    given = [
        (f"{block.name}.{exposed.name}", exposed.default)
        for block in graph.registry.blocks.values()
        for exposed in block.settings
        if exposed.name in graph.registry[BLOCK_PREFIX + block.name].path_settings()
    ]
    for node in (node for body in graph.with_block_bodies() for node in body.nodes.values()):
        kind = graph.class_of(node)
        if issubclass(kind, Container):
            for within, settings in kind.parse_leniently(node.settings).inner.items():
                given += [(f"{node.id}/{within}.{name}", settings[name]) for name in names & settings.keys()]
    return next((where for where, value in given if value and not str(value).startswith(NAMED_PREFIXES)), None)


def _files_in(file: Path, source: TableSource) -> dict[str, Path]:
    table = source.table()
    if file != table.path:
        table = Table(file, ArrowParser(), None, table.layout, optional=source.targets)
    return named_files(table, source.types)


def files_named_by(reference: Reference, path: Path) -> dict[Path, dict[str, Path]]:
    """Find the files that the tables at `path` name, whether they are there or not: by table, and then by cell."""
    source = reference.source()
    if not isinstance(source, TableSource) or not any(kind in FILE_KINDS for _, kind in source.types):
        return {}
    return {file: _files_in(file, source) for file in find_tables(unpacked(path)).values()}
