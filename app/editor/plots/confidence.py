"""Accuracy against the share of rows that is answered, with the minimum confidence as a dot on the curve."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....engine.metrics.confidence import ConfidenceCurve
from ....nodes.runtime.tasks.task import Task
from ....nodes.runtime.wording import one_line
from ..charts import Axis, Band, ChartLayer, ChartSpec, Line, Points, percent_text
from ..charts.spec import fixed_percent_text
from .threshold_curves import UNIT_SPAN


def _describe(curve: ConfidenceCurve, place: int) -> str:
    answered, right = int(curve.answered[place]), int(curve.right[place])
    low, high = map(fixed_percent_text, curve.interval(place))
    lines = [
        f"Minimum confidence: {curve.thresholds[place]:g}",
        f"Answered: {fixed_percent_text(curve.shares[place])}, {answered:,} of {curve.answered[0]:,} rows",
        f"Accuracy: {fixed_percent_text(right / answered)}, with {answered - right:,} wrong",
        f"95% interval {low} to {high}",
    ]
    return "\n".join(lines)


def _caption(curve: ConfidenceCurve, place: int) -> str:
    if not curve.answered[place]:
        return f"No row reaches a confidence of {curve.thresholds[place]:g}"
    accuracy = fixed_percent_text(curve.accuracies[place])
    if not place:
        return f"All rows answered, {accuracy} right"
    share = fixed_percent_text(curve.shares[place])
    return f"Confidence ≥ {curve.thresholds[place]:g}: {share} answered, {accuracy} right"


def _table(curve: ConfidenceCurve) -> Iterator[list[object]]:
    yield ["minimum confidence", "rows answered", "share answered", "accuracy", "low", "high"]
    for place in curve.places.tolist():
        shares = curve.shares[place], curve.accuracies[place], *curve.interval(place)
        yield [float(curve.thresholds[place]), int(curve.answered[place]), *(round(float(one), 7) for one in shares)]


def favoured_class_note(task: Task, names: tuple[str, ...]) -> str:
    """Warn that a class which the decision threshold favours is predicted at a low confidence."""
    if task.positive_class is None or task.decision_threshold in (None, 0.5):
        return ""
    favoured = task.positive_class if (task.decision_threshold or 0) < 0.5 else 1 - task.positive_class
    return f"“{one_line(names[favoured])[:30]}” is predicted even below 50 %, so those answers are set aside first."


def confidence_chart(curve: ConfidenceCurve, min_confidence: float, is_adjustable: bool, note: str) -> ChartSpec:
    """Describe the curve, with a dot at the model's minimum confidence. The dot may be adjustable."""
    places, own = curve.places[::-1], curve.place_of(min_confidence)
    xs, ys = curve.shares[places], curve.accuracies[places]
    lows, highs = np.array([curve.interval(place) for place in places.tolist()]).T
    # The interval of the few surest rows is wide, and would flatten the rest.
    bottom = float(min(ys.min(), lows[-1]))
    layers: list[ChartLayer] = [
        Band(xs, lows, highs, opacity=0.15, pickable=False),
        Line(xs, ys, 1.8, describe=lambda index: _describe(curve, int(places[index]))),
    ]
    tip = _describe(curve, own) if curve.answered[own] else _caption(curve, own)
    tip += "\nDrag it to set unsure rows aside" if is_adjustable else ""
    dot = [curve.shares[own]], [curve.accuracies[own] if curve.answered[own] else ys[0]]
    layers.append(Points(*dot, 12, draggable=is_adjustable, color="validation", describe=lambda _: tip))
    margin = 0.08 * (1 - bottom)
    return ChartSpec(
        "Accuracy by the fraction of rows answered, with its 95% interval",
        Axis("Rows answered, most confident first", UNIT_SPAN, text=percent_text),
        Axis("Accuracy", (bottom - margin, 1 + margin), text=percent_text),
        layers,
        caption=_caption(curve, own),
        note=note,
        subject="confidence",
        table=partial(_table, curve),
    )
