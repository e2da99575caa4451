"""The chart of how much each column contributes to one prediction."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetricsF

from ....nodes.numerals import number_text
from ....nodes.runtime.wording import one_line
from ...formatting import rows_text
from ...inspection.attribution import Contribution, Contributions
from ..charts import Axis, Bars, ChartLayer, ChartSpec, Rule, Viewport
from ..charts.spec import fixed_percent_text
from ..charts.table import table_cell
from ..widgets.theme import font

_NAME_SHARE = 0.56
"""Of a chart's width, for the columns' names with their cells."""

_MARGINS = 36


def _named_cell(one: Contribution, width: float) -> str:
    """The column's name gives way first, so that its cell stays legible."""
    if not one.cell:
        return one.column
    metrics, elide = QFontMetricsF(font(11)), Qt.TextElideMode.ElideRight
    name, cell = one_line(one.column), one_line(one.cell[:200])
    cell_room = max(0.6 * width, width - metrics.horizontalAdvance(f"{name} = "))
    ending = f" = {metrics.elidedText(cell, elide, cell_room)}"
    return metrics.elidedText(name, elide, width - metrics.horizontalAdvance(ending)) + ending


def _contributions_table(found: Contributions) -> Iterator[list[object]]:
    yield ["column", "value", "effect"]
    reference = "(average prediction)" if found.references else "(prediction for typical values)"
    yield [reference, "", table_cell(found.average)]
    for one in found.columns:
        yield [one.column, one.cell, table_cell(one.effect)]
    yield ["(this prediction)", "", table_cell(found.prediction)]


def contributions_chart(found: Contributions, viewport: Viewport) -> ChartSpec:
    """Describe each column's effect as a bar. Probabilities move by percentage points, and numbers in their units."""
    text = fixed_percent_text if found.is_probability else number_text
    subject = f"the probability of “{found.subject}”" if found.is_probability else found.subject
    effects = np.array([one.effect for one in found.columns]) * (100 if found.is_probability else 1)
    against = f"the average of {rows_text(found.references)} from training" if found.references else "typical values"

    def describe(places: list[int], index: int) -> str:
        one, effect = found.columns[places[index]], effects[places[index]]
        size = number_text(abs(effect), 3) + (" percentage points" if found.is_probability else "")
        lines = [f"{one.column} = {one.cell}" if one.cell else one.column]
        lines += [f"{'Lowers' if effect < 0 else 'Raises'} {subject}", f"by {size}", f"Against {against}"]
        return "\n".join(one_line(line) for line in lines)

    layers: list[ChartLayer] = [Rule(x=0, color="faint")]
    for chosen, tint in ((effects >= 0, "accent"), (effects < 0, "validation")):
        places = np.flatnonzero(chosen).tolist()
        layers.append(Bars(places, effects[chosen], True, color=tint, describe=partial(describe, places)))
    names = [_named_cell(one, (viewport.width - _MARGINS) * _NAME_SHARE - 10) for one in found.columns]
    usually = f"on average over {rows_text(found.references)}" if found.references else "typically"
    change = f"{text(found.average)} {usually} → {text(found.prediction)} here"
    return ChartSpec(
        f"What moves {subject}: {change}",
        Axis(
            f"Effect on “{found.subject}”, in % points" if found.is_probability else f"Effect on {subject}", grid=True
        ),
        Axis(names=names, inverted=True, name_share=_NAME_SHARE),
        layers,
        caption=change,
        subject=("contributions", found.subject),
        table=partial(_contributions_table, found),
    )
