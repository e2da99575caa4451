"""Writing a model's predictions beside the rows that they are for."""

from ...nodes.data.memory.given import Data, path_or_memory
from ...nodes.storage.file_names import PathLike
from ..evaluation.prediction_file import predict_with_excerpt
from ..evaluation.results import PredictResult
from .model import Model, open_model
from .runner import job


@job("Predicting")
def predict(
    model: Model | PathLike,
    data: Data,
    output: PathLike,
    *,
    sheet: str = "",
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
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, all.

    Returns:
        The `file`, the number of its `rows`, and `notices`. If the data has labels, `scores` holds what `evaluate`
        gives, and for a folder of several tables `scores_by_file` holds that for each. A forecast has no scores.

    Raises:
        GradwireError: If the data cannot be read, or the output would replace data.

    Example:
        >>> api.predict("penguins.gwmodel", "sample:penguins", "predicted.csv")["rows"]
        344
    """
    result, _ = predict_with_excerpt(open_model(model), path_or_memory(data), output, sheet, device, threads)
    return result
