"""Where each of the data's columns lies in a batch, so that it can be exchanged for another row's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inputs.numbers import ScaledNumber
from ..inputs.series import FILLED, REPEAT, Calendar
from ..samples import Batch
from ..schema import Field, Schema
from ..steps import Step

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


def _derived(field: Field, name: str) -> list[tuple[str, slice]]:
    if name not in field.derived:
        return []
    place = len(field.feature_names) - len(field.derived) + field.derived.index(name)
    return [(field.port, slice(place, place + 1))]


def _from_history(schema: Schema, target: str, place: int) -> list[tuple[str, slice]]:
    """What else a window takes from a target's past: its scaling, the seasonal repeat, and the flag for gaps."""
    found = [(f"target:{part}", slice(place, place + 1)) for part in ("level", "spread", "naive")]
    for field in schema.inputs:
        found += _derived(field, f"{target}, {REPEAT}")
        if place == 0:
            found += _derived(field, FILLED)
    return found


def input_columns(schema: Schema) -> list[InputColumn]:
    """List the columns. A category's features are one, and so are a series' past and known future, or an image."""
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
    names = {column: "calendar" if isinstance(step, Calendar) else column for column, step in steps.items()}
    if schema.timeline:
        targets = [step.column for step in schema.targets[0].steps if isinstance(step, ScaledNumber)]
        for place, target in enumerate(targets):
            places[target] += _from_history(schema, target, place)
            names[target] = f"past {target}"
    return [InputColumn(names[column], step, tuple(places[column])) for column, step in steps.items()]
