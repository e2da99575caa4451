"""Giving data in memory the names of the columns that a graph or a model knows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any

from ....engine.errors import GradwireError
from ...runtime.sample_kinds.registry import sample_kind
from ...runtime.schema import Schema, column_names
from ...runtime.wording import listed
from .frames import Frame, column_name, frame_of, targets_of
from .given import MemoryData, is_pandas, is_sequence
from .values import UnusableValues, as_array

COLUMN_SETTINGS = ("target", "ignore", "keep", "ids", "weight", "group", "time", "series", "known", "static")
"""The settings of a data node that name columns."""


def _names(setting: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(column_name, setting if is_sequence(setting) else [setting])))


@dataclass(frozen=True)
class KnownColumns:
    """What a data node's settings, or a model's preprocessing, say about the columns of its data."""

    targets: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    with_roles: tuple[str, ...] = ()
    """An index of one of these names counts as a column."""
    inputs: tuple[str, ...] = ()
    """A model's."""
    are_in_order: bool = False
    """Whether the `inputs` are in the order that the training table had."""
    width: int = 0
    """The number of the training table's columns."""

    @classmethod
    def of_settings(cls, settings: Mapping[str, Any]) -> KnownColumns:
        """Gather the columns that a data node's settings name."""
        named = {setting: _names(settings.get(setting)) for setting in COLUMN_SETTINGS}
        with_roles = tuple(name for names in named.values() for name in names)
        return cls(named["target"], named["time"], named["ignore"], with_roles)

    def with_model(self, schema: Schema) -> KnownColumns:
        """Add the columns that a trained model reads. An imported one knows none."""
        layout, line = schema.layout, schema.timeline
        if layout is None:
            return self
        inputs = tuple(sample_kind(schema).column_steps(schema.inputs))
        time = _names(layout.time[0]) if layout.time else ()
        if line:
            time, inputs = line.time, tuple(dict.fromkeys((*line.time, *line.series, *inputs)))
        return replace(
            self,
            targets=self.targets or tuple(column_names(schema.targets)),
            time=self.time or time,
            with_roles=(*self.with_roles, *inputs, *column_names(schema.fields), *layout.ids, layout.group, *time),
            inputs=inputs,
            are_in_order=len(schema.inputs) == 1,
            width=layout.columns,
        )


@dataclass(frozen=True)
class NamedColumns:
    """A table's columns by name, each still as its library has it."""

    columns: dict[str, Any]
    targets: tuple[str, ...] = ()
    """Those that were given apart."""


def _numbered(known: KnownColumns) -> list[str]:
    """All of the training table's names, if they were just its places: an array's c1, c2, … or pandas' 0, 1, …"""
    for prefix, first in (("c", 1), ("", 0)):
        names = [f"{prefix}{first + place}" for place in range(known.width)]
        names = names[: known.width - len(set(known.targets) - set(names))]
        from_the_start = first or "0" in (*known.inputs, *known.targets)
        if from_the_start and set(known.inputs) <= set(names):
            in_order = [name for name in names if name in known.inputs] == list(known.inputs)
            return names if in_order or not known.are_in_order else []
    return []


def _names_by_place(width: int, known: KnownColumns, has_targets_apart: bool) -> list[str]:
    if not known.inputs:
        places = (f"c{place}" for place in count(1))
        return list(islice((name for name in places if not has_targets_apart or name not in known.targets), width))
    if numbered := _numbered(known):
        choices = [[name for name in numbered if name not in known.targets or name in known.inputs], numbered]
    elif known.are_in_order:
        choices = [list(known.inputs)]
    else:
        raise GradwireError(
            f"The columns have no names, but the model finds its columns by name: {listed(known.inputs, 30)}. "
            "Give a data frame or dicts."
        )
    for names in choices:
        if len(names) == width:
            return names
    raise GradwireError(
        f"The model takes {len(choices[0]):,} columns, but the rows have {width:,}. "
        f"Give a data frame or dicts, or just these columns in this order: {listed(choices[0], 30)}."
    )


def _as_one_row(data: Any, frame: Frame, known: KnownColumns) -> Frame | None:
    """Values along one axis are a row if the model takes several columns, or if their labels name its one."""
    if not frame.is_flat or not frame.rows or any(level.is_time for level in frame.index):
        return None
    if is_pandas(data) and (len(known.inputs) > 1 or (known.inputs and known.inputs[0] in data.index)):
        return frame_of([data])
    return Frame([frame.columns[0][place : place + 1] for place in range(frame.rows)]) if known.inputs[1:] else None


