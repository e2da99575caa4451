"""Running an ONNX export in onnxruntime beside the engine."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ..runtime.tasks.task import Task
from .deployment import Arrays
from .onnx_out import Boundary, ImportedBoundary
from .onnx_out.outputs import Written
from .verify import BATCHES, engine_predictions, largest_difference, largest_on_batches, random_noise


def _run(session: Any, boundary: Boundary, samples: Arrays, noise: Arrays) -> Any:
    return session.run(None, samples | {boundary.noise[stream]: values for stream, values in noise.items()})


def _decides_alike(task: Task, written: Written, outputs: Arrays) -> bool:
    """Whether the file's answers are those that the task gives for the file's probabilities."""
    chosen, decided = outputs[written.decision], task.decide(outputs[written.values])
    if chosen.dtype == object:
        decided = np.array(written.facts["labels"], object)[decided]
    if (unsure := task.unsure(outputs[written.values])) is not None:
        if not np.array_equal(outputs[written.unsure], unsure):
            return False
        decided[unsure] = "" if chosen.dtype == object else False
    return np.array_equal(chosen, decided)


def _trial(session: Any, boundary: Boundary, count: int, seed: int) -> tuple[float, Arrays]:
    deployment, encoder = boundary.deployment, boundary.encoder
    assert encoder is not None
    samples, noise = encoder.samples(count, seed), random_noise(deployment, count, seed)
    feeds = encoder.engine_feeds(samples) | noise
    found = _run(session, boundary, encoder.inputs.feeds(samples), noise)
    outputs = dict(zip((output.name for output in session.get_outputs()), found, strict=True))
    for result in deployment.results:
        written = boundary.written[result.name]
        if result.task and written.decision and not _decides_alike(result.task, written, outputs):
            return math.inf, feeds
    expected = engine_predictions(deployment, feeds, count)
    given = {name: one.with_channels_last(outputs[one.values]) for name, one in boundary.written.items()}
    return largest_difference(given, expected), feeds


def _conventional_trial(session: Any, boundary: ImportedBoundary, count: int, seed: int) -> tuple[float, Arrays]:
    deployment, random = boundary.deployment, np.random.default_rng(seed)
    samples = {}
    for one in boundary.inputs.values():
        shape = one.with_batch(count)
        values = random.integers(256, size=shape) if one.dtype == "uint8" else random.uniform(0.01, 1, shape)
        samples[one.name] = np.asarray(values, one.dtype)
    noise = random_noise(deployment, count, seed)
    feeds = {port: boundary.inputs[port].inward(samples[boundary.inputs[port].name]) for port in deployment.inputs}
    feeds |= noise
    found = _run(session, boundary, samples, noise)
    expected = engine_predictions(deployment, feeds, count)
    expected = {name: one.outward(expected[name]) for name, one in boundary.outputs.items()}
    return largest_difference(dict(zip(expected, found, strict=True)), expected), feeds


def difference_from_engine(session: Any, boundary: Boundary) -> float:
    """Return the largest difference between a file and the engine. The boundary must have been written.

    `session` runs the file. Anything with the methods `run` and `get_outputs` of onnxruntime's will do.
    """
    if not isinstance(boundary, ImportedBoundary):
        return largest_on_batches(boundary.deployment, partial(_trial, session, boundary))
    ends = [*boundary.inputs.values(), *boundary.outputs.values()]
    counts = BATCHES if all(one.batch_axis is not None for one in ends) else [1]
    return largest_on_batches(boundary.deployment, partial(_conventional_trial, session, boundary), counts)
