"""Charts of what the columns do: their importance over all rows, and their contributions to one prediction."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....nodes.numerals import number_text
from ....nodes.runtime.wording import one_line
from ...evaluation.importance import Importance
from ..charts import Axis, Bars, ChartLayer, ChartSpec, Rule, Viewport
from ..charts.table import table_cell


def _importance_table(importance: Importance) -> Iterator[list[object]]:
    yield ["column", f"increase in {importance.measure}", "low", "high"]
    for one in importance.columns:
        yield [one.column, *map(table_cell, (one.rise, one.low, one.high))]


def importance_chart(importance: Importance, part: str, caption: str, viewport: Viewport) -> ChartSpec:
    """Describe the permutation importance on one part of the data. A column whose interval includes 0 is grey."""
    columns, measure = importance.columns, importance.measure
    rises, lows, highs = np.array([(one.rise, one.low, one.high) for one in columns]).T

    def describe(places: list[int], index: int) -> str:
        one = columns[places[index]]
        before, after = number_text(importance.error, 3), number_text(importance.error + one.rise, 3)
        lines = [one_line(one.column), f"Increase: {number_text(one.rise, 3)}, from {before} to {after}"]
        if np.isfinite(one.low):
            lines.append(f"95% interval {number_text(one.low, 3)} to {number_text(one.high, 3)}")
        if not one.low > 0:
            lines.append("No clear sign that this column helps")
        return "\n".join(lines)

    layers: list[ChartLayer] = [Rule(x=0, color="faint")]
    for chosen, tint in ((lows > 0, "accent"), (~(lows > 0), "faint")):
        places = np.flatnonzero(chosen).tolist()
        interval = lows[chosen], highs[chosen]
        tip = partial(describe, places)
        layers.append(Bars(places, rises[chosen], True, interval=interval, color=tint, describe=tip))
    return ChartSpec(
        f"Permutation importance on {importance.rows:,} {part} rows, with 95% intervals",
        Axis(f"Increase in {measure} when shuffled", grid=True),
        Axis(names=[one.column for one in columns], inverted=True),
        layers,
        caption=caption,
        subject="importance",
        table=partial(_importance_table, importance),
    )
