"""From a source's rows to training, validation and test samples: split, fit on the training rows, encode."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ..runtime.columns import Categorical, row_count
from ..runtime.inputs.outliers import mistyped_values
from ..runtime.new_rows.rows import NewRows
from ..runtime.new_rows.screening import NoTarget
from ..runtime.samples import RowSamples, Samples
from ..runtime.schema import Field, Schema
from ..runtime.schema_matching import (
    drop_faulty_rows,
    missing_value_faults,
    require_columns,
    unify_spellings,
    unknown_targets,
)
from ..runtime.threads import by_column
from ..runtime.unseen import counting_unseen, without_unseen
from ..runtime.wording import listed
from .base_source import FieldPlan, Fitter, InputFitter, Preview, RawRows, RowSource
from .checks.notices import leak_notices, thin_class_notices
from .format_1_tables import read_cropped
from .history.learned import learned_samples
from .history.row_history import RowHistory
from .labelling.suggested import OnlySuggested, training_notice
from .new_rows import read_samples
from .preprocessing import fitting
from .preprocessing.extending import fit_step, growth_notices, in_known_order, known_step
from .prior import FoundRows, Prior
from .sources.tables import TableSource
from .splitting import holdout
from .splitting.duplicates import with_copies_grouped
from .splitting.parts import DataParts
from .splitting.row_identity import RowIdentity
from .splitting.split_search import SplitSearch


def _is_same_task(rows: RawRows, schema: Schema) -> bool:
    """Whether some targets have the name, and if they are classes a class, that a model's have."""
    for plan in rows.plans:
        for name in plan.fitters if plan.role == "target" else ():
            step, values = known_step(schema, name, "target"), rows.columns[name]
            if step and (not isinstance(values, Categorical) or values.among(getattr(step, "classes", ())).any()):
                return True
    return False


def _load(source: RowSource, preview: Preview, prior: Prior | None) -> RawRows:
    """Images get the size that the weights know, unless it was changed or the weights are from another task."""
    if prior and isinstance(source, TableSource):
        source = source.for_weights(prior)
    if prior is None or (prior.relation != "same" and not prior.keeps(source, "images")):
        return source.load(preview)
    if prior.relation != "borrowed":
        return source.load(preview, prior.schema)
    rows = source.load(preview)
    steps = [field.files for field in prior.schema.inputs if field.files and field.column in rows.columns]
    resized = any(rows.columns[step.column].shape != step.raw_shape for step in steps)
    return source.load(preview, prior.schema) if resized and _is_same_task(rows, prior.schema) else rows


def _without_strange_columns(rows: RawRows, source: RowSource, prior: Prior) -> list[str]:
    """Take the input columns that a model has never been offered out of the plans, and say so.

    A file for further training often has more columns, such as earlier predictions, that later files will lack.
    """
    offered = {name.casefold() for name in getattr(prior.source, "taken", ())}
    offered |= {name.casefold() for name, _ in getattr(source, "types", ())}
    plans, strange = [], []
    for plan in rows.plans:
        fitters = {}
        for name, fitter in plan.fitters.items():
            is_new = plan.role == "input" and known_step(prior.schema, name, "input") is None
            if is_new and (prior.relation == "same" or name.casefold() not in offered):
                strange.append(f'"{name}"')
            else:
                fitters[name] = fitter
        if fitters:
            plans.append(replace(plan, fitters=fitters))
    rows.plans = plans
    if not any(plan.role == "input" for plan in plans):
        require_columns(prior.schema.inputs, {}, "the data")
    if not strange or prior.relation == "same":
        return []
    return [
        f"The model does not know these columns, so they are left out: {listed(strange, 5)}. "
        "To use one as an input, set that column's type."
    ]


def _fit_field(
    plan: FieldPlan, rows: RawRows, training: NDArray[np.intp], source: RowSource, prior: Prior | None
) -> Field:
    def fit(name: str) -> Any:
        return fit_step(plan.fitters[name], name, rows.columns[name][training], plan.role, prior, source)

    steps = tuple(by_column("Fitting", fit, in_known_order(plan.fitters, prior), len(training)))
    field = Field(port=plan.port, role=plan.role, steps=steps)
    if not all(field.shape):
        raise GradwireError("The training rows are blank in every input column. Fill them in, or choose other columns.")
    return field


