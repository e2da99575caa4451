"""A sweep in parallel coordinates: a line for each trial, through its settings to its score."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ....engine.metrics.table import metric_named
from ...formatting import metric_text, metric_title
from ...studies.results import Candidate, StudyResults
from ..charts import Axis, ChartLayer, ChartSpec, Line, PointLabels
from .setting_text import setting_text, setting_titles
from .study import MAX_DRAWN, candidate_text


@dataclass(frozen=True)
class _Column:
    title: str
    heights: list[float]
    """Of each trial's value, from 0 to 1."""
    labels: dict[float, str]
    """By their heights."""


def _column(title: str, values: list[Any], given: object, text: Callable[[Any], str]) -> _Column:
    """`given` is how the range was written: a list of choices, or a text that may end in `log`."""
    if isinstance(given, list):
        names = list(map(text, sorted(given) if all(isinstance(one, int | float) for one in given) else given))
        heights = {name: (place + 0.5) / len(names) for place, name in enumerate(names)}
        labels = {height: name for name, height in heights.items()}
        return _Column(title, [heights.get(text(value), 0.0) for value in values], labels)
    spread = np.log(values) if str(given).endswith("log") else np.array(values, float)
    shares = (spread - spread.min()) / np.ptp(spread) if np.ptp(spread) else np.full(len(spread), 0.5)
    ends = int(spread.argmin()), int(spread.argmax())
    return _Column(title, shares.tolist(), {float(shares[end]): text(values[end]) for end in ends})


def _columns(results: StudyResults, ranked: Sequence[Candidate]) -> list[_Column]:
    varied = dict(results.plan["vary"])
    columns = [
        _column(title.replace("\n", " "), [one.settings[address] for one in ranked], varied[address], setting_text)
        for address, title in zip(varied, setting_titles([*varied]), strict=True)
    ]
    # One run that nearly diverged would squeeze the others' errors into a point.
    scores = [one.score or 0.0 for one in ranked]
    scale = "log" if metric_named(results.metric).lower_is_better and min(scores) > 0 else None
    return [*columns, _column(metric_title(results.metric), scores, scale, partial(metric_text, results.metric))]


def _table(results: StudyResults) -> Iterator[Sequence[object]]:
    addresses = list(dict(results.plan["vary"]))
    yield "trial", *addresses, results.metric
    for one in results.ranking():
        values = [one.settings[address] for address in addresses]
        cells = (value if isinstance(value, int | float) else setting_text(value) for value in values)
        yield one.number + 1, *cells, one.score


def parallel_coordinates_chart(results: StudyResults, chosen: int | None) -> ChartSpec | None:
    """Describe a sweep's ranked trials, the better ones brighter and the `chosen` one highlighted."""
    if not (ranked := results.ranking()[::-1]):
        return None
    columns = _columns(results, ranked)
    places = list(range(len(columns)))
    layers: list[ChartLayer] = [Line([place, place], [0, 1], 1, color="faint", pickable=False) for place in places]

    def line(rank: int) -> Line:
        candidate = ranked[rank]
        is_chosen = candidate.number == chosen
        return Line(
            places,
            [column.heights[rank] for column in columns],
            2.2 if is_chosen else 1.2,
            color="validation" if is_chosen else "accent",
            opacity=1 if is_chosen else 0.25 + 0.75 * ((rank + 1) / len(ranked)) ** 2,
            key=[candidate.number] * len(places),
            describe=lambda index: candidate_text(results, candidate),
        )

    layers += map(line, sorted(range(len(ranked)), key=lambda rank: ranked[rank].number == chosen)[-MAX_DRAWN:])
    for place, column in enumerate(columns):
        heights, texts = list(column.labels), list(column.labels.values())
        if column is columns[-1]:
            layers.append(PointLabels([place] * len(texts), heights, texts, "right", color="text"))
        else:
            layers.append(PointLabels([place] * len(texts), heights, texts, "left", backed=True, color="text"))
    margin = 0.18 * len(columns) - 0.1
    return ChartSpec(
        "Settings and scores of the trials",
        Axis(span=(-margin, places[-1] + margin), names=[column.title for column in columns]),
        Axis(span=(-0.07, 1.07), visible=False),
        layers,
        table=partial(_table, results),
    )
