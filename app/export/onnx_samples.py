"""Made-up raw inputs for an ONNX file, and what the engine is fed for the same."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...nodes.exchange.deployment import Arrays
from ...nodes.exchange.onnx_out.encoding import RawInput
from ...nodes.runtime.columns import Categorical
from ...nodes.runtime.encoding import encode
from ...nodes.runtime.inputs.categories import OneHot
from ...nodes.runtime.inputs.dates import Date
from ...nodes.runtime.inputs.images import Pixels
from ...nodes.runtime.inputs.numbers import Number
from ...nodes.runtime.inputs.series import Calendar
from ...nodes.runtime.inputs.text import Tokens, sequence_lengths
from ...nodes.runtime.schema import Schema


def _made_up(raw: RawInput, count: int, random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
    shape, step = (count, *raw.shape[1:]), raw.step
    if raw.role == "filled":
        return np.asarray(random.random(shape) < 0.2)
    match step:
        case OneHot():
            return np.asarray(random.choice(np.array([*step.categories, "", "never seen"], object), shape))
        case Pixels():
            return random.normal(step.mean, step.scale, shape).astype(np.float32)
        case Tokens():
            within = np.arange(step.length) < random.integers(0, step.length + 1, (count, 1))
            return np.asarray(random.integers(1, step.size, shape) * within)
        case Calendar():
            return random.uniform(1e9, 2e9, shape).round()
    assert isinstance(step, Number | Date)
    if raw.role == "deviation":
        return random.uniform(0, 8 * step.scale, shape)
    return np.where(may_be_blank & (random.random(shape) < 0.15), np.nan, random.normal(step.mean, step.scale, shape))


def raw_samples(inputs: Sequence[RawInput], schema: Schema, count: int, seed: int = 0) -> Arrays:
    """With blanks and unknown categories among them."""
    random, targets = (
        np.random.default_rng([count, seed]),
        {step.column for one in schema.targets for step in one.steps},
    )
    return {raw.name: _made_up(raw, count, random, not raw.step or raw.step.column not in targets) for raw in inputs}


def _encoded(raw: RawInput, values: NDArray[Any]) -> NDArray[Any]:
    assert raw.step is not None
    if isinstance(raw.step, Tokens):
        return values.astype(np.int32)
    whole = isinstance(raw.step, Pixels)
    column = values if whole else Categorical.of(values.flat) if values.dtype == object else values.reshape(-1)
    found = encode([raw.step], {raw.step.column: column}, np.float64)
    return found if whole else found.reshape(*values.shape, -1)


def _window_feeds(inputs: Sequence[RawInput], schema: Schema, samples: Arrays, parts: dict[str, list[Any]]) -> Arrays:
    """What a series' targets add to the encoded columns."""
    timeline, steps = schema.timeline, [step for step in schema.targets[0].steps if isinstance(step, Number)]
    assert timeline is not None

    def given(role: str) -> Any:
        found = [samples[raw.name] for raw in inputs if raw.role == role and (raw.step in steps or not raw.step)]
        return np.stack(found, -1) if found else None

    if (past := given("column")) is None:
        return {}
    level, spread = (np.tile([getattr(step, name) for step in steps], (len(past), 1, 1)) for name in ("mean", "scale"))
    if timeline.scaling == "window":
        level = past.mean(axis=1, keepdims=True)
        spread = np.maximum(past.std(axis=1, keepdims=True), given("deviation")[:, None] / 4)
    leads = np.tile(np.arange(timeline.horizon)[:, None] / timeline.horizon, (len(past), 1, 1))
    naive = [] if given("season") is None else [(given("season") - level) / spread]
    future = next(field for field in schema.inputs if field.port == "future")
    flags = [] if given("filled") is None else [given("filled")]
    parts["past"] = [(past - level) / spread, *parts.get("past", ()), *flags]
    parts["future"] = [*parts.get("future", ()), leads, *naive[: len(future.derived) - 1]]
    return {"target:level": level, "target:spread": spread} | ({"target:naive": naive[0]} if naive else {})


def engine_feeds(inputs: Sequence[RawInput], schema: Schema, samples: Arrays) -> Arrays:
    parts: dict[str, list[Any]] = {}
    for raw in inputs:
        if raw.role == "column" and not (schema.timeline and raw.step in schema.targets[0].steps):
            parts.setdefault(raw.port, []).append(_encoded(raw, samples[raw.name]))
    feeds = _window_feeds(inputs, schema, samples, parts) if schema.timeline else {}
    feeds |= {port: np.concatenate(some, axis=-1) for port, some in parts.items()}
    return feeds | {f"{port}:lengths": sequence_lengths(ids) for port, ids in feeds.items() if ids.dtype.kind == "i"}