def _without_learned(samples: Samples, where: str, history: RowHistory) -> tuple[Samples, str]:
    """The samples of another file that are not copies of learned rows, and a notice if some are."""
    learned = learned_samples(samples, history)
    if not learned.any():
        return samples, ""
    counts = f"{int(learned.sum()):,} of {len(samples):,}"
    notice = f"{counts} {where} rows have the same inputs as a training row, and are not scored."
    return samples.only(~learned), notice


def _read_part(rows: RawRows, path: Path, schema: Schema, precision: str, part: str) -> NewRows:
    if rows.crops_other_files:
        return read_cropped(path, schema, precision=precision, part=part)
    return read_samples(path, schema, precision=precision, part=part, overrides=rows.overrides)


def _test(rows: RawRows, schema: Schema, precision: str, notices: list[str]) -> Samples | None:
    if rows.test is None:
        return None
    try:
        read = _read_part(rows, rows.test, schema, precision, "test")
    except OnlySuggested as error:
        notices.append(str(error))
        return None
    except NoTarget:
        if rows.test_is_chosen:
            raise
        notices.append(
            f"The test data in {rows.test.name} has no target, so it is not scored. You can still predict on it."
        )
        return None
    notices += read.notices
    return read.samples


def _is_spelt(fitter: Fitter) -> bool:
    """Whether a column's labels are typed by people, so that one may have several spellings."""
    if isinstance(fitter, InputFitter):
        return fitter.kind.column_type == "category"
    return fitter in (fitting.class_index, fitting.labels)


def _usable(rows: RawRows, source: RowSource, targets: list[str]) -> tuple[NDArray[np.bool_], list[str]]:
    """The rows that can be trained or scored on, and notices of the others."""
    faults = missing_value_faults(rows.columns, targets)
    for name in targets:
        if isinstance(rows.columns[name], np.ndarray) and getattr(source, "outliers", "keep") == "limit":
            faults[f'a value of "{name}" so extreme that it must be mistyped'] = mistyped_values(rows.columns[name])
    everything = np.ones(row_count(rows.columns), bool)
    return drop_faulty_rows(everything, faults, rows.lines, "the data")


