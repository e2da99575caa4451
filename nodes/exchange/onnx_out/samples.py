"""Made-up raw inputs for an ONNX file, and what the engine is fed for the same."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.schema import Schema
from ..deployment import Arrays
from .encoding import RawInput


def raw_samples(inputs: Sequence[RawInput], schema: Schema, count: int, seed: int = 0) -> Arrays:
    """Make `count` random samples for an ONNX file's inputs, with blanks and unknown categories among them."""
    random, samples = np.random.default_rng([count, seed]), Arrays()
    targets = {step.column for field in schema.targets for step in field.steps}
    for raw in inputs:
        shape = count, *raw.shape[1:]
        if raw.form is None:  # The flags of the steps that were filled in.
            samples[raw.name] = random.random(shape) < 0.2
        elif raw.role == "deviation":
            samples[raw.name] = random.uniform(0, 8 * raw.form.step.scale, shape)
        else:
            samples[raw.name] = raw.form.sample(shape, random, may_be_blank=raw.form.step.column not in targets)
    return samples


def _window_feeds(inputs: Sequence[RawInput], schema: Schema, samples: Arrays, parts: dict[str, list[Any]]) -> Arrays:
    """What a series' targets add to the encoded columns."""
    timeline, steps = schema.timeline, [step for step in schema.targets[0].steps if isinstance(step, ScaledNumber)]
    assert timeline is not None

    def given(role: str) -> Any:
        found = [samples[raw.name] for raw in inputs if raw.role == role and (not raw.form or raw.form.step in steps)]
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
    """Encode raw samples as the engine takes them, by port."""
    parts: dict[str, list[Any]] = {}
    for raw in inputs:
        if raw.form and raw.role == "column" and not (schema.timeline and raw.form.step in schema.targets[0].steps):
            parts.setdefault(raw.port, []).append(raw.form.encoded(samples[raw.name]))
    feeds = _window_feeds(inputs, schema, samples, parts) if schema.timeline else {}
    feeds |= {port: np.concatenate(some, axis=-1) for port, some in parts.items()}
    for field in schema.inputs:
        if field.has_lengths and field.port in feeds:
            feeds[f"{field.port}:lengths"] = field.input_steps[0].lengths(feeds[field.port])
    return feeds
