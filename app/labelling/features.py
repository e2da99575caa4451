"""What a trained network makes of each image: its activations at a few depths.

The last layer knows the classes best, but has also learned the wrong labels by heart. The earlier ones have less so.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.graph import Value
from ...nodes.data.labelling.label_file import array_key, image_key
from ...nodes.data.locations import locate
from ...nodes.data.new_rows import read_every_row
from ...nodes.lowering import analyze_fitted
from ...nodes.runtime.images.discovery import find_image_sets
from ...nodes.runtime.new_rows.rows import NewRows
from ...nodes.runtime.progress import report_progress
from ...nodes.runtime.samples import RowSamples
from ..models.loaded_model import LoadedModel
from ..models.loading import read_model

_DEPTHS = 4
_LAST_SHARE = 0.4
"""Of the features' variance, that of the last layer."""
_MAX_FEATURES = 1024
"""Of one layer."""


@dataclass(frozen=True)
class ImageFeatures:
    """The features of the images that could be read, a row for each."""

    keys: list[str]
    values: NDArray[np.float32]
    """Standardised, and scaled so that a row's length is about 1."""
    copies: NDArray[np.uint64]
    """Equal for images with equal pixels."""


def _hidden_values(loaded: LoadedModel) -> list[Value]:
    """The inputs of a few layers that have weights, from the last one back."""
    analysis, network = loaded.analysis, loaded.network
    if not analysis.losses:
        raise GradwireError("The network has no loss, so it has learned nothing about labels.")
    node, inputs = analysis.nodes[network.main_head or analysis.losses[0]], []
    while node.wires:
        source, port = analysis.origin(node.wires[0])
        if node.cost.parameters:
            inputs.append(network.values[source][port])
        node = analysis.nodes[source]
    if not inputs:
        raise GradwireError("The network has no layer with weights. Add one, and train it.")
    hidden = inputs[:-1] or inputs  # The first layer's input is only the image.
    return [hidden[place] for place in np.unique(np.linspace(0, len(hidden) - 1, _DEPTHS).round().astype(int))]


def _pooled(values: NDArray[Any]) -> NDArray[np.float32]:
    """Take each channel's mean and deviation over an image's positions, and thin out what is still very wide."""
    by_position = values.reshape(len(values), -1, values.shape[-1])
    flat = by_position.mean(axis=1)
    if by_position.shape[1] > 1:
        flat = np.concatenate([flat, by_position.std(axis=1)], axis=1)
    return np.asarray(np.nan_to_num(flat[:, :: math.ceil(flat.shape[1] / _MAX_FEATURES)], posinf=0, neginf=0), "f4")


def _standardized(values: NDArray[np.float32], share: float) -> NDArray[np.float32]:
    """Scale a layer's features in place, so that their variances sum to `share`."""
    spread = values.std(axis=0)
    values -= values.mean(axis=0)
    # A unit that hardly ever fires must not be blown up to the size of the others.
    values /= np.maximum(spread, 0.05 * spread.mean() or 1) * math.sqrt(values.shape[1] / share)
    return values


def image_features(model_path: Path, data: str, device: str = "auto") -> ImageFeatures:
    """Run a model over all images at the path of a data node, with or without labels."""
    model = read_model(model_path)
    image = model.schema.inputs[0]
    if len(model.schema.inputs) > 1 or image.pixels is None:
        raise GradwireError("Labels can be suggested only by a network whose one input is the image.")
    loaded = LoadedModel(analyze_fitted(model.graph, model.schema, training=False), model.weights, device, None)
    settings, outputs = loaded.analysis.training, {str(depth): one for depth, one in enumerate(_hidden_values(loaded))}
    read = read_every_row(data, model.schema, {image.port}, settings.precision)
    files = [rows for rows in read if isinstance(rows, NewRows)]
    total = sum(len(rows.samples) for rows in files)
    inference = loaded.inference(loaded.network.graph.with_outputs(outputs), total)
    keys: list[str] = []
    layers: dict[str, list[NDArray[np.float32]]] = {name: [] for name in outputs}
    copies = []
    for place, rows in enumerate(files):
        assert isinstance(rows.samples, RowSamples)
        stack = rows.samples.columns()[image.column]
        for start in range(0, len(stack), settings.batch_size):
            report_progress("Analysing the images", len(keys) + start, total)
            batch = np.arange(start, min(start + settings.batch_size, len(stack)))
            results = inference.run(rows.samples, batch)
            for name, batches in layers.items():
                batches.append(_pooled(results[name]))
        if stack.names:
            keys += (image_key(stack.name(row)) for row in range(len(stack)))
        else:  # Arrays give an item for each part.
            keys += map(partial(array_key, list(find_image_sets(locate(data)))[place]), stack.places.tolist())
        copies.append(stack.signatures())
    earlier = [(1 - _LAST_SHARE) / (len(outputs) - 1) for _ in range(len(outputs) - 1)]
    shares = [1 - sum(earlier), *earlier]
    values = [
        _standardized(np.concatenate(layers.pop(name)), share) for name, share in zip(outputs, shares, strict=True)
    ]
    return ImageFeatures(keys, np.concatenate(values, axis=1), np.concatenate(copies))
