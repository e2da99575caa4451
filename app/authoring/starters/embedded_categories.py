"""Which columns of categories a starter looks up in an Embedding, since they have too many for one-hot features."""

from __future__ import annotations

from collections.abc import Iterable

from ....nodes.runtime.columns import EMBEDDING
from ....nodes.runtime.tables.summaries import ColumnInfo
from .decisions import Settings

MANY_CATEGORIES = 100


def with_embeddings(settings: Settings, inputs: Iterable[ColumnInfo]) -> Settings:
    """Give the type embedding to each input with many categories, unless the user has set its type."""
    types = dict(settings.get("types", {}))
    given = {name.casefold() for name in types}
    for column in inputs:
        has_many = column.type == "category" and (column.distinct or 0) >= MANY_CATEGORIES
        if has_many and column.name.casefold() not in given:
            types[column.name] = EMBEDDING
    return {**settings, "types": types} if types else settings


def without_embeddings(settings: Settings) -> Settings:
    """Make all such columns one-hot features again, for a network that has no port for them."""
    types = settings.get("types", {})
    if EMBEDDING not in types.values():
        return settings
    one_hot = {name: "category" if kind == EMBEDDING else kind for name, kind in types.items()}
    return {name: value for name, value in settings.items() if name != "features"} | {"types": one_hot}
