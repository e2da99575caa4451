"""The jobs' results as text."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...engine.graph import shape_text
from ...engine.metrics.estimates import Estimate
from ...nodes.numerals import cell_text, number_text
from ..evaluation.prediction_file import scores_by_file
from ..evaluation.score_table import ScoreTable, score_table
from ..formatting import bytes_text, estimate_text, learned_scores_text, rows_text

Result = dict[str, Any]

_MOST_CONFUSED = 12
_STOPPED_EARLY = "It stopped early, as validation found no new best. --resume waits for one as long again."


def _table(rows: Sequence[Sequence[str]], left: int) -> str:
    """The first `left` columns are flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[place]) if place < left else cell.rjust(widths[place]) for place, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )


def _headline(name: str, estimate: Estimate, scores: Result) -> str:
    if learned := scores.get("learned"):
        return learned_scores_text(estimate, learned, Estimate.within(scores.get("unlearned")))
    return estimate_text("" if name == "model" else name, estimate)


def _score_text(table: ScoreTable) -> str:
    parts = {column.part: column.scores for column in table.columns if not column.is_baseline}
    titles = []
    for column in table.columns:
        baseline_title = "baseline" if len(parts) == 1 else f"{column.part} baseline"
        titles.append(baseline_title if column.is_baseline else column.part)
    rows = [[name, *("–" if score is None else f"{score:.4f}" for score in row)] for name, row in table.rows.items()]
    texts = [_table([["", *titles], *rows], left=1)]
    if table.estimates:
        texts.append("\n".join(_headline(part, estimate, parts[part]) for part, estimate in table.estimates.items()))
    for name, alone in (*table.by_target.items(), *table.by_loss.items()):
        texts.append(f"{name} alone:\n{_score_text(alone)}")
    return "\n\n".join(texts)


def _scores(parts: dict[str, Result]) -> str:
    return _score_text(score_table(parts))


def templates(result: Result) -> str:
    return _table([[template["name"], template["summary"]] for template in result["templates"]], left=2)


def problem(found: Result) -> str:
    fixes = "".join(f"\n  fix: {label}" for label in found.get("fixes", ()))
    return f"{found['severity']}: {found['node'] + ': ' if found['node'] else ''}{found['message']}{fixes}"


def finding(found: Result) -> str:
    return problem(found | {"severity": "finding", "message": f"{found['message']} {found['remedy']}"})


def check(result: Result) -> str:
    rows = [
        [
            node["id"],
            node["type"],
            next((shape_text(shape) for shape in node["shapes"].values()), ""),
            f"{node['parameters']:,}",
        ]
        for node in result["nodes"]
    ]
    totals = f"{result['parameters']:,} parameters, {result['flops']:,} FLOPs a sample"
    memory = f", {bytes_text(result['memory_bytes'])} to train." if result["memory_bytes"] else "."
    verdict = "" if result["problems"] else " No problems."
    return _table([["node", "type", "shape", "parameters"], *rows], left=3) + f"\n\n{totals}{memory}{verdict}"


def _decision(result: Result) -> list[str]:
    found = result.get("decision")
    return (
        [f'"{found["positive"]}" is predicted from a probability of {number_text(found["threshold"], 6)}.']
        if found
        else []
    )


def train(result: Result) -> str:
    lines = [
        f"{result['steps']:,} steps in {result['seconds']:.1f} s on {result['device']}. "
        f"The best weights are those of step {result['best_step']:,}.",
        *([_STOPPED_EARLY] if result.get("stopped_early") else []),
        "",
        _scores({part: result[part] for part in ("validation", "test") if part in result}),
        "",
        *map(finding, result["findings"]),
        *_decision(result),
        f"Run: {result['run']}",
    ]
    return "\n".join([*lines, f"Model: {result['model']}"] if result["model"] else lines)


def replay(result: Result) -> str:
    differs = "The weights differ from the original run's. Device, threads or library versions may have changed."
    lines = [train(result), "The weights are the original run's, bit for bit." if result["identical"] else differs]
    if result["original_state"] == "diverged":
        lines.append(f"That run diverged after step {result['steps']:,}, its last sound one, where the replay ends.")
    return "\n".join(lines)


