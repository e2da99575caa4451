"""A run's folder: the graph as trained, its record, append-only logs, and checkpoints."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from ...nodes.document import Graph, save_graph
from ...nodes.files import without_nan, write_atomically, writing

RUN_FORMAT = 1


def _claim(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    highest = max((int(child.name) for child in parent.iterdir() if child.name.isdecimal()), default=0)
    for number in count(highest + 1):
        try:
            (parent / f"{number:04}").mkdir()
        except FileExistsError:  # Another process was faster.
            continue
        break
    return parent / f"{number:04}"


class RunFolder:
    def __init__(self, parent: Path, graph: Graph, record: dict[str, Any]) -> None:
        with writing(parent):
            self.path = _claim(parent)
            (self.path / "checkpoints").mkdir()
        save_graph(graph, self.path / "graph.gradwire")
        self._record: dict[str, Any] = {
            "format": RUN_FORMAT,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        self.update(record)

    def checkpoint(self, name: str) -> Path:
        return self.path / "checkpoints" / f"{name}.gwmodel"

    def update(self, changes: dict[str, Any]) -> None:
        self._record |= changes
        write_atomically(self.path / "run.json", (json.dumps(without_nan(self._record), indent=2) + "\n").encode())

    def append(self, log: str, entry: dict[str, Any]) -> None:
        path = self.path / f"{log}.jsonl"
        with writing(path), path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(without_nan(entry)) + "\n")
