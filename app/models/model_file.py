"""Trained models, and the `.gwmodel` file that holds one."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pydantic
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.training import Position, Snapshot
from ...engine.training.store import states_of
from ...nodes.data.history.row_history import ARRAY_PREFIX, RowHistory
from ...nodes.data.schema_validation import faults_in, parse_schema
from ...nodes.data.splitting.parts import DataParts
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph, check_format, folder_of, graph_from_data
from ...nodes.library import REGISTRY
from ...nodes.lowering import Analysis, analyze_fitted, assemble, source_of
from ...nodes.runtime.schema import Schema
from ...nodes.storage.atomic import check_writable, write_atomically
from ...nodes.storage.file_names import GRAPH_SUFFIX, MODEL_SUFFIX, PathLike
from ...nodes.storage.files import reading
from ...nodes.storage.limits import MAX_METADATA_BYTES
from ...nodes.storage.size_checks import megabytes, require_memory
from ...nodes.storage.strict_json import parse_json
from ..data_paths.folder_names import data_without_folders, with_folders_found
from ..data_paths.overwrite_check import protect_data
from .loaded_model import LoadedModel

MODEL_FORMAT = 2

# One key for everything: safetensors writes several in no fixed order, and equal models should be equal files.
_METADATA_KEY = "gradwire"
_POSITION = pydantic.TypeAdapter(Position)


class ModelRecord(TypedDict):
    """What a model's file holds beside its arrays."""

    format: int
    graph: dict[str, Any]
    preprocessing: dict[str, Any]
    position: dict[str, Any]
    rows: dict[str, Any] | None
    training_digest: str
    members_chose: bool


@dataclass(frozen=True)
class TrainedModel:
    """A graph with its weights and fitted preprocessing. It needs no training data."""

    graph: Graph
    schema: Schema
    state: Snapshot
    history: RowHistory | None = field(default_factory=RowHistory)
    """The rows that the weights have met. None if that is not known, as for a file of format 1."""
    training_digest: str = ""
    """A hash of the training samples with their targets, which tells whether those have changed. It may be empty."""
    members_chose: bool = False
    """Whether the members of an ensemble picked these weights on rows of their own, and not the validation rows."""

    @property
    def weights(self) -> dict[str, NDArray[Any]]:
        """The arrays by `NODE/NAME`, running statistics included."""
        return self.state.weights

    def has_same_weights(self, other: TrainedModel) -> bool:
        """Return whether another model has just these weights, bit for bit."""
        return self.weights.keys() == other.weights.keys() and all(
            np.array_equal(values, other.weights[name]) for name, values in self.weights.items()
        )

    def describe(self, folder: Path) -> ModelRecord:
        """Return all but the arrays as JSON data, for a file in this folder."""
        return {
            "format": MODEL_FORMAT,
            "graph": data_without_folders(self.graph, folder),
            "preprocessing": asdict(self.schema),
            "position": asdict(self.state.position),
            "rows": self.history.describe().model_dump(mode="json") if self.history else None,
            "training_digest": self.training_digest,
            "members_chose": self.members_chose,
        }

    def save(self, path: PathLike) -> None:
        """Write the model's file, whole or not at all. Raises if the path is that of data which the graph reads."""
        path = Path(path)
        protect_data(path, self.graph)
        described = self.describe(folder_of(path))
        # safetensors writes an array's memory as it lies, whatever its strides.
        arrays = {name: np.ascontiguousarray(values) for name, values in (self.weights | self.state.optimizer).items()}
        arrays |= self.history.arrays() if self.history else {}
        write_atomically(path, safetensors.numpy.save(arrays, {_METADATA_KEY: json.dumps(described)}))

    def analyze(self, graph: Graph) -> Analysis:
        """Analyse the model's graph with some settings changed. Raises if weights or preprocessing no longer fit."""
        if source_of(self.graph).roles != source_of(graph).roles:
            raise GradwireError(
                "A model keeps the columns and windows that it was trained on. "
                "To change them, train it further with those settings, or train the graph instead."
            )
        analysis = analyze_fitted(graph, self.schema, training=True)
        if name := first_misfit(analysis, self.weights):
            raise GradwireError(
                f"The model's weights {name} do not fit that change. To change layers, train the graph instead."
            )
        return analysis

    def load(self, device: str, threads: int | None) -> LoadedModel:
        """Assemble the network for prediction on a device."""
        return LoadedModel(analyze_fitted(self.graph, self.schema, training=False), self.weights, device, threads)


def training_digest(parts: DataParts) -> str:
    """Hash the training samples alone, with their targets and in any order."""
    signatures = parts.train.signatures(field.port for field in parts.schema.fields)
    return hashlib.sha256(np.sort(signatures).tobytes()).hexdigest()


def first_misfit(analysis: Analysis, weights: dict[str, NDArray[Any]]) -> str | None:
    """Return the name of the first weights that the network needs and that are missing or of another shape."""
    needed = states_of(assemble(analysis).graph)
    return next(
        (state.name for state in needed if state.name not in weights or weights[state.name].shape != state.shape), None
    )


