"""Findings from how the losses and scores have gone."""

from __future__ import annotations

from collections.abc import Iterator

from ....engine.metrics.estimates import Estimate
from ....engine.metrics.table import Metrics, metric_named
from ....engine.training import Diverged, Fault
from ....nodes.numerals import number_text
from ...formatting import metric_title, verdict_text
from ..training_setup import TrainingSetup
from .causes import SAFE_RATE, high_rate, large_factor, large_initializer
from .findings import Finding, FindingFix
from .loss_trend import LossTrend

_FAR_ABOVE = 5
_UNPROVEN = (
    "It is ahead, but on these rows the lead may be due to chance. To find out, validate on more rows or a longer "
    "period. To widen the lead, train longer or add inputs that say more about the target."
)
_NOT_LEARNING = (
    "Try Overfit one batch. If that fails, the network is too simple or the learning rate is too high or too low. If "
    "it works, train longer, or the inputs may say little about the target."
)


def _overfitting(setup: TrainingSetup, trend: LossTrend, best: Metrics, members_choose: bool) -> Iterator[Finding]:
    if not (lowest := trend.lowest) or len(trend.recent) < 3 or len(setup.settings.stages) > 1:
        return
    now, scale = trend.recent[-1], best.get("baseline", {}).get("loss") or lowest.validation
    limit = lowest.validation + max(0.2 * abs(lowest.validation), 0.15 * abs(scale))
    # A rate that is too high makes both losses jump about, and the lowest is then luck that training never matches.
    fallen = min(lowest.training, lowest.validation)
    if all(one.validation > limit and one.training < fallen for one in trend.recent):
        remedy = (
            "Use early stopping, add dropout or weight decay, or get more data. A saved model has the best weights "
            "anyway."
        )
        fix = None if setup.settings.patience else FindingFix("Use early stopping", {"training": {"patience": 5}})
        if members_choose:
            remedy = (
                "A saved model has these later weights, since each member chose its own on the few rows that it holds "
                "out. Let the validation set choose, add dropout or weight decay, or get more data."
            )
            fix = FindingFix("Let the validation set choose", {"training": {"member_holdout": 0.0}}, anew=True)
        yield Finding(
            "overfitting",
            setup.network.main_head or setup.analysis.losses[0],
            "overfitting",
            f"Since step {lowest.step:,} the validation loss has risen from {number_text(lowest.validation, 3)} to "
            f"{number_text(now.validation, 3)}, while the training loss fell from {number_text(lowest.training, 3)} to "
            f"{number_text(now.training, 3)}.",
            remedy,
            fix,
        )


def _no_better(setup: TrainingSetup, best: Metrics) -> Iterator[Finding]:
    for head in setup.network.heads:
        estimate = Estimate.within(best.get("heads", {}).get(head.name, best))
        if estimate is None or estimate.verdict in ("better", None):
            continue
        # Where all rows are of one class, the baseline is perfect and no network could beat it.
        if estimate.baseline == 1 and not metric_named(estimate.metric).lower_is_better:
            continue
        yield Finding(
            "baseline",
            head.name,
            "unproven" if estimate.is_ahead else "no better",
            f"On validation {metric_title(estimate.metric)}, the network is {verdict_text(estimate).lower()}, "
            "which learns nothing.",
            _UNPROVEN if estimate.is_ahead else _NOT_LEARNING,
        )


def _high_loss(setup: TrainingSetup, trend: LossTrend, best: Metrics) -> Finding | None:
    """Find a loss far above the baseline's, which accuracy can hide. A sum of several losses has no baseline."""
    analysis, baseline = setup.learning, best.get("baseline", {}).get("loss")
    if len(analysis.losses) > 1 or not baseline or not trend.recent:
        return None
    limit = _FAR_ABOVE * abs(baseline) * max(setup.network.heads[0].weight, 1)
    if any(min(one.training, one.validation) <= limit for one in trend.recent):
        return None
    cause = high_rate(analysis) or large_initializer(analysis, analysis.nodes)
    return Finding(
        "high_loss",
        analysis.losses[0],
        "high loss",
        f"The validation loss is {number_text(trend.recent[-1].validation, 3)}, "
        f"and the baseline, which learns nothing, has {number_text(baseline, 3)}.",
        cause.remedy if cause else "Try the learning-rate finder, and check that the inputs are scaled.",
        cause.fix if cause else None,
    )


def score_findings(
    setup: TrainingSetup, trend: LossTrend, best: Metrics, settled: bool, *, members_choose: bool = False
) -> Iterator[Finding]:
    """Find overfitting, a loss that is far too high, and scores that do not beat the baseline's.

    `best` has the best weights' scores beside the baseline's. A run is `settled` once it has had its chance.
    `members_choose` says that the members of an ensemble pick the best weights, and not the validation set.
    """
    yield from _overfitting(setup, trend, best, members_choose)
    high = _high_loss(setup, trend, best)
    if high and high.fix and (settled or len(trend.recent) > 2):
        yield high
    elif settled:
        yield from [*_no_better(setup, best)] or filter(None, [high])


def divergence_finding(setup: TrainingSetup, end: Diverged, fault: Fault | None) -> Finding:
    """Explain a divergence. `fault` is where the numbers first stopped being finite, if that was found."""
    rate = setup.settings.learning_rate
    lower, kept = (
        float(f"{min(rate / 10, SAFE_RATE):.3g}"),
        f"The last good weights, of step {end.kept_step:,}, are kept.",
    )
    what = {
        "output": "the output of {} was",
        "gradient": "a gradient in {} was",
        "weights": "the weights of {} were",
        "validation": "on validation rows, the output of {} was",
    }
    where = (
        f"{what[fault.phase].format(fault.node)} the first to become NaN or infinite"
        if fault and fault.node
        else "its values are NaN or infinite"
    )
    message, node = f"Training diverged at step {end.step:,}: {where}.", (fault and fault.node) or None
    if fault and fault.step == 1 and fault.phase in ("output", "gradient"):
        remedy = (
            "No weight had changed yet, so check that node for a division by 0, a logarithm or root of 0 or less, or "
            "huge values."
        )
        return Finding("divergence", node, "not finite", message, remedy)
    if factor := large_factor(setup.learning):
        return Finding("divergence", node, "not finite", message, f"{factor.remedy} {kept}", factor.fix)
    fix = FindingFix("Rewind with a lower learning rate", {"training": {"learning_rate": lower}}, rewinds=True)
    return Finding(
        "divergence", node, "not finite", message, f"Lower the learning rate from {number_text(rate)}. {kept}", fix
    )
