"""Writing a model's predictions beside the rows that they are for."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data.locations import locate
from ...nodes.data.memory.given import MemoryData
from ...nodes.data.new_rows import table_in
from ...nodes.runtime.predictions.decoding import check_output
from ...nodes.runtime.predictions.writing import PredictionJob, write_predictions
from ...nodes.runtime.progress import Cancelled
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ...nodes.storage.file_names import PathLike
from ..data_paths.overwrite_check import protect_data
from ..models.model_file import TrainedModel
from .excerpt import Excerpt, ExcerptBuilder
from .forecasts import forecast_segments
from .prediction_job import prediction_job
from .results import FileScores, LabelledScores, PredictResult
from .scorer import Scorer


def _scores(
    job: PredictionJob, scorer: Scorer, data: Path | MemoryData, sheet: str
) -> tuple[LabelledScores, list[str]]:
    """The result's entries for the files that have labels, and the notices that scoring adds."""
    labelled = {rows.labelled: rows.file for rows in job.readable if rows.labelled}
    by_path, notices = dict[Path, FileScores](), list[str]()
    for path in labelled:
        try:
            rows = scorer.run(data if isinstance(data, MemoryData) else path, sheet)
            by_path[path], about_scores = scorer.score(rows)
        except Cancelled:
            raise
        except GradwireError as error:  # The predictions are worth having all the same.
            notices.append(f"{path.name} cannot be scored. {error}")
        else:
            notices += [notice for notice in about_scores if notice not in job.notices]
    if not by_path:
        return {}, notices
    if isinstance(data, MemoryData) or len(job.files) == 1 or data in by_path:
        return {"scores": by_path.popitem()[1]}, notices
    entries: LabelledScores = {"scores_by_file": {labelled[path]: scores for path, scores in by_path.items()}}
    with suppress(GradwireError, KeyError):  # The folder has no test part, or that has no labels.
        entries["scores"] = by_path[table_in(data)]
    return entries, notices


def predict_with_excerpt(
    model: TrainedModel,
    data: PathLike | MemoryData,
    output: PathLike,
    sheet: str,
    device: str,
    threads: int | None = None,
) -> tuple[PredictResult, Excerpt]:
    """Write a model's predictions for `data` to the CSV file `output`, and score it on the files that have labels.

    Returns what `predict` does, and the start of the file for the window to show.
    """
    source = data if isinstance(data, MemoryData) else locate(str(data))
    file = source if isinstance(source, Path) else None

    def protect(path: Path) -> None:
        protect_data(path, model.graph, inputs=[file] if file else [])

    check_output(Path(output), file, model.schema)
    protect(Path(output))
    loaded = model.load(device, threads)
    job = prediction_job(loaded, model.schema, source, sheet)
    # Scoring comes first, so that cancelling it leaves no file.
    scores, notices = _scores(job, Scorer(model, loaded), source, sheet)
    excerpt = ExcerptBuilder(Path(output), sample_kind(model.schema).horizon)
    written = write_predictions(job, Path(output), excerpt.add, protect)
    written["notices"] += notices
    result: PredictResult = {**written, **scores}
    return result, excerpt.build(scores_by_file(result), written["notices"], forecast_segments(job.readable))


def scores_by_file(result: PredictResult) -> dict[str, FileScores]:
    """Return the scores in a result of `predict`, by file name. Those of a single file have an empty name."""
    if "scores_by_file" in result:
        return result["scores_by_file"]
    return {"": result["scores"]} if "scores" in result else {}
