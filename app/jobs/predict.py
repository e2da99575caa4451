"""Writing a model's predictions beside the rows that they are for."""

from ...nodes.data.memory.given import Data, path_or_memory
from ...nodes.storage.file_names import PathLike
from ..evaluation.prediction_file import predict_with_excerpt
from ..evaluation.results import PredictResult
from ..evaluation.unsure import with_min_confidence
from .model import Model, open_model
from .runner import job


@job("Predicting")
def predict(
    model: Model | PathLike,
    data: Data,
    output: PathLike,
    *,
    sheet: str = "",
    min_confidence: float | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> PredictResult:
    """Write a CSV file with every row of some data in order, and the model's predictions beside them.

    A forecast has a row for each series and future time. To get arrays instead of a file, use `Model.predict`.

    Args:
        model: A model, or the path of one.
        data: A table, an image, or a folder of either, in which every file is read. Or data in memory, as
            `Model.predict` takes it. It needs no target.
        output: The CSV file to write.
        sheet: The sheet to read, if the data is a spreadsheet.
        min_confidence: A row whose `confidence` is lower keeps its probabilities, but gets no `prediction`, and is
            marked in the column `unsure`. By default it is the setting of the model's loss. 0 answers every row.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, chosen for the processor.

    Returns:
        The `file`, the number of its `rows`, and `notices`. If the data has labels, `scores` holds what `evaluate`
        gives, and for a folder of several tables `scores_by_file` holds that for each. A forecast has no scores.

        With a minimum confidence, `unsure` counts the rows that are below it.

    Raises:
        GradwireError: If the data cannot be read, or the output would replace data.

    Example:
        >>> api.predict("penguins.gwmodel", "sample:penguins", "predicted.csv")["rows"]
        344
    """
    trained = with_min_confidence(open_model(model), min_confidence)
    result, _ = predict_with_excerpt(trained, path_or_memory(data), output, sheet, device, threads)
    return result
