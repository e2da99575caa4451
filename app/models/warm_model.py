"""Keeping a model compiled between calls, so that predicting a row at a time is quick."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...engine.graph import TensorGraph
from ...engine.training import Inference
from ...nodes.document import graph_to_data
from ...nodes.lowering import analyze_fitted
from .loaded_model import LoadedModel
from .model_file import TrainedModel

_BATCH_SIZES = 8
"""For so many numbers of rows a Program is kept."""


class _WarmModel(LoadedModel):
    """A loaded model that compiles its predicting graph only once for the calls of a single batch."""

    _inference: Inference | None = None

    def inference(self, graph: TensorGraph, rows: int) -> Inference:
        if rows > self.analysis.training.batch_size:  # Many rows may be better off on another device.
            return LoadedModel(self.analysis, self._weights, self._device, self._threads).inference(graph, rows)
        if self._inference is None:
            self._inference = super().inference(graph, rows)
        else:
            self._inference.forget_sizes(_BATCH_SIZES)
            self.store_for(rows).load(self._weights)  # The caller may have changed them in place.
        return self._inference


class ModelCache:
    """The loaded form of one model, for as long as its graph and its device stay the same."""

    def __init__(self) -> None:
        self._in_use = threading.Lock()
        self._key: object = None
        self._loaded: LoadedModel | None = None

    @contextmanager
    def loaded(self, model: TrainedModel, device: str, threads: int | None) -> Iterator[LoadedModel]:
        """Lend the loaded model for predicting. While one thread has it, another gets one of its own."""
        if not self._in_use.acquire(blocking=False):
            yield model.load(device, threads)
            return
        try:
            key = graph_to_data(model.graph), device, threads, os.getpid()  # A forked child lacks the worker threads.
            if self._loaded is None or key != self._key:
                analysis = analyze_fitted(model.graph, model.schema, training=False)
                self._loaded, self._key = _WarmModel(analysis, model.weights, device, threads), key
            yield self._loaded
        finally:
            self._in_use.release()
