"""Gathering all findings about a run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ....engine.metrics.table import Metrics
from ....engine.training import Snapshot, TrainingLoop
from ....nodes.lowering import Analysis
from ..training_setup import TrainingSetup
from .findings import Finding
from .layer_stats import LayerStats, LayerStatsCollector
from .layers import layer_findings
from .loss_trend import LossTrend
from .outputs import output_findings
from .scores import score_findings

_FAIR_STEPS = 3000
"""After so many steps, or half of its run, a network should have beaten the baseline."""


def _device_findings(setup: TrainingSetup) -> list[Finding]:
    remedy = "The results are still correct. Please report what `gradwire doctor --device cuda` says."
    return [Finding("device", None, "slow", notice, remedy) for notice in setup.backend.notices]


def _once_for_all_members(analysis: Analysis, findings: Iterable[Finding]) -> list[Finding]:
    """Keep one of the findings that several members have at the same node: the first member's, if it has it."""
    kept: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        path = analysis.in_first_member(finding.node or "")
        if path == finding.node or (finding.kind, path) not in kept:
            kept[finding.kind, path] = finding
    return list(kept.values())


class Examiner:
    """Judges a run from its step `since` on. `score_best` gives the best weights' scores beside the baseline's."""

    def __init__(self, since: int, score_best: Callable[[], Metrics]) -> None:
        self.trend = LossTrend()
        self.since, self._score_best = since, score_best
        self._collector: LayerStatsCollector | None = None
        self._scored: tuple[Snapshot | None, Metrics] | None = None
        """The best weights at an earlier examination, and their scores."""

    def note_edit(self, step: int, *, has_new_loop: bool) -> None:
        """Forget how the run went before an edit."""
        self.trend, self.since, self._scored = LossTrend(), step, None
        if has_new_loop:
            self._collector = None

    def layer_stats(self, setup: TrainingSetup, loop: TrainingLoop) -> LayerStats:
        """Measure each node's values and gradients with the loop's present weights."""
        self._collector = self._collector or LayerStatsCollector(setup, loop.store)
        return self._collector.take()

    def network_findings(self, setup: TrainingSetup, stats: LayerStats) -> list[Finding]:
        """Return the findings about the device and the layers."""
        of_layers = _once_for_all_members(setup.learning, layer_findings(setup, stats))
        return [*_device_findings(setup), *output_findings(setup.learning), *of_layers]

    def score_findings(self, setup: TrainingSetup, loop: TrainingLoop, best: Metrics | None) -> list[Finding]:
        """Return the findings about the losses and scores. `best` is what `score_best` would give, if at hand."""
        had_time = loop.step - self.since >= min((loop.total_steps - self.since) / 2, _FAIR_STEPS)
        is_last_stage = loop.stage + 1 == len(loop.recipe.stages)
        settled = loop.finished or (had_time and len(self.trend.recent) > 2 and is_last_stage)
        if not best:
            # Until the run has settled only the baseline's scores matter, and those stay.
            if self._scored is None or (settled and self._scored[0] is not loop.best):
                self._scored = loop.best, self._score_best()
            best = self._scored[1]
        return list(score_findings(setup, self.trend, best, settled, members_choose=loop.members is not None))
