"""Scoring a model on labelled data."""

from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data.memory.given import Data, MemoryData, Values, path_or_memory
from ...nodes.storage.file_names import PathLike
from ..evaluation.results import EvaluateResult
from ..evaluation.scorer import Scorer
from .model import Model, open_model
from .runner import job


@job("Scoring")
def evaluate(
    model: Model | PathLike,
    data: Data,
    target: Values | None = None,
    *,
    sheet: str = "",
    device: str = "auto",
    threads: int | None = None,
) -> EvaluateResult:
    """Evaluate a model on labelled data, and compare it with a baseline.

    Args:
        model: A model, or the path of one.
        data: A table or images, at a path or in memory. If a folder has a test set, that is used.
        target: The true values, if `data` is in memory and has only the features.
        sheet: The sheet to read, if the data is a spreadsheet.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, all.

    Returns:
        The metrics by name, such as `accuracy` or `rmse`, the `baseline`'s, and the main metric's `estimate` with its
        interval. A class that the model does not know counts as wrong. `rows` counts the rows that were scored, and
        `learned` those among them that the model was trained on. `FileScores` describes the other keys.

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
    trained = open_model(model)
    if not trained.schema.targets:
        raise GradwireError(
            "An imported model has no target to be scored on. Predict with it, or train it with --data first."
        )
    if isinstance(target, str):
        raise GradwireError(
            "The model already knows its target column. Leave target out, or give the values themselves."
        )
    given = path_or_memory(data, target)
    scorer = Scorer(trained, trained.load(device, threads))
    scores, notices = scorer.score(given if isinstance(given, MemoryData) else Path(given), sheet)
    return {**scores, "notices": notices}
