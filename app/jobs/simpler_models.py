"""Comparing a window's run with simpler models, on its own validation and test rows. It runs in a child process."""

from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.document import graph_from_data
from ...nodes.library import REGISTRY
from ...nodes.runtime.progress import report_progress
from ...nodes.runtime.tasks.outcome import Outcome
from ..evaluation.simpler.comparison import Comparison, comparable_task
from ..evaluation.simpler.results import SimplerModels
from ..evaluation.simpler.training_data import training_data_of
from ..models.loading import read_model
from ..models.model_file import validations_of
from ..runs.relinking import LostData, candidate_moves, relinked
from ..runs.scoring import chose_the_weights, independent_tries


def compare_on_parts(
    model_file: Path, canvas: dict[str, Any], loss: str, parts: tuple[str, ...]
) -> dict[str, SimplerModels]:
    """Compare one loss of a model on some `parts` of its data, which may have moved to where the `canvas` reads."""
    model = read_model(model_file)
    loaded = model.load("auto", None)
    task = comparable_task(loaded.network.task(loss))
    report_progress("Reading the data")
    moves = candidate_moves(model.graph, None, [graph_from_data(canvas, REGISTRY)])
    try:
        data = training_data_of(model, [relinked(model.graph, one) for one in moves])
    except LostData as error:
        raise GradwireError(
            f"{error.cause} Put that data back as it was, or press Restart to train from scratch."
        ) from None
    comparison, results = Comparison(loaded, task, data), {}
    inference = loaded.inference(loaded.network.graph, len(data.validation))
    for part in parts:
        samples = data.by_name[part]
        picked_the_weights = part == "validation" or chose_the_weights(samples, data.history)
        tries = independent_tries(validations_of(model)) if picked_the_weights else 1.0
        outputs = inference.run(samples, on_progress=lambda done, total: report_progress("Scoring", done, total))
        results[part] = comparison.on(samples, Outcome.of(task.name, outputs), tries)
    return results
