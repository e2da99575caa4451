"""Numbers and metrics as the window, figures and reports show them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..engine.metrics.table import metric_named
from ..nodes.numerals import counted, number_text

if TYPE_CHECKING:
    from ..engine.metrics.confidence import AnsweredRows
    from ..engine.metrics.estimates import Estimate
    from ..nodes.runtime.tasks.task import DecisionRule

_VERDICTS = {"better": "Beats", "indistinguishable": "Not distinguishable from", "worse": "Worse than"}


def count_text(count: float) -> str:
    """Shorten a count, as in "320", "18.5 k" or "8.6 M"."""
    for suffix in ("", " k", " M", " G"):
        if count < 999.5:
            return f"{count:.3g}{suffix}"
        count /= 1000
    return f"{count:,.0f} T"


def duration_text(seconds: float) -> str:
    """Round a duration, as in "40 s", "12 min" or "1.5 h"."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def metric_title(name: str) -> str:
    """Return a metric's title, as it is written inside a sentence."""
    return metric_named(name).title


def metric_text(name: str, value: float | None) -> str:
    """Format a metric's value, as in "94.2 %" or "0.312". None gives a dash."""
    if value is None:
        return "–"
    if metric_named(name).in_percent:
        return f"{100 * value:.1f} %"
    return number_text(value)


def rows_text(rows: int) -> str:
    """Count rows, as in "1 row" or "1,200 rows"."""
    return counted(rows, "row")


def decision_text(decision: DecisionRule) -> str:
    """Say which of two classes is predicted from which probability."""
    return (
        f'"{decision["positive"]}" is predicted when its probability reaches the threshold of '
        f"{number_text(decision['threshold'], 6)}."
    )


def answered_text(answered: AnsweredRows) -> str:
    """Say what share of the rows a minimum confidence answers, and how accurately."""
    lead = f"At a minimum confidence of {answered['min_confidence']:g},"
    if not answered["rows"]:
        return f"{lead} no row is answered."
    share, accuracy = (metric_text("accuracy", value) for value in (answered["share"], answered["accuracy"]))
    return f"{lead} {share} of the rows are answered, and {accuracy} of those answers are right."


def range_text(estimate: Estimate) -> str:
    """Format an estimate's interval, as in "86.0 % to 97.7 %". It is empty if there is none."""
    return " to ".join(metric_text(estimate.metric, end) for end in estimate.interval or ())


def interval_text(estimate: Estimate) -> str:
    """Name an estimate's interval, as in "95% interval 86.0 % to 97.7 %", or say why there is none."""
    if estimate.interval:
        return f"95% interval {range_text(estimate)}"
    return "too few independent rows for an interval" if estimate.effective_rows else "no interval"


def verdict_text(estimate: Estimate) -> str:
    """Give the verdict, as in "Beats the baseline". It is empty if there is no baseline."""
    return f"{_VERDICTS[estimate.verdict]} the baseline" if estimate.verdict else ""


def comparison_text(estimate: Estimate) -> str:
    """Give the verdict with the baseline's score, as in "Beats the baseline's 43.5 %", if there is a baseline."""
    return f"{verdict_text(estimate)}'s {metric_text(estimate.metric, estimate.baseline)}" if estimate.verdict else ""


def estimate_text(lead: str, estimate: Estimate) -> str:
    """Describe an estimate in sentences that begin with `lead`, such as "validation".

    For example: Validation accuracy is 94.2 % on 69 rows (95% interval 86.0 % to 97.7 %). Beats the baseline's 43.5 %.
    """
    metric = estimate.metric
    score = f"{lead} {metric_title(metric)} is {metric_text(metric, estimate.score)}"
    text = f"{capitalized(score.lstrip())} on {rows_text(estimate.rows)} ({interval_text(estimate)})."
    return f"{text} {comparison_text(estimate)}." if estimate.verdict else text


def widening_text(estimate: Estimate) -> str:
    """Say in a few words why the interval is wider than the usual one, if it is."""
    return "widened for picking the best epoch" if estimate.interval and estimate.tries > 1 else ""


def explained_estimate_text(lead: str, estimate: Estimate) -> str:
    """Return `estimate_text`, with the reason for an interval that is wider than the usual one."""
    text = estimate_text(lead, estimate)
    if not widening_text(estimate):
        return text
    return (
        f"{text} The best epoch was chosen on these rows, which makes the score optimistic, so the interval is "
        "widened on its worse side."
    )


def learned_scores_text(whole: Estimate, learned: int, unlearned: Estimate | None) -> str:
    """Describe a score on data with `learned` training rows. Only the other rows get an interval and a verdict."""
    score = f"{metric_title(whole.metric)} is {metric_text(whole.metric, whole.score)}"
    if learned >= whole.rows:
        return f"The model was trained on all of these rows. On them, {score}, which says nothing about new data."
    with_learned = f"With the {rows_text(learned)} that it was trained on, {score}."
    if unlearned is None:
        return with_learned
    return f"{estimate_text('On rows that are new to the model,', unlearned)} {with_learned}"


def curve_title(name: str) -> str:
    """Return the title of a curve, whose name is a metric's, such as "accuracy", or "LOSS accuracy" for one loss."""
    head, _, metric = name.rpartition(" ")
    return f"{head} {metric_title(metric)}" if head else capitalized(metric_title(metric))


def capitalized(text: str) -> str:
    """Make the first letter upper case, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


def bytes_text(count: float) -> str:
    """Shorten a size, as in "320 bytes" or "8.6 MB"."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"
