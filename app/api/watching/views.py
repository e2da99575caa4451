"""The ways to look at one node, beyond its output for one sample."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import draws, ops
from ....engine.training import Head, Outcome
from ....nodes.data.schema import Number
from ....nodes.data.steps import FIRST_TOKEN
from ....nodes.declaration import FLAT, IMAGE
from ....nodes.document import BlockInput, port_nodes
from ....nodes.library.gated import TFT, VariableSelection, variables_of
from ....nodes.library.image_blocks import ApplyKernels
from ..diagnosing.census import main_weights
from ..evaluation import names_of
from .lens import Arrays, Lens
from .pictures import DETAIL, Picture, picture_of
from .placeholder import is_placeholder
from .trying import Sample

_GRID, _POINTS, _GALLERY, _WORDS, _MATRIX_SIDE = 48, 300, 8, 80, 256


View = Callable[[Sample], Picture]


def _some(lens: Lens, count: int) -> Arrays:
    samples = lens.rig.data.validation
    return samples.take(draws.permutation(0, "watching", len(samples))[:count])


def _classes(lens: Lens, batch: Arrays) -> tuple[NDArray[Any], tuple[str, ...]]:
    target = lens.rig.data.schema.targets[0]
    plain = target.labels and not target.shape
    return (batch[target.port], names_of(target)) if plain else (np.zeros(len(batch[target.port])), ())


def _flattest(rows: NDArray[Any]) -> NDArray[Any]:
    """The first two principal components, turned the same way each time so that the map does not jump."""
    centred = np.pad(rows - rows.mean(axis=0), ((0, 0), (0, max(0, 2 - rows.shape[1])))).astype(float)
    directions = np.column_stack([np.ones(centred.shape[1]), np.cos(np.arange(centred.shape[1]))])
    for _ in range(20):
        directions, upper = np.linalg.qr(np.einsum("ij,ik->jk", centred, np.einsum("ij,jk->ik", centred, directions)))
        directions *= np.where(np.diag(upper) < 0, -1, 1)
    return np.asarray(centred @ directions)


def _sample_map(lens: Lens, path: str, sample: Sample) -> Picture:
    batch = _some(lens, _POINTS)
    values, (classes, names) = lens.value(lens.output(path), batch), _classes(lens, batch)
    note = f"PCA of {len(values)} validation samples"
    return Picture("points", np.column_stack([_flattest(values), classes]), 2, names, note=note)


def _token_map(lens: Lens, path: str, sample: Sample) -> Picture:
    wire = lens.rig.analysis.type_on(lens.nodes[path].wires[0])
    assert wire and wire.field and wire.field.tokens
    words, table = wire.field.tokens.vocabulary[:_WORDS], lens.weights(lens.nodes[path].states[0].name)
    places = _flattest(table[FIRST_TOKEN : FIRST_TOKEN + len(words)])
    note = f"PCA of the embeddings of the {len(words)} most frequent tokens"
    return Picture("points", np.column_stack([places, np.zeros(len(words))]), 2, labels=words, note=note)


def _corners(points: NDArray[Any]) -> NDArray[Any]:
    return np.array([points.min(axis=0) - 0.3, points.max(axis=0) + 0.3])


def _plane(lens: Lens) -> tuple[Arrays, NDArray[Any]]:
    """A batch that covers the plane of the two inputs row by row, and validation points within it."""
    port, some = lens.rig.data.schema.inputs[0].port, _some(lens, _POINTS)
    low, high = _corners(some[port])
    down, across = (np.indices((_GRID, _GRID)).reshape(2, -1) + 0.5) / _GRID
    grid = {name: np.repeat(values[:1], _GRID**2, axis=0) for name, values in some.items()}
    grid[port] = (low + np.column_stack([across, 1 - down]) * (high - low)).astype(some[port].dtype)
    return grid, np.column_stack([(some[port] - low) / (high - low), _classes(lens, some)[0]])


def _boundary(lens: Lens, head: Head, sample: Sample) -> Picture:
    (grid, points), schema = _plane(lens), lens.rig.data.schema
    values = lens.value(lens.network.values[head.name]["prediction"], grid)
    threshold = None
    if head.kind == "numbers":
        values = head.point(Outcome(head, values, values).bands)[:, :1]
    elif head.kind == "classes" and len(head.shares) == 2:
        threshold = head.threshold if head.positive == 1 else 1 - head.threshold
    field, names = schema.inputs[0], names_of(lens.network.targets[head.name])
    low, high = corners = _corners(_some(lens, _POINTS)[field.port])
    x, y = ((sample.batch[field.port][0] - low) / (high - low)).tolist()
    if len(numbers := [step for step in field.steps if isinstance(step, Number)]) == 2:
        corners = corners * [step.scale for step in numbers] + [step.mean for step in numbers]
    across, up = field.feature_names
    return Picture(
        "boundary",
        values.reshape(_GRID, _GRID, -1),
        0,
        names,
        beneath=points,
        axes=(across, up),
        quantity=lens.network.targets[head.name].column,
        threshold=threshold,
        spans=tuple((first, last) for first, last in corners.T.tolist()),
        probe=(x, y),
    )


def _over_the_plane(lens: Lens, path: str, sample: Sample) -> Picture:
    values = lens.value(lens.output(path), _plane(lens)[0]).reshape(_GRID, _GRID, -1)
    return Picture("maps", values, values.shape[2], note="each unit over the plane of the inputs").within(DETAIL)


def _port(lens: Lens, path: str, port: str, sample: Sample) -> Picture:
    wire = lens.nodes[path].outputs[port]
    return picture_of(wire, lens.value(lens.network.values[path][port], sample.batch)[0]).within(DETAIL)


def _attention(lens: Lens, path: str, sample: Sample) -> Picture:
    weights, words = np.atleast_2d(lens.value(lens.network.values[path]["map"], sample.batch)[0]), sample.words
    signal = lens.nodes[path].fragment.signals["map"]
    if signal.lengths is not None:
        weights = weights[: lens.value(lens.network.values[path]["map:lengths"], sample.batch)[0]]
    used = int(np.flatnonzero(weights.any(axis=0)).max(initial=0)) + 1
    weights = weights[:, : used if words else None]
    names, labels = (words if len(words) == count else () for count in weights.shape[::-1])
    shown, note = weights[:_MATRIX_SIDE, :_MATRIX_SIDE], "each row looks at the columns"
    return Picture("matrix", shown, 0, names[:_MATRIX_SIDE], labels[:_MATRIX_SIDE], note=note, unknown=sample.unknown)


def _selection(lens: Lens, path: str, sample: Sample) -> Picture:
    weights = lens.value(lens.network.values[path]["weights"], sample.batch)[0]
    wire = lens.type(f"{path}/{port_nodes(lens.rig.analysis.bodies[path], BlockInput)[0]}")
    note = "the mean over the steps" * (weights.ndim > 1)
    return Picture(
        "shares", weights.reshape(-1, weights.shape[-1]).mean(axis=0), 0, tuple(variables_of(wire)), note=note
    )


def _kernels(lens: Lens, path: str, sample: Sample) -> Picture:
    node = lens.nodes[path]
    assert isinstance(node.settings, ApplyKernels)
    given, made = (
        lens.value(lens.network.values[wire.source][wire.source_port], sample.batch)[0] for wire in node.wires
    )
    row, column = (min(int(share * size), size - 1) for share, size in zip(sample.pixel, made.shape, strict=False))
    kernels = made[row, column].reshape(-1, *node.settings.kernel, 1)[:16]
    beneath = np.abs(given).mean(axis=2)
    labels = tuple(f"Group {group + 1}" for group in range(len(kernels)))
    note = f"Kernels at row {row + 1}, column {column + 1}"
    # The input is shown at the kernels' positions, of which a stride leaves fewer than it has pixels.
    beneath = beneath[:: node.settings.stride[0], :: node.settings.stride[1]][: len(made), : made.shape[1]]
    return Picture(
        "kernels", kernels, 0, labels=labels, beneath=beneath, note=note, quantity="Weight", pixel=(row, column)
    )


def _reconstructions(lens: Lens, path: str, port: str, sample: Sample) -> Picture:
    batch = _some(lens, _GALLERY)
    return Picture(
        "gallery",
        np.stack([batch[port], lens.value(lens.output(path), batch)]),
        0,
        labels=("Original", "Reconstruction"),
    )


def _generated(lens: Lens, path: str, code: str | None, sample: Sample) -> Picture:
    """From the graph's own noise or, in place of the mean that the node `code` holds near 0, from normal draws."""
    batch, graph = _some(lens, 3 * _GALLERY), lens.network.graph.selecting({"": lens.output(path)})
    if is_placeholder(lens.rig.data):
        batch = {port: np.repeat(values, 3 * _GALLERY, axis=0) for port, values in batch.items()}
    if code:
        wire = lens.nodes[code].wires[0]
        mean, count = lens.network.values[wire.source][wire.source_port], len(next(iter(batch.values())))
        batch[":code"] = draws.normal(0, "code", mean.type.size(count)).reshape(mean.type.bound(count))
    images = lens.run(
        ("generated", path), lambda: graph.fed(mean, ops.Input(":code", mean.type)) if code else graph, batch
    )[""]
    return Picture("image", images, 0, note="from random codes")


