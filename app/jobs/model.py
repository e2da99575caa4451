"""The public `Model`, and opening the graph or model that a job is given."""

import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...nodes.data.memory.given import Data, MemoryData, path_or_memory
from ...nodes.document import Graph
from ...nodes.runtime.schema import steps_of
from ...nodes.runtime.target_steps import Classes
from ...nodes.storage.file_names import PathLike
from ..authoring.graphs import copy_of, load_graph
from ..evaluation.prediction_job import prediction_job
from ..models.bundles.unpacking import unbundled
from ..models.loading import read_model
from ..models.model_file import TrainedModel, is_model_file
from ..models.warm_model import ModelCache


@dataclass(frozen=True)
class Model:
    """A graph with its trained weights and fitted preprocessing. It needs no training data.

    `load_model` makes one. The jobs take it in place of a model's path.

    Attributes:
        graph: The network that the weights belong to.

    Example:
        >>> model = api.load_model("penguins.gwmodel")
        >>> probabilities = model.predict("sample:penguins")["cross_entropy_1"]
        >>> model.classes["species"][probabilities[0].argmax()]
        'Adelie'
    """

    graph: Graph
    _trained: TrainedModel = field(repr=False)
    _cache: ModelCache = field(default_factory=ModelCache, init=False, repr=False, compare=False)

    @property
    def weights(self) -> dict[str, NDArray[Any]]:
        """The arrays of weights by `NODE/NAME`, running statistics included."""
        return self._trained.weights

    @property
    def classes(self) -> dict[str, list[str]]:
        """For each target column that holds classes, their labels in the order of the probabilities."""
        return {
            step.column: list(step.classes)
            for step in steps_of(self._trained.schema.targets)
            if isinstance(step, Classes)
        }

    def save(self, path: PathLike) -> None:
        """Write the model to a file. If that fails, the old file is left intact.

        Args:
            path: The file to write, whose name usually ends in `.gwmodel`.

        Raises:
            GradwireError: If the file cannot be written, or is data that the network reads.

        Example:
            >>> api.load_model("penguins.gwmodel").save("copy.gwmodel")
        """
        open_model(self).save(path)

    def predict(
        self, data: Data, *, sheet: str = "", device: str = "auto", threads: int | None = None
    ) -> dict[str, NDArray[Any]]:
        """Predict every row of some data, and return the predictions as arrays.

        Problems in the data, such as unknown categories, are issued as warnings. Data in memory is not written to the
        disk, and the network stays compiled from one call to the next.

        Args:
            data: The path of a table, an image, or a folder of either. Or a data frame, an Arrow table, an array, a
                dict of columns, a list of rows or of images, or one row. It needs no target column. Columns go by
                their names or, if they have none, by their order in training. A string is a path, so put one text in
                a list.
            sheet: The sheet to read, if the data is a spreadsheet.
            device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
            threads: The number of CPU threads. By default, chosen for the processor.

        Returns:
            For each Output node, or else the first loss, an array with a row for each row of `data`, by the node's id.
            It holds probabilities, or numbers in the target's units with the quantiles of each target side by side.
            A row that cannot be predicted is NaN. For a series, a row is the forecast that follows its last target.

        Example:
            >>> api.load_model("penguins.gwmodel").predict("sample:penguins")["cross_entropy_1"].shape
            (344, 3)
            >>> model = api.load_model("penguins.gwmodel")
            >>> bird = {"island": "Biscoe", "bill_length_mm": 48.2, "bill_depth_mm": 15.1, "flipper_length_mm": 218}
            >>> probabilities = model.predict(bird | {"body_mass_g": 5250, "sex": None, "year": 2008})
            >>> model.classes["species"][probabilities["cross_entropy_1"].argmax()]
            'Gentoo'
        """
        trained, given = open_model(self), path_or_memory(data)
        with self._cache.loaded(trained, device, threads) as loaded:
            source = given if isinstance(given, MemoryData) else Path(given)
            predictions = prediction_job(loaded, trained.schema, source, sheet)
            for notice in predictions.notices:
                warnings.warn(notice, stacklevel=2)
            return predictions.arrays()


Subject = Graph | Model | PathLike
"""What most jobs work on. A path is that of a graph, a model or a bundle."""


def load_model(path: PathLike) -> Model:
    """Read a trained model.

    Args:
        path: A `.gwmodel` file, such as `train` writes or a run keeps as a checkpoint, or a bundle with weights.

    Returns:
        The model.

    Raises:
        GradwireError: If the file is missing, damaged, or of another kind.

    Example:
        >>> api.load_model("penguins.gwmodel").classes
        {'species': ['Adelie', 'Chinstrap', 'Gentoo']}
    """
    trained = read_model(path)
    return Model(trained.graph, trained)


def open_model(model: Model | PathLike) -> TrainedModel:
    """Return the inner record of a public model, or read it from a file."""
    if isinstance(model, Model):
        return replace(model._trained, graph=model.graph)
    return read_model(model)


def open_subject(subject: Subject) -> tuple[Graph, TrainedModel | None, Path | None]:
    """Return a copy of a subject's graph that a job may change, its model if it is one, and its file if it has one."""
    if isinstance(subject, Graph):
        return copy_of(subject), None, None
    if isinstance(subject, Model):
        return copy_of(subject.graph), open_model(subject), None
    path = Path(subject)
    file = unbundled(path)
    if is_model_file(file):
        model = read_model(file)
        return copy_of(model.graph), model, path
    return load_graph(file), None, path
