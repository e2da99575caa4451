"""Arrays for an imported network, which knows the shapes that it takes and no columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph.tensors import shape_text
from ..columns import Columns
from ..new_rows.rows import NewRows, cells_from_columns
from ..new_rows.unnamed_columns import columns_from_array
from ..samples import RowSamples
from ..schema import Field
from ..wording import listed
from .request import PredictionRequest


def _samples(given: Any, field: Field) -> NDArray[Any]:
    """One sample or several."""
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.array(None)
    array = array[None] if array.shape == field.shape else array
    if array.dtype.kind not in "biuf" or array.shape[1:] != field.shape or not array.size:
        raise GradwireError(
            f"The network takes samples of {shape_text(field.shape)} numbers, but was given {shape_text(array.shape)} "
            f"of {array.dtype}. Give an array of that shape, with channels last."
        )
    if not np.isfinite(array).all():
        raise GradwireError("Some values are blank or not finite. Impute them as in the original model's training.")
    return array


def read_tensors(request: PredictionRequest) -> NewRows:
    """Make samples of an array, or of a dict that has one for each input."""
    fields, data = request.schema.inputs, request.data
    names = [field.column for field in fields]
    if len(fields) == 1 and not (isinstance(data, Mapping) and names[0] in data):
        data = {names[0]: data}
    if not isinstance(data, Mapping) or not data.keys() >= set(names):
        raise GradwireError(f"The network has the inputs {listed(names)}. Give a dict with an array for each.")
    arrays, columns = [_samples(data[field.column], field) for field in fields], Columns()
    counts = set(map(len, arrays))
    if len(counts) > 1:
        raise GradwireError(f"The inputs have {listed(sorted(counts))} samples. Give each the same number.")
    for field, array in zip(fields, arrays, strict=True):
        columns |= columns_from_array(field, array)
    places = list(map(str, range(len(arrays[0]))))
    samples = RowSamples(fields, columns, request.precision)
    return NewRows(samples, [], cells_from_columns({"sample": places}), np.ones(len(places), bool))
