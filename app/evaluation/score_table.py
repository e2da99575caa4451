"""The table of scores beside the baseline's, which the command line, the report and the window each lay out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...engine.metrics.estimates import Estimate
from ...engine.metrics.table import Metrics
from ...engine.training.scoring import total_baseline_loss


@dataclass(frozen=True)
class ScoreColumn:
    """The model's scores on one part of the data, or the baseline's."""

    part: str
    scores: Metrics
    is_baseline: bool = False


@dataclass(frozen=True)
class ScoreTable:
    """A row for each metric, and columns for each part of the data."""

    columns: list[ScoreColumn]
    rows: dict[str, list[float | None]]
    """By metric name, a score for each column. It is None where it is undefined."""
    estimates: dict[str, Estimate]
    """By part, the headline score with its interval and verdict."""
    by_target: dict[str, ScoreTable]
    """If there are several target columns, a table for each alone."""
    by_loss: dict[str, ScoreTable]
    """If there are several losses, a table for each alone."""


def _columns(parts: Mapping[str, Metrics]) -> list[ScoreColumn]:
    columns = []
    for part, scores in parts.items():
        columns.append(ScoreColumn(part, scores))
        if baseline := scores.get("baseline"):
            if "heads" in scores:  # Older records have the loss of the first head alone, or none.
                baseline = baseline | {"loss": total_baseline_loss(scores["heads"].values())}
            columns.append(ScoreColumn(part, baseline, is_baseline=True))
    return columns


def _alone(parts: Mapping[str, Metrics], key: str, name: str) -> dict[str, Metrics]:
    """Pick the scores of one target column or loss, with the baseline's, from each part that has them under `key`."""
    return {
        part: {"baseline": scores.get("baseline", {}).get(key, {}).get(name, {})} | scores[key][name]
        for part, scores in parts.items()
        if name in scores.get(key, ())
    }


def score_table(parts: Mapping[str, Metrics], headline: str = "") -> ScoreTable:
    """Lay out the scores of some parts of the data, such as validation and test.

    The rows are the first part's metrics in their order, except that the `headline` metric comes first.
    """
    first, columns = next(iter(parts.values())), _columns(parts)
    names = [name for name, value in first.items() if value is None or isinstance(value, float)]
    names.sort(key=lambda name: name != headline)
    return ScoreTable(
        columns,
        rows={name: [column.scores.get(name) for column in columns] for name in names},
        estimates={part: estimate for part, scores in parts.items() if (estimate := Estimate.within(scores))},
        by_target={name: score_table(_alone(parts, "columns", name), headline) for name in first.get("columns", ())},
        by_loss={name: score_table(_alone(parts, "heads", name), headline) for name in first.get("heads", ())},
    )
