"""What a series' windows add to the inputs of an ONNX file."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import BATCH
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.inputs.series import FILLED, REPEAT, TIME
from ...runtime.sample_kinds.series import SeriesKind
from ...runtime.schema import Field
from ...runtime.steps import Step
from ..deployment import Arrays, Unexportable
from .encoding import Encoder, FileMetadata
from .input_forms import joined, without_blanks
from .inputs import RawInput


class SeriesEncoder(Encoder[SeriesKind]):
    """Also writes what a series' windows add to their columns: the targets' scaling, the flags and the leads."""

    def _input_name(self, field: Field, step: Step) -> str:
        return f"{field.port}/{'time' if step.column == TIME else step.column}"

    def _group(self, field: Field) -> str:
        return field.port

    def _number(self, values: object) -> str:
        return self._graph.constant(values, self.inputs.precision)

    @property
    def _targets(self) -> list[ScaledNumber]:
        return [step for step in self._fields["target"].steps if isinstance(step, ScaledNumber)]

    def _by_target(self, raw: RawInput, about: str) -> str:
        """An input for each of a series' targets, side by side."""
        parts = []
        for step in self._targets:
            own = replace(raw, name=f"{raw.name}/{step.column}", form=self.inputs.form(step))
            parts.append(self.inputs.add_feature(own, np.float64, about))
        return joined(self._graph, parts)

    @cached_property
    def _window(self) -> tuple[str, str, str]:
        """The targets' past in their own units, with the level and the spread that they are scaled by."""
        graph, timeline = self._graph, self._kind.timeline
        about = "The target's last values, oldest first. Fill a gap with the value before it."
        past = self._by_target(RawInput("past", "past", None, (BATCH, timeline.past), "past"), about)
        means, scales = ([[[getattr(step, name) for step in self._targets]]] for name in ("mean", "scale"))
        if timeline.scaling == "training":
            return past, self._number(means), self._number(scales)
        first = graph.cut(past, 1, 0, 1)
        changes = graph("Sub", past, first)  # A constant window then has no spread, however its mean is rounded.
        mean_change = graph("ReduceMean", changes, [1])
        level, centred = graph("Add", first, mean_change), graph("Sub", changes, mean_change)
        about = "The standard deviation of all of this series' values so far."
        so_far = self._by_target(RawInput("deviation", "past", None, (BATCH,), "deviation", "deviation"), about)
        least = graph("Div", graph("Unsqueeze", so_far, [1]), self._number(4))
        spread = graph("Max", graph("Sqrt", graph("ReduceMean", graph("Mul", centred, centred), [1])), least)
        usable = graph("Greater", spread, graph("Mul", graph("Abs", level), self._number(1e-9)))
        return past, level, graph("Where", usable, spread, self._number(scales))

    def _as_targets(self, values: str) -> str:
        graph, (_, level, spread) = self._graph, self._window
        return without_blanks(graph, graph.cast(graph("Div", graph("Sub", values, level), spread), np.float32))

    def _past(self, field: Field) -> list[str]:
        parts = [self._as_targets(self._window[0])]
        parts += [self._encode(field, step) for step in field.steps[len(self._targets) :]]
        flags = RawInput(f"past/{FILLED}", "past", None, (BATCH, *field.shape[:1]), "past", "filled")
        given = self.inputs.add_feature(flags, bool, "Where a target's value was filled in.")
        return [*parts, self._graph.cast(given, np.float32)]

    def _future(self, field: Field) -> list[str]:
        graph, horizon = self._graph, field.shape[0]
        self._window  # noqa: B018 (Its inputs come first, and tell the batch's size.)
        parts = [self._encode(field, step) for step in field.steps]
        parts.append(graph("Expand", (np.arange(horizon) / horizon)[:, None], graph.sizes((BATCH, horizon, 1))))
        return [*parts, self.port("target:naive")] if REPEAT in " ".join(field.derived) else parts

    def _make(self, field: Field, extra: str) -> str:
        graph, timeline = self._graph, self._kind.timeline
        if extra in ("level", "spread"):
            _, level, spread = self._window
            values = graph.cast(level if extra == "level" else spread, np.float32)
            return graph("Expand", values, graph.sizes((BATCH, 1, len(self._targets))))
        if extra == "naive":
            about = f"For each step ahead, the latest known value a multiple of {timeline.season} steps before it."
            raw = RawInput(REPEAT, "future", None, (BATCH, timeline.horizon), REPEAT, "season")
            return self._as_targets(self._by_target(raw, about))
        if field.port == "target":
            raise Unexportable("The forecast depends on its own target. Connect only inputs to the network.")
        if field.port in ("past", "future"):
            return joined(graph, self._past(field) if field.port == "past" else self._future(field))
        return super()._make(field, extra)

    def metadata(self) -> FileMetadata:
        return {**super().metadata(), "timeline": asdict(self._kind.timeline)}

    def _sample(self, raw: RawInput, shape: tuple[int, ...], random: np.random.Generator) -> NDArray[Any]:
        if raw.form is None:  # The flags of the steps that were filled in.
            return random.random(shape) < 0.2
        if raw.role == "deviation":
            return random.uniform(0, 8 * raw.form.step.scale, shape)
        return raw.form.sample(shape, random, may_be_blank=raw.form.step not in self._targets)

    def _encoded_parts(self, inputs: list[RawInput], samples: Arrays) -> dict[str, list[Any]]:
        timeline, steps = self._kind.timeline, self._targets
        columns = [raw for raw in inputs if raw.form and raw.form.step not in steps]
        parts = super()._encoded_parts(columns, samples)

        def given(role: str) -> Any:
            found = [samples[raw.name] for raw in inputs if raw.role == role and raw not in columns]
            return np.stack(found, -1) if found else None

        if (past := given("column")) is None:
            return parts
        level, spread = (
            np.tile([getattr(step, name) for step in steps], (len(past), 1, 1)) for name in ("mean", "scale")
        )
        if timeline.scaling == "window":
            level = past.mean(axis=1, keepdims=True)
            spread = np.maximum(past.std(axis=1, keepdims=True), given("deviation")[:, None] / 4)
        parts["past"].insert(0, (past - level) / spread)
        if given("filled") is not None:
            parts["past"].append(given("filled"))
        parts["future"].append(np.tile(np.arange(timeline.horizon)[:, None] / timeline.horizon, (len(past), 1, 1)))
        if given("season") is not None:
            parts["target:naive"] = [(given("season") - level) / spread]
            if len(self._fields["future"].derived) > 1:
                parts["future"] += parts["target:naive"]
        return parts | {"target:level": [level], "target:spread": [spread]}
