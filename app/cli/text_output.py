"""The parts of their text that several commands share: tables, scores and problems."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...engine.metrics.confidence import AnsweredRows
from ...engine.metrics.estimates import Estimate
from ...engine.metrics.scores import Scores
from ...engine.metrics.table import Metrics
from ...nodes.numerals import cell_text
from ...nodes.runtime.tasks.task import DecisionRule
from ...nodes.runtime.wording import one_line
from ..evaluation.results import FileScores
from ..evaluation.score_table import ScoreTable, score_table
from ..evaluation.simpler.results import SimplerModels
from ..evaluation.simpler.wording import TITLES, lead_text, metric_names, scores_by_model, verdict_sentences
from ..formatting import decision_text, estimate_text, learned_scores_text, metric_text, metric_title, rows_text
from ..runs.diagnostics.findings import FindingSummary


def table_text(rows: Sequence[Sequence[str]], left: int) -> str:
    """Lay out rows of cells. The first `left` columns are flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[place]) if place < left else cell.rjust(widths[place]) for place, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )


def short_cell(value: Any, limit: int = 30) -> str:
    """Return a value as a table's cell, on one line and cut to `limit` characters."""
    if value is None:
        return ""
    return cell_text(value, 6) if isinstance(value, float) else one_line(str(value))[:limit]


def _headline(name: str, estimate: Estimate, scores: Metrics) -> str:
    if learned := scores.get("learned"):
        return learned_scores_text(estimate, learned, Estimate.within(scores.get("unlearned")))
    return estimate_text("" if name == "model" else name, estimate)


def _score_text(score: float | None) -> str:
    return "–" if score is None else f"{score:.4f}"


def _score_table_text(table: ScoreTable) -> str:
    parts = {column.part: column.scores for column in table.columns if not column.is_baseline}
    titles = []
    for column in table.columns:
        baseline_title = "baseline" if len(parts) == 1 else f"{column.part} baseline"
        titles.append(baseline_title if column.is_baseline else column.part)
    rows = [[name, *map(_score_text, row)] for name, row in table.rows.items()]
    texts = [table_text([["", *titles], *rows], left=1)]
    if table.estimates:
        texts.append("\n".join(_headline(part, estimate, parts[part]) for part, estimate in table.estimates.items()))
    for name, alone in (*table.by_target.items(), *table.by_loss.items()):
        texts.append(f"{name} alone:\n{_score_table_text(alone)}")
    return "\n\n".join(texts)


def scores_text(parts: Mapping[str, Scores]) -> str:
    """Lay out the scores of some parts of the data beside the baseline's, and give each part's headline."""
    return _score_table_text(score_table({part: dict(scores) for part, scores in parts.items()}))


def confidence_table_text(listed: Sequence[AnsweredRows]) -> str:
    """Lay out what some minimum confidences would answer. One that changes nothing is left out."""
    distinct = {one["rows"]: one for one in reversed(listed)}
    rows = [
        [f"{one['min_confidence']:g}", metric_text("accuracy", one["share"]), metric_text("accuracy", one["accuracy"])]
        for one in reversed(distinct.values())
    ]
    return table_text([["minimum confidence", "answered", "accuracy"], *rows], left=1)


def simpler_models_text(result: SimplerModels) -> str:
    """Lay out the network's scores beside the simpler models' and the baseline's, and give the verdict."""
    metric, columns = result["metric"], scores_by_model(result)
    rows = [[name, *(_score_text(scores.get(name)) for scores in columns.values())] for name in metric_names(result)]
    leads = [[TITLES[kind], model["method"], lead_text(metric, model)] for kind, model in result["models"].items()]
    return "\n\n".join(
        [
            f"Beside simpler models, trained on the same {rows_text(result['training_rows'])} "
            f"and scored on {rows_text(result['rows'])} that none was trained on:",
            table_text([["", *(TITLES[kind] for kind in columns)], *rows], left=1),
            table_text([["", "method", f"network's lead in {metric_title(metric)} (95% interval)"], *leads], left=3),
            " ".join(verdict_sentences(result)),
        ]
    )


def scored_rows_text(scores: FileScores) -> str:
    """Say how many of a file's rows were scored."""
    scored, unscored = scores["rows"], scores["unscored"]
    return f"{scored:,} of {scored + unscored:,} rows" if unscored else rows_text(scored)


def decision_lines(decision: DecisionRule | None) -> list[str]:
    """Give the threshold of a model that has two classes, and no line for any other."""
    return [decision_text(decision)] if decision else []


def problem_text(severity: str, node: str | None, message: str, fixes: Iterable[str] = ()) -> str:
    """Write a problem as a compiler does, with a line for each of its fixes."""
    place = f"{node}: " if node else ""
    return f"{severity}: {place}{message}" + "".join(f"\n  fix: {label}" for label in fixes)


def finding_text(finding: FindingSummary) -> str:
    """Write a finding of the diagnostics like a problem, with its remedy."""
    return problem_text("finding", finding["node"], f"{finding['message']} {finding['remedy']}")
