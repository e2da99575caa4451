"""Which rows some weights have been trained on, and which they were validated on, as hashes of the rows."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pydantic
from numpy.typing import NDArray

from .row_keys import FILE_NAME, Column, Keys, RowKeys, count_distinct, number_copies

RowMask = NDArray[np.bool_]
Use = Literal["whole", "partial", "fallback", "earlier"]
"""
whole: over all input columns.
partial: over some columns, rounded, to recognise a row after cells were corrected or rounded, or columns deleted.
fallback: by file name for images that no other key knows, and by position where no other key can be computed.
earlier: over the input columns that the weights had before a change.
"""

ARRAY_PREFIX = "rows:"
"""Of the names of a model file's arrays that hold keys."""

_NARROW_KEYS, _MAX_WIDE_KEYS, _BITS_A_KEY = 3, 6, 32
_MAX_ROWS_WITH_PARTIAL_KEYS = 50_000
_SPARE_BITS = 11
"""A partial key takes about one new row in 2 to this power for a known one, which does no harm."""
_DISTINCTIVE = 0.98
"""The fraction of the rows that a partial key must still tell apart."""


class KeyScheme(pydantic.BaseModel, frozen=True, extra="forbid"):
    """How keys are computed."""

    columns: tuple[Column, ...]
    numbered: bool = False
    """Whether equal rows get different keys, by the order in which they come."""
    use: Use = "whole"
    bits: int = pydantic.Field(default=64, ge=8, le=64)
    """How much of each hash is kept. A short key has so many possible values behind it that it gives none away."""

    @pydantic.model_validator(mode="after")
    def _has_sound_steps(self) -> Self:
        if not all(0 < float(kind.partition("/")[2] or 1) < math.inf for _, kind in self.columns):
            raise ValueError("a step is out of range")
        return self

    def keys(self, rows: RowKeys) -> Keys | None:
        """Compute each row's key. None if the rows lack one of the columns."""
        keys = rows.over(self.columns)
        if keys is None:
            return None
        return (number_copies(keys) if self.numbered else keys) >> np.uint64(64 - self.bits)

    def computes_as(self, other: KeyScheme) -> bool:
        """Whether both schemes give the same keys, whatever they are used for."""
        is_alike = self.numbered == other.numbered and self.bits == other.bits
        return is_alike and sorted(self.columns) == sorted(other.columns)


class _Stored(pydantic.BaseModel, extra="forbid", allow_inf_nan=False):
    share: float = pydantic.Field(ge=0, le=1)
    method: str
    schemes: list[KeyScheme]


@dataclass(frozen=True, eq=False)
class KeySet:
    """The sorted keys of the learned and the validated rows under one scheme."""

    scheme: KeyScheme
    learned: Keys
    validated: Keys


def _among(keys: Keys, known: Keys) -> RowMask:
    """`known` is sorted."""
    if not len(known):
        return np.zeros(len(keys), bool)
    return np.asarray(known[np.searchsorted(known, keys) % len(known)] == keys)


def _look_up(rows: RowKeys, sets: Iterable[KeySet]) -> tuple[RowMask, RowMask]:
    """Which rows any of the sets has as learned, and which as validated."""
    learned, validated = np.zeros(rows.count, bool), np.zeros(rows.count, bool)
    for one in sets:
        if (keys := one.scheme.keys(rows)) is not None:
            learned |= _among(keys, one.learned)
            validated |= _among(keys, one.validated)
    return learned, validated


def _sorted_set(*parts: Keys) -> Keys:
    keys = np.sort(np.concatenate(parts))
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


