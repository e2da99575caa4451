"""Computing what a frozen front gives for each sample once, when it is first needed, and keeping it."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import BatchLoader, Dataset, Workspace
from ..compiler import INFERENCE, Program, run_passes
from ..graph import TensorGraph, Value, ops
from ..heads import UNSEEN
from .inference import ArrayDataset
from .store import StateStore

_BATCHES_AHEAD = 64
"""Each row has its own place in a batch. Among fewer batches, too many places would find no row."""


class FrozenFront:
    """The first layers of a network, which do not learn, compiled for batches of one size."""

    def __init__(self, graph: TensorGraph, batch: int, store: StateStore, workspace: Workspace) -> None:
        self.graph, self.batch, self.store = graph, batch, store
        self.program = Program(run_passes(graph, INFERENCE), batch, store.backend, store.arrays, workspace)

    def identity(self) -> list[object]:
        """Return a value that is equal for fronts that give the same results, whatever their weights are called."""
        backend, places = self.store.backend, dict[Value, int]()
        found: list[object] = [self.batch, backend.name, backend.precision, backend.threads]
        for call in self.graph.calls:
            op: object = call.op
            if isinstance(call.op, ops.State):
                op = call.op.shape, zlib.crc32(backend.download(self.store.arrays[call.op.name]).data)
            found.append((op, [places[value] for value in call.inputs]))
            places.update({value: len(places) + index for index, value in enumerate(call.outputs)})
        return [*found, {name: places[value] for name, value in self.graph.outputs.items()}]


class FeatureCache:
    """A set of samples as a front gives them, in host memory. Once all are known, a GPU keeps them too.

    A row is always computed at the same place in a batch of the same size. So its result does not depend on when it
    was first asked for, down to the last bit, and a resumed run continues as it would have.
    """

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.front: FrozenFront | None = None
        self.computed = 0
        """How many rows have gone through a front."""
        self._identity: list[object] = []
        self._values: dict[str, NDArray[Any]] = {}
        self._known = np.zeros(0, bool)
        self._table = ArrayDataset(self._values)

    def __len__(self) -> int:
        return len(self.data)

    def use(self, front: FrozenFront | None) -> None:
        """Set the front. Call it whenever the front or its weights may have changed; what still holds is kept."""
        self.front, identity = front, front.identity() if front else []
        if identity != self._identity:
            self._identity, self._known, self._values = identity, np.zeros(len(self), bool), {}
            self._table = ArrayDataset(self._values)
            for name, buffer in front.program.outputs.items() if front else ():
                self._values[name] = np.empty((len(self), *buffer.shape[1:]), buffer.dtype)

    def prepare(self, rows: NDArray[np.intp]) -> None:
        """Compute the missing features of the first batch of these rows. The later rows fill the spare places."""
        assert self.front is not None
        batch, program = self.front.batch, self.front.program
        rows = rows[: _BATCHES_AHEAD * batch]
        while not self._known[rows[:batch]].all():
            missing = rows[~self._known[rows]]
            places, first = np.unique(missing % batch, return_index=True)
            chosen = np.full(batch, missing[0])
            chosen[places] = missing[first]
            samples = program.backend.streamed(self.data)(chosen)
            program.run(samples)
            unseen = {name: flags for name, flags in samples.items() if name.endswith(UNSEEN)}
            for name in unseen.keys() - self._values.keys():
                self._values[name] = np.zeros((len(self), *unseen[name].shape[1:]), bool)
            for name, values in (program.results() | unseen).items():
                self._values[name][chosen[places]] = values[places]
            self._known[chosen[places]] = True
            self.computed += len(places)

    def loader(self) -> BatchLoader:
        """Return the fastest loader for the features as they are now."""
        assert self.front is not None
        resident = self.front.store.backend.resident(self._table) if self._known.all() else None
        return resident or self.take

    def take(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """Return the features of at most a batch of rows. Call it inside `backend.running()`."""
        self.prepare(rows)
        return self._table.take(rows)