def image_port(lens: Lens, path: str) -> str | None:
    """The data's port whose images this node's output is shaped like, if it can be shown as one."""
    wire, inputs = lens.type(path), lens.rig.data.schema.inputs
    if wire.axes != IMAGE or wire.shape[2] not in (1, 3) or any(head.pixels for head in lens.network.heads):
        return None
    return next((field.port for field in inputs if field.pixels and field.shape == wire.shape), None)


def views_of(lens: Lens, path: str | None) -> dict[str, View | None]:
    """By title, the most telling first. None is the node's plain output."""
    inputs, head = lens.rig.data.schema.inputs, lens.network.head(lens.network.main_head)
    has_rows = not is_placeholder(lens.rig.data)
    planar = has_rows and [field.shape for field in inputs] == [(2,)] and not inputs[0].tokens
    whole: dict[str, View | None] = {"Boundary": partial(_boundary, lens, head)} if planar and head else {}
    if path is None or path not in lens.nodes:
        return whole
    node, wire, data = lens.nodes[path], lens.type(path), lens.rig.analysis.data_node
    within = [name for name in lens.nodes if name == path or name.startswith(f"{path}/")]
    views: dict[str, View | None] = {}
    if (port := image_port(lens, path)) and any(lens.nodes[name].states for name in lens.upstream(path)):
        from_data = data in lens.upstream(path)
        views |= {"Reconstructions": partial(_reconstructions, lens, path, port)} if from_data and has_rows else {}
        codes = [name for name in lens.rig.analysis.losses if lens.nodes[name].settings.name == "normal_kl"]
        codes = [name for name in codes if lens.nodes[name].wires[0].source in lens.upstream(path)]
        if codes or not from_data:
            views["Generated"] = partial(_generated, lens, path, codes[0] if codes else None)
    if isinstance(node.settings, VariableSelection | TFT) and "weights" in node.outputs:
        views["Variable weights"] = partial(_selection, lens, path)
    if attending := [name for name in within if "map" in lens.nodes[name].outputs]:
        views["Attention"] = partial(_attention, lens, path if path in attending else attending[0])
    views["Output"] = None
    if applying := [
        name
        for name in within
        if isinstance(lens.nodes[name].settings, ApplyKernels) and not lens.nodes[name].settings.bypass
    ]:
        views["Kernels"] = partial(_kernels, lens, applying[0])
    for other in list(node.outputs)[1:]:
        if other not in ("map", "weights") and path != data:
            views[other.replace("_", " ").capitalize()] = partial(_port, lens, path, other)
    if node.settings.name == "embedding" and node.states:
        views["Tokens in 2-D"] = partial(_token_map, lens, path)
    if has_rows and wire.axes == FLAT and wire.tensor.dtype == "float" and node.outputs:
        views |= {"Over the plane": partial(_over_the_plane, lens, path)} if planar else {}
        views["Samples in 2-D"] = partial(_sample_map, lens, path)
    return whole | views if path == data or not node.outputs else views | whole


