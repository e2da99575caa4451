"""Setting a loaded network to predict the rows of a file, a folder or data in memory."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...engine.compiler import prune
from ...engine.graph import TensorGraph, ops
from ...engine.training import Inference
from ...nodes.data.memory.given import MemoryData
from ...nodes.data.new_rows import read_every_row
from ...nodes.runtime.predictions.decoding import Predicted
from ...nodes.runtime.predictions.writing import PredictionJob
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.schema import Schema
from ...nodes.runtime.tables.options import ReadOptions
from ..models.loaded_model import LoadedModel


def ports_read_by(graph: TensorGraph) -> set[str]:
    """Return the names of the inputs that a network needs to give its outputs."""
    return {call.op.name for call in prune(graph).calls if isinstance(call.op, ops.Input)}


def prediction_job(loaded: LoadedModel, schema: Schema, data: Path | MemoryData, sheet: str) -> PredictionJob:
    """Read the data. The predictions are made batch by batch, when the job is asked for them."""
    network, settings, graph = loaded.network, loaded.analysis.training, loaded.network.predicting_graph()
    inference: Inference | None = None

    def predict(samples: Samples, batch: NDArray[np.intp]) -> list[Predicted]:
        nonlocal inference
        inference = inference or loaded.inference(graph, len(samples))
        results, predicted = inference.run(samples, batch), []
        for prediction in network.predictions:
            values, task = results[prediction.name], network.task(prediction.loss)
            if task:
                with np.errstate(all="ignore"):  # A row that overflows gets a warning of its own.
                    values = task.decode(values, *(results[name] for name in network.scaling(prediction)))
            predicted.append(Predicted(prediction.name, values, task, prediction.target, prediction.classes))
        return predicted

    options = ReadOptions(sheet=sheet)
    files = read_every_row(data, schema, ports_read_by(graph), settings.precision, options)
    return PredictionJob(files, predict, settings.batch_size)
