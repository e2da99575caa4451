"""Finding the rows that a model was trained on. A model's file has their hashes, and not the rows themselves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....nodes.data import PreparedData
from ....nodes.data.history.learned import keys_of
from ....nodes.data.history.row_history import RowHistory
from ....nodes.document import Graph
from ....nodes.lowering import source_of
from ....nodes.runtime.columns import Columns, row_count
from ....nodes.runtime.progress import Cancelled
from ....nodes.runtime.samples import Samples
from ...models.model_file import TrainedModel, training_digest
from ...runs.data_match import model_data
from ...runs.relinking import LostData, is_data_gone

_NEED = "The simpler models must learn from the rows that the network did"
_REMEDY = "Put that data back as it was, or give its path with --training-data."


def training_data_of(model: TrainedModel, places: Sequence[Graph]) -> PreparedData:
    """Read and split a model's data as in training. `places` are its graph, each with other paths to try.

    Raises:
        LostData: If none of them leads to just the rows that the model was trained on.
    """
    causes = []
    for graph in places:
        if is_data_gone(graph):
            causes.append(f"{_NEED}, but the data that it was trained from cannot be found.")
            continue
        try:
            data = model_data(source_of(graph), model)
        except Cancelled:
            raise
        except GradwireError as error:
            causes.append(f"{_NEED}, but that data can no longer be read as it was. {error}")
            continue
        if data and model.training_digest in ("", training_digest(data)):
            return data
        causes.append(f"{_NEED}, but the data now has other rows or values than it had in training.")
    raise LostData(causes[0], _REMEDY)


def whole_training_part(samples: Samples, history: RowHistory) -> NDArray[np.bool_]:
    """Mark the training rows, if the samples have every one of them, as the file that they came from does.

    Where repeated rows are natural, that is the only sign of them.
    """
    first = history.sets[0]

    def mark(columns: Columns) -> NDArray[np.bool_]:
        keys = first.scheme.keys(keys_of(columns))
        if keys is None or not np.isin(first.learned, keys).all():
            return np.zeros(row_count(columns), bool)
        return np.isin(keys, first.learned)

    return samples.scored_on(mark)
