"""Scoring a model on labelled data."""

from pathlib import Path
from typing import cast

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.data import PreparedData
from ...nodes.data.memory.given import Data, MemoryData, Values, path_or_memory
from ...nodes.runtime.tasks.outcome import Outcome
from ...nodes.storage.file_names import PathLike
from ..authoring.graphs import data_node, with_settings
from ..evaluation.results import EvaluateResult
from ..evaluation.scorer import Scorer
from ..evaluation.simpler.comparison import Comparison, comparable_task
from ..evaluation.simpler.training_data import training_data_of
from ..evaluation.unsure import with_min_confidence
from ..models.model_file import TrainedModel
from .given_data import with_data_held
from .model import Model, open_model
from .runner import job


@job("Scoring")
def evaluate(
    model: Model | PathLike,
    data: Data,
    target: Values | None = None,
    *,
    sheet: str = "",
    min_confidence: float | None = None,
    simpler_models: bool = False,
    training_data: Data | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> EvaluateResult:
    """Evaluate a model on labelled data, and compare it with a baseline.

    Args:
        model: A model, or the path of one.
        data: A table or images, at a path or in memory. If a folder has a test set, that is used.
        target: The true values, if `data` is in memory and has only the features.
        sheet: The sheet to read, if the data is a spreadsheet.
        min_confidence: The confidence below which a row would be left unanswered. By default, the model's own.
        simpler_models: Whether to fit a linear model and boosted trees to the rows that the model was trained on, and
            compare it with them on the rows of `data` that none of them was trained on.
        training_data: For `simpler_models`, the data that the model was trained from, if it has moved or was in the
            memory of a program that has ended.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, chosen for the processor.

    Returns:
        The metrics by name, such as `accuracy` or `rmse`, the `baseline`'s, and the main metric's `estimate` with its
        interval. A class that the model does not know counts as wrong. `rows` counts the rows that were scored, and
        `learned` those among them that the model was trained on. `FileScores` describes the other keys.
        For classes and labels, `by_confidence` lists the `share` of the rows that some values of `min_confidence`
        would answer, with the `accuracy` on those, and `answered` has that for the one in force.
        `simpler_models` has the scores of the `network`, the `baseline` and the `models`, and a `verdict`. Each model
        has its `method`, its `scores`, and the network's `difference` from it, with a paired `interval`.

    Raises:
        GradwireError: If the data cannot be read, or the model or the data has no target.

    Example:
        >>> result = api.evaluate("penguins.gwmodel", "sample:penguins")
        >>> result["rows"], result["accuracy"] > result["baseline"]["accuracy"]
        (344, True)
        >>> rows = [["Biscoe", 48.2, 15.1, 218, 5250, "male", 2008], ["Dream", 38.1, 18.6, 190, 3700, "female", 2008]]
        >>> api.evaluate("penguins.gwmodel", rows, ["Gentoo", "Adelie"])["accuracy"]
        1.0
    """
    trained = with_min_confidence(open_model(model), min_confidence)
    if training_data is not None and not simpler_models:
        raise GradwireError("The training data is only for fitting the simpler models. Give --simpler-models too.")
    if not trained.schema.targets:
        raise GradwireError(
            "An imported model has no target to be scored on. Predict with it, or train it with --data first."
        )
    if isinstance(target, str):
        raise GradwireError(
            "The model already knows its target column. Leave target out, or give the values themselves."
        )
    given = path_or_memory(data, target)
    loaded = trained.load(device, threads)
    scorer = Scorer(trained, loaded)
    rows = scorer.run(given if isinstance(given, MemoryData) else Path(given), sheet)
    scores, notices = scorer.score(rows)
    result = cast(EvaluateResult, {**scores, "notices": notices})
    if simpler_models:
        task = comparable_task(loaded.network.task(loaded.network.main_head))
        is_new, tries = scorer.held_out(rows)
        if not is_new.any():
            raise GradwireError(
                "The model was trained on all of these rows, so they cannot show whether a simpler model would do. "
                "Give a file with rows that it was not trained on."
            )
        comparison = Comparison(loaded, task, _own_data(trained, training_data), threads)
        outcome = Outcome.of(task.name, rows.results).take(np.flatnonzero(is_new).tolist())
        result["simpler_models"] = comparison.on(rows.samples.only(is_new), outcome, tries)
    return result


def _own_data(model: TrainedModel, given: Data | None) -> PreparedData:
    """Read a model's training data where it was, or else where it is `given`."""
    graph = model.graph
    if given is not None:
        graph = with_settings(graph, with_data_held({"data.path": given}, graph, model.schema))
    places = [graph]
    if graph.nodes[data_node(graph)].settings.get("test_path"):  # It is not needed, so it may be gone.
        places.append(with_settings(graph, {"data.test_path": ""}))
    return training_data_of(model, places)
