"""The residual plot, in which each point is a sample or one step of a forecast."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ....nodes.numerals import number_text
from ....nodes.runtime.wording import one_line
from ...evaluation.chart_data import ChartData, SamplePrediction, Selection
from ..charts import Axis, ChartLayer, ChartSpec, Points, Rule
from ..charts.table import table_float
from .sample_tooltips import sample_cells, sample_pictures

_MANY_POINTS, _MAX_FACTS = 500, 10


def residuals_chart(
    charts: ChartData, column: int, chosen: int | None, samples: Callable[[Selection], list[SamplePrediction]]
) -> ChartSpec:
    """Describe the residuals of one target column. The points of the sample `chosen` get a ring."""
    assert charts.residuals is not None
    pairs, rows, total = charts.residuals.pairs, charts.residuals.rows, charts.residuals.total
    name, sample_names = charts.names[column], charts.residuals.names
    count = (
        f"All {total:,} points"
        if len(pairs) == total
        else f"{len(pairs):,} of {total:,} points, including the largest errors"
    )
    predicted, residuals = pairs[:, 0], pairs[:, 1] - pairs[:, 0]
    # A true 0 comes back from its scaling with a rounding error.
    truth = np.where(np.abs(pairs[:, 1]) > 1e-6 * np.abs(pairs[:, 1]).max(initial=0), pairs[:, 1], 0)

    def sample_at(index: int) -> list[SamplePrediction]:
        return samples(Selection(row=int(rows[index])))

    def describe(index: int) -> str:
        lines = [f"True: {number_text(truth[index])}", f"Predicted: {number_text(predicted[index])}"]
        for sample in sample_at(index):
            lines += ["› " + one_line(sample.card.name), *sample_cells(sample)[:_MAX_FACTS]]
        return "\n".join(lines)

    def table() -> Iterator[list[object]]:
        yield ["sample", "predicted", "true", "residual"]
        for row, values in zip(rows.tolist(), np.column_stack([predicted, truth, residuals]).tolist(), strict=True):
            yield [sample_names[row], *(table_float(value) for value in values)]

    is_dense = len(pairs) > _MANY_POINTS
    layers: list[ChartLayer] = [
        Rule(y=0, color="muted"),
        Points(
            predicted,
            residuals,
            3.5 if is_dense else 5.5,
            opacity=0.4 if is_dense else 0.8,
            describe=describe,
            picture=lambda index: sample_pictures(sample_at(index)),
        ),
    ]
    if chosen is not None:
        own = rows == chosen
        layers.append(Points(predicted[own], residuals[own], 11, hollow=True, color="validation", pickable=False))
    return ChartSpec(
        f"Residuals of {name}",
        Axis(f"Predicted {name}"),
        Axis("True − predicted"),
        layers,
        caption=f"{count}. Click one to see its sample",
        subject=("residuals", charts.task.name, name),
        table=table,
    )
