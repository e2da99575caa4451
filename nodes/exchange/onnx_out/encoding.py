"""Fitted preprocessing as ONNX operators, from an input for each raw column."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ....engine.graph import BATCH, Shape
from ...runtime.inputs.categories import OneHot
from ...runtime.inputs.dates import CYCLES, Date
from ...runtime.inputs.images import Pixels
from ...runtime.inputs.numbers import Number
from ...runtime.inputs.series import FILLED, REPEAT, TIME, Calendar
from ...runtime.inputs.text import TOKEN, Tokens
from ...runtime.labels import label_indices, normalize_label
from ...runtime.parsing.cells import NO_CATEGORY
from ...runtime.schema import AnyStep, Field, Schema
from ..deployment import Unexportable
from .sheet import OnnxGraphBuilder


@dataclass(frozen=True)
class RawInput:
    name: str
    port: str
    step: AnyStep | None
    shape: Shape
    role: Literal["column", "filled", "season", "deviation"] = "column"

    def described(self) -> dict[str, Any]:
        """For the metadata."""
        has_words = isinstance(self.step, Tokens) and self.step.unit == "words"
        return (asdict(self.step) if self.step else {}) | ({"pattern": TOKEN.pattern} if has_words else {})


def _form(step: AnyStep) -> tuple[type, str]:
    match step:
        case Number():
            return np.float64, "Numbers as they stand in the table. NaN is a blank."
        case Date() | Calendar():
            return np.float64, "Seconds since 1970, with no time zone. NaN is a blank."
        case OneHot():
            return object, "Categories as text. An empty text or NA is a blank, and an unknown one counts as none."
        case Pixels():
            height, width, channels = step.shape
            how = {
                "crop": "scale it to cover that and crop the middle",
                "pad": "scale it to fit and centre it on black",
            }
            return np.float32, (
                f"Images of {height}×{width}×{channels}, channels last, with pixels from 0 to {step.white:g}. "
                f"Turn a file upright by its EXIF tag, lay what is transparent on white, and make it "
                f"{'grey' if channels == 1 else 'RGB'}. "
                f"For another size, {how.get(step.fit, 'stretch it')}, with Pillow's bilinear filter."
            )
        case Tokens():
            cut = (
                "The tokens are what the pattern in the metadata finds. "
                "A number that is not listed counts as <N digits>, with N at most 12."
                if step.unit == "words"
                else "The tokens are the characters, with white space stripped and each run of it as one space. "
                "A digit that is not listed counts as <1 digits>."
            )
            return np.int64, (
                f"The first {step.length} tokens of a text in NFKC form with ’ as '{', case-folded' * step.lowercase}: "
                f"2 + the place in the metadata's vocabulary, or 1 if unknown, then 0 as padding. {cut}"
            )
    raise Unexportable(f'The prediction depends on the target "{step.column}". Wire only inputs into the network.')


def _usual_cases(text: str) -> tuple[str, ...]:
    return text, text.lower(), text.upper(), text.title()


def _blank_markers(schema: Schema) -> list[str]:
    """List the texts that the table reader takes for a blank category. ONNX compares texts with their case."""
    markers: list[str] = []
    for marker in NO_CATEGORY:
        markers += map("".join, itertools.product(*zip(marker, marker.upper(), strict=True)))
    for marker in schema.layout.missing if schema.layout else ():
        markers += _usual_cases(marker)
    return markers


class Encoder:
    def __init__(self, sheet: OnnxGraphBuilder, schema: Schema) -> None:
        self._sheet, self._schema = sheet, schema
        self._fields = {field.port: field for field in schema.fields}
        self._ports: dict[str, str] = {}
        self.raw: list[RawInput] = []

    def _input(self, raw: RawInput, dtype: type, about: str) -> str:
        name = self._sheet.input(raw.name, dtype, raw.shape, about)
        self.raw.append(RawInput(name, raw.port, raw.step, raw.shape, raw.role))
        return name

    def _column(self, field: Field, step: AnyStep) -> str:
        shape = field.shape if isinstance(step, Pixels | Tokens) else (field.length,) if field.length else ()
        name = "time" if step.column == TIME else step.column
        name = f"{field.port}/{name}" if self._schema.timeline else name
        return self._input(RawInput(name, field.port, step, (BATCH, *shape)), *_form(step))

    def _double(self, operator: str, x: str, values: object, **attributes: int) -> str:
        return self._sheet(operator, x, self._sheet.constant(values, np.float64), **attributes)

    def _without_blanks(self, x: str) -> str:
        return self._sheet("Where", self._sheet("IsNaN", x), 0.0, x)

    def _scaled(self, x: str, step: Number | Date) -> str:
        if step.fence:
            for comparison, limit, end in (("Less", step.fence[0], step.low), ("Greater", step.fence[1], step.high)):
                x = self._sheet("Where", self._double(comparison, x, limit), self._sheet.constant(end, np.float64), x)
        return self._sheet.cast(self._double("Div", self._double("Sub", x, step.mean), step.scale), np.float32)

    def _waves(self, seconds: str, periods: Sequence[float]) -> list[str]:
        """Whole turns go first, while there are digits enough."""
        turns = self._double("Div", self._double("Mod", seconds, periods, fmod=1), periods)
        angles = self._sheet("Mul", self._sheet.cast(turns, np.float32), 2 * math.pi)
        return [self._sheet("Sin", angles), self._sheet("Cos", angles)]

    def _one_hot(self, x: str, step: OneHot) -> str:
        spellings = (
            one for name in step.categories for one in (name, normalize_label(name), name.upper(), name.title())
        )
        keys = list(dict.fromkeys(spellings))
        known = dict(zip(keys, label_indices(keys, step.categories).tolist(), strict=True))
        for place, name in enumerate(step.categories):
            if name.removeprefix("-").isdecimal():  # The table reader takes 3.0 for the category 3.
                known.setdefault(f"{name}.0", place)
        known |= dict.fromkeys(_blank_markers(self._schema), len(step.categories) if step.flags_blanks else -1)
        keys, values = list(known), list(known.values())
        places = self._sheet("LabelEncoder", x, domain="ai.onnx.ml", keys_strings=keys, values_int64s=values)
        return self._sheet.cast(self._sheet("Equal", places, np.arange(len(step.features))), np.float32)

    def _encode(self, field: Field, step: AnyStep) -> str:
        sheet, x = self._sheet, self._column(field, step)
        sheet.scope = x
        if isinstance(step, Tokens):
            return x
        if isinstance(step, Pixels):
            return sheet("Div", sheet("Sub", x, float(step.mean)), float(step.scale))
        x = sheet("Unsqueeze", x, [-1])
        if isinstance(step, OneHot):
            return self._one_hot(x, step)
        parts = [self._scaled(x, step)] if isinstance(step, Number | Date) else []
        if isinstance(step, Date):
            parts += self._waves(x, list(CYCLES.values()))
        elif isinstance(step, Calendar):
            parts += self._waves(x, [CYCLES[cycle] / times for cycle in step.cycles for times in (1, 2)])
        if isinstance(step, Number | Date) and step.flags_blanks:
            parts.append(sheet.cast(sheet("IsNaN", x), np.float32))
        return self._without_blanks(self._joined(parts))

    def _joined(self, parts: Sequence[str]) -> str:
        return parts[0] if len(parts) == 1 else self._sheet("Concat", *parts, axis=-1)

    @property
    def _targets(self) -> list[Number]:
        return [step for step in self._fields["target"].steps if isinstance(step, Number)]

    def _by_target(self, raw: RawInput, about: str) -> str:
        """An input for each of a series' targets, side by side."""
        each = (RawInput(f"{raw.name}/{step.column}", raw.port, step, raw.shape, raw.role) for step in self._targets)
        return self._joined([self._sheet("Unsqueeze", self._input(one, np.float64, about), [-1]) for one in each])

    @cached_property
    def _window(self) -> tuple[str, str, str]:
        """The targets' past in their own units, with the level and the spread that they are scaled by."""
        sheet, timeline = self._sheet, self._schema.timeline
        assert timeline is not None
        about = "The target's last values, oldest first. Fill a gap with the value before it."
        past = self._by_target(RawInput("past", "past", None, (BATCH, timeline.past)), about)
        means, scales = ([[[getattr(step, name) for step in self._targets]]] for name in ("mean", "scale"))
        if timeline.scaling == "training":
            return past, sheet.constant(means, np.float64), sheet.constant(scales, np.float64)
        level = sheet("ReduceMean", past, [1])
        centred = sheet("Sub", past, level)
        about = "The standard deviation of all of this series' values so far."
        so_far = self._by_target(RawInput("deviation", "past", None, (BATCH,), "deviation"), about)
        least = self._double("Div", sheet("Unsqueeze", so_far, [1]), 4)
        spread = sheet("Max", sheet("Sqrt", sheet("ReduceMean", sheet("Mul", centred, centred), [1])), least)
        usable = sheet("Greater", spread, self._double("Mul", sheet("Abs", level), 1e-9))
        return past, level, sheet("Where", usable, spread, sheet.constant(scales, np.float64))

    def _as_targets(self, values: str) -> str:
        sheet, (_, level, spread) = self._sheet, self._window
        return self._without_blanks(sheet.cast(sheet("Div", sheet("Sub", values, level), spread), np.float32))

    def _past(self, field: Field) -> list[str]:
        parts = [self._as_targets(self._window[0])]
        parts += [self._encode(field, step) for step in field.steps[len(self._targets) :]]
        flags = RawInput(f"past/{FILLED}", "past", None, (BATCH, *field.shape[:1]), "filled")
        given = self._input(flags, bool, "Where a target's value was filled in.")
        return [*parts, self._sheet.cast(self._sheet("Unsqueeze", given, [-1]), np.float32)]

    def _future(self, field: Field) -> list[str]:
        sheet, horizon = self._sheet, field.shape[0]
        self._window  # noqa: B018 (Its inputs come first, and tell the batch's size.)
        parts = [self._encode(field, step) for step in field.steps]
        parts.append(sheet("Expand", (np.arange(horizon) / horizon)[:, None], sheet.sizes((BATCH, horizon, 1))))
        return [*parts, self.port("target:naive")] if REPEAT in " ".join(field.derived) else parts

    def _make(self, name: str) -> str:
        (port, _, extra), sheet, timeline = name.partition(":"), self._sheet, self._schema.timeline
        field = self._fields[port]
        if extra == "lengths":
            tokens = sheet.cast(sheet("Greater", self.port(port), 0), np.int64)
            return sheet("Max", sheet("ReduceSum", tokens, [1], keepdims=0), 1)
        if timeline and extra in ("level", "spread"):
            values = sheet.cast(self._window[1 + (extra == "spread")], np.float32)
            return sheet("Expand", values, sheet.sizes((BATCH, 1, len(self._targets))))
        if timeline and extra == "naive":
            about = f"For each step ahead, the latest known value a multiple of {timeline.season} steps before it."
            raw = RawInput(REPEAT, "future", None, (BATCH, timeline.horizon), "season")
            return self._as_targets(self._by_target(raw, about))
        if timeline and port == "target":
            raise Unexportable("The forecast depends on its own target. Wire only inputs into the network.")
        if timeline and port in ("past", "future"):
            return self._joined(self._past(field) if port == "past" else self._future(field))
        return self._joined([self._encode(field, step) for step in field.steps])

    def port(self, name: str) -> str:
        """What the engine is fed under this name."""
        if name not in self._ports:
            self._sheet.scope = name
            self._ports[name] = self._make(name)
        return self._ports[name]
