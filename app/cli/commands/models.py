"""The commands that use a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..application import app, running_job, show
from ..options import AsJson, Device, DeviceOption, Sheet, Threads, file_argument

if TYPE_CHECKING:
    from ...evaluation.results import EvaluateResult, PredictResult

_MAX_CONFUSED = 12

MinConfidence = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, metavar="P", help="Leave rows with a lower confidence unanswered. By default, the model's own."
    ),
]


@app.command()
def evaluate(
    model: Annotated[Path, file_argument("MODEL", "A trained model.")],
    data: Annotated[Path, file_argument("DATA", "A table or images. If a folder has a test set, that is used.")],
    sheet: Sheet = "",
    min_confidence: MinConfidence = None,
    simpler_models: Annotated[
        bool,
        typer.Option("--simpler-models", help="Compare with a linear model and boosted trees fitted to the same rows."),
    ] = False,
    training_data: Annotated[
        str | None, typer.Option(metavar="PATH", help="For --simpler-models, the model's training data if it moved.")
    ] = None,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evaluate a model on labelled data, and compare it with a baseline."""
    with running_job(as_json):
        from ... import api

        result = api.evaluate(
            model,
            data,
            sheet=sheet,
            min_confidence=min_confidence,
            simpler_models=simpler_models,
            training_data=training_data,
            device=device.value,
            threads=threads,
        )
    show(result, as_json, evaluate_text)


def evaluate_text(result: "EvaluateResult") -> str:
    """Give the scores, a small confusion matrix, and the worst samples."""
    from ...formatting import answered_text
    from ..text_output import (
        confidence_table_text,
        decision_lines,
        scored_rows_text,
        scores_text,
        short_cell,
        simpler_models_text,
        table_text,
    )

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
    if "by_confidence" in result:
        parts.append(confidence_table_text(result["by_confidence"]))
    if "answered" in result:
        parts.append(answered_text(result["answered"]))
    if result.get("worst"):
        keys = [key for key in ("sample", "truth", "prediction") if result["worst"][0].get(key)]
        rows = [[short_cell(found.get(key), 50) for key in keys] for found in result["worst"]]
        parts.append(table_text([["worst samples", *keys[1:]], *rows], left=3))
    if "simpler_models" in result:
        parts.append(simpler_models_text(result["simpler_models"]))
    return "\n\n".join(parts)


@app.command()
def predict(
    model: Annotated[Path, file_argument("MODEL", "A trained model.")],
    data: Annotated[Path, file_argument("DATA", "A table, an image, or a folder of either. It needs no target.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.csv", help="The CSV file to write.")],
    sheet: Sheet = "",
    min_confidence: MinConfidence = None,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Write the model's prediction for every row to a CSV file, and score the rows that have labels."""
    with running_job(as_json):
        from ... import api

        result = api.predict(
            model, data, output, sheet=sheet, min_confidence=min_confidence, device=device.value, threads=threads
        )
    show(result, as_json, predict_text)


def predict_text(result: "PredictResult") -> str:
    """Name the file, and give the scores on the rows that have labels."""
    from ....nodes.runtime.predictions.writing import unsure_text
    from ...evaluation.prediction_file import scores_by_file
    from ...formatting import answered_text
    from ..text_output import scored_rows_text, scores_text

    parts = [f"Wrote {result['rows']:,} rows to {result['file']}. {unsure_text(result)}".rstrip()]
    for file, scores in scores_by_file(result).items():
        of_file = f" of {file}" if file else ""
        parts.append(f"Scores on {scored_rows_text(scores)}{of_file}:\n{scores_text({'model': scores})}")
        if "answered" in scores:
            parts.append(answered_text(scores["answered"]))
    return "\n\n".join(parts)