def weights_picture(lens: Lens, path: str) -> Picture | None:
    """Filters as tiles, and so the matrix of a layer that reads an image's pixels. Any other as it is."""
    if not (name := main_weights(lens.rig, path)):
        return None
    values, local = lens.weights(name), name.removeprefix(f"{path}/")
    note = f"{local}, {'×'.join(map(str, values.shape))}"
    images = [field.shape for field in lens.rig.data.schema.inputs if field.pixels]
    before = (other for other in lens.upstream(name.rpartition("/")[0]) if other != name.rpartition("/")[0])
    if (
        values.ndim == 2
        and images
        and len(values) == math.prod(images[0])
        and not any(lens.nodes[other].states for other in before)
    ):
        values = values.reshape(*images[0], -1)
    if values.ndim == 4:
        tiles = np.moveaxis(values, 3, 0)
        if tiles.shape[3] not in (1, 3):
            tiles, note = (
                np.moveaxis(tiles[:8, ..., :16], 3, 1).reshape(-1, *tiles.shape[1:3], 1),
                f"{note}, the first few",
            )
        return Picture("filters", tiles[:128], 0, note=note, quantity="Weight")
    if values.ndim == 1:
        return Picture("bars", values[: DETAIL["bars"]], 0, note=note)
    matrix = values.reshape(-1, values.shape[-1]).T
    down, across = (-(-side // _MATRIX_SIDE) for side in matrix.shape)
    return Picture("matrix", matrix[::down, ::across], 0, note=f"{note}, a row for each unit")