def _run_row(run: Result) -> list[str]:
    headline, scores, parent = run["headline"] or "loss", run["validation"] or {}, run["parent"]
    score = "" if scores.get(headline) is None else f"{headline} {number_text(scores[headline])}"
    estimate = Estimate.within(scores)
    interval = " to ".join(number_text(end) for end in estimate.interval or ()) if estimate else ""
    verdict, rows = (estimate.verdict or "", f"{estimate.rows:,}") if estimate else ("", "")
    origin = f"{Path(parent['run']).name.lstrip('0')} at {parent['step']:,}" if parent else ""
    counts = (f"{run[key]:,}" if run[key] else "" for key in ("steps", "edits", "parameters"))
    return [
        Path(run["run"]).name.lstrip("0"),
        run["name"],
        run["state"],
        score,
        interval,
        verdict,
        origin,
        rows,
        *counts,
    ]


def runs(result: Result) -> str:
    titles = ["run", "name", "state", "best validation", "95% interval", "vs. baseline", "branch of"]
    titles += ["rows", "steps", "edits", "parameters"]
    parts = [_table([titles, *map(_run_row, result["runs"])], left=7) if result["runs"] else "There are no runs yet."]
    if "differences" in result:
        parts.append("\n".join(result["differences"]) or "The two have the same graph, settings and data.")
    return "\n\n".join(parts)


def experiment(result: Result) -> str:
    rows = [
        [number_text(rate, 2), number_text(loss)]
        for rate, loss in zip(result.get("rates", ()), result["losses"], strict=False)
    ]
    return (_table([["rate", "loss"], *rows[::5]], left=0) + "\n\n") * bool(rows) + str(result["verdict"])


def _scored_rows(scores: Result) -> str:
    scored, unscored = scores["rows"], scores["unscored"]
    return f"{scored:,} of {scored + unscored:,} rows" if unscored else rows_text(scored)


def evaluate(result: Result) -> str:
    at = result["checkpoint"]
    parts = [
        f"{_scored_rows(result)}, with the weights of step {at['step']:,} (epoch {at['epoch']:,})",
        _scores({"model": result}),
        *_decision(result),
    ]
    if (confusion := result.get("confusion")) and len(confusion["classes"]) <= _MOST_CONFUSED:
        names = [_cell(name) for name in confusion["classes"]]
        rows = [
            [name, *(f"{count:,}" for count in counts)] for name, counts in zip(names, confusion["counts"], strict=True)
        ]
        if "unseen" in confusion:
            rows.append(["(unseen)", *(f"{count:,}" for count in confusion["unseen"])])
        parts.append(_table([["true \\ predicted", *(name[:8] for name in names)], *rows], left=1))
    if result.get("worst"):
        keys = [key for key in ("sample", "truth", "prediction") if result["worst"][0][key]]
        rows = [[_cell(found[key], 50) for key in keys] for found in result["worst"]]
        parts.append(_table([["worst samples", *keys[1:]], *rows], left=3))
    return "\n\n".join(parts)


def download(result: Result) -> str:
    return f"It is in {result['folder']}. Start with: gradwire new mine.gradwire --data {result['path']}"


def doctor(result: Result) -> str:
    devices, failures = [], []
    for device in result["devices"]:
        test = device.get("self_test")
        passed = f"{test['cases'] - len(test['failures'])} of {test['cases']} cases pass" if test else "not tested"
        devices.append([device["name"], "usable" if device["usable"] else "not usable", passed, device["why"]])
        failures += [f"{device['name']}, {case}: {fault}" for case, fault in test["failures"].items()] if test else []
    facts = [*result["versions"].items(), ("threads", str(result["threads"]))]
    return "\n\n".join([_table(facts, left=2), _table(devices, left=4), *failures])


def new(result: Result) -> str:
    titles = {"target": "Target", "time": "Time", "group": "Group", "series": "Series", "ignore": "Ignored"}
    roles = [f" {title}: {', '.join(result[role])}." for role, title in titles.items() if result.get(role)]
    return f"Wrote {result['graph']}.{''.join(roles)}"


def load_weights(result: Result) -> str:
    return "\n".join([*result["report"], "The graph's runs now start from them." * result["changed"]]).strip()


def _cell(value: Any, most: int = 30) -> str:
    if value is None:
        return ""
    return cell_text(value, 6) if isinstance(value, float) else " ".join(str(value).split())[:most]


def data(result: Result) -> str:
    keys = ["name", "type", "missing", "mean", "distinct"]
    parts = [
        f"{result['rows']:,} rows. " + ", ".join(f"{name}: {value}" for name, value in result["read_as"].items()),
        _table([keys, *([_cell(column.get(key)) for key in keys] for column in result["columns"])], left=2),
    ]
    if result.get("parts"):
        parts.append("Samples: " + ", ".join(f"{count:,} {part}" for part, count in result["parts"].items()))
    if result["skipped"]:
        parts.append("\n".join(f"Skipped, {found['where']}: {found['why']}" for found in result["skipped"]))
    if result.get("head"):
        names = [column["name"] for column in result["columns"]]
        parts.append(_table([list(map(_cell, row)) for row in (names, *result["head"])], left=len(names)))
    return "\n\n".join(parts)


