"""The confusion matrix as a chart."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.numerals import counted
from ....nodes.runtime.wording import one_line
from ...evaluation.chart_data import ChartData, SamplePrediction, Selection
from ..charts import Axis, Boxes, ChartLayer, ChartSpec, ColorScale, Image, PointLabels, percent_text
from ..charts.colors import blend, text_color_on
from ..charts.spec import fixed_percent_text
from .sample_tooltips import sample_cells, sample_pictures

_MAX_FACTS = 8
_SHADES = 128
"""For wrong predictions, and as many for right ones."""


def _shades() -> list[str]:
    """From all rows wrong to all rows right. Even the weakest stand out, so that a single mistake can be seen."""
    strengths = (0.2 + 0.76 * np.linspace(0, 1, _SHADES) ** 0.6).tolist()
    wrong = [blend("panel", "validation", strength) for strength in reversed(strengths)]
    return wrong + [blend("panel", "accent", strength) for strength in strengths]


def _counts(counts: NDArray[Any], signed: NDArray[Any], shades: list[str]) -> Iterator[PointLabels]:
    """The numbers in the cells, each in the ink that is best read on its shade."""
    truths, predictions = np.nonzero(counts)
    places = ((signed[truths, predictions] + 1) * _SHADES).astype(int).clip(0, 2 * _SHADES - 1)
    inks = np.array([text_color_on(shade) for shade in shades])[places]
    for ink in np.unique(inks).tolist():
        rows, columns = truths[inks == ink], predictions[inks == ink]
        texts = [f"{count:,}" for count in counts[rows, columns].tolist()]
        yield PointLabels(columns, rows, texts, cell=(1, 1), color=ink, size=13 if len(counts) <= 4 else 11)


def _sample_lines(samples: list[SamplePrediction]) -> list[str]:
    """A line for each of a few texts, or else the cells of the worst row."""
    if not samples or not samples[0].card.facts:
        return []
    if len(samples[0].card.facts) == 1:
        return [f"› {sample_cells(sample)[0]}" for sample in samples]
    lead = "› " if len(samples) == 1 else "› The worst is "
    return [lead + samples[0].card.name, *sample_cells(samples[0])[:_MAX_FACTS]]


def confusion_chart(
    charts: ChartData, chosen: tuple[int, int] | None, samples: Callable[[Selection], list[SamplePrediction]]
) -> ChartSpec:
    """Describe the confusion matrix, with a box around the `chosen` cell. `samples` supplies the tooltips' examples.

    A cell's shade is its share of its true class, so that rare classes count as much as common ones.
    """
    counts, names = charts.confusion, charts.names
    assert counts is not None
    totals = counts.sum(axis=1)
    shares = counts / np.maximum(totals, 1)[:, None]
    signed = np.where(np.eye(len(names), dtype=bool), shares, -np.maximum(shares, 1e-4))

    def in_cell(index: int) -> list[SamplePrediction]:
        return samples(Selection(cell=divmod(index, len(names))))

    def describe(index: int) -> str:
        truth, predicted = divmod(index, len(names))
        count = f"{counts[truth, predicted]:,} of {counted(totals[truth], charts.task.unit)}"
        share = fixed_percent_text(shares[truth, predicted])
        lines = [f"True: {names[truth]}", f"Predicted: {names[predicted]}", f"{count}, {share}"]
        lines += _sample_lines(in_cell(index))
        return "\n".join(one_line(line) for line in lines)

    shades = _shades()
    scale = ColorScale(-1, 1, shades, "Fraction of the true class", lambda share: percent_text(abs(share)))
    layers: list[ChartLayer] = [
        Image(
            np.zeros(counts.shape, np.float32),
            ColorScale(0, 1, ("field", "field"), bar=False),
            describe=describe,
            picture=lambda index: sample_pictures(in_cell(index)),
        ),
        Image(np.where(counts > 0, signed, np.nan), scale, pickable=False),
        *_counts(counts, signed, shades),
    ]
    if chosen:
        layers.append(Boxes([(chosen[1] - 0.5, chosen[0] - 0.5, 1, 1)], 2, color="text", saved=False))
    return ChartSpec(
        "Confusion matrix",
        Axis("Predicted class", names=names),
        Axis("True class", names=names, inverted=True),
        layers,
        caption="Blue is right, orange is wrong. Click a cell to list its samples",
        subject=("confusion", charts.task.name, names),
        table=partial(_table, names, counts),
    )


def _table(names: tuple[str, ...], counts: NDArray[Any]) -> Iterator[list[object]]:
    yield ["true class", *names]
    for name, row in zip(names, counts.tolist(), strict=True):
        yield [name, *row]
