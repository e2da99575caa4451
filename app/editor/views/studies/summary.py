"""What a study asks and what it has found, in words."""

from __future__ import annotations

from .....engine.metrics.table import metric_named
from ....formatting import capitalized, estimate_text, metric_text, metric_title
from ....studies.results import StudyPlan, StudyResults
from ...plots.setting_text import setting_text
from .table import difference_text

_VERDICTS = {
    "helps": "It helps.",
    "hurts": "It hurts.",
    "no effect": "It has no effect.",
    "unclear": "The difference may be due to chance. More seeds would narrow the interval.",
}


def _overall_score(results: StudyResults) -> str:
    """Return a cross-validation's score, once it has ended."""
    if not results.finished or not results.trials:
        return ""
    if estimate := results.estimate(results.candidates()[0]):
        return estimate_text(results.part_title, estimate)
    return results.failed_fold() or "The score is undefined on most folds. Use fewer folds."


def conclusion_text(results: StudyResults) -> str:
    """Return what a study has found, or an empty string while it is too early to say."""
    metric = results.metric
    failed = next((trial.why for trial in results.trials if trial.why), "")
    if results.is_cross_validation:
        return _overall_score(results)
    if results.is_sweep:
        if not results.finished:
            return ""
        if not (ranking := results.ranking()):
            return f"No trial finished. {failed}"
        estimate = results.estimate(ranking[0])
        return estimate_text(f"Trial {ranking[0].number + 1}'s {results.part_title}", estimate) if estimate else ""
    if (found := results.comparison()) is None:
        return f"Too few pairs of runs finished to compare them. {failed}" if results.finished else ""
    lost = results.repeats - found["pairs"] if results.finished else 0
    low, high, mean = (difference_text(metric, value) for value in (*found["interval"], found["difference"]))
    verdict = _VERDICTS[found["verdict"]] if results.finished else "So far:"
    unit = " points" if metric_named(metric).in_percent else ""
    text = (
        f"{verdict} {capitalized(results.part_title)} {metric_title(metric)} "
        f"is {metric_text(metric, found['with'])} with it and {metric_text(metric, found['without'])} without. "
        f"The difference is {mean}{unit}, and lies between {low} and {high} with 95% confidence."
    )
    return f"{text} {lost} of {results.repeats} pairs are left out, which may bias the result." if lost else text


def plan_text(plan: StudyPlan) -> str:
    """Return a study's method or, for an ablation, its question."""
    if plan["kind"] == "cross_validation":
        return "Cross-validation"
    if plan["kind"] == "sweep":
        return "TPE" if plan["method"] == "tpe" else plan["method"].capitalize()
    others = [*plan["stand_ins"].values(), *map(setting_text, plan["instead"].values())]
    names = ", ".join(dict.fromkeys([*plan["nodes"], *plan["stand_ins"], *plan["instead"]]))
    return f"Does {names} help, compared with {', '.join(others)}?" if others else f"Does {names} help?"