def predict(result: Result) -> str:
    parts = [f"Wrote {result['rows']:,} rows to {result['file']}."]
    for file, scores in scores_by_file(result).items():
        of_file = f" of {file}" if file else ""
        parts.append(f"Scores on {_scored_rows(scores)}{of_file}:\n{_scores({'model': scores})}")
    return "\n\n".join(parts)


def export(result: Result) -> str:
    lines = [f"Wrote {file}" for file in result["files"]]
    if len(lines) > 10:
        lines = [f"Wrote {len(lines)} files in {os.path.commonpath(result['files'])}"]
    if result.get("max_difference") is not None:
        lines.append(f"It differs from the engine by {number_text(result['max_difference'], 2)} of the output's scale.")
    return "\n".join(lines + ([f"It could not be checked. {result['unchecked']}"] if "unchecked" in result else []))


def import_onnx(result: Result) -> str:
    rows = [
        [title, end["name"], end["shape"], end["type"]]
        for title, key in (("Input", "inputs"), ("Output", "outputs"))
        for end in result[key]
    ]
    verdict = (
        f"It could not be checked. {result['unchecked']}"
        if result["max_difference"] is None
        else f"It differs from onnxruntime by {number_text(result['max_difference'], 2)} of the output's scale."
    )
    counts = f"{result['nodes']:,} nodes and {result['parameters']:,} parameters"
    return "\n".join([f"Wrote {result['model']}, with {counts}.", _table(rows, left=4), verdict])


def _fold_row(fold: Result) -> list[str]:
    run = Path(fold["run"]).name.lstrip("0")
    if (estimate := Estimate.within(fold)) is None:
        return [str(fold["fold"]), "–", "", "", "", run]
    baseline = "–" if estimate.baseline is None else f"{estimate.baseline:.4f}"
    interval = " to ".join(f"{end:.4f}" for end in estimate.interval or ())
    return [str(fold["fold"]), f"{estimate.score:.4f}", interval, baseline, f"{estimate.rows:,}", run]


def cross_validate(result: Result) -> str:
    titles = ["fold", result["metric"], "95% interval", "baseline", "rows", "run"]
    folds = _table([titles, *map(_fold_row, result["folds"])], left=1)
    return f"{folds}\n\n{_scores({'cross-validated': result})}"


def _part_title(study: Result) -> str:
    return "cross-validated" if study["scored_on"] == "test" else "validation"


def sweep(result: Result) -> str:
    ranking, parts = result["ranking"], []
    if best := result["best"]:
        rows = [
            [
                *map(str, one["settings"].values()),
                f"{one['score']:.4f}" + ("" if one["deviation"] is None else f" ± {one['deviation']:.4f}"),
                f"{one['parameters']:,}",
                Path(one["run"]).name.lstrip("0"),
            ]
            for one in ranking[:20]
        ]
        parts.append(_table([[*best["settings"], result["metric"], "parameters", "run"], *rows], len(best["settings"])))
        if estimate := Estimate.within(best):
            parts.append(estimate_text(f"The best settings' {_part_title(result)}", estimate))
    for state in dict.fromkeys(trial["state"] for trial in result["trials"] if trial["state"] != "finished"):
        some = [trial for trial in result["trials"] if trial["state"] == state]
        parts.append(f"{state.capitalize()}: {len(some):,} of {len(result['trials']):,} runs. {some[0]['why']}".strip())
    return "\n\n".join(parts if best else ["No settings finished all their runs.", *parts])


def ablate(result: Result) -> str:
    (low, high), verdict = result["interval"], result["verdict"]
    said = {
        "no effect": "It has no effect on this metric.",
        "unclear": "The difference may be chance. More seeds would narrow the interval.",
    }
    return (
        f"{_part_title(result).capitalize()} {result['metric']} is {result['with']:.4f} with it "
        f"and {result['without']:.4f} without.\n"
        f"The difference is {result['difference']:+.4f}, and from {low:+.4f} to {high:+.4f} with 95% confidence, "
        f"over {result['pairs']} pairs.\n{said.get(verdict, f'It {verdict}.')}"
    )


REPORTS = {
    report.__name__: report
    for report in (
        templates,
        new,
        data,
        download,
        check,
        load_weights,
        train,
        replay,
        runs,
        experiment,
        evaluate,
        predict,
        export,
        import_onnx,
        cross_validate,
        sweep,
        ablate,
        doctor,
    )
}
