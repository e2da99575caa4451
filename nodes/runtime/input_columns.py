"""Where each of the data's columns lies in a batch, so that it can be exchanged for another row's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .samples import Batch
from .schema import Schema
from .steps import Step

_WHOLE = slice(None)


@dataclass(frozen=True)
class InputColumn:
    """A column of the data, and where its features lie in a batch."""

    name: str
    step: Step
    places: tuple[tuple[str, slice], ...]
    """The arrays of a batch that depend on it, each with a range of its last axis. The first holds its own features."""

    def exchanged(self, batch: Mapping[str, NDArray[Any]], donor: Mapping[str, NDArray[Any]]) -> Batch:
        """Return a copy of `batch` that has this column from `donor`, which has as many rows."""
        result = dict(batch)
        for port, features in self.places:
            if port in batch:
                result[port] = np.array(result[port])
                result[port][..., features] = donor[port][..., features]
        return result


def locate_columns(schema: Schema) -> list[InputColumn]:
    """List the columns. A category's features are one, and so is an image, or a column that several ports have."""
    steps: dict[str, Step] = {}
    places = defaultdict[str, list[tuple[str, slice]]](list)
    for field in schema.inputs:
        start = 0
        for step in field.steps:
            steps.setdefault(step.column, step)
            if len(field.steps) == 1 and not field.derived:
                places[step.column] += [(field.port, _WHOLE), (f"{field.port}:lengths", _WHOLE)]
            else:
                places[step.column].append((field.port, slice(start, start + len(step.features))))
                start += len(step.features)
    return [InputColumn(column, step, tuple(places[column])) for column, step in steps.items()]
