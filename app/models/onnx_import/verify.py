"""Running an imported network beside its original."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ....nodes.exchange import deploy
from ....nodes.exchange.deployment import Arrays
from ....nodes.exchange.onnx_in import Conversion, OnnxFile, fixed_batch
from ....nodes.exchange.onnx_session import open_session
from ....nodes.exchange.verify import engine_predictions, largest_difference
from ....nodes.lowering import analyze_fitted
from ....nodes.runtime.columns import row_count
from ....nodes.storage.limits import MAX_SAMPLE_VALUES
from ..model_file import TrainedModel

Runner = Callable[[Arrays], list[Any]]

_FREE_BATCH = 2
"""Enough to show a network that mixes its samples."""


class Unchecked(Exception):
    """The original cannot be run, for this reason."""


def _runner(original: OnnxFile) -> Runner:
    try:
        session = open_session(original.model.SerializeToString())
    except ImportError as error:
        raise Unchecked(f"onnxruntime cannot be loaded ({error}). Install it with: pip install onnxruntime") from None
    except Exception as error:
        raise Unchecked(f"onnxruntime does not load the original ({str(error)[:200].strip()}).") from None

    def run(feeds: Arrays) -> list[Any]:
        try:
            return list(session.run(None, feeds))
        except Exception as error:
            raise Unchecked(f"onnxruntime cannot run the original ({str(error)[:200].strip()}).") from None

    return run


def as_original(conversion: Conversion, model: TrainedModel, feeds: Arrays) -> Arrays:
    """Compute the engine's outputs, with those and the inputs named and laid out as the original has them."""
    deployment = deploy(analyze_fitted(model.graph, model.schema, training=False), model.schema, model.weights)
    ours = {port: one.inward(feeds[one.name]).astype(np.float64) for port, one in conversion.inputs.items()}
    count = row_count(ours)
    with np.errstate(all="ignore"):
        found = engine_predictions(deployment, {port: ours[port] for port in deployment.inputs}, count)
    return {one.name: one.outward(found[node]) for node, one in conversion.outputs.items()}


def _difference(run: Runner, original: OnnxFile, conversion: Conversion, model: TrainedModel, count: int) -> float:
    if count > _FREE_BATCH and any(
        count * math.prod(one.sizes) > MAX_SAMPLE_VALUES for one in conversion.inputs.values()
    ):
        raise Unchecked(f"Its fixed batch of {count:,} is too large to run.")
    random = np.random.default_rng(0)
    # Roots and logarithms need the second kind.
    for draw in (random.standard_normal, lambda shape: random.uniform(0.1, 1, shape)):
        feeds = {
            one.name: np.asarray((random.integers(256, size=shape) if one.dtype == "uint8" else draw(shape)), one.dtype)
            for one in conversion.inputs.values()
            for shape in [one.with_batch(count)]
        }
        theirs = [np.asarray(values, np.float64) for values in run(feeds)]
        if all(np.isfinite(values).all() for values in theirs):
            break
    expected = dict(zip((value.name for value in original.model.graph.output), theirs, strict=True))
    found = as_original(conversion, model, feeds)
    # An original with a batch of 1 may have squeezed that axis away.
    found = {
        name: values.reshape(expected[name].shape) if values.shape == (1, *expected[name].shape) else values
        for name, values in found.items()
    }
    return largest_difference(found, expected)


def difference_from(original: OnnxFile, conversion: Conversion, model: TrainedModel) -> float:
    """Return the largest difference from the original on random input, relative to each output's scale."""
    compare = partial(_difference, _runner(original), original, conversion, model)
    if count := fixed_batch(original):
        return compare(count)
    try:
        return compare(_FREE_BATCH)
    except Unchecked:  # Many files declare a free batch, and have a 1 in a Reshape.
        return compare(1)
