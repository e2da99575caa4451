"""A study as pictures: curves with their spread, parallel coordinates, score against size, and paired differences."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from ....engine.training import Estimate
from ...api.sweeping.standings import Candidate, Standings
from ...api.sweeping.trials import sign_of
from ...wording import METRIC_TITLES, count_text, metric_text
from ..plots.axes import Axes, log_ticks, span_of, tick_text
from ..plots.colors import class_color, mixed
from ..plots.text import LEFT, RIGHT, draw_text
from ..theme import color, font
from .table import in_percent, setting_titles, value_text

_CENTRED = Qt.AlignmentFlag.AlignCenter
_MOST_COLORED, _MOST_DRAWN, _MOST_POINTS = 5, 200, 120


@dataclass
class Sheet:
    """What a chart is painted with."""

    painter: QPainter
    room: QRectF
    standings: Standings
    chosen: int | None
    spots: list[tuple[QPointF, int]] = field(default_factory=list)
    """Where a click chooses which candidate."""

    @property
    def title(self) -> str:
        return f"{self.standings.part_title} {self.metric_title}"

    @property
    def metric_title(self) -> str:
        return METRIC_TITLES.get(self.standings.metric, self.standings.metric)

    def score_text(self, score: float) -> str:
        """For a tick, in the unit that the table has."""
        return f"{100 * score:.4g} %" if in_percent(self.standings.metric) else tick_text(score)

    def dot(self, point: QPointF, tint: QColor, radius: float) -> None:
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(tint)
        self.painter.drawEllipse(point, radius, radius)


def mean_curve(candidate: Candidate) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Shares of the run, and at each the mean and standard deviation over the trials that got so far."""
    curves = [np.array(trial.curve, float).T for trial in candidate.trials if trial.curve]
    shares = np.unique(np.concatenate([curve[0] for curve in curves])) if curves else np.zeros(0)
    shares = shares[np.unique(np.linspace(0, len(shares) - 1, min(len(shares), _MOST_POINTS)).round().astype(int))]
    scores = np.ma.masked_invalid(
        [np.interp(shares, curve[0], curve[1], left=np.nan, right=np.nan) for curve in curves] or [[]]
    )
    return shares, scores.mean(axis=0).filled(np.nan), scores.std(axis=0, ddof=1).filled(0)


