"""The section with a run's curves, on which its live edits are marked."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from ..figures.drawing import INK
from ..figures.plots import BLUE, GREY, ORANGE, PALE_BLUE, Plot
from ..formatting import curve_title
from ..runs.history import History
from .embedding import inline_svg
from .report_data import ReportData

PLOT_SIZE = 440, 270
_POINTS, _MAX_CURVES, _MAX_EDITS, _MAX_DOTS = 300, 8, 200, 40
_MEANS = 30
"""How many windows of the running mean span a run."""
_PATH_TO_END = re.compile(r"(?<=\s)(/|[A-Za-z]:[\\/]|\\\\)\S.*")
"""An edit's words may hold a path that is cut short, so that there is no telling where it ends."""
_LOG_FROM = 100
"""The highest loss by the lowest from which the axis is logarithmic."""


@dataclass(frozen=True)
class MarkedEdit:
    """A live edit, with the number of its flag on the plots."""

    number: int
    step: int
    text: str


@dataclass(frozen=True)
class CurvesSection:
    """What `curves.html` shows."""

    plots: list[Markup]
    is_smoothed: bool
    edits: list[MarkedEdit]
    more_edits: int
    """How many edits are not listed."""


def _curve(report: ReportData, history: History, name: str, edits: list[int]) -> Markup:
    training, validation = history.training[name], history.validation[name]
    raw, checked = training.peaks(_POINTS), validation.peaks(_POINTS)
    baseline = report.scores.get("validation", {}).get("baseline", {}).get(name)
    # With several losses, the total has no baseline of its own.
    baseline = baseline if isinstance(baseline, int | float) and name != "loss" else None
    values = np.concatenate([raw[1], checked[1], [] if baseline is None else [baseline]])
    log = name.endswith("loss") and values.min() > 0 and values.max() > _LOG_FROM * values.min()
    plot = Plot(
        PLOT_SIZE,
        [[0, history.last_step], checked[0], edits],
        [values],
        "step",
        curve_title(name),
        log=bool(log),
        counts=True,
        headroom=14 if edits else 0,
    )
    plot.line(*raw, PALE_BLUE, 1)
    plot.markers(edits)
    if baseline is not None:
        plot.hline(baseline, GREY)
    edited = [step for step, _ in history.marks]
    plot.line(*training.smoothed(_POINTS, max(1, len(training) // _MEANS), edits=edited), BLUE)
    plot.line(*checked, ORANGE)
    if len(validation) <= _MAX_DOTS:
        plot.dots(*checked, ORANGE, 2.2)
    scored = validation.steps == (report.model.state.position.step if report.model else -1)
    plot.dots(validation.steps[scored], validation.values[scored], ORANGE, 4, INK)
    drawn = {("training", BLUE, False): training, ("validation", ORANGE, False): validation}
    legend = [entry for entry, series in drawn.items() if series]
    if baseline is not None:
        legend.append(("baseline", GREY, True))
    plot.legend(*legend)
    return inline_svg(plot.drawing, f"{curve_title(name)} by step")


def curves_section(report: ReportData) -> CurvesSection | None:
    """Plot the losses and the headline metric. Returns None if there is no run."""
    if report.run is None:
        return None
    history = report.run.history()
    marks = sorted(history.marks, key=lambda mark: mark[0])
    wanted = dict.fromkeys(["loss", report.headline, *(name for name in history.names if name.endswith(" loss"))])
    names = [name for name in wanted if history.training[name] or history.validation[name]][:_MAX_CURVES]
    edits = [
        MarkedEdit(number, step, _PATH_TO_END.sub("…", str(text)))
        for number, (step, text) in enumerate(marks[:_MAX_EDITS], start=1)
    ]
    return CurvesSection(
        plots=[_curve(report, history, name, [step for step, _ in marks]) for name in names],
        is_smoothed=any(len(history.training[name]) >= 2 * _MEANS for name in names),
        edits=edits,
        more_edits=len(marks) - len(edits),
    )
