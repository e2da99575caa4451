"""A graph's shapes and costs as a table, with a row for each node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...nodes.declaration import Family
from ...nodes.document import BlockInput, BlockOutput, Graph, Node
from ...nodes.lowering import Analysis
from ...nodes.storage.csv_files import write_csv
from .memory import memory_at

OPTIMIZER = "/optimiser"
"""The path of the row for the time that no node takes. No node can have it."""

_PORTS = BlockInput.name, BlockOutput.name


class Row(NamedTuple):
    """The cells of one row. A number is None where it is not known."""

    name: str
    type: str
    output: str = ""
    parameters: int | None = None
    flops: int | None = None
    memory: int | None = None
    time: float | None = None


class CostLine(NamedTuple):
    """The position of a row in the table: which node it shows, and how deep within blocks."""

    path: str
    depth: int
    node: Node | None
    id: str
    """Within its block. In one that repeats, the repeat's number comes first."""


class Summary:
    """The table of a graph's costs. Rows are computed on demand, since a view shows few of many."""

    def __init__(self, graph: Graph, analysis: Analysis, time_shares: Mapping[str, float]) -> None:
        self.graph, self.analysis = graph, analysis
        self._rows: dict[str, Row] = {}
        self._times = times = defaultdict[str, float](float)
        for name, share in time_shares.items():
            name = name or OPTIMIZER
            while name:
                times[name] += share
                name = name.rpartition("/")[0]
        memory = sum(memory_at(analysis, None))
        self.total = Row("Total", "", "", analysis.parameters, analysis.flops, memory, 1.0 if times else None)

    def _within(self, outer: str, depth: int) -> list[CostLine]:
        if not outer:
            others = [CostLine(OPTIMIZER, 0, None, "optimiser")] if OPTIMIZER in self._times else []
            return [CostLine(name, 0, self.graph.nodes[name], name) for name in self.graph.ordered()] + others
        body = self.analysis.bodies[outer]
        nodes = ((path, body.nodes.get(path.rpartition("/")[2])) for path in self.analysis.members[outer])
        return [
            CostLine(path, depth, node, path[len(outer) + 1 :])
            for path, node in nodes
            if node and node.type not in _PORTS
        ]

    def lines(self, opened: Container[str], column: int | None = None, falling: bool = False) -> list[CostLine]:
        """Return the lines in running order or sorted by a column, with the nodes of the `opened` blocks
        under those.
        """

        def key(line: CostLine) -> tuple[float, str]:
            value = self.row(line)[column or 0]
            if Row._fields[column or 0] == "output" and (node := self.analysis.nodes.get(line.path)):
                return sum(wire.tensor.size() for wire in node.outputs.values()), ""
            return (-1, value.casefold()) if isinstance(value, str) else (value or 0, "")

        def walk(outer: str, depth: int) -> Iterator[CostLine]:
            lines = self._within(outer, depth)
            for line in lines if column is None else sorted(lines, key=key, reverse=falling):
                yield line
                if line.path in opened and line.path in self.analysis.bodies:
                    yield from walk(line.path, depth + 1)

        return list(walk("", 0))

    def family(self, line: CostLine) -> Family | None:
        """Return the family of a line's node, if its type is known."""
        kind = self.graph.registry.get(line.node.type) if line.node else None
        return kind.family if kind else None

    def row(self, line: CostLine) -> Row:
        """Return the cells of a line."""
        if line.path not in self._rows:
            path, node = line.path, line.node
            kind = self.graph.registry.get(node.type) if node else None
            type_name = node.type if node else ""
            row = Row((node and node.label) or line.id, kind.title if kind else type_name)
            if lowered := self.analysis.nodes.get(path):
                cost, memory = self.analysis.costs[path], sum(memory_at(self.analysis, [path]))
                row = Row(*row[:2], ", ".join(map(str, lowered.outputs.values())), cost.parameters, cost.flops, memory)
            self._rows[path] = row._replace(time=self._times.get(path))
        return self._rows[line.path]

    def save(self, path: Path, lines: Iterable[CostLine]) -> None:
        """Write lines as CSV. A block's row includes its contents, so only rows of depth 0 add up to the total."""
        titles = "path", "depth", "name", "type", "output", "parameters", "flops", "memory_bytes", "time_share"
        rows = [(line.path if line.node else "", line.depth, *self.row(line)) for line in lines]
        write_csv(path, [titles, *rows, ("", "", *self.total)])
