"""The commands that use a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..application import app, running_job, show
from ..options import AsJson, Device, DeviceOption, Sheet, Threads, file_argument

if TYPE_CHECKING:
    from ...evaluation.results import EvaluateResult, PredictResult

_MAX_CONFUSED = 12


@app.command()
def evaluate(
    model: Annotated[Path, file_argument("MODEL", "A trained model.")],
    data: Annotated[Path, file_argument("DATA", "A table or images. If a folder has a test set, that is used.")],
    sheet: Sheet = "",
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evaluate a model on labelled data, and compare it with a baseline."""
    with running_job(as_json):
        from ... import api

        result = api.evaluate(model, data, sheet=sheet, device=device.value, threads=threads)
    show(result, as_json, evaluate_text)


def evaluate_text(result: "EvaluateResult") -> str:
    """Give the scores, a small confusion matrix, and the worst samples."""
    from ..text_output import decision_lines, scored_rows_text, scores_text, short_cell, table_text

    at = result["checkpoint"]
    parts = [
        f"{scored_rows_text(result)}, with the weights of step {at['step']:,} (epoch {at['epoch']:,})",
        scores_text({"model": result}),
        *decision_lines(result.get("decision")),
    ]
    if (confusion := result.get("confusion")) and len(confusion["classes"]) <= _MAX_CONFUSED:
        names = [short_cell(name) for name in confusion["classes"]]
        rows = [
            [name, *(f"{count:,}" for count in counts)] for name, counts in zip(names, confusion["counts"], strict=True)
        ]
        if "unseen" in confusion:
            rows.append(["(unseen)", *(f"{count:,}" for count in confusion["unseen"])])
        parts.append(table_text([["true \\ predicted", *(name[:8] for name in names)], *rows], left=1))
    if result.get("worst"):
        keys = [key for key in ("sample", "truth", "prediction") if result["worst"][0].get(key)]
        rows = [[short_cell(found.get(key), 50) for key in keys] for found in result["worst"]]
        parts.append(table_text([["worst samples", *keys[1:]], *rows], left=3))
    return "\n\n".join(parts)


@app.command()
def predict(
    model: Annotated[Path, file_argument("MODEL", "A trained model.")],
    data: Annotated[Path, file_argument("DATA", "A table, an image, or a folder of either. It needs no target.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.csv", help="The CSV file to write.")],
    sheet: Sheet = "",
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Write the model's prediction for every row to a CSV file, and score the rows that have labels."""
    with running_job(as_json):
        from ... import api

        result = api.predict(model, data, output, sheet=sheet, device=device.value, threads=threads)
    show(result, as_json, predict_text)


def predict_text(result: "PredictResult") -> str:
    """Name the file, and give the scores on the rows that have labels."""
    from ...evaluation.prediction_file import scores_by_file
    from ..text_output import scored_rows_text, scores_text

    parts = [f"Wrote {result['rows']:,} rows to {result['file']}."]
    for file, scores in scores_by_file(result).items():
        of_file = f" of {file}" if file else ""
        parts.append(f"Scores on {scored_rows_text(scores)}{of_file}:\n{scores_text({'model': scores})}")
    return "\n\n".join(parts)
