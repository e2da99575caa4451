"""From a source to batches, and the report on it."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from ...engine.errors import GradwireError
from ...engine.graph import draws
from .batches import Batch, Card, Parts
from .described import NO_DATA, DescribedSource
from .parts import split_and_fit
from .prior import Prior
from .progress import Cancelled
from .schema import Field, Schema
from .series import SeriesSource
from .sources import Preview, RowSource, Source
from .stamps import Stamps, noting, unchanged
from .unseen import without_unseen

_GLIMPSES, _POINTS, _WATCHED = 12, 400, 200
_GLIMPSED_VALUES = 2**25
_NOT_IN_FINGERPRINT = {"flags_blanks", "had_blanks", "low", "high", "fence"}
"""What these keys of a step do shows in the samples. Runs of format 1 stored fingerprints without them."""


@dataclass(frozen=True)
class PreparedData(Parts):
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
    cards: Sequence[Card] = ()
    """The first of those."""
    class_counts: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    """By port, and then by part."""

    @property
    def is_current(self) -> bool:
        """Quick to ask. Of a large folder it watches the subfolders and a few files; `prepare` checks them all."""
        watched: Stamps = dict(islice(self.preview.stamps.items(), _WATCHED))
        return unchanged(watched)


_last: dict[object, PreparedData] = {}


def prepare(
    source: Source, precision: str = "float32", prior: Prior | None = None, preview: Preview | None = None
) -> PreparedData:
    """Split the data and fit its preprocessing, for new weights or for the trained ones of `prior`.

    The last result is kept until the source or one of its files changes.
    """
    if isinstance(source, DescribedSource):
        raise GradwireError(NO_DATA)
    key = source, precision, prior
    if (data := _last.get(key)) is None or not unchanged(data.preview.stamps):
        _last.clear()
        data, preview = None, preview or Preview()
        with noting(preview.stamps):
            if isinstance(source, SeriesSource):
                parts = (source.for_weights(prior) if prior else source).windows(preview, precision, prior)
            else:
                assert isinstance(source, RowSource)
                parts = split_and_fit(source, preview, precision, prior)
        if prior and prior.notice:
            parts.notices.append(prior.notice)
        data = _last[key] = PreparedData(**vars(parts), fingerprint=_fingerprint(parts), preview=preview)
    return data


def fitted_values(schema: Schema) -> str:
    """The statistics and names in a schema, as JSON."""
    left_out: dict[str, Any] = {"layout": True, "fields": {"__all__": {"steps": {"__all__": _NOT_IN_FINGERPRINT}}}}
    return schema.model_dump_json(exclude=left_out)


def fitted_alike(first: Schema, second: Schema) -> bool:
    """Whether two schemas were fitted on the same rows. The last digits differ from machine to machine."""
    ours, theirs = (
        json.loads(fitted_values(schema), parse_float=lambda number: f"{float(number):.9g}")
        for schema in (first, second)
    )
    return bool(ours == theirs)


def _fingerprint(parts: Parts) -> str:
    """Of the samples as the network gets them, so saving a file in another form or place does not change it."""
    digest = hashlib.sha256(fitted_values(parts.schema).encode())
    # Stored fingerprints do not cover rows of an unseen class, which no weight depends on.
    for samples in filter(None, map(without_unseen, parts.by_name.values())):
        digest.update(samples.signatures(field.port for field in parts.schema.fields).tobytes() + b"|")
    return digest.hexdigest()


def _class_counts(target: Field, parts: Parts) -> dict[str, list[int]]:
    classes = {name: part.classes(target.port) for name, part in parts.by_name.items()}
    count = len(target.labels.classes) if target.labels else 0
    return {name: np.bincount(found, minlength=count).tolist() for name, found in classes.items() if found is not None}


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
        return DataReport(error=str(error), preview=preview)
    count = _POINTS if data.schema.inputs[0].shape == (2,) else _GLIMPSES
    count = max(1, min(count, _GLIMPSED_VALUES // max(1, sum(math.prod(one.shape) for one in data.schema.fields))))
    shown = draws.permutation(0, "glimpse", len(data.train))[:count]
    return DataReport(
        data.schema,
        rows={name: len(part) for name, part in data.by_name.items()},
        notices=data.notices,
        preview=data.preview,
        glimpse=data.train.take(shown),
        cards=[data.train.card(row) for row in shown[:_GLIMPSES].tolist()],
        class_counts={target.port: _class_counts(target, data) for target in data.schema.targets},
    )
