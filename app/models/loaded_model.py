"""A trained network that is ready to predict, on the device that suits the rows it is given."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from ...engine.backends import Work, open_backend
from ...engine.graph import TensorGraph
from ...engine.training import Inference, StateStore
from ...engine.training.store import states_of
from ...nodes.lowering import Analysis, assemble
from ...nodes.storage import paths


class LoadedModel:
    """A network with its weights. They go to the device once the first rows are known, so that "auto" can choose."""

    def __init__(
        self, analysis: Analysis, weights: Mapping[str, NDArray[Any]], device: str, threads: int | None
    ) -> None:
        self.analysis, self.network = analysis, assemble(analysis)
        self._weights, self._device, self._threads = weights, device, threads
        self._store: StateStore | None = None
        if device != "auto":
            self.store_for(0)  # A device that cannot be used is reported before the data is read.

    def store_for(self, rows: int) -> StateStore:
        """Return the weights on their device. The first call chooses that, for predicting so many rows."""
        if self._store is None:
            settings = self.analysis.training
            work = Work(self.analysis.flops * min(rows, settings.batch_size), math.ceil(rows / settings.batch_size))
            backend = open_backend(self._device, settings.precision, self._threads, paths.kernel_cache(), work=work)
            store = StateStore(backend)
            store.arrange(states_of(self.network.graph))
            store.load(self._weights)
            self._store = store
        return self._store

    def inference(self, graph: TensorGraph, rows: int) -> Inference:
        """Compile a part of the network for predicting about so many rows."""
        return Inference(graph, self.store_for(rows), self.analysis.training.batch_size)
