"""A model in a folder: its description, its weights, and running its network over samples."""

from __future__ import annotations

import json
import os
import warnings
import zipfile
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph.ops.random import STEP_KEY
from ....engine.graph.random import key_for
from ...storage.files import reading
from ..predictions.decoding import Predicted, check_output
from ..predictions.writing import PredictionJob, WrittenPredictions, as_records, write_predictions
from ..samples import Samples
from ..schema import Schema, schema_from_json
from ..tasks.registry import all_tasks
from ..tasks.task import Task
from .readers import read_request
from .request import PredictionRequest, options_from

Arrays = dict[str, NDArray[Any]]


class Predictor:
    """The model in an exported `folder`. `forward` is its network, which takes inputs, weights and a batch size."""

    def __init__(self, folder: Path, forward: Callable[[Arrays, Arrays, int], Arrays]) -> None:
        self._folder, self._forward = folder, forward

    def _load(self, name: str, load: Callable[[Path], Any]) -> Any:
        try:
            with reading(self._folder / name):
                return load(self._folder / name)
        except (ValueError, zipfile.BadZipFile):
            raise GradwireError(f"{self._folder / name} is damaged. Copy or export the folder again.") from None

    @cached_property
    def _described(self) -> Any:
        return self._load("model.json", lambda path: json.loads(path.read_bytes()))

    @cached_property
    def _schema(self) -> Schema:
        return schema_from_json(self._described["preprocessing"])

    @cached_property
    def _tasks(self) -> dict[str, Task]:
        """By the name of their result."""
        heads = {result["name"]: result["head"] for result in self._described["results"]}
        return {name: all_tasks()[head["task"]].from_data(head) for name, head in heads.items() if head}

    @cached_property
    def _weights(self) -> Any:
        def load(path: Path) -> Arrays:
            with path.open("rb") as file:
                return dict(np.load(file, allow_pickle=False))

        return self._load("weights.npz", load)

    def outputs(self, inputs: Arrays, count: int, start: int = 0) -> Arrays:
        """Run the network on encoded inputs. It gives probabilities, or numbers in the target's units.

        `start` is the place of the first sample, which keys random draws.
        """
        with np.errstate(all="ignore"):
            outputs = self._forward({STEP_KEY: key_for(0, -1 - start), **inputs}, self._weights, count)
        found = {}
        for result in self._described["results"]:
            values = outputs[result["name"]]
            if task := self._tasks.get(result["name"]):
                values = task.decode(values, *(outputs[name] for name in result["scaling"]))
            found[result["name"]] = values
        return found

    def _predict(self, samples: Samples, batch: NDArray[np.intp]) -> list[Predicted]:
        outputs = self.outputs(samples.take(batch), len(batch), int(batch[0]))
        targets = {field.port: field for field in self._schema.targets}
        return [
            Predicted(
                result["name"],
                outputs[result["name"]],
                self._tasks.get(result["name"]),
                targets.get(result["target"]),
                result["classes"],
            )
            for result in self._described["results"]
        ]

    def _job(self, data: Any, options: Mapping[str, Any]) -> PredictionJob:
        described, schema = self._described, self._schema
        fields = [field for field in schema.fields if field.port in described["ports"]]
        files = read_request(PredictionRequest(data, schema, fields, described["precision"], options_from(options)))
        return PredictionJob(files, self._predict, described["batch_size"])

    def rows(self, data: Any, **options: Any) -> list[dict[str, Any]]:
        """Predict a file or data in memory, and return a dict for each row. Notices become Python warnings."""
        records, notices = as_records(self._job(data, options))
        _warn(notices)
        return records

    def arrays(self, data: Any, **options: Any) -> Arrays:
        """Predict a file or data in memory, and return an array for each output."""
        job = self._job(data, options)
        _warn(job.notices)
        return job.arrays()

    def write(self, data: Any, output: str | os.PathLike[str], **options: Any) -> WrittenPredictions:
        """Predict a file or data in memory, and write the rows with their predictions as CSV."""
        check_output(Path(output), Path(data) if isinstance(data, str | os.PathLike) else None, self._schema)
        return write_predictions(self._job(data, options), Path(output))


def _warn(notices: list[str]) -> None:
    for notice in notices:
        warnings.warn(notice, stacklevel=4)
