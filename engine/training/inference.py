"""Running a graph forwards over a set of samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..backends import Workspace
from ..compiler import INFERENCE, Pass, Program, run_passes
from ..graph import TensorGraph, draws, ops
from .store import StateStore


class Dataset(Protocol):
    def __len__(self) -> int: ...

    def take(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """These samples, as an array for each input name."""


class Inference:
    """Reads the store and never writes to it."""

    def __init__(
        self,
        graph: TensorGraph,
        store: StateStore,
        batch: int,
        workspace: Workspace | None = None,
        passes: Sequence[Pass] = INFERENCE,
    ) -> None:
        self.graph = run_passes(graph, passes)
        self._store = store
        self._batch = batch
        self._workspace = workspace or Workspace(store.backend)
        self._programs: dict[int, Program] = {}

    def prepare(self, rows: int) -> None:
        """Compile what a set of this many samples will need."""
        for batch in (min(rows, self._batch), rows % self._batch):
            if batch and batch not in self._programs:
                self._programs[batch] = Program(
                    self.graph, batch, self._store.backend, self._store.arrays, self._workspace
                )

    def forget_sizes(self, kept: int) -> None:
        """Drop the Programs of all but the latest few batch sizes."""
        self._programs = dict(list(self._programs.items())[-kept:])

    def run(
        self, data: Dataset, rows: NDArray[np.intp] | None = None, tell: Callable[[int, int], None] | None = None
    ) -> dict[str, NDArray[Any]]:
        """Each output for all the rows. One without a batch axis, such as a loss, is averaged over them.

        Before each batch, `tell` hears how many rows are done and how many there are.
        """
        rows = np.arange(len(data)) if rows is None else rows
        self.prepare(len(rows))
        parts = defaultdict(list)
        with self._store.backend.running():
            for start in range(0, len(rows), self._batch):
                if tell:
                    tell(start, len(rows))
                chosen = rows[start : start + self._batch]
                program = self._programs[len(chosen)]
                # Nodes that draw in prediction too get the same numbers every time.
                key = {ops.STEP_KEY: draws.key_for(0, -1 - int(chosen[0]))} if ops.STEP_KEY in program.inputs else {}
                program.run(data.take(chosen) | key)
                for name, values in program.results().items():
                    parts[name].append(values if values.ndim else float(values) * len(chosen) / len(rows))
        return {
            name: np.concatenate(values) if self.graph.outputs[name].shape else np.asarray(sum(values))
            for name, values in parts.items()
        }
