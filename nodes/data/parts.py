"""From a source's rows to training, validation and test samples: split, fit on the training rows, encode."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from . import fitting, splits
from .advice import duplicates, leaks, thin_classes
from .batches import Parts, RowSamples, Samples
from .conforming import cut_texts, lacking, leave_out, require_columns, unify_spellings, unknown_targets
from .new_rows import NoTarget, read_samples
from .schema import Field, Schema
from .sources import Preview, Rows, RowSource
from .steps import Coded
from .threads import in_threads


def _held(source: RowSource, rows: Rows, kept: NDArray[np.bool_], target: Any) -> NDArray[np.bool_]:
    held = np.zeros(len(kept), bool)
    classes = target.codes[kept] if isinstance(target, Coded) else None
    if source.folds and (rows.validation or rows.times is not None):
        raise GradwireError("Data that is split by time, or has its own validation part, has no folds. Set them to 0.")
    if source.folds and (source.folds < 2 or source.fold > source.folds):
        raise GradwireError(f"There is no fold {source.fold} of {source.folds}. Use 2 folds or more, or 0 for none.")
    if rows.validation:
        return held
    if source.folds:
        groups = None if rows.groups is None else rows.groups[kept]
        held[kept] = splits.fold(int(kept.sum()), source.folds, source.fold - 1, source.split_seed, classes, groups)
    elif rows.times is not None:
        held[kept] = splits.latest(
            rows.times[kept], source.validation, None if rows.groups is None else rows.groups[kept]
        )
    elif rows.groups is not None:
        held[kept] = splits.grouped(rows.groups[kept], source.validation, source.split_seed)
    else:
        held[kept] = splits.stratified(int(kept.sum()), source.validation, source.split_seed, classes)
    return held


def _fit(rows: Rows, training: NDArray[np.intp]) -> Schema:
    fields = []
    for plan in rows.plans:
        steps = in_threads(
            "Fitting", lambda job: job[1](job[0], rows.columns[job[0]][training]), [*plan.fitters.items()]
        )
        fields.append(Field(port=plan.port, role=plan.role, steps=tuple(steps)))
        if not all(fields[-1].shape):
            raise GradwireError(
                "The training rows are blank in every input column. Fill them in, or choose other columns."
            )
    return Schema(fields=tuple(fields), layout=rows.layout)


def _test(rows: Rows, schema: Schema, precision: str, notices: list[str]) -> Samples | None:
    if rows.test is None:
        return None
    try:
        read = read_samples(rows.test, schema, precision=precision)
    except NoTarget:
        if rows.test_is_chosen:
            raise
        notices.append(f"The test data in {rows.test.name} has no target, so it is not scored. Predict takes it.")
        return None
    notices += read.notices
    return read.samples


def split_and_fit(source: RowSource, preview: Preview, precision: str, schema: Schema | None) -> Parts:
    rows = source.load(preview, schema)
    columns, fitters = rows.columns, {name: fitter for plan in rows.plans for name, fitter in plan.fitters.items()}
    spelt = [
        name for name, fitter in fitters.items() if fitter in (fitting.one_hot, fitting.class_index, fitting.labels)
    ]
    notices = rows.notices + unify_spellings(columns, spelt)
    # Of several labels, a row may have none.
    targets = [name for plan in rows.plans if plan.role == "target" for name in plan.fitters]
    targets = [name for name in targets if fitters[name] is not fitting.labels]
    everything = np.ones(len(next(iter(columns.values()))), bool)
    kept, lost = leave_out(everything, lacking(columns, targets), rows.lines, "the data")
    held = _held(source, rows, kept, columns[targets[0]] if targets else None)

    schema = schema or _fit(rows, np.flatnonzero(kept & ~held))
    require_columns(schema.fields, columns, "the data")
    unknown, respelt = unknown_targets(schema.targets, columns, "the data")
    training, unseen = leave_out(kept & ~held, unknown, rows.lines, "the training part")
    notices += lost + respelt + unseen
    samples = RowSamples(schema.fields, columns, precision, rows.lines, rows.ids)
    if rows.validation:
        read = read_samples(rows.validation, schema, precision=precision, part="validation")
        validation, unseen = read.samples, read.notices
    else:
        held, unseen = leave_out(held, unknown, rows.lines, "the validation part")
        validation = samples.only(held)
    notices += unseen
    parts = Parts(schema, samples.only(training), validation, _test(rows, schema, precision, notices), notices)
    if not rows.generated:
        for field in schema.inputs:
            notices += cut_texts(field.tokens, columns[field.column], "the data") if field.tokens else []
        notices += thin_classes(schema.targets, len(parts.train))
        notices += leaks(schema.inputs, schema.targets, columns, np.flatnonzero(training))
        notices += duplicates(schema.inputs, parts.train, {"validation": parts.validation, "test": parts.test})
    return parts
