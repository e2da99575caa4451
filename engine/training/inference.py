"""Running a graph forwards over a set of samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import BatchLoader, Dataset, Workspace
from ..compiler import INFERENCE, Pass, Program, run_passes
from ..graph import TensorGraph, ops, random
from ..heads import UNSEEN
from .store import StateStore


@dataclass(frozen=True, eq=False)
class ArrayDataset:
    """A Dataset of arrays that are in memory."""

    arrays: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def take(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """Return these samples, as an array for each input name."""
        return {name: values[rows] for name, values in self.arrays.items()}


class Inference:
    """Runs a graph forwards in batches of `batch` samples. It reads the store, and never writes to it."""

    def __init__(
        self,
        graph: TensorGraph,
        store: StateStore,
        batch: int,
        workspace: Workspace | None = None,
        passes: Sequence[Pass] = INFERENCE,
    ) -> None:
        self.graph = run_passes(graph, passes)
        inputs = {call.output: call.op.name for call in graph.calls if isinstance(call.op, ops.Input)}
        self._repeated_inputs = {name: inputs[value] for name, value in graph.outputs.items() if value in inputs}
        """The outputs that just repeat an input, as a target does."""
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
        self,
        data: Dataset,
        rows: NDArray[np.intp] | None = None,
        on_progress: Callable[[int, int], None] | None = None,
        take: BatchLoader | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Return each output for the rows, by default all. One without a batch axis, such as a loss, is averaged.

        An unseen class comes out as -1. It has no loss, so its row is left out of the averages, which are NaN if no
        row is left. Beside several labels a row, `NAME_unseen` marks the rows that have an unseen one too.

        Before each batch, `on_progress` is told how many rows are done and how many there are. `take` is the data's
        loader, if it has one on the device.
        """
        rows = np.arange(len(data)) if rows is None else rows
        take = take or self._store.backend.streamed(data)
        results, has_unseen = self._run(take, rows, on_progress)
        averaged = [name for name, values in results.items() if not values.ndim]
        if has_unseen.all():
            results |= {name: np.asarray(np.nan) for name in averaged}
        elif has_unseen.any():
            of_known = self._run(take, rows[~has_unseen], on_progress)[0]
            results |= {name: of_known[name] for name in averaged}
        return results

    def _run(
        self, take: BatchLoader, rows: NDArray[np.intp], on_progress: Callable[[int, int], None] | None
    ) -> tuple[dict[str, NDArray[Any]], NDArray[np.bool_]]:
        """The outputs, and which rows have an unseen class."""
        self.prepare(len(rows))
        parts = defaultdict(list)
        averages: dict[str, float] = defaultdict(float)
        has_unseen = np.zeros(len(rows), bool)
        with self._store.backend.running():
            for start in range(0, len(rows), self._batch):
                if on_progress:
                    on_progress(start, len(rows))
                chosen = rows[start : start + self._batch]
                program, batch = self._programs[len(chosen)], take(chosen)
                places = slice(start, start + len(chosen))
                # Nodes that draw in prediction too get the same numbers every time.
                key = {ops.STEP_KEY: random.key_for(0, -1 - int(chosen[0]))} if ops.STEP_KEY in program.inputs else {}
                program.run({**batch, **key})
                for name, values in program.results().items():
                    if not values.ndim:
                        averages[name] += float(values) * len(chosen) / len(rows)
                        continue
                    unseen = batch.get(self._repeated_inputs.get(name, "") + UNSEEN)
                    if unseen is not None and unseen.ndim < values.ndim:
                        parts[f"{name}_unseen"].append(unseen)
                    elif unseen is not None:
                        values = np.where(unseen, -1, values)
                        has_unseen[places] |= unseen.reshape(len(chosen), -1).any(axis=1)
                    parts[name].append(values)
        results = {name: np.concatenate(values) for name, values in parts.items()}
        return results | {name: np.asarray(value) for name, value in averages.items()}, has_unseen
