"""The engine's side of an export's check."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.backends import Precision, open_backend
from ...engine.compiler import Program, prune
from ...engine.graph import TensorGraph, Value, ops
from . import Deployment
from .deployment import Arrays

BATCHES = 1, 7
TOLERANCE = 1e-4


def random_feeds(deployment: Deployment, count: int, seed: int = 0) -> Arrays:
    """Make random encoded samples by port, and noise by stream. A model carries no data to check it on."""
    random, feeds = np.random.default_rng(seed), {}
    fields = {field.port: field for field in deployment.schema.fields} if deployment.schema else {}
    for name, kind in deployment.inputs.items():
        (port, _, extra), shape = name.partition(":"), kind.bound(count)
        field = fields.get(port)
        if extra == "lengths":
            steps = field.shape[0] if field and field.shape else 1
            if port in deployment.inputs:
                steps = deployment.inputs[port].shape[1]
            feeds[name] = random.integers(1, steps + 1, shape).astype(np.int32)
        elif kind.dtype == "int":
            low, high = 0, 2
            if field and field.tokens:
                low, high = 1, field.tokens.size
            elif field and field.category_index:
                high = field.category_index.size
            elif field and field.labels:
                high = len(field.labels.classes)
            feeds[name] = random.integers(low, high, shape).astype(np.int32)
        else:
            values = random.uniform(0.5, 2, shape) if extra in ("spread", "weights") else random.normal(size=shape)
            feeds[name] = values.astype(np.float32)
    for port, field in fields.items():
        if field.tokens and port in feeds and f"{port}:lengths" in feeds:
            feeds[port][np.arange(field.tokens.length) >= feeds[f"{port}:lengths"][:, None]] = field.tokens.padding
    return feeds | random_noise(deployment, count, seed)


def random_noise(deployment: Deployment, count: int, seed: int = 0) -> Arrays:
    """Make random values for each of a network's draws, by stream."""
    random, noise = np.random.default_rng([seed, 1]), {}
    for stream, call in deployment.draws.items():
        shape = call.output.type.bound(count)
        values = random.normal(size=shape) if isinstance(call.op, ops.Normal) else random.uniform(1e-6, 1 - 1e-6, shape)
        if isinstance(call.op, ops.DropoutMask):
            values = (values >= call.op.rate) / (1 - call.op.rate)
        noise[stream] = values.astype(np.float32)
    return noise


def with_fed_noise(tensors: TensorGraph) -> TensorGraph:
    """Copy a tensor graph with an input, named by its stream, in place of each random draw."""
    graph, copies = TensorGraph(), dict[Value, Value]()
    for call in tensors.calls:
        if isinstance(call.op, ops.Draw):
            copies[call.output] = graph.leaf(ops.Input(call.op.stream, call.output.type))
        else:
            graph.copy_call(call, copies)
    return prune(graph.copy_outputs(tensors.outputs, copies))


def engine_outputs(
    deployment: Deployment, feeds: Mapping[str, NDArray[Any]], count: int, precision: Precision = "float64"
) -> Arrays:
    """Compute the tensor graph's outputs with the reference kernels. In float64, their own rounding does not count."""
    state = {name: np.array(values, precision) for name, values in deployment.weights.items()}
    backend = open_backend("numpy", precision)
    program = Program(with_fed_noise(deployment.tensors), count, backend, state)
    with backend.running():
        program.run(feeds)
    return program.results()


def engine_predictions(deployment: Deployment, feeds: Mapping[str, NDArray[Any]], count: int) -> Arrays:
    """Compute each result as `Model.predict` gives it: probabilities, or numbers in the target's units."""
    outputs, found = engine_outputs(deployment, feeds, count), {}
    for result in deployment.results:
        values = outputs[result.name]
        if result.task:
            values = result.task.decode(values, *(outputs[name] for name in result.scaling))
        found[result.name] = values
    return found


def difference_on_stable_samples(
    deployment: Deployment, count: int, trial: Callable[[int], tuple[float, Arrays]]
) -> float:
    """Return the difference that `trial` finds on samples where the network is numerically stable.

    `trial` takes a seed, and returns a difference and the engine's feeds. A deep network can blow rounding up on a
    random sample. If the engine's own float32 strays there, the sample says nothing about the export, and the next seed
    is tried.
    """
    for seed in range(8):
        difference, feeds = trial(seed)
        if difference <= TOLERANCE:
            break
        rough, exact = engine_outputs(deployment, feeds, count, "float32"), engine_outputs(deployment, feeds, count)
        if largest_difference(rough, exact) < TOLERANCE / 10:
            break
    return difference


def largest_on_batches(
    deployment: Deployment, trial: Callable[[int, int], tuple[float, Arrays]], counts: Sequence[int] = BATCHES
) -> float:
    """Return the largest such difference over batches of these sizes. `trial` takes a size and a seed."""
    return max(difference_on_stable_samples(deployment, count, partial(trial, count)) for count in counts)


def largest_difference(found: Mapping[str, NDArray[Any]], expected: Mapping[str, NDArray[Any]]) -> float:
    """Return the largest difference, relative to the largest value of each expected array.

    Another shape or a stray NaN counts as infinite.
    """
    worst = 0.0
    for name, wanted in expected.items():
        given, finite = np.asarray(found[name], np.float64), np.isfinite(wanted)
        if given.shape != wanted.shape or not np.array_equal(np.isfinite(given), finite):
            return math.inf
        scale = float(np.abs(wanted[finite]).max(initial=0)) or 1.0
        worst = max(worst, float(np.abs(given[finite] - wanted[finite]).max(initial=0)) / scale)
    return worst
