"""What a trained network makes of each image: its activations at a few depths.

The last layer knows the classes best, but has also learned the wrong labels by heart. The earlier ones have less so.
So labels are checked with more of those, and with each image upside down too, as the network has never learned it.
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
_LAST_SHARE, _LAST_SHARE_TO_CHECK = 0.4, 0.3
"""Of the features' variance, that of the last layer."""
_MAX_FEATURES = 1024
"""Of one layer."""
_MAX_CORRELATED, _MAX_PAIRS = 64, 512
"""So many of a layer's channels are correlated with each other, and so many of those pairs are kept."""


@dataclass(frozen=True)
class ImageFeatures:
    """The features of the images that could be read, a row for each."""

    keys: list[str]
    values: NDArray[np.float32]
    """For suggesting labels. They are standardised, and scaled so that a row's length is about 1."""
    details: NDArray[np.float32]
    """For checking labels, and scaled alike. They tell more, but only with many labels to learn from."""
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


@dataclass(frozen=True)
class _UpsideDown:
    """Samples whose images, at `port`, are mirrored from top to bottom."""

    samples: RowSamples
    port: str

    def __len__(self) -> int:
        return len(self.samples)

    def take(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        batch = self.samples.take(rows)
        return {**batch, self.port: np.ascontiguousarray(batch[self.port][:, ::-1])}


def _thinned(values: NDArray[Any], most: int) -> NDArray[Any]:
    return values[..., :: max(1, math.ceil(values.shape[-1] / most))]


def _pooled(values: NDArray[Any]) -> NDArray[Any]:
    """Take each channel's mean and deviation over an image's positions, and thin out what is still very wide."""
    by_position = values.reshape(len(values), -1, values.shape[-1])
    flat = by_position.mean(axis=1)
    if by_position.shape[1] > 1:
        flat = np.concatenate([flat, by_position.std(axis=1)], axis=1)
    return _thinned(flat, _MAX_FEATURES)


def _statistics(values: NDArray[Any]) -> list[NDArray[Any]]:
    """Sum up the positions of each image: each channel's mean and log deviation, and the channels' correlations."""
    by_position = _thinned(values.reshape(len(values), -1, values.shape[-1]), _MAX_FEATURES // 2)
    mean = by_position.mean(axis=1)
    centred = by_position - mean[:, None]
    variance = np.einsum("npc,npc->nc", centred, centred) / centred.shape[1]
    # A channel that is constant in an image has no logarithm, and no correlation.
    deviation = np.sqrt(variance + 1e-3 * variance.mean(axis=1, keepdims=True) + 1e-12)
    some = _thinned(centred, _MAX_CORRELATED) / _thinned(deviation, _MAX_CORRELATED)[:, None]
    rows, columns = (_thinned(places, _MAX_PAIRS) for places in np.triu_indices(some.shape[-1], 1))
    correlations = (some.transpose(0, 2, 1) @ some)[:, rows, columns] / some.shape[1]
    return [mean, np.log(deviation), correlations]


def _details(upright: NDArray[Any], turned: NDArray[Any]) -> list[NDArray[Any]]:
    """Make a few groups of features from a layer's activations for both views of some images."""
    if math.prod(upright.shape[1:-1]) == 1:
        return [_pooled(upright), _pooled(turned)]
    return [(one + other) / 2 for one, other in zip(_statistics(upright), _statistics(turned), strict=True)]


def _standardized(values: NDArray[np.float32], share: float) -> NDArray[np.float32]:
    """Scale a group of features in place, so that their variances sum to `share`."""
    spread = values.std(axis=0)
    values -= values.mean(axis=0)
    # A unit that hardly ever fires must not be blown up to the size of the others.
    values /= np.maximum(spread, 0.05 * spread.mean() or 1) * math.sqrt(values.shape[1] / share)
    return values


class _Gathered:
    """Features that come batch by batch. Each layer, from the last one back, has a few groups of them."""

    def __init__(self, layers: int, last_share: float) -> None:
        self._batches: list[list[list[NDArray[np.float32]]]] = [[] for _ in range(layers)]
        earlier = [(1 - last_share) / (layers - 1) for _ in range(layers - 1)]
        self._shares = [1 - sum(earlier), *earlier]

    def add(self, depth: int, groups: list[NDArray[Any]]) -> None:
        finite = (np.nan_to_num(group, posinf=0, neginf=0) for group in groups if group.size)
        self._batches[depth].append([np.asarray(group, np.float32) for group in finite])

    def joined(self) -> NDArray[np.float32]:
        """Put all side by side, standardised, and let go of the batches."""
        columns = []
        for share in self._shares:
            groups = list(zip(*self._batches.pop(0), strict=True))
            columns += [_standardized(np.concatenate(group), share / len(groups)) for group in groups]
        return np.concatenate(columns, axis=1)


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
    values, details = _Gathered(len(outputs), _LAST_SHARE), _Gathered(len(outputs), _LAST_SHARE_TO_CHECK)
    copies = []
    for place, rows in enumerate(files):
        assert isinstance(rows.samples, RowSamples)
        stack = rows.samples.columns()[image.column]
        for start in range(0, len(stack), settings.batch_size):
            report_progress("Analysing the images", len(keys) + start, total)
            batch = np.arange(start, min(start + settings.batch_size, len(stack)))
            upright = inference.run(rows.samples, batch)
            turned = inference.run(_UpsideDown(rows.samples, image.port), batch)
            with np.errstate(all="ignore"):  # The network may have diverged.
                for depth, name in enumerate(outputs):
                    values.add(depth, [_pooled(upright[name])])
                    details.add(depth, _details(upright[name], turned[name]))
        if stack.names:
            keys += (image_key(stack.name(row)) for row in range(len(stack)))
        else:  # Arrays give an item for each part.
            keys += map(partial(array_key, list(find_image_sets(locate(data)))[place]), stack.places.tolist())
        copies.append(stack.signatures())
    return ImageFeatures(keys, values.joined(), details.joined(), np.concatenate(copies))