def _spread(part: NDArray[np.bool_], kept: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A choice among the kept rows, as a choice among all."""
    chosen = kept.copy()
    chosen[kept] = part
    return chosen


def _split_notice(split: holdout.Split, candidates: holdout.SplitCandidates, source: RowSource) -> str:
    count, held = int((split.training | split.validation).sum()), int(split.validation.sum())
    if candidates.suggested is not None:
        count -= int(candidates.suggested.sum())
    share = 1 / source.folds if source.folds and source.fold_role == "validation" else source.validation
    if not held or not candidates.learned.any() or held >= 0.75 * share * count - 1:
        return ""
    return (
        f"Validation has {held:,} of {count:,} rows. "
        "The model was already trained on the others, so they stay in training."
    )


def _find_learned(search: SplitSearch, training_sizes: range, identity: RowIdentity, prior: Prior) -> FoundRows:
    assert isinstance(prior.source, RowSource)
    split, method = search.find(training_sizes), holdout.method_of(prior.source)
    if split is None:
        everything = np.ones(len(identity.copies), bool)
        return FoundRows(identity.history(RowHistory(), everything, ~everything, method), is_certain=False)
    validation = split.validation & ~np.isin(identity.copies, identity.copies[split.training])
    history = identity.history(RowHistory(), split.training, validation, method)
    return FoundRows(replace(history, share=prior.source.validation), is_certain=True)


def _has_known_inputs(rows: RawRows, schema: Schema) -> bool:
    return any(known_step(schema, name, "input") for plan in rows.plans for name in plan.fitters)


def split_and_fit(source: RowSource, preview: Preview, precision: str, prior: Prior | None) -> DataParts:
    """Load a source's rows, split them, fit the preprocessing to the training rows, and encode all parts."""
    rows = _load(source, preview, prior)
    columns, notices = rows.columns, list(rows.notices)
    if prior and prior.relation == "same":
        require_columns(prior.schema.fields, columns, "the data")
    if prior and not prior.takes_new_columns(source):
        notices += _without_strange_columns(rows, source, prior)
    identity = RowIdentity(rows, source)
    fitters = {name: fitter for plan in rows.plans for name, fitter in plan.fitters.items()}
    notices += unify_spellings(columns, [name for name, fitter in fitters.items() if _is_spelt(fitter)], rows.layout)
    # Of several labels, a row may have none.
    targets = [name for plan in rows.plans if plan.role == "target" for name in plan.fitters]
    targets = [name for name in targets if fitters[name] is not fitting.labels]
    kept, lost = _usable(rows, source, targets)

    before, found = prior.history if prior else RowHistory(), None
    classes = columns[targets[0]].codes if targets and isinstance(columns[targets[0]], Categorical) else None
    if prior and prior.training_sizes is not None and isinstance(prior.source, RowSource):
        search = SplitSearch(rows, kept, classes, prior.schema, prior.source)
        found = _find_learned(search, prior.training_sizes, identity, prior)
        if found.is_certain or (_has_known_inputs(rows, prior.schema) and _is_same_task(rows, prior.schema)):
            before = prior.history_for(source, found, search.resembles_training_rows(prior.training_sizes))
    learned, validated = identity.recognize(before)
    candidates = holdout.SplitCandidates(
        identity.copies, learned, validated, classes, rows.groups, rows.times, rows.suggested
    )
    split = holdout.split(candidates.only(kept), source, before, rows.validation is not None)
    training, held, tested = (_spread(part, kept) for part in (split.training, split.validation, split.test))
    history = identity.history(before, training, held, holdout.method_of(source))
    split_notice = _split_notice(split, candidates, source)
    notices += [*lost, split_notice]

    if prior and prior.relation == "same":
        schema = prior.schema
    else:
        fields = (_fit_field(plan, rows, np.flatnonzero(training), source, prior) for plan in rows.plans)
        schema = Schema(fields=tuple(fields), layout=rows.layout)
        notices += growth_notices(prior.schema, schema) if prior else []
    unknown, respelt = unknown_targets(schema.targets, columns, "the data")
    training, unseen = drop_faulty_rows(training, unknown, rows.lines, "the training set")
    notices += respelt + unseen
    samples = RowSamples(schema.fields, columns, precision, rows.lines, rows.ids)
    samples.relate(rows.groups if rows.groups is not None else identity.repeated, rows.times)
    if rows.validation:
        read = _read_part(rows, rows.validation, schema, precision, "validation")
        validation, copied = _without_learned(with_copies_grouped(read.samples, schema, history), "validation", history)
        if not validation:
            raise GradwireError(f"{copied} Choose other validation data, or none to split the training data.")
        notices += [*read.notices, copied]
    else:
        validation, unseen = counting_unseen(samples.only(held), schema.targets, "the validation set")
        notices += unseen
    if not without_unseen(validation):
        raise GradwireError(
            "No validation row has a class that the training rows have, so there is no validation loss. "
            "Choose other validation data."
        )
    test: Samples | None
    if tested.any():
        test, unseen = counting_unseen(samples.only(tested), schema.targets, "the fold")
        notices += unseen
    elif test := _test(rows, schema, precision, notices):
        test, copied = _without_learned(with_copies_grouped(test, schema, history), "test", history)
        notices.append(copied)

    train = samples.only(training)
    if rows.suggested is not None:
        notices.append(training_notice(int((rows.suggested & training).sum()), len(validation)))
    if not rows.generated:
        for step in schema.input_steps:
            notices += step.notices(columns[step.column], "the data")
        notices += thin_class_notices(schema.targets, len(train))
        notices += leak_notices(schema.inputs, schema.targets, columns, np.flatnonzero(training))
    notices = [notice for notice in notices if notice]
    return DataParts(schema, train, validation, test or None, notices, history, split_notice=split_notice, found=found)
