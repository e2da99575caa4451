"""Keeping a model within its plain ONNX export, and taking it out again. Importing this imports onnx.

The operators of an export cannot give back how its columns and texts are read. So its metadata also describes the
model, as a model file does. Most weights are in the file already, and only the others are added.
"""

from __future__ import annotations

import base64
import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pydantic
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....nodes.data.sources.described import TensorConvention
from ....nodes.exchange import deploy
from ....nodes.exchange.onnx_check import difference_from_engine
from ....nodes.exchange.onnx_in import OnnxFile
from ....nodes.exchange.onnx_in.reading import array_of
from ....nodes.exchange.onnx_out import METADATA_KEY, Boundary, boundary_for, onnx_model
from ....nodes.exchange.onnx_session import open_session
from ....nodes.lowering import analyze_fitted
from ....nodes.storage.strict_json import parse_json
from ..model_file import TrainedModel, model_from

_KEY, _DIGEST_KEY = "gradwire_model", "gradwire_digest"


@dataclass(frozen=True)
class _Weights:
    """An array of the model: an initialiser with its axes in `order`, or else `values` as float32 in base64."""

    shape: tuple[pydantic.NonNegativeInt, ...]
    initializer: str = ""
    order: tuple[int, ...] = ()
    values: str = ""

    def read(self, initializers: Mapping[str, onnx.TensorProto]) -> NDArray[Any]:
        if self.initializer:
            array = array_of(initializers[self.initializer]).transpose(np.argsort(self.order).tolist())
        else:
            array = np.frombuffer(base64.b64decode(self.values), "<f4")
        return np.array(array, np.float32, order="C").reshape(self.shape)


_WEIGHTS = pydantic.TypeAdapter(dict[str, _Weights])


def _metadata(file: onnx.ModelProto, key: str) -> str:
    return next((entry.value for entry in file.metadata_props if entry.key == key), "")


def _digest(file: onnx.ModelProto) -> str:
    """Hash the operators, the constants and our metadata, as JSON text.

    Running a file on samples cannot show that it is unchanged, since an added limit may touch only rare rows.
    """
    digest = hashlib.sha256()
    for node in file.graph.node:
        digest.update(node.SerializeToString())
    for tensor in file.graph.initializer:
        digest.update(json.dumps([tensor.name, tensor.data_type, *tensor.dims]).encode())
        digest.update(tensor.raw_data)
    digest.update(json.dumps([_metadata(file, key) for key in (METADATA_KEY, "labels", _KEY)]).encode())
    return json.dumps(digest.hexdigest())


def embed_model(file: onnx.ModelProto, boundary: Boundary, model: TrainedModel, folder: Path) -> None:
    """Describe a model in the metadata of its export, which is for this folder.

    The graph's notes stay out, and so does all that recognises the training rows.
    """
    described = replace(model, history=None, training_digest="").describe(folder)
    graph = described["graph"]
    graph["description"] = ""
    for body in (graph, *(block for block in graph["blocks"] if isinstance(block, dict))):
        body.pop("notes", None)
    weights = {}
    for name, values in model.weights.items():
        if stored := boundary.stored.get(name):
            weights[name] = _Weights(values.shape, stored.initializer, stored.order)
        else:
            weights[name] = _Weights(values.shape, values=base64.b64encode(values.astype("<f4").tobytes()).decode())
    record = {**described, "weights": _WEIGHTS.dump_python(weights, mode="json", exclude_defaults=True)}
    file.metadata_props.add(key=_KEY, value=json.dumps(record))
    file.metadata_props.add(key=_DIGEST_KEY, value=_digest(file))


def embedded_model(original: OnnxFile, path: Path) -> TrainedModel | None:
    """Return the model that a file describes, or None if there is none or the file has changed since its export."""
    text = _metadata(original.model, _KEY)
    if not text or _metadata(original.model, _DIGEST_KEY) != _digest(original.model):
        return None
    initializers = {tensor.name: tensor for tensor in original.model.graph.initializer}
    try:
        described = parse_json(text)
        weights = _WEIGHTS.validate_python(described["weights"])
        named = [one.initializer for one in weights.values() if one.initializer]
        if len(set(named)) < len(named):  # A small file could otherwise ask for many copies of a large array.
            return None
        return model_from(described, {name: one.read(initializers) for name, one in weights.items()}, path)
    except (KeyError, TypeError, ValueError):
        return None


def takes_raw_pixels(original: OnnxFile) -> bool:
    """Return whether a file's metadata says, as that of our exports does, that white is 255 in its images."""
    try:
        described = parse_json(_metadata(original.model, METADATA_KEY))
        return any(facts.get("white") == 255 for facts in described["inputs"].values())
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def difference_from_model(original: OnnxFile, model: TrainedModel) -> float:
    """Return the largest difference between a plain export and a model. It is infinite if their inputs differ."""
    deployment = deploy(analyze_fitted(model.graph, model.schema, training=False), model.schema, model.weights)
    boundary = boundary_for(deployment, plain=True)
    expected = onnx_model(boundary, "").graph
    if [value.name for value in expected.output] != [value.name for value in original.model.graph.output]:
        return math.inf
    try:
        return difference_from_engine(open_session(original.model.SerializeToString()), boundary)
    except ImportError as error:
        raise GradwireError(
            f"onnxruntime cannot be loaded ({error}). Install it with: pip install onnxruntime"
        ) from None
    except Exception as error:
        if isinstance(error, ValueError) or type(error).__module__.startswith("onnxruntime"):
            return math.inf
        raise


def conventions_of(values: Iterable[onnx.ValueInfoProto]) -> dict[str, TensorConvention]:
    """Describe the inputs or the outputs of a plain export."""
    found = {}
    for value in values:
        sizes = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        one = TensorConvention(value.name, tuple(filter(None, sizes)), sizes.index(0) if 0 in sizes else None)
        found[value.name] = replace(one, layout="channels_first") if len(sizes) == 4 else one
    return found
