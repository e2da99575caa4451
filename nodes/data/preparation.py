"""From a source to batches, and the report on it."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any, get_args

import numpy as np
from pydantic_core import to_json

from ...engine.errors import GradwireError
from ...engine.graph import random
from ..runtime.cards import SampleCard
from ..runtime.files.stamps import Stamps, are_unchanged, recording_stamps
from ..runtime.notices import message_of
from ..runtime.progress import Cancelled
from ..runtime.samples import Batch
from ..runtime.schema import Field, Schema
from ..runtime.unseen import without_unseen
from .base_source import Preview, RowSource, Source
from .locations import NAMED_PREFIXES
from .prior import Prior
from .row_preparation import split_and_fit
from .sources.described import NO_DATA, DescribedSource
from .sources.windowed import WindowedSource
from .splitting.holdout import AllLearned
from .splitting.parts import DataParts
from .symmetry import Symmetry, find_symmetry

_GLIMPSES, _POINTS, _WATCHED = 12, 400, 200
_GLIMPSED_VALUES = 2**25
_NO_RECORD = "The model is from a release that kept no record of its training rows."
_NOT_IN_FINGERPRINT = {"flags_blanks", "had_blanks", "low", "high", "fence", "quantiles", "decoded_as"}
"""What these keys of a step do shows in the samples. Runs of format 1 stored fingerprints without them."""


@dataclass(frozen=True)
class PreparedData(DataParts):
    """Split and encoded data. The `fingerprint` changes whenever the network would get other samples."""

    fingerprint: str
    preview: Preview


@dataclass(frozen=True, eq=False)
class DataReport:
    """What is known of a source, without its rows. It has a schema or an error."""

    schema: Schema | None = None
    error: str = ""
    rows: dict[str, int] = field(default_factory=dict)
    notices: Sequence[str] = ()
    preview: Preview = field(default_factory=Preview)
    glimpse: Batch = field(default_factory=dict)
    """A few training samples to show, by port."""
    cards: Sequence[SampleCard] = ()
    """The first of those, if they have pictures or texts."""
    class_counts: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    """By port, and then by part."""
    flips: dict[str, Symmetry] = field(default_factory=dict)
    """By the port of some photos, the flips that leave every target as it is."""

    @property
    def is_current(self) -> bool:
        """Whether the files are as they were. Of a large folder it checks only a few, and `prepare` them all."""
        watched: Stamps = dict(islice(self.preview.stamps.items(), _WATCHED))
        return are_unchanged(watched)


_last: dict[object, PreparedData] = {}


def _absolute_paths(source: Source) -> tuple[str, ...]:
    """List where a source's paths lead now. A relative one names another file once the working folder changes."""
    paths = (value for name, value in vars(source).items() if name.endswith("path") and value)
    return tuple(map(os.path.abspath, (path for path in paths if not path.startswith(NAMED_PREFIXES))))


def prepare(
    source: Source, precision: str = "float32", prior: Prior | None = None, preview: Preview | None = None
) -> PreparedData:
    """Split the data and fit its preprocessing, for new weights or for the trained ones of `prior`.

    The last result is kept until the source or one of its files changes.
    """
    if isinstance(source, DescribedSource):
        raise GradwireError(NO_DATA)
    key = source, _absolute_paths(source), precision, prior
    if (data := _last.get(key)) is None or not are_unchanged(data.preview.stamps):
        _last.clear()
        data, preview = None, preview or Preview()
        with recording_stamps(preview.stamps):
            parts = _split(source, preview, precision, prior)
        if parts.found and not parts.found.is_certain:
            parts.notices.append(f"{_NO_RECORD} Only rows that appear to be new are scored.")
        data = _last[key] = PreparedData(**vars(parts), fingerprint=_fingerprint(parts), preview=preview)
    return data


def _split(source: Source, preview: Preview, precision: str, prior: Prior | None) -> DataParts:
    try:
        if isinstance(source, WindowedSource):
            return source.windows(preview, precision, prior)
        assert isinstance(source, RowSource)
        return split_and_fit(source, preview, precision, prior)
    except AllLearned:
        if prior is None or prior.training_sizes is None:
            raise
        raise AllLearned(
            f"{_NO_RECORD} This data may hold some of them, and they cannot be identified, so no score on it would be "
            f"valid. {source.unlearned_remedy} Or resume its run on the original data, or train from scratch."
        ) from None


def _fitted_values(schema: Schema) -> bytes:
    """The statistics and names in a schema, as JSON."""
    left_out: dict[str, Any] = {"layout": True, "fields": {"__all__": {"steps": {"__all__": _NOT_IN_FINGERPRINT}}}}
    return to_json(schema, exclude=left_out)


def _fingerprint(parts: DataParts) -> str:
    """Of the samples as the network gets them, so saving a file in another form or place does not change it."""
    digest = hashlib.sha256(_fitted_values(parts.schema))
    # Stored fingerprints do not cover rows of an unseen class, which no weight depends on.
    for samples in filter(None, map(without_unseen, parts.by_name.values())):
        digest.update(samples.signatures(field.port for field in parts.schema.fields).tobytes() + b"|")
    return digest.hexdigest()


def _class_counts(target: Field, parts: DataParts) -> dict[str, list[int]]:
    classes = {name: part.classes(target.port) for name, part in parts.by_name.items()}
    count = len(target.labels.classes) if target.labels else 0
    return {name: np.bincount(found, minlength=count).tolist() for name, found in classes.items() if found is not None}


def _flips(parts: DataParts) -> dict[str, Symmetry]:
    return {
        images.port: min(
            (find_symmetry(parts.train, images, target) for target in parts.schema.targets),
            key=get_args(Symmetry).index,
            default="none",
        )
        for images in parts.schema.inputs
        if images.pixels
    }


def describe(source: Source, precision: str = "float32") -> DataReport:
    """Prepare a source, and report on it. A table's columns are listed even if its roles are not settled."""
    preview = Preview()
    try:
        if isinstance(source, DescribedSource):
            source.look(preview)
            return DataReport(source.schema(), preview=preview)
        data = prepare(source, precision, preview=preview)
    except Cancelled:
        raise
    except GradwireError as error:
        return DataReport(error=message_of(error), preview=preview)
    count = _POINTS if data.schema.inputs[0].shape == (2,) else _GLIMPSES
    count = max(1, min(count, _GLIMPSED_VALUES // max(1, sum(math.prod(one.shape) for one in data.schema.fields))))
    shown = random.permutation(0, "glimpse", len(data.train))[:count]
    cards, has_text = map(data.train.card, shown[:_GLIMPSES].tolist()), data.schema.text is not None
    return DataReport(
        data.schema,
        rows={name: len(part) for name, part in data.by_name.items()},
        notices=data.notices,
        preview=data.preview,
        glimpse=data.train.take(shown),
        cards=list(takewhile(lambda card: has_text or card.picture is not None, cards)),
        class_counts={target.port: _class_counts(target, data) for target in data.schema.targets},
        flips=_flips(data),
    )
