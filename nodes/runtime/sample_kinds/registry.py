"""Finding the sample kind of a schema."""

from __future__ import annotations

from ..schema import Schema
from .base import SampleKind
from .series import SeriesKind


def sample_kind(schema: Schema) -> SampleKind:
    """Return the object that knows how a schema's rows become samples."""
    return SeriesKind(schema, schema.timeline) if schema.timeline else SampleKind(schema)
