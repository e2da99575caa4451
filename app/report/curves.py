"""The section with a run's curves, on which its live edits are marked."""

from __future__ import annotations

import re

import numpy as np

from ..figures.drawing import INK
from ..figures.plots import BLUE, GREY, ORANGE, PALE_BLUE, Plot
from ..formatting import curve_title
from ..runs.history import History
from .markup import Content, Markup, aside, drawn, section, table, tag
from .report_data import ReportData

PLOT_SIZE = 440, 270
_POINTS, _MOST_CURVES, _MOST_EDITS, _MOST_DOTS = 300, 8, 200, 40
_MEANS = 30
"""How many windows of the running mean span a run."""
_PATH_TO_END = re.compile(r"(?<=\s)(/|[A-Za-z]:[\\/]|\\\\)\S.*")
"""An edit's words may hold a path that is cut short, so that there is no telling where it ends."""
_LOG_FROM = 100
"""The highest loss by the lowest from which the axis is logarithmic."""


def _curve(report_data: ReportData, history: History, name: str, edits: list[int]) -> Markup:
    training, validation = history.training[name], history.validation[name]
    raw, checked = training.peaks(_POINTS), validation.peaks(_POINTS)
    baseline = report_data.scores.get("validation", {}).get("baseline", {}).get(name)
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
        headroom=14 * bool(edits),
    )
    plot.line(*raw, PALE_BLUE, 1)
    plot.flags(edits)
    if baseline is not None:
        plot.level(baseline, GREY)
    edited = [step for step, _ in history.marks]
    plot.line(*training.smoothed(_POINTS, max(1, len(training) // _MEANS), edits=edited), BLUE)
    plot.line(*checked, ORANGE)
    if len(validation) <= _MOST_DOTS:
        plot.dots(*checked, ORANGE, 2.2)
    scored = validation.steps == (report_data.model.state.position.step if report_data.model else -1)
    plot.dots(validation.steps[scored], validation.values[scored], ORANGE, 4, INK)
    entries = {("training", BLUE, False): training, ("validation", ORANGE, False): validation}
    plot.key(
        *(entry for entry, series in entries.items() if series), *[("baseline", GREY, True)] * (baseline is not None)
    )
    return drawn(plot.drawing, f"{curve_title(name)} by step")


def curves_section(report_data: ReportData) -> Content:
    if report_data.run is None:
        return None
    history = report_data.run.history()
    marks = sorted(history.marks, key=lambda mark: mark[0])
    wanted = dict.fromkeys(["loss", report_data.headline, *(name for name in history.names if name.endswith(" loss"))])
    names = [name for name in wanted if history.training[name] or history.validation[name]][:_MOST_CURVES]
    if not names:
        return section("Curves", aside("The run has not logged a step."))
    plots = [_curve(report_data, history, name, [step for step, _ in marks]) for name in names]
    is_smoothed = any(len(history.training[name]) >= 2 * _MEANS for name in names)
    told = "The pale line is each step's loss, and the blue one its running mean. " * is_smoothed
    told += "A large dot marks the scored weights."
    rows = [
        (tag("span", str(number), kind="flag"), f"after step {step:,}", _PATH_TO_END.sub("…", str(said)))
        for number, (step, said) in enumerate(marks[:_MOST_EDITS], start=1)
    ]
    more = aside(f"The run's edits.jsonl has the other {len(marks) - len(rows):,}.") if marks[len(rows) :] else None
    edits = [tag("h3", "Edits during the run"), table([], rows, left=3), more] if rows else None
    return section("Curves", tag("div", plots, kind="plots"), aside(told), edits)
