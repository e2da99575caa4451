"""A sample's cells and pictures, as tooltips and lists show them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ....nodes.runtime.wording import one_line
from ...evaluation.chart_data import SamplePrediction

_LONGEST_CELL = 200


def sample_cells(sample: SamplePrediction) -> list[str]:
    """Return a sample's cells, each on one line. A single one, such as a text, needs no name."""
    facts = {name: one_line(value[:_LONGEST_CELL]) for name, value in sample.card.facts.items()}
    return [f"{name}: {value or '–'}" if len(facts) > 1 else value for name, value in facts.items()]


def sample_pictures(samples: list[SamplePrediction]) -> NDArray[np.uint8] | None:
    """Return the samples' pictures side by side, if they have any."""
    pictures = [sample.card.picture for sample in samples if sample.card.picture is not None]
    if not pictures:
        return None
    height, width, channels = pictures[0].shape
    gap = np.full((height, 1 + height // 32, channels), 128, np.uint8)
    # A mask's picture is a pair already.
    shown = pictures[: 2 if width > 1.8 * height else None]
    return np.hstack([part for picture in shown for part in (gap, picture)][1:])