def _feature_names(frame: Frame, known: KnownColumns, has_targets_apart: bool) -> list[str]:
    names, width = frame.names, len(frame.columns)
    has_default_names = names == [str(place) for place in range(width)]
    if names and not (has_default_names and known.inputs and set(names).isdisjoint(known.inputs)):
        return names
    if frame.is_flat and not has_targets_apart and any(level.is_time for level in frame.index):
        return [known.targets[0] if len(known.targets) == 1 else "value"]
    return _names_by_place(width, known, has_targets_apart)


def _index_columns(frame: Frame, names: Sequence[str], known: KnownColumns, with_labels: bool) -> dict[str, Any]:
    """An index of times is a column, and so are the levels beside it, which tell series apart."""
    has_time = any(level.is_time for level in frame.index)
    found: dict[str, Any] = {}
    for level in frame.index:
        name = level.name
        if not name and has_time:
            usual = (*known.time[:1], "time") if level.is_time else ("series",)
            name = next((one for one in (*usual, "index") if one not in names and one not in found), "")
        if name and name not in names and (has_time or with_labels or name in known.with_roles):
            found[name] = level.values
    return found


def require_aligned(data: MemoryData, rows: int, targets: int) -> None:
    """Refuse targets that do not go with the features row for row."""
    if targets != rows:
        raise GradwireError(f"There are {rows:,} samples, but {targets:,} targets. Give one for each sample.")
    if not (is_pandas(data.features) and is_pandas(data.targets)):
        return
    own, other = data.features.index, data.targets.index
    if not own.equals(other) and own.isin(other).all() and other.isin(own).all():
        raise GradwireError(
            "The features and the targets have the same index in different orders. "
            "To match them by index, pass y.loc[X.index]. To match them by position, pass y.to_numpy()."
        )


def _target_names(targets: Frame, known: KnownColumns) -> list[str]:
    width = len(targets.columns)
    if targets.names and (not known.targets or set(targets.names) == set(known.targets)):
        return targets.names
    if not known.targets:
        return ["target"] if width == 1 else [f"target_{place + 1}" for place in range(width)]
    if width != len(known.targets) or (width > 1 and targets.names):
        raise GradwireError(
            f"The targets have {listed(targets.names) if targets.names else f'{width:,} columns'}, but the network's "
            f"targets are {listed(known.targets)}. Give one column for each, with classes as labels, not one-hot."
        )
    return list(known.targets)


def _are_equal(first: Any, second: Any) -> bool:
    try:
        return bool(as_array(first).to_pylist() == as_array(second).to_pylist())
    except UnusableValues:
        return False


def _with_targets(columns: dict[str, Any], targets: Frame, known: KnownColumns) -> NamedColumns:
    names = _target_names(targets, known)
    if not known.targets and any(name.isdecimal() and name in columns for name in names):  # pandas' default names.
        clashes = (not _are_equal(columns.get(name, []), own) for name, own in zip(names, targets.columns, strict=True))
        names = _target_names(replace(targets, names=None), known) if any(clashes) else names
    for name, values in zip(names, targets.columns, strict=True):
        if name in columns and not _are_equal(columns[name], values):
            raise GradwireError(
                f'The features have a column "{name}" with the target\'s name but different values. Drop or rename it.'
            )
    return NamedColumns(columns | dict(zip(names, targets.columns, strict=True)), tuple(names))


def named_columns(data: MemoryData, known: KnownColumns, *, with_labels: bool = False) -> NamedColumns:
    """Join the index, the features and the targets as one table. `with_labels` keeps any index that has a name."""
    frame = frame_of(data.features)
    if data.targets is None:
        frame = _as_one_row(data.features, frame, known) or frame
    if not frame.rows:
        raise GradwireError(f"The data has no {'rows' if frame.columns else 'columns'}. Give at least one.")
    names = _feature_names(frame, known, data.targets is not None)
    columns = _index_columns(frame, names, known, with_labels) | dict(zip(names, frame.columns, strict=True))
    if data.targets is None:
        return NamedColumns(columns)
    targets = targets_of(data.targets)
    require_aligned(data, frame.rows, targets.rows)
    return _with_targets(columns, targets, known)