def _partial_columns(rows: RowKeys, inputs: Sequence[Column], targets: Sequence[Column]) -> list[list[Column]]:
    """Sets of rounded columns, of which a change to the table is likely to leave one as it is.

    A wide table is cut into separate sets, each with far more possible values than its key has. Of a narrow one,
    each set lacks a third of the columns.
    """
    columns: list[Column] = []
    bands: list[list[Column]] = [[]]
    bits = 0.0
    for column, own_bits in map(rows.rounded, sorted(inputs)):
        columns.append(column)
        bands[-1].append(column)
        bits += own_bits
        if bits >= _BITS_A_KEY:
            bands.append([])
            bits = 0.0
        if len(bands) > max(_NARROW_KEYS, _MAX_WIDE_KEYS):
            break
    if len(bands) > _NARROW_KEYS:
        return bands[:-1][:_MAX_WIDE_KEYS]
    fixed = [rows.rounded(column)[0] for column in targets]
    if len(columns) == 1:
        return [columns + fixed] if columns != list(inputs) else []
    parts = (columns[part::_NARROW_KEYS] for part in range(min(_NARROW_KEYS, len(columns))))
    return [[one for one in columns if one not in left_out] + fixed for left_out in parts]


def schemes_for(rows: RowKeys, inputs: Sequence[Column], targets: Sequence[Column], natural: bool) -> list[KeyScheme]:
    """Choose the keys to keep of these rows. `natural` says that equal rows are separate observations."""
    everything = sorted([*inputs, *targets])
    schemes = [KeyScheme(columns=tuple(everything if natural else sorted(inputs)), numbered=natural)]
    is_one_object = len(inputs) == 1 and inputs[0][1] != "number"
    if not natural and not is_one_object and rows.count <= _MAX_ROWS_WITH_PARTIAL_KEYS:
        whole = schemes[0].keys(rows)
        assert whole is not None
        for columns in _partial_columns(rows, inputs, targets):
            bits = rows.count.bit_length() + _SPARE_BITS
            scheme = KeyScheme(columns=tuple(sorted(columns)), use="partial", bits=bits)
            keys = scheme.keys(rows)
            if keys is not None and count_distinct(keys) >= _DISTINCTIVE * count_distinct(whole):
                schemes.append(scheme)
    files = tuple((name, FILE_NAME) for name, kind in inputs if kind.startswith("image"))
    if not files:
        schemes.append(KeyScheme(columns=(), numbered=True, use="fallback"))
    elif rows.over(files) is not None:
        schemes.append(KeyScheme(columns=files, use="fallback"))
    return schemes


