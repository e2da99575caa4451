"""Fitting a schema on the training rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .batches import Columns
from .conforming import respelled
from .schema import ClassIndex, Field, Number, Schema
from .sources import Rows, target_port
from .steps import plain

_MOST_CLASSES = 5000


def _natural_order(label: str) -> tuple[bool, int, str]:
    numbered = re.fullmatch(r"-?[0-9]{1,18}", label) is not None
    return not numbered, int(label) if numbered else 0, label


def _fit_classes(column: str, labels: NDArray[Any], names: Sequence[str]) -> ClassIndex:
    counts = Counter(labels)
    classes = sorted(counts, key=_natural_order)
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise GradwireError(
            f'The target "{column}" has {len(classes):,} different value{"s" * (len(classes) > 1)}, '
            f"and classifying takes 2 to {_MOST_CLASSES:,}. Choose another target."
        )
    by_number = {str(number): name for number, name in enumerate(names)}
    return ClassIndex(
        column=column,
        classes=tuple(classes),
        names=tuple(by_number.get(label, label) for label in classes),
        shares=tuple(counts[label] / len(labels) for label in classes),
    )


def fit(rows: Rows, training: Columns) -> Schema:
    steps = tuple(step.fit(name, training[name]) for name, step in rows.inputs.items())
    fields = [Field(port=rows.input_port, role="input", steps=steps)]
    for index, name in enumerate(rows.targets):
        values = training[name]
        step = Number.fit(name, values) if values.dtype.kind == "f" else _fit_classes(name, values, rows.class_names)
        fields.append(Field(port=target_port(index), role="target", steps=(step,)))
    if not all(fields[0].shape):
        raise GradwireError("The training rows are blank in every input column. Fill them in, or choose other columns.")
    return Schema(fields=tuple(fields), layout=rows.layout)


def unify_spellings(columns: Columns) -> list[str]:
    """Give labels that differ only in case, spaces or a final full stop their commonest spelling, and say so."""
    notices = []
    for name, values in columns.items():
        counts = Counter(values) if values.dtype.kind == "O" else Counter()
        usual = {plain(label): label for label, _ in reversed(counts.most_common())}
        if changed := {label: usual[plain(label)] for label in counts if usual[plain(label)] != label}:
            columns[name] = np.array([changed.get(label, label) for label in values], object)
            notices.append(respelled(name, changed))
    return notices
