"""How a study stands: its sets of settings with their scores, or the difference that an ablation makes."""

from __future__ import annotations

import json
import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

from ...engine.metrics.estimates import Estimate
from ...engine.metrics.intervals import student_factor
from ...engine.metrics.table import metric_named
from ...nodes.storage.csv_files import write_csv
from ..data_paths.folder_names import without_folders
from .trials import Settings, Trial

_STATES = "running", "failed", "crashed", "diverged", "pruned", "waiting"
"""A candidate has the first of these that any of its trials has."""


# "with" is a keyword, so this cannot be written as a class.
Comparison = TypedDict(
    "Comparison",
    {"with": float, "without": float, "difference": float, "interval": list[float], "pairs": int, "verdict": str},
)
"""An ablation's mean scores, their difference with its 95% interval, and whether the nodes help."""


@dataclass(frozen=True)
class Candidate:
    """A set of settings, with its trials on all seeds and folds."""

    number: int
    settings: Settings
    trials: list[Trial]
    state: str
    score: float | None
    """The mean, once every trial has finished."""
    deviation: float | None
    loss: float | None
    best: Trial

    @classmethod
    def of(cls, trials: list[Trial], repeats: int, metric: str) -> Candidate:
        """Summarise the trials of one set of settings, of which there will be `repeats`."""
        states = {trial.state for trial in trials} | ({"waiting"} if len(trials) < repeats else set())
        scores = [one for trial in trials if (one := trial.score(metric)) is not None]
        losses = [one for trial in trials if (one := trial.score("loss")) is not None]
        sign = metric_named(metric).sign
        best = max(trials, key=lambda trial: -math.inf if (one := trial.score(metric)) is None else sign * one)
        return cls(
            best.candidate,
            best.settings,
            trials,
            next((state for state in _STATES if state in states), "finished"),
            statistics.fmean(scores) if len(scores) == repeats else None,
            statistics.stdev(scores) if len(scores) == repeats > 1 else None,
            statistics.fmean(losses) if len(losses) == repeats else None,
            best,
        )


class StudyPlan(TypedDict, total=False):
    """A study's kind, and the arguments that repeat it. It is stored in the study's folder."""

    kind: Literal["sweep", "ablation", "cross_validation"]
    seeds: int
    folds: int | None
    metric: str
    scored_on: Literal["validation", "test"]
    vary: list[tuple[str, Any]]
    """In a sweep, each varied setting's address with its values. `method`, `trials` and `prune` are a sweep's too."""
    method: str
    trials: int
    prune: bool
    nodes: list[str]
    """In an ablation, the nodes to leave out. `stand_ins` and `instead` are an ablation's too."""
    stand_ins: dict[str, str]
    instead: Settings


