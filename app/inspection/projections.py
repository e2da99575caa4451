"""Views in two dimensions: the plane of two inputs, and the PCA of samples and tokens."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...nodes.runtime.inputs.numbers import ScaledNumber
from ...nodes.runtime.inputs.text import FIRST_TOKEN, Tokens
from ...nodes.runtime.tasks.task import Task, names_of
from .examples import first_examples, token_examples
from .pictures import NO_CLASS, Picture
from .probe import ActivationProbe, Arrays
from .try_it import EncodedSample

_GRID, _POINTS, _WORDS = 48, 300, 80


def _classes(probe: ActivationProbe, batch: Arrays) -> tuple[NDArray[Any], tuple[str, ...]]:
    target = probe.schema.targets[0]
    return (batch[target.port], names_of(target)) if target.row_labels else (np.zeros(len(batch[target.port])), ())


def _principal_components(rows: NDArray[Any], others: NDArray[Any]) -> tuple[NDArray[Any], tuple[str, str]]:
    """Project the rows, and then the others, on the rows' first two principal components. Also gives the axes' titles.

    Power iteration from a fixed start turns them the same way each time, so that a live chart does not jump.
    """
    both = np.concatenate([rows, others]).astype(float) - rows.mean(axis=0)
    both = np.pad(both, ((0, 0), (0, max(0, 2 - rows.shape[1]))))
    centred = both[: len(rows)]
    directions = np.column_stack([np.ones(centred.shape[1]), np.cos(np.arange(centred.shape[1]))])
    for _ in range(20):
        directions, upper = np.linalg.qr(np.einsum("ij,ik->jk", centred, np.einsum("ij,jk->ik", centred, directions)))
        directions *= np.where(np.diag(upper) < 0, -1, 1)
    places = both @ directions
    first, second = np.square(places[: len(rows)]).sum(axis=0) / (np.square(centred).sum() or 1)
    return places, (f"PC 1 ({100 * first:.0f} % of variance)", f"PC 2 ({100 * second:.0f} %)")


def sample_map(probe: ActivationProbe, path: str, sample: EncodedSample) -> Picture:
    """Picture the PCA of a node's output for some validation samples, with the watched one among them."""
    batch, output = probe.first_samples(_POINTS), probe.output(path)
    places, axes = _principal_components(probe.value(output, batch), probe.value(output, sample.batch))
    classes, names = _classes(probe, batch)
    x, y = places[-1].tolist()
    points, examples = np.column_stack([places[:-1], classes]), first_examples(probe, _POINTS)
    note = f"PCA of {len(points)} validation samples"
    return Picture("points", points, 2, names, note=note, probe=(x, y), axes=axes, examples=examples)


def token_map(probe: ActivationProbe, path: str, sample: EncodedSample) -> Picture:
    """Picture the PCA of an embedding's most frequent tokens."""
    wire = probe.setup.analysis.type_on(probe.nodes[path].wires[0])
    assert wire and wire.field and isinstance(wire.field.tokens, Tokens)
    words, table = wire.field.tokens.vocabulary[:_WORDS], probe.weights(probe.nodes[path].states[0].name)
    places, axes = _principal_components(table[FIRST_TOKEN : FIRST_TOKEN + len(words)], table[:0])
    examples = token_examples(probe, wire.field, len(words)) if probe.has_data else ()
    points, note = np.column_stack([places, np.zeros(len(words))]), f"PCA of the {len(words)} most frequent tokens"
    return Picture("points", points, 2, labels=words, note=note, axes=axes, examples=examples)


def _corners(points: NDArray[Any]) -> NDArray[Any]:
    return np.array([points.min(axis=0) - 0.3, points.max(axis=0) + 0.3])


def _grid(probe: ActivationProbe, some: Arrays) -> Arrays:
    """A batch that covers the plane around some samples, row by row from the top."""
    port = probe.schema.inputs[0].port
    low, high = _corners(some[port])
    down, across = (np.indices((_GRID, _GRID)).reshape(2, -1) + 0.5) / _GRID
    grid = {name: np.repeat(values[:1], _GRID**2, axis=0) for name, values in some.items()}
    grid[port] = (low + np.column_stack([across, 1 - down]) * (high - low)).astype(some[port].dtype)
    return grid


def boundary(probe: ActivationProbe, task: Task, sample: EncodedSample) -> Picture:
    """Picture the prediction over the plane of two inputs, with some validation samples on it."""
    some, field = probe.first_samples(_POINTS), probe.schema.inputs[0]
    target = probe.network.targets[task.name]
    values = task.main_values(probe.value(probe.network.values[task.name]["prediction"], _grid(probe, some)))
    threshold = None
    if decision := task.decision(names_of(target)):
        threshold = decision["threshold"] if task.positive_class == 1 else 1 - decision["threshold"]
    low, high = corners = _corners(some[field.port])
    x, y = ((sample.batch[field.port][0] - low) / (high - low)).tolist()
    numbers = [step for step in field.steps if isinstance(step, ScaledNumber)]
    if len(numbers) == 2:
        corners = corners * [step.scale for step in numbers] + [step.mean for step in numbers]
    across, up = field.feature_names
    classes, names = _classes(probe, some)
    point_classes = classes if names else np.full(len(classes), NO_CLASS)
    return Picture(
        "boundary",
        values.reshape(_GRID, _GRID, -1),
        0,
        names_of(target) if task.gives_probabilities else (),
        beneath=np.column_stack([(some[field.port] - low) / (high - low), point_classes]),
        spans=tuple((first, last) for first, last in corners.T.tolist()),
        probe=(x, y),
        axes=(across, up),
        quantity=target.column,
        threshold=threshold,
        examples=first_examples(probe, _POINTS),
    )


def over_the_plane(probe: ActivationProbe, path: str, sample: EncodedSample) -> Picture:
    """Picture each of a node's units over the plane of two inputs."""
    values = probe.value(probe.output(path), _grid(probe, probe.first_samples(_POINTS))).reshape(_GRID, _GRID, -1)
    across, up = probe.schema.inputs[0].feature_names
    names = tuple(f"Unit {unit + 1}" for unit in range(values.shape[2]))
    return Picture("maps", values, len(names), names, note=f"Each unit's activation, with {across} across and {up} up")
