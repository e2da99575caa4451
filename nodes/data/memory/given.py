"""Telling data in memory from a path, and its features from its targets."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence, Set, Sized
from dataclasses import dataclass
from typing import Any, Protocol, TypeGuard

import numpy as np

from ....engine.errors import GradwireError
from ...storage.file_names import PathLike

ACCEPTED = "Give a path, a data frame, an Arrow table, a NumPy array, a dict of columns or a list of dicts."


class _Array(Protocol):
    def __array__(self) -> Any: ...


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Values = _Array | _ArrowStream | Mapping[Any, Any] | Sequence[Any]
"""A column, a table or images in memory."""
Data = PathLike | Values
"""What the jobs take as data: a path, data in memory, or a pair of features and targets."""


@dataclass(frozen=True, eq=False)
class MemoryData:
    """Rows or images as a program gave them, with their `targets` if those came apart."""

    features: Any
    targets: Any = None


def is_path(data: object) -> TypeGuard[PathLike]:
    """Whether data is named by a path. A string always is."""
    return isinstance(data, str | os.PathLike)


def is_pandas(data: object) -> bool:
    """Whether data is a pandas DataFrame or Series."""
    return hasattr(type(data), "iloc")


def is_arrow(data: object) -> bool:
    """Whether data offers one of Arrow's interfaces, as Polars' does."""
    return hasattr(type(data), "__arrow_c_stream__") or hasattr(type(data), "__arrow_c_array__")


def is_sequence(value: object) -> bool:
    """Whether a value holds several in order, as a list, an array or a column of a frame does."""
    if isinstance(value, str | bytes | Mapping | Set):
        return False
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0


def require_computed(data: object) -> None:
    """Refuse an object whose values are not at hand, or not in an order, and say how to get them."""
    kind = type(data)
    if hasattr(kind, "collect"):
        what, remedy = "a lazy frame", "Call .collect() on it first."
    elif hasattr(kind, "compute"):
        what, remedy = "computed lazily", "Call .compute() on it first."
    elif hasattr(kind, "toarray"):
        what, remedy = "a sparse matrix", "Call .toarray() on it first."
    elif hasattr(kind, "readline"):
        what, remedy = "an open file", "Give the file's path, or read it into a data frame."
    elif hasattr(kind, "detach"):
        what, remedy = "a tensor", "Call .detach().cpu().numpy() on it first."
    elif hasattr(kind, "read_all"):
        what, remedy = "a stream, which can be read only once", "Call .read_all() on it first."
    elif is_arrow(data) or isinstance(data, np.ndarray):
        return
    elif hasattr(kind, "__dlpack__"):
        what, remedy = "a tensor", "Convert it to a NumPy array first."
    elif isinstance(data, Iterator | Set):
        what, remedy = "an iterator or a set", "Convert it to a list first."
    else:
        return
    raise GradwireError(f"The {kind.__name__} that was given is {what}. {remedy}")


def _is_pair(data: Any) -> bool:
    """A tuple of two is features and targets, unless it is plainly two rows."""
    if not isinstance(data, tuple) or len(data) != 2:
        return False
    features, targets = data
    require_computed(features)
    require_computed(targets)
    if isinstance(features, Mapping):
        return all(map(is_sequence, features.values()))
    if isinstance(features, tuple) and not any(is_sequence(row) or isinstance(row, Mapping) for row in features):
        return False
    return is_sequence(features) and (is_sequence(targets) or isinstance(targets, Mapping))


def path_or_memory(data: Data | MemoryData, targets: Values | None = None) -> PathLike | MemoryData:
    """Return a path as it is, and anything else as data in memory. `targets` are those that were given apart."""
    if isinstance(data, MemoryData):
        return data
    if is_path(data):
        if targets is not None:
            raise GradwireError(
                "Targets can be passed separately only for data in memory. A file needs a column for them."
            )
        return data
    features: Any = data
    if _is_pair(features):
        if targets is not None:
            raise GradwireError("The data is a pair that has its targets already. Give them only once.")
        features, targets = features
    require_computed(features)
    require_computed(targets)
    if targets is not None and not (is_sequence(targets) or isinstance(targets, Mapping)):
        raise GradwireError(f"The targets are a single {type(targets).__name__}. Give a value for each row.")
    return MemoryData(features, targets)