@dataclass
class StudyResults:
    """A study's plan and its trials so far, with the rankings and comparisons that follow from them."""

    plan: StudyPlan
    folder: Path | None = None
    trials: list[Trial] = field(default_factory=list)
    finished: bool = False

    @property
    def is_sweep(self) -> bool:
        """Whether the study searches for the best settings."""
        return self.plan["kind"] == "sweep"

    @property
    def is_cross_validation(self) -> bool:
        """Whether the study only cross-validates one graph."""
        return self.plan["kind"] == "cross_validation"

    @property
    def scores_test(self) -> bool:
        """Whether each trial is scored on a fold that is its test part, and not on its validation rows."""
        return self.plan.get("scored_on") == "test"

    @property
    def part_title(self) -> str:
        """What to call the scores, as in "validation accuracy"."""
        return "cross-validated" if self.scores_test else "validation"

    @property
    def is_ablation(self) -> bool:
        """Whether the study compares a graph with and without some nodes."""
        return self.plan["kind"] == "ablation"

    @property
    def repeats(self) -> int:
        """How many trials each candidate has: seeds times folds."""
        return self.plan["seeds"] * (self.plan["folds"] or 1)

    @property
    def total(self) -> int:
        """How many trials there will be."""
        if self.is_cross_validation:
            return self.repeats
        return self.repeats * (2 if self.is_ablation else self.plan["trials"] or 0)

    @property
    def metric(self) -> str:
        """The metric that ranks the candidates: the chosen one, or else the runs' headline."""
        return self.plan.get("metric") or next((trial.headline for trial in self.trials if trial.headline), "loss")

    def title_of(self, trial: Trial) -> str:
        """Return a trial's name in the table, such as "trial 2, seed 1, fold 3"."""
        if self.is_cross_validation:
            return f"fold {trial.fold}"
        title = ("with", "without")[trial.candidate] if self.is_ablation else f"trial {trial.candidate + 1}"
        if self.plan["seeds"] > 1:
            title += f", seed {trial.seed}"
        return f"{title}, fold {trial.fold}" if trial.fold else title

    def candidates(self) -> list[Candidate]:
        """Group the trials by their settings, in the order in which those were proposed."""
        found: dict[int, list[Trial]] = {}
        for trial in self.trials:
            found.setdefault(trial.candidate, []).append(trial)
        metric = self.metric
        return [Candidate.of(found[number], self.repeats, metric) for number in sorted(found)]

    def ranking(self) -> list[Candidate]:
        """Return the candidates whose trials all finished, best first. The loss breaks a tie."""
        sign, scored = metric_named(self.metric).sign, (one for one in self.candidates() if one.score is not None)
        return sorted(scored, key=lambda one: (-sign * (one.score or 0), one.loss or 0))

    def estimate(self, candidate: Candidate) -> Estimate | None:
        """A finished candidate's mean score with its interval, if the study's metric is the headline.

        A fold on which the metric is undefined is left out, and so are its rows. A sweep's intervals allow for
        picking the best of its candidates.
        """
        if candidate.state != "finished":
            return None
        by_fold = defaultdict[int | None, list[Estimate]](list)
        for trial in candidate.trials:
            if (estimate := Estimate.within(trial.scores)) and estimate.metric == self.metric:
                by_fold[trial.fold].append(estimate)
        folds = [Estimate.of_seeds(seeds) for seeds in by_fold.values()]
        if len(folds) < (2 if self.plan["folds"] else 1):
            return None
        overall = Estimate.of_folds(folds) if self.plan["folds"] else folds[0]
        return overall.best_of(max(self.plan["trials"], 1)) if self.is_sweep else overall

    def failed_fold(self) -> str:
        """Return why a cross-validation has no overall score if a fold did not finish, or else an empty text."""
        for trial in self.trials:
            if trial.ended and trial.state != "finished":
                return f"Fold {trial.fold} did not finish, and a score without it would be biased. {trial.why}"
        return ""

    def pairs(self) -> list[tuple[Trial | None, Trial | None]]:
        """Return an ablation's trials with and without the nodes, for each seed and fold."""
        known = {trial.key: trial for trial in self.trials}
        repeats = sorted({(trial.seed, trial.fold) for trial in self.trials}, key=lambda one: (one[0], one[1] or 0))
        return [(known.get((0, *repeat)), known.get((1, *repeat))) for repeat in repeats]

    def paired_scores(self) -> list[tuple[float, float]]:
        """Return the scores of the pairs of which both trials have finished."""
        metric = self.metric
        scores = ((one.score(metric), other.score(metric)) for one, other in self.pairs() if one and other)
        return [(one, other) for one, other in scores if one is not None and other is not None]

    def comparison(self) -> Comparison | None:
        """Compare an ablation's sides by a paired t interval. Return None until two pairs have finished."""
        pairs = self.paired_scores()
        if len(pairs) < 2:
            return None
        differences = [one - other for one, other in pairs]
        mean = statistics.fmean(differences)
        reach = student_factor(len(pairs) - 1) * statistics.stdev(differences) / math.sqrt(len(pairs))
        # A few pairs can agree exactly by chance. Six of one sign are what a sign test would need.
        is_clear = abs(mean) > reach and (reach > 1e-9 * abs(mean) or len(pairs) >= 6)
        verdict = "unclear" if any(differences) else "no effect"
        if is_clear:
            verdict = "helps" if metric_named(self.metric).sign * mean > 0 else "hurts"
        return {
            "with": statistics.fmean(one for one, _ in pairs),
            "without": statistics.fmean(other for _, other in pairs),
            "difference": mean,
            "interval": [mean - reach, mean + reach],
            "pairs": len(pairs),
            "verdict": verdict,
        }

    def save_table(self, path: Path) -> None:
        """Write a row for each trial. It may be handed on, so it names no folder above those of the runs."""
        rows = [
            {key: value if isinstance(value, str) else json.dumps(value) for key, value in trial.settings.items()}
            | {name: getattr(trial, name) for name in ("seed", "fold", "state", "parameters")}
            | {"run": trial.run and "/".join(Path(trial.run).parts[-2:])}
            | {name: value for name, value in trial.scores.items() if isinstance(value, float)}
            | ({"trial": trial.candidate + 1} if self.is_sweep else {})
            | {"why": trial.why}
            for trial in self.trials
        ]
        found = dict.fromkeys(name for row in rows for name in row)
        names = sorted(found, key=lambda name: (name == "why", name == "trial"))
        paths = [str(value) for trial in self.trials for value in (trial.run, *trial.settings.values())]
        cells = [names]
        for row in rows:
            cells.append(["" if row.get(name) is None else without_folders(str(row[name]), paths) for name in names])
        write_csv(path, cells)
