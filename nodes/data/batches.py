"""Encoded rows, ready to be taken batch by batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .schema import Field, Pixels
from .steps import encode

Columns = dict[str, NDArray[Any]]


class Samples:
    """Encoded rows, by port. Images stay in their small type and are scaled batch by batch."""

    def __init__(self, fields: Sequence[Field], columns: Columns, precision: str = "float32") -> None:
        self._dtype = np.dtype(precision)
        self._count = len(next(iter(columns.values())))
        self._encoded: Columns = {}
        self._images: list[tuple[str, list[dict[str, Any]], str, NDArray[Any]]] = []
        for wanted in fields:
            steps = [step.model_dump() for step in wanted.steps]
            if isinstance(wanted.steps[0], Pixels):
                self._images.append((wanted.port, steps, wanted.column, columns[wanted.column]))
            else:
                with np.errstate(over="ignore"):  # It shows in the loss.
                    self._encoded[wanted.port] = encode(steps, columns, self._dtype)

    def __len__(self) -> int:
        return self._count

    def whole(self, port: str) -> NDArray[Any]:
        """All rows of a port that is not images."""
        return self._encoded[port]

    def take(self, rows: NDArray[np.intp]) -> Columns:
        batch = {port: values.take(rows, axis=0) for port, values in self._encoded.items()}
        for port, steps, column, images in self._images:
            batch[port] = encode(steps, {column: images.take(rows, axis=0)}, self._dtype)
        return batch
