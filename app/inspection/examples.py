"""Validation samples as a person would know them, for captions and for the tips of points."""

from __future__ import annotations

import math
import textwrap

import numpy as np

from ...engine.heads import UNSEEN
from ...nodes.numerals import number_text
from ...nodes.runtime.inputs.text import FIRST_TOKEN
from ...nodes.runtime.schema import Field
from ...nodes.runtime.tasks.task import names_of
from ...nodes.runtime.unseen import UnseenSamples
from .pictures import Example
from .probe import ActivationProbe, Arrays

_PICTURE_SIDE, _MAX_LINES, _LINE_LENGTH = 48, 6, 44
_SEARCHED_TEXTS = 2000


def truth_text(probe: ActivationProbe, batch: Arrays, row: int) -> str:
    """Put the target of a validation row in words. `batch` has that row alone."""
    data, words = probe.setup.data, []
    for one in data.schema.targets:
        if one.label_shares:
            words += [names_of(one)[place] for place in np.flatnonzero(batch[one.port][0])]
        elif one.length or one.is_mask:
            words.append(data.validation.card(row).name)
        elif isinstance(data.validation, UnseenSamples) and np.any(batch.get(one.port + UNSEEN, False)):
            words.append(f"{data.validation.label(one, row)} (unseen)")
        elif one.labels:
            words.append(one.labels.names[batch[one.port].item()])
        elif one.number:
            value = batch[one.port].item() * one.number.scale + one.number.mean
            words.append(f"{one.column} {number_text(value, 5)}")
    return ", ".join(words)


def _cell_lines(cells: dict[str, str]) -> list[str]:
    if len(cells) == 1:
        (text,) = cells.values()
        return textwrap.wrap(text[:1000], _LINE_LENGTH, max_lines=_MAX_LINES, placeholder=" …")
    lines = [f"{name}: {' '.join(cell[:_LINE_LENGTH].split()) or '–'}" for name, cell in cells.items()]
    if len(lines) > _MAX_LINES:
        return [*lines[: _MAX_LINES - 1], f"and {len(lines) - _MAX_LINES + 1} more columns"]
    return lines


def _example(probe: ActivationProbe, some: Arrays, place: int) -> Example:
    row = int(probe.order[place])
    card = probe.setup.data.validation.card(row)
    truth = truth_text(probe, {port: values[place : place + 1] for port, values in some.items()}, row)
    heading = f"Sample {place + 1}: {truth}" if truth else f"Sample {place + 1}"
    pixels = card.picture
    if pixels is not None:  # They go to the window with each update of the view.
        skip = math.ceil(max(pixels.shape[:2]) / _PICTURE_SIDE)
        pixels = pixels[::skip, ::skip].copy()
    return Example(place, "\n".join([heading, *_cell_lines(card.facts)]), pixels)


def first_examples(probe: ActivationProbe, count: int) -> tuple[Example, ...]:
    """Describe each sample of `probe.first_samples(count)`."""

    def make() -> tuple[Example, ...]:
        some = probe.first_samples(count)
        return tuple(_example(probe, some, place) for place in range(min(count, len(probe.order))))

    return probe.cached(("examples", count), make)


def token_examples(probe: ActivationProbe, text: Field, count: int) -> tuple[Example | None, ...]:
    """Describe, for each of the vocabulary's first tokens, the first validation sample that has it."""

    def make() -> tuple[Example | None, ...]:
        some = probe.first_samples(_SEARCHED_TEXTS)
        holders = [(some[text.port] == FIRST_TOKEN + token).any(axis=1) for token in range(count)]
        return tuple(_example(probe, some, int(found.argmax())) if found.any() else None for found in holders)

    return probe.cached(("token examples", text.port, count), make)