@dataclass(frozen=True, eq=False)
class RowHistory:
    """The rows that some weights have met. It is empty for weights that have learned nothing."""

    sets: tuple[KeySet, ...] = ()
    share: float = 0.0
    """The fraction of the rows that was asked for as validation."""
    method: str = ""
    """The other settings of that split, to tell when they have changed."""

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(self.describe().model_dump_json().encode())
        for keys in self.arrays().values():
            digest.update(keys.tobytes() + b"|")
        return digest.hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RowHistory) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    @property
    def numbers_copies(self) -> bool:
        """Whether equal rows were taken for separate observations."""
        return bool(self.sets) and self.sets[0].scheme.numbered

    def has_rows_of(self, other: RowHistory) -> bool:
        """Whether both are of the same rows, split alike. Of an older series, only the learned steps can be found."""
        return all(
            np.array_equal(ours.learned, theirs.learned)
            and (np.array_equal(ours.validated, theirs.validated) or 0 in (ours.validated.size, theirs.validated.size))
            for ours, theirs in zip(self.sets[:1], other.sets[:1], strict=False)
        )

    def _used_for(self, *uses: Use) -> list[KeySet]:
        return [one for one in self.sets if one.scheme.use in uses]

    def recognize(self, rows: RowKeys, names: Iterable[str]) -> tuple[RowMask, RowMask]:
        """Mark the rows that are learned, and those that were validation rows. `names` are the input columns."""
        learned, validated = _look_up(rows, self._used_for("whole", "partial", "earlier"))
        known_names = {name for one in self._used_for("whole") for name, _ in one.scheme.columns}
        if known_names.intersection(names):
            has_keys = any(one.scheme.keys(rows) is not None for one in self._used_for("whole", "partial"))
            sets = [one for one in self._used_for("fallback") if one.scheme.columns or not has_keys]
            unknown = ~learned & ~validated
            named_learned, named_validated = _look_up(rows, sets)
            learned, validated = learned | (unknown & named_learned), validated | (unknown & named_validated)
        return learned, validated & ~learned

    def learned_in(self, rows: RowKeys) -> RowMask:
        """Mark the rows of another file that are copies of learned ones. Natural repeats are not."""
        learned = np.zeros(rows.count, bool)
        for one in self._used_for("whole", "earlier"):
            if not one.scheme.numbered and (keys := one.scheme.keys(rows)) is not None:
                learned |= _among(keys, one.learned)
        return learned

    def validated_in(self, rows: RowKeys) -> RowMask:
        """Mark the rows of another file that are copies of validation rows."""
        return _look_up(rows, (one for one in self._used_for("whole") if not one.scheme.numbered))[1]

    def followed_by(
        self,
        rows: RowKeys,
        schemes: Sequence[KeyScheme],
        training: RowMask,
        validation: RowMask,
        share: float,
        method: str,
    ) -> RowHistory:
        """Return the history after training on this split too. A row keeps its part while it is out of the data."""
        sets = []
        for scheme in schemes:
            keys = scheme.keys(rows)
            assert keys is not None
            validated = _sorted_set(keys[validation])
            trained = np.sort(keys[training])  # Sorted keys are looked up much faster.
            learned = [trained[~_among(trained, validated)]]
            if scheme.use != "fallback":
                for one in self.sets:
                    if one.scheme.computes_as(scheme):
                        learned.append(one.learned)
                        validated = _sorted_set(validated, one.validated[~_among(one.validated, trained)])
            sets.append(KeySet(scheme, _sorted_set(*learned), validated))
        for one in self._used_for("whole", "earlier"):
            is_continued = any(one.scheme.computes_as(scheme) for scheme in schemes)
            if not is_continued and not self._is_superseded(one, schemes[0], rows, training):
                sets.append(replace(one, scheme=one.scheme.model_copy(update={"use": "earlier"})))
        return RowHistory(tuple(sets), share, method)

    def _is_superseded(self, narrow: KeySet, scheme: KeyScheme, rows: RowKeys, training: RowMask) -> bool:
        """Whether columns that were left out for a while are back, and all rows learned without them are at hand.

        The keys over fewer columns would then only mistake new rows for learned ones.
        """
        is_back = any(one.scheme.computes_as(scheme) for one in self.sets)
        if not is_back or not set(narrow.scheme.columns) < set(scheme.columns):
            return False
        keys = narrow.scheme.keys(rows)
        return keys is not None and bool(_among(narrow.learned, np.sort(keys[training])).all())

    def describe(self) -> _Stored:
        """Return all but the keys, for a model file's metadata."""
        return _Stored(share=self.share, method=self.method, schemes=[one.scheme for one in self.sets])

    def arrays(self) -> dict[str, Keys]:
        """Return the keys, by their names in a model file."""
        arrays = {}
        for place, one in enumerate(self.sets):
            arrays[f"{ARRAY_PREFIX}{place}:learned"] = one.learned
            arrays[f"{ARRAY_PREFIX}{place}:validated"] = one.validated
        return arrays

    @classmethod
    def restore(cls, described: Any, arrays: Mapping[str, NDArray[Any]]) -> RowHistory:
        """Rebuild a history from what `describe` and `arrays` gave. Raises ValueError if they are damaged."""
        stored, sets = _Stored.model_validate(described), []
        for place, scheme in enumerate(stored.schemes):
            found = []
            for part in ("learned", "validated"):
                keys = arrays.get(f"{ARRAY_PREFIX}{place}:{part}")
                if keys is None or keys.dtype != np.uint64 or keys.ndim != 1:
                    raise ValueError("the keys of its rows are missing")
                found.append(np.sort(keys))
            sets.append(KeySet(scheme, *found))
        return cls(tuple(sets), stored.share, stored.method)