def validations_of(model: TrainedModel) -> int:
    """Estimate how many validations a model's weights were picked from, by the settings of its run."""
    if model.members_chose:
        return 1
    settings, position = TrainingSettings.parse(model.graph.training), model.state.position
    an_epoch = 1.0
    if settings.validate_every and position.epoch:
        an_epoch += position.step / position.epoch / settings.validate_every
    planned = settings.epochs * an_epoch
    return round(min(planned, position.epoch * an_epoch + settings.patience) if settings.patience else planned)


def _require_size(path: Path) -> None:
    with reading(path), path.open("rb") as file:
        start, size = file.read(9), path.stat().st_size
    if start[8:] == b"{" and MAX_METADATA_BYTES < int.from_bytes(start[:8], "little") < size:
        raise ValueError(f"its graph and preprocessing take over {megabytes(MAX_METADATA_BYTES)}")
    require_memory(size, str(path), "Open it on a machine with more memory.")


def _position_of(described: Mapping[str, Any]) -> Position:
    position = _POSITION.validate_python(described.get("position"))
    held = (value.values() if isinstance(value, dict) else [value] for value in vars(position).values())
    if not all(0 <= count < 2**53 for counts in held for count in counts):
        raise ValueError("a count is out of range")
    return position


def _parse(path: Path) -> TrainedModel:
    _require_size(path)
    try:
        with reading(path), path.open("rb"), safetensors.safe_open(path, framework="np") as file:
            metadata = file.metadata() or {}
            names = file.keys() if _METADATA_KEY in metadata else []
            for name in names:
                types = ("U64",) if name.startswith(ARRAY_PREFIX) else ("F16", "F32", "F64")
                if file.get_slice(name).get_dtype() not in types:
                    raise ValueError(f"its array {name[:100]} is not of the type {' or '.join(types)}")
            arrays = {name: file.get_tensor(name) for name in names}
    except safetensors.SafetensorError:
        raise ValueError(
            "it is a graph, which has to be trained first"
            if not is_model_file(path) and path.suffix == GRAPH_SUFFIX
            else "it is truncated, or another kind of file"
        ) from None
    if _METADATA_KEY not in metadata:
        raise ValueError("it holds weights but no graph")
    return model_from(parse_json(metadata[_METADATA_KEY]), arrays, path)


def model_from(described: Any, arrays: dict[str, NDArray[Any]], path: Path) -> TrainedModel:
    """Check what the file at `path` holds of a model, and put that together. Raises ValueError or GradwireError."""
    check_format(described, MODEL_FORMAT, path)
    graph = with_folders_found(graph_from_data(described.get("graph"), REGISTRY, path), folder_of(path))
    try:
        schema = parse_schema(described.get("preprocessing"))
        position = _position_of(described)
        history = None if described.get("rows") is None else RowHistory.restore(described["rows"], arrays)
    except ValueError:
        raise ValueError("its metadata is damaged") from None
    if fault := next(faults_in(schema), None):
        raise ValueError(f"in its preprocessing, {fault}")
    arrays = {name: values for name, values in arrays.items() if not name.startswith(ARRAY_PREFIX)}
    weights = {name: values for name, values in arrays.items() if ":" not in name}
    if name := first_misfit(analyze_fitted(graph, schema, training=False), weights):
        raise ValueError(f"its weights {name} are missing or do not fit its graph")
    if not Snapshot(weights).finite():
        raise ValueError("some of its weights are not finite")
    optimizer = {name: arrays[name] for name in arrays.keys() - weights.keys()}
    for name, values in optimizer.items():
        if (own := weights.get(name.partition(":")[0])) is not None and own.shape != values.shape:
            raise ValueError(f"its array {name[:100]} does not fit those weights")
    digest, members_chose = str(described.get("training_digest", "")), described.get("members_chose") is True
    return TrainedModel(graph, schema, Snapshot(weights, optimizer, position), history, digest, members_chose)


def read_model_file(path: PathLike) -> TrainedModel:
    """Read and check a `.gwmodel` file. `loading.read_model` takes bundles too."""
    try:
        return _parse(Path(path))
    except ValueError as error:
        raise GradwireError(
            f"{path} is not a valid model: {error}. "
            f"Choose a {MODEL_SUFFIX} file, such as `gradwire train -o` writes, or restore this one from a copy."
        ) from None


def read_position(path: Path) -> Position:
    """Read how far a model file was trained, without reading its weights."""
    try:
        with reading(path), safetensors.safe_open(path, framework="np") as file:
            return _position_of(dict(json.loads(file.metadata()[_METADATA_KEY])))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        raise GradwireError(f"{path} is damaged. Choose another checkpoint.") from None


def is_model_file(path: Path) -> bool:
    """Tell a model from a graph, by content first: safetensors starts with a length, whose high bytes are 0."""
    with reading(path), path.open("rb") as file:
        start = file.read(9)
    return start[4:] == b"\0\0\0\0{" or (path.suffix == MODEL_SUFFIX and not start.startswith(b"{\n"))


def check_model_output(path: Path) -> None:
    """Refuse a path for a model that cannot be written, or that is a graph's or another kind of file's."""
    check_writable(path)
    if path.suffix == GRAPH_SUFFIX:
        raise GradwireError(f"{path} is the name of a graph. Give the model a name that ends in .gwmodel.")
    if path.exists() and path.stat().st_size and not is_model_file(path):
        raise GradwireError(f"{path} exists and is not a model, so it is not overwritten. Give the model another name.")