def curves(sheet: Sheet) -> bool:
    standings, painter = sheet.standings, sheet.painter
    everyone = {one.number: one for one in standings.candidates() if any(trial.curve for trial in one.trials)}
    leading = [] if standings.is_ablation else [sheet.chosen, *(one.number for one in standings.ranking())]
    order = [number for number in dict.fromkeys([*leading, *everyone]) if number in everyone][:_MOST_DRAWN]
    found = {number: mean_curve(everyone[number]) for number in order if number is not None}
    if not found:
        return False
    colored = list(found)[:_MOST_COLORED]
    # The first validations would take up the scale, and the late differences are what matters.
    late = [
        mean[len(mean) // 8 :] + side * spread[len(mean) // 8 :]
        for _, mean, spread in map(found.__getitem__, colored)
        for side in (-1, 1)
    ]
    axes = Axes.within(sheet.room, (0, 100), span_of(np.concatenate(late)))
    axes.paint(painter, "percent of the run", f"validation {sheet.metric_title}", up_text=sheet.score_text)
    right, small = axes.area.right(), font(11)
    for place, number in [] if standings.is_cross_validation else reversed([*enumerate(colored)]):
        name = ("with", "without")[number] if standings.is_ablation else str(number + 1)
        right -= (width := QFontMetricsF(small).horizontalAdvance(name) + 22)
        sheet.dot(QPointF(right + 10, axes.area.top() - 13), class_color(place), 3.5)
        draw_text(painter, QRectF(right + 17, axes.area.top() - 22, width, 16), name, small, "muted")
    painter.setClipRect(axes.area)
    for place, (number, (shares, mean, spread)) in reversed([*enumerate(found.items())]):
        tint = class_color(place) if number in colored else color("muted", 70)
        if number in colored and spread.any() and (known := np.isfinite(mean)).any():
            (band := QColor(tint)).setAlpha(45)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(band)
            xs, low, high = 100 * shares[known], (mean - spread)[known], (mean + spread)[known]
            painter.drawPolygon(axes.polygon(np.append(xs, xs[::-1]), np.append(low, high[::-1])))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        axes.line(painter, 100 * shares, mean, tint, 1.8 if number == sheet.chosen or standings.is_ablation else 1)
        sheet.spots += [(axes.point(100 * x, y), number) for x, y in zip(shares, mean, strict=True) if math.isfinite(y)]
    return True


def _scale(values: list[Any], given: object, text: Callable[[Any], str]) -> tuple[list[float], dict[float, str]]:
    """Each value's place from 0 to 1, and the labels by their places. `given` is how the range was written."""
    if isinstance(given, list):
        names = list(map(text, sorted(given) if all(isinstance(one, int | float) for one in given) else given))
        places = [(at + 0.5) / len(names) for at in range(len(names))]
        labels = dict([*zip(places, names, strict=True)][:: math.ceil(len(names) / 6)])
        return [places[names.index(text(value))] if text(value) in names else 0.0 for value in values], labels
    spread = np.log(values) if str(given).endswith("log") else np.array(values, float)
    places = ((spread - spread.min()) / np.ptp(spread) if np.ptp(spread) else spread * 0 + 0.5).tolist()
    return places, {places[at]: text(values[at]) for at in (int(spread.argmin()), int(spread.argmax()))}


def parallel(sheet: Sheet) -> bool:
    """A line for each trial through its settings to its score. Better ones are brighter."""
    standings, painter, small = sheet.standings, sheet.painter, font(11)
    if not (ranked := standings.ranking()[::-1]):
        return False
    varied = dict(standings.plan["vary"])
    scales = {
        title: _scale([one.settings[address] for one in ranked], varied[address], value_text)
        for address, title in zip(varied, setting_titles([*varied]), strict=True)
    }
    # One run that nearly diverged would squeeze the others' errors into a point.
    scores = [one.score or 0.0 for one in ranked]
    how = "log" if sign_of(standings.metric) < 0 and min(scores) > 0 else None
    scales[METRIC_TITLES.get(standings.metric, standings.metric)] = _scale(
        scores, how, lambda score: metric_text(standings.metric, score)
    )
    area = sheet.room.adjusted(66, 44, -58, -16)
    gap = area.width() / (len(scales) - 1)

    def point(column: int, place: float) -> QPointF:
        return QPointF(area.left() + column * gap, area.bottom() - place * area.height())

    painter.setPen(QPen(color("faint"), 1))
    for column in range(len(scales)):
        painter.drawLine(point(column, 0), point(column, 1))
    drawn = sorted(range(len(ranked)), key=lambda at: ranked[at].number == sheet.chosen)[-_MOST_DRAWN:]
    for at in drawn:
        line, is_chosen = (
            [point(column, one[0][at]) for column, one in enumerate(scales.values())],
            ranked[at].number == sheet.chosen,
        )
        tint = (
            color("validation") if is_chosen else mixed("panel", "accent", 0.25 + 0.75 * ((at + 1) / len(ranked)) ** 2)
        )
        painter.setPen(QPen(tint, 2.2 if is_chosen else 1.2))
        painter.drawPolyline(line)
        sheet.spots += [
            (line[-1] + (line[-2] - line[-1]) * share, ranked[at].number) for share in np.linspace(0, 0.9, 20)
        ]
    for column, (title, (_, labels)) in enumerate(scales.items()):
        middle, is_last = point(column, 1).x(), column == len(scales) - 1
        half = min(gap / 2, middle - sheet.room.left(), sheet.room.right() - middle)
        for line_number, words in enumerate(title.split("\n")):
            head = QRectF(middle - half, sheet.room.top() + 2 + 14 * line_number, 2 * half, 16)
            draw_text(painter, head, words, small, "muted", _CENTRED)
        for place, text in labels.items():
            spot = QRectF(middle + (5 if is_last else -65), point(column, place).y() - 8, 60, 16)
            if column and not is_last:
                width = min(QFontMetricsF(small).horizontalAdvance(text) + 4, spot.width())
                painter.fillRect(spot.adjusted(spot.width() - width, 1, 2, -1), color("panel", 200))
            draw_text(painter, spot, text, small, "text", LEFT if is_last else RIGHT)
    return True


def sizes(sheet: Sheet) -> bool:
    """The line joins those that no smaller network beats."""
    painter, sign = sheet.painter, sign_of(sheet.standings.metric)
    if not (ranked := sheet.standings.ranking()):
        return False
    xs = np.log10([max(one.best.parameters or 1, 1) for one in ranked])
    ys, spreads = (np.array([getattr(one, name) or 0.0 for one in ranked]) for name in ("score", "deviation"))
    axes = Axes.within(sheet.room, (xs.min() - 0.1, xs.max() + 0.1), span_of(np.append(ys - spreads, ys + spreads)))
    ticks = {x: count_text(10**x) for x in log_ticks(*axes.x, 6)}
    axes.paint(painter, "parameters", sheet.title, ticks=ticks, up_text=sheet.score_text)
    order = np.lexsort((-sign * ys, xs))
    front = order[np.unique(np.maximum.accumulate(sign * ys[order]), return_index=True)[1]]
    axes.line(painter, xs[front], ys[front], color("muted", 150), 1, dashed=True)
    for one, x, y, spread in reversed([*zip(ranked, xs, ys, spreads, strict=True)]):
        tint = color("validation") if one.number == sheet.chosen else color("accent", 200)
        axes.line(painter, np.array([x, x]), np.array([y - spread, y + spread]), tint, 1)
        sheet.dot(axes.point(x, y), tint, 5 if one.number == sheet.chosen else 3.5)
        sheet.spots.append((axes.point(x, y), one.number))
    return True


def folds(sheet: Sheet) -> bool:
    """Each fold's score with its interval, over the band of the overall interval and the baseline's dashed line."""
    standings, painter = sheet.standings, sheet.painter
    finished = (trial for trial in standings.trials if trial.state == "finished")
    found = {trial.fold or 0: estimate for trial in finished if (estimate := Estimate.within(trial.scores))}
    if not found:
        return False
    overall = standings.estimate(standings.candidates()[0])
    baseline = overall.baseline if overall else None
    values = [value for one in found.values() for value in one.interval or [one.score]]
    values += [] if baseline is None else [baseline]
    count = standings.repeats
    axes = Axes.within(sheet.room, (0.5, count + 0.5), span_of(np.array(values)))
    ticks: dict[float, str] = {fold: str(fold) for fold in range(1, count + 1, math.ceil(count / 10))}
    axes.paint(painter, "fold", sheet.metric_title, ticks=ticks, up_text=sheet.score_text)
    painter.setClipRect(axes.area)
    if overall:
        low, high = overall.interval or (overall.score, overall.score)
        painter.fillRect(QRectF(axes.point(axes.x[0], high), axes.point(axes.x[1], low)), color("accent", 50))
        axes.line(painter, np.array(axes.x), np.full(2, overall.score), color("accent"), 1.2)
    if baseline is not None:
        axes.line(painter, np.array(axes.x), np.full(2, baseline), color("muted"), 1.2, dashed=True)
        corner = axes.point(axes.x[0], baseline)
        draw_text(painter, QRectF(corner.x() + 6, corner.y() - 16, 80, 14), "baseline", font(11), "muted")
    for fold, estimate in found.items():
        if estimate.interval:
            axes.line(painter, np.full(2, float(fold)), np.array(estimate.interval), color("validation"), 1)
        sheet.dot(axes.point(fold, estimate.score), color("validation"), 3.5)
    return True


def differences(sheet: Sheet) -> bool:
    """A dot for each pair, over the band of the mean's interval."""
    if (found := sheet.standings.comparison()) is None:
        return False
    ys, (low, high) = np.array([one - other for one, other in sheet.standings.paired_scores()]), found["interval"]
    margin = 0.15 * (high - low)  # Or the band would fill the chart.
    axes = Axes.within(sheet.room, (0.5, len(ys) + 0.5), span_of(np.append(ys, [0, low - margin, high + margin])))
    axes.paint(
        sheet.painter,
        "pair",
        f"{sheet.title}, with minus without",
        ticks={at + 1: str(at + 1) for at in range(len(ys))},
        up_text=sheet.score_text,
    )
    sheet.painter.fillRect(QRectF(axes.point(axes.x[0], high), axes.point(axes.x[1], low)), color("accent", 50))
    for level, tint in ((0, color("muted")), (found["difference"], color("accent"))):
        axes.line(sheet.painter, np.array(axes.x), np.array([level, level], float), tint, 1.2, dashed=not level)
    for at, y in enumerate(ys):
        sheet.dot(axes.point(at + 1, y), color("validation"), 3.5)
    return True
