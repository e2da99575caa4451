"""Setting a loaded network to predict the rows of a file or a folder."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import ops
from ...engine.training import Inference, StateStore
from ...nodes.data.new_rows import read_every_row
from ...nodes.lowering import Analysis, Network
from ...nodes.runtime.predictions.decoding import Predicted
from ...nodes.runtime.predictions.writing import PredictionJob
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.schema import Schema
from ...nodes.runtime.tables.options import ReadOptions


def ports_read_by(inference: Inference) -> set[str]:
    """Return the names of the inputs that a network needs to give its outputs."""
    return {call.op.name for call in inference.graph.calls if isinstance(call.op, ops.Input)}


def prediction_job(
    analysis: Analysis, network: Network, store: StateStore, schema: Schema, data: Path, sheet: str
) -> PredictionJob:
    """Read the data. The predictions are made batch by batch, when the job is asked for them."""
    inference = Inference(network.predicting_graph(), store, analysis.training.batch_size)

    def predict(samples: Samples, batch: NDArray[np.intp]) -> list[Predicted]:
        results, predicted = inference.run(samples, batch), []
        for prediction in network.predictions:
            values, task = results[prediction.name], network.task(prediction.loss)
            if task:
                with np.errstate(all="ignore"):  # A row that overflows gets a warning of its own.
                    values = task.decode(values, *(results[name] for name in network.scaling(prediction)))
            predicted.append(Predicted(prediction.name, values, task, prediction.target))
        return predicted

    options = ReadOptions(sheet=sheet)
    files = read_every_row(data, schema, ports_read_by(inference), analysis.training.precision, options)
    return PredictionJob(files, predict, analysis.training.batch_size)
