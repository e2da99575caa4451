"""Writing an ONNX file, and running it in onnxruntime beside the engine."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.data.sources.described import DescribedSource
from ...nodes.exchange.deployment import Arrays
from ...nodes.exchange.onnx_out import Boundary, ImportedBoundary, onnx_model
from ...nodes.exchange.onnx_out.outputs import Written
from ...nodes.exchange.onnx_session import open_session
from ...nodes.exchange.verify import (
    BATCHES,
    engine_predictions,
    largest_difference,
    largest_on_batches,
    random_noise,
)
from ...nodes.runtime.tasks.task import Task
from .request import ExportCheck, ExportRequest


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
    found = _run(session, boundary, samples, noise)
    outputs = dict(zip((output.name for output in session.get_outputs()), found, strict=True))
    for result in deployment.results:
        written = boundary.written[result.name]
        if result.task and written.decision and not _decides_alike(result.task, written, outputs):
            return math.inf, feeds
    expected = engine_predictions(deployment, feeds, count)
    return largest_difference({name: outputs[one.values] for name, one in boundary.written.items()}, expected), feeds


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


def _check_conventional(session: Any, boundary: ImportedBoundary) -> ExportCheck:
    ends = [*boundary.inputs.values(), *boundary.outputs.values()]
    counts = BATCHES if all(one.batch_axis is not None for one in ends) else [1]
    difference = largest_on_batches(boundary.deployment, partial(_conventional_trial, session, boundary), counts)
    is_half = any(one.dtype == "float16" for one in boundary.outputs.values())
    return ExportCheck(difference, rounding=float(np.finfo(np.float16).eps) if is_half else 0.0)


def write(request: ExportRequest, path: Path) -> ExportCheck:
    """Write the ONNX file, and compare onnxruntime's outputs with the engine's."""
    is_imported = isinstance(request.deployment.analysis.source, DescribedSource)
    boundary = (ImportedBoundary if is_imported else Boundary)(request.deployment)
    path.write_bytes(onnx_model(boundary, request.title).SerializeToString())
    try:
        session = open_session(path)
        if isinstance(boundary, ImportedBoundary):
            return _check_conventional(session, boundary)
        return ExportCheck(largest_on_batches(request.deployment, partial(_trial, session, boundary)))
    except ImportError as error:
        return ExportCheck(
            unchecked=f"onnxruntime cannot be loaded ({error}). Install it with: pip install onnxruntime"
        )
    except Exception as error:
        if not type(error).__module__.startswith("onnxruntime"):
            raise
        raise GradwireError(
            f"onnxruntime cannot run the export ({error}), so nothing was written. Try another format, and report "
            "this with the graph."
        ) from None
