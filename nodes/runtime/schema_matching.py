"""Checking columns against a fitted schema, and saying what does not fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.graph.tensors import shape_text
from ..numerals import counted
from .columns import Categorical, Columns, blank_mask
from .image_stack import ImageStack
from .inputs import FILE_KINDS
from .labels import case_counts, match_labels, normalize_label, split_labels, unknown_labels
from .notices import Fix, Notice
from .schema import Field, TableLayout, steps_of
from .target_steps import ClassIndex, Labels, Mask, mask_indices
from .wording import listed

Faults = dict[str, NDArray[np.bool_]]
"""By a phrase to follow "left out for", the rows that have the fault."""

_STORAGE: dict[str, type] = {"number": np.ndarray, "date": np.ndarray, **dict.fromkeys(FILE_KINDS, ImageStack)}
"""By type, the class that holds a column, unless that is one of strings."""


def missing_value_faults(columns: Columns, names: Iterable[str]) -> Faults:
    """Find the rows that lack one of these columns' values, or an image."""
    images = [name for name, values in columns.items() if isinstance(values, ImageStack)]
    readable = dict.fromkeys(images, "readable ")
    return {f'having no {readable.get(name, "")}"{name}"': blank_mask(columns[name]) for name in (*names, *images)}


def require_rows(kept: NDArray[np.bool_], notices: list[str]) -> None:
    """Raise GradwireError if no row is kept. The `notices` say why."""
    if not kept.any():
        raise GradwireError(f"No rows are left. {' '.join(notices)} Check those values, or choose other data.")


def drop_faulty_rows(
    kept: NDArray[np.bool_], faults: Faults, lines: NDArray[np.intp] | None, where: str
) -> tuple[NDArray[np.bool_], list[str]]:
    """Unmark the kept rows that have a fault, and write a notice for each fault. Raises if no row is left."""
    notices = []
    for fault, faulty in faults.items():
        rows = faulty & kept
        if count := int(rows.sum()):
            noun, verb = ("line", "is") if count == 1 else ("lines", "are")
            place = "" if lines is None else f" ({noun} {listed(lines[rows], 5)})"
            notices.append(f"{counted(count, 'row')} of {where} {verb} left out for {fault}{place}.")
            kept = kept & ~rows
    require_rows(kept, notices)
    return kept, notices


def _respelled(column: str, changed: dict[str, str], where: str) -> str:
    pairs = listed((f'"{other}" as "{usual}"' for other, usual in changed.items()), 5)
    return f'In "{column}" of {where}, different spellings are treated as the same label: {pairs}.'


def _case_counts_in_lists(cells: Iterable[str]) -> bool:
    return case_counts(Counter(label for cell in cells for label in split_labels(cell)))


def unify_spellings(columns: Columns, names: Iterable[str], layout: TableLayout | None) -> list[str]:
    """Give labels that differ only in case, spaces or a final full stop their most common spelling, and say so.

    The `layout` of their table says in which columns case counts. Without one, the labels themselves tell.
    """
    notices: list[str] = []
    for name in names:
        counts = columns[name].counts()
        keeps_case = layout.style_of(name).keeps_case if layout else _case_counts_in_lists(counts)
        bare = partial(normalize_label, keeps_case=keeps_case)
        usual = {bare(label): label for label in sorted(counts, key=lambda label: -counts[label])[::-1]}
        if len(usual) < len(counts):
            spelt = {label: usual[bare(label)] for label in counts}
            changed = {label: spelling for label, spelling in spelt.items() if spelling != label}
            columns[name] = columns[name].renamed(changed.get(label, label) for label in columns[name].labels)
            by_case = any(normalize_label(label, True) != normalize_label(spelt[label], True) for label in changed)
            fix = Fix("Keep them separate", {"labels": {name: "exact"}}) if layout and by_case else None
            notices.append(Notice(_respelled(name, changed, "the data"), name, fix))
    return notices


def require_columns(fields: Sequence[Field], columns: Columns, where: str) -> None:
    """Raise GradwireError unless each step's column is there, with its type and its shape."""
    for step in steps_of(fields):
        values = columns.get(step.column)
        if not isinstance(values, _STORAGE.get(step.column_type, Categorical)):
            kind = {"category": "categories", "text": "text"}.get(step.column_type, f"{step.column_type}s")
            raise GradwireError(
                f'The model needs a column "{step.column}" of {kind}, and {where} has none. '
                "Use data with the columns that it was trained on."
            )
        shape = step.raw_shape
        if isinstance(values, ImageStack) and values.shape[: len(shape)] != shape:
            found, needed = shape_text(values.shape), shape_text(shape)
            raise GradwireError(
                f"The images in {where} are {found}, but the network takes {needed}. Use images of that size."
            )


def unknown_targets(fields: Sequence[Field], columns: Columns, where: str) -> tuple[Faults, list[str]]:
    """The rows whose class the schema lacks, and notices of other spellings."""
    faults, notices = {}, []
    for step in steps_of(fields):
        values = columns[step.column]
        if isinstance(step, ClassIndex):
            changed, unknown = match_labels(values.counts(), step.classes)
            notices += [_respelled(step.column, changed, where)] if changed else []
            if unknown:
                faults[f"a label not seen in training: {listed(unknown, 5)}"] = values.among(unknown)
        elif isinstance(step, Mask):
            odd = [(mask_indices(step, chunk) < 0).any(axis=(1, 2)) for chunk in values.chunks()]
            faults[f"a mask with values other than the training classes {listed(step.classes, 5)}"] = np.concatenate(
                odd
            )
    return faults, notices


def unseen_labels(target: Field, columns: Columns) -> tuple[NDArray[np.bool_], list[str]]:
    """Of a target with several labels a row: the rows that list one which the schema lacks, and those labels."""
    rows, found = np.zeros(len(columns[target.column]), bool), set[str]()
    for step in target.steps:
        if isinstance(step, Labels) and step.names != (step.column,):
            cells = columns[step.column].counts()
            unknown = set(unknown_labels((label for cell in cells for label in split_labels(cell)), step.classes))
            rows |= columns[step.column].among(cell for cell in cells if not unknown.isdisjoint(split_labels(cell)))
            found |= unknown
    return rows, sorted(found)
