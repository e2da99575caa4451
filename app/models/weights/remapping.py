"""Moving weights to where their columns, categories, words and classes lie after the data has changed.

The arrays grow for new names, in such a way that the predictions for the old rows stay as they were.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import ops
from ....engine.training import Snapshot
from ....engine.training.initializers import starting_values
from ....nodes.document import Graph
from ....nodes.lowering import Analysis, analyze_fitted
from ....nodes.runtime.image_stack import hash_bytes
from ....nodes.runtime.inputs.category_index import FIRST_CATEGORY, OTHER, CategoryIndex
from ....nodes.runtime.inputs.images import Pixels
from ....nodes.runtime.inputs.ngrams import NGrams
from ....nodes.runtime.inputs.subwords import Subwords
from ....nodes.runtime.inputs.text import FIRST_TOKEN, UNKNOWN, TextStep, Tokens, number_token
from ....nodes.runtime.schema import Field, Schema, column_names
from ....nodes.runtime.steps import Step
from ....nodes.runtime.target_steps import ClassIndex, Labels, Mask
from .unit_labels import UnitLabels, input_labels

_NEW_CLASS_OFFSET = 6.0
"""A new class starts this far below the mean score of the others: too low to be predicted, and quick to rise."""

_Kind = Literal["inputs", "words", "categories", "classes", "labels", "numbers"]


@dataclass(frozen=True)
class RemappedState:
    """A network's state after it has been remapped to new columns, words and classes."""

    analysis: Analysis
    """Of the same graph, which now has the new names."""
    state: Snapshot
    fresh: dict[str, str]
    """For each layer that knows none of its new names and so starts anew, the reason."""


@dataclass(frozen=True)
class _Axis:
    """How one axis of an array changes."""

    kind: _Kind
    origins: NDArray[np.intp]
    """For each new place, the old place that it takes its values from, or -1."""
    is_related: bool


def _origins(old: UnitLabels, new: UnitLabels) -> NDArray[np.intp]:
    places = {label: place for place, label in reversed(list(enumerate(old.tolist())))}
    return np.array([places.get(label, -1) for label in new.tolist()], np.intp)


def _axis(kind: _Kind, old: UnitLabels, new: UnitLabels, had: int, has: int) -> _Axis | None:
    """The change of an axis that has one place for each name, or several side by side. None if it has not."""
    if np.array_equal(old, new) or had % len(old) or has != len(new) * (had // len(old)):
        return None
    each, origins = had // len(old), _origins(old, new)
    spread = np.where(origins[:, None] < 0, -1, origins[:, None] * each + np.arange(each))
    return _Axis(kind, spread.reshape(-1), bool((origins >= 0).any()))


def _word_axis(old: Tokens, new: Tokens) -> _Axis:
    """A new word starts as what stood for it so far, which is the unknown word or a number of so many digits."""
    known = {token: place for place, token in enumerate(old.vocabulary, start=FIRST_TOKEN)}
    if isinstance(new, NGrams):  # A new n-gram had no say so far, and starts at zero.
        origins = [known.get(token, -1) for token in new.vocabulary]
    else:
        origins = [known.get(token) or known.get(number_token(token), UNKNOWN) for token in new.vocabulary]
    is_related = old.unit == new.unit and not known.keys().isdisjoint(new.vocabulary)
    return _Axis("words", np.array([*range(FIRST_TOKEN), *origins], np.intp), is_related)


def _category_axis(old: CategoryIndex, new: CategoryIndex) -> _Axis:
    """A new category starts as the unknown one, which stood for it so far."""
    known = {name: place for place, name in enumerate(old.categories, start=FIRST_CATEGORY)}
    origins = [OTHER, old.blank_index, *(known.get(name, OTHER) for name in new.categories)]
    return _Axis("categories", np.array(origins, np.intp), old.column == new.column)


def _token_axes(old: TextStep | CategoryIndex, new: TextStep | CategoryIndex) -> dict[int, _Axis]:
    """How the rows of an embedding change. Those of a published tokenizer mean nothing for another."""
    if isinstance(old, CategoryIndex) and isinstance(new, CategoryIndex):
        return {} if old == new else {-2: _category_axis(old, new)}
    if isinstance(old, Tokens) and isinstance(new, Tokens):
        return {} if old.vocabulary == new.vocabulary else {-2: _word_axis(old, new)}
    if isinstance(old, Subwords) and isinstance(new, Subwords):
        is_same = old.tokenizer == new.tokenizer
    else:
        is_same = type(old) is type(new) and old.size == new.size
    return {} if is_same else {-2: _Axis("words", np.full(new.size, -1, np.intp), is_related=False)}


def _output_names(target: Field) -> tuple[_Kind, UnitLabels]:
    kind: _Kind = "labels" if target.label_shares else "numbers"
    names: Sequence[str] = target.feature_names
    if target.labels:
        kind, names = "classes", target.labels.classes
    return kind, np.array([hash_bytes(name.encode()) for name in names], np.uint64)


def _mixes(analysis: Analysis, path: str) -> bool:
    return any(len(state.shape) > 1 for state in analysis.nodes[path].states)


def _last_layers(analysis: Analysis) -> dict[str, Field]:
    """The layers whose units stand for a target's classes or columns, each with that target."""
    found = {}
    for loss in analysis.losses:
        node = analysis.nodes[loss]
        wires = {wire.target_port: wire for wire in node.wires}
        carried = analysis.type_on(wires["target"]) if {"prediction", "target"} <= wires.keys() else None
        if not carried or not carried.field or carried.field.has_own_port:
            continue
        waiting, seen = [wires["prediction"].source], set()
        while waiting:
            path = waiting.pop()
            if _mixes(analysis, path):
                found[path] = carried.field
            elif path not in seen:
                waiting += [wire.source for wire in analysis.nodes[path].wires]
            seen.add(path)
    return found


def _renamed_field(old: Field, new: Field | None) -> Field:
    """The old field with the names of the new. Sizes that stand for no name, such as an image's, stay."""
    if new is None or (old.steps and old.steps[0].port_shape and not old.steps[0].names_noun):
        return old
    step: Step
    if isinstance(old.first, Subwords) and isinstance(new.first, Subwords):
        step = replace(new.first, length=old.first.length, model=old.first.model)
    elif isinstance(old.first, Tokens | Subwords) and isinstance(new.first, Tokens | Subwords):
        step = replace(new.first, length=old.first.length)
    elif isinstance(old.first, Mask) and isinstance(new.first, Mask):
        step = replace(new.first, shape=old.first.shape)
    else:
        kinds = Tokens, Subwords, CategoryIndex, Pixels, Mask, ClassIndex, Labels
        is_alike = all(isinstance(old.first, kind) == isinstance(new.first, kind) for kind in kinds)
        return replace(new, length=old.length) if is_alike else old
    return replace(old, steps=(step,))


def _renamed_schemas(old: Schema, new: Schema) -> Iterator[Schema]:
    """The old schema with the new names: all of them and, for a graph that cannot take those, the inputs' alone."""
    by_port = {field.port: field for field in new.fields}
    for roles in (("input", "target"), ("input",)):
        fields = [_renamed_field(one, by_port.get(one.port)) if one.role in roles else one for one in old.fields]
        yield replace(old, fields=tuple(fields))


def _with_case_of(old: Schema, new: Schema) -> Schema:
    """The old schema, with its columns' names in the capitals that they have now."""
    names = column_names(new.fields)
    spelt = {name.casefold(): name for name in names}
    fields = []
    for field in old.fields:
        steps = [
            step if step.column in names else replace(step, column=spelt.get(step.column.casefold(), step.column))
            for step in field.steps
        ]
        fields.append(replace(field, steps=tuple(steps)))
    return replace(old, fields=tuple(fields))


def _analysis(graph: Graph, schema: Schema) -> Analysis:
    return analyze_fitted(graph, schema, training=True, learns=False)


def _shapes_with_one_more_feature(graph: Graph, schema: Schema) -> Mapping[str, tuple[int, ...]]:
    """These show which axes stand for features, even where one column has taken the place of another."""
    fields = [
        replace(field, derived=(*field.derived, ""))
        if field.role == "input" and not any(step.port_shape for step in field.steps)
        else field
        for field in schema.fields
    ]
    with suppress(GradwireError):
        wider = _analysis(graph, replace(schema, fields=tuple(fields)))
        return {name: state.shape for name, state in wider.states.items()}
    return {}


def _swapped_heads(old: Analysis, new: Analysis) -> dict[str, str]:
    """For each last layer whose target has come from another port, the layer that predicted it there."""

    def form(path: str) -> object:
        node = old.nodes[path]
        return node.settings.name, [(wire.source, wire.source_port) for wire in node.wires], len(node.owned)

    before, swapped = _last_layers(old), {}
    for path, target in _last_layers(new).items():
        if path in before and before[path].column != target.column:
            for other, known in before.items():
                if known.column == target.column and form(other) == form(path):
                    swapped[path] = other
    return swapped


def _with_heads_swapped(arrays: Mapping[str, NDArray[Any]], swapped: Mapping[str, str]) -> dict[str, NDArray[Any]]:
    moved = {}
    for name, values in arrays.items():
        path, _, local = name.rpartition("/")
        moved[name] = arrays.get(f"{swapped[path]}/{local}", values) if path in swapped else values
    return moved


class _AxisMatcher:
    def __init__(
        self, old: Analysis, new: Analysis, wider: Mapping[str, tuple[int, ...]], swapped: Mapping[str, str]
    ) -> None:
        self._old, self._new, self._wider = old, new, wider
        self._inputs = input_labels(old, str), input_labels(new, str)
        before = _last_layers(old)
        self._targets = before | {path: before[other] for path, other in swapped.items()}, _last_layers(new)

    def _tokens(self, path: str) -> list[TextStep | CategoryIndex]:
        """What an embedding looks up, before and after."""
        found = []
        for analysis in (self._old, self._new):
            wires = analysis.nodes[path].wires
            carried = analysis.type_on(wires[0]) if analysis.nodes[path].settings.name == "embedding" else None
            if carried and carried.field and carried.field.ids:
                found.append(carried.field.ids)
        return found

    def axes(self, name: str, had: tuple[int, ...], has: tuple[int, ...]) -> dict[int, _Axis]:
        """The axes of an array that stand for names which have changed. They are counted from the end."""
        path, axes = name.rpartition("/")[0], {}
        if tokens := self._tokens(path):
            return _token_axes(*tokens)
        if all(path in targets for targets in self._targets):
            (_, before), (kind, after) = (_output_names(targets[path]) for targets in self._targets)
            if outputs := _axis(kind, before, after, had[-1], has[-1]):
                axes[-1] = outputs
        wider = self._wider.get(name)
        for axis in range(-len(has), 0):
            stands_for_features = wider[axis] != has[axis] if wider else axis == -2
            if axis in axes or not (stands_for_features or had[axis] != has[axis]):
                continue
            pairs = zip(self._inputs[0][path], self._inputs[1][path], strict=True)
            changes = (_axis("inputs", before, after, had[axis], has[axis]) for before, after in pairs)
            if change := next(filter(None, changes), None):
                axes[axis] = change
        return axes


def _gathered(values: NDArray[Any], axis: int, origins: NDArray[np.intp], filler: Any) -> NDArray[Any]:
    is_new = (origins < 0).reshape(-1, *[1] * (-axis - 1))
    return np.where(is_new, filler, values.take(origins.clip(0), axis)).astype(values.dtype)


def _overlaid(start: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """The values, cut or filled up from `start` where an axis that stands for no names has another size."""
    result = np.array(start, values.dtype)
    common = tuple(slice(min(sizes)) for sizes in zip(start.shape, values.shape, strict=True))
    result[common] = values[common]
    return result


def _moved_weights(state: ops.State, old: NDArray[Any], axes: Mapping[int, _Axis], seed: int) -> NDArray[Any]:
    start, values, is_bias = starting_values(state, seed), old, state.name.endswith("/bias")
    for axis, change in sorted(axes.items()):
        filler: Any = 0.0  # A new input has no say at first. Its weights have a gradient all the same.
        if change.kind == "classes":
            filler = values.mean(axis=-1, keepdims=True) - (_NEW_CLASS_OFFSET if is_bias else 0.0)
        elif change.kind == "labels" and is_bias:
            filler = -_NEW_CLASS_OFFSET
        elif change.kind == "inputs" and axis != -2:
            filler = np.nan  # Marks the places of a new feature's own values, such as its gain.
        values = _gathered(values, axis, change.origins, filler)
    values = _overlaid(start, values)
    return np.where(np.isnan(values), start, values).astype(old.dtype)


def _with_former_values(moved: NDArray[Any], former: NDArray[Any], axes: Mapping[int, _Axis]) -> NDArray[Any]:
    """Give the names that have come back the values that they had before."""
    for axis, change in axes.items():
        is_back = np.ones(len(change.origins), bool)
        is_back[np.unique(change.origins, return_index=True)[1]] = False  # A new word repeats the unknown one's place.
        is_back |= change.origins < 0
        moved = np.where(is_back.reshape(-1, *[1] * (-axis - 1)), former, moved).astype(moved.dtype)
    return moved


def _moved_memory(name: str, old: NDArray[Any], axes: Mapping[int, _Axis], shape: tuple[int, ...]) -> NDArray[Any]:
    # With no memory of its gradient's size, a new weight would take steps several times too large.
    filler, values = float(old.mean()) if name.endswith(":square") else 0.0, old
    for axis, change in axes.items():
        values = _gathered(values, axis, change.origins, filler)
    return _overlaid(np.full(shape, filler), values)


_OTHER_NAMES = {
    "inputs": "it was trained on other columns",
    "words": "it was trained on other words",
    "categories": "it was trained on another column",
    "classes": "it was trained for other classes",
    "labels": "it was trained for other labels",
    "numbers": "it was trained for another target",
}


def _remap(
    old: Analysis,
    new: Analysis,
    wider: Mapping[str, tuple[int, ...]],
    state: Snapshot,
    former: Mapping[str, NDArray[Any]],
) -> RemappedState:
    swapped = _swapped_heads(old, new)
    weights, optimizer = (_with_heads_swapped(arrays, swapped) for arrays in (state.weights, state.optimizer))
    matcher, seed = _AxisMatcher(old, new, wider, swapped), new.training.seed
    arrays = {name: one for name, one in new.states.items() if name in state.weights}
    changes = {name: matcher.axes(name, weights[name].shape, one.shape) for name, one in arrays.items()}
    fresh = {}
    for name, axes in changes.items():
        for change in axes.values():
            if not change.is_related:
                fresh[name.rpartition("/")[0]] = _OTHER_NAMES[change.kind]
    for name, wanted in arrays.items():
        has_former = name in former and former[name].shape == wanted.shape
        if name.rpartition("/")[0] in fresh:
            start = former[name] if has_former else starting_values(wanted, seed)
            weights[name] = start.astype(weights[name].dtype)
        elif changes[name] or weights[name].shape != wanted.shape:
            weights[name] = _moved_weights(wanted, weights[name], changes[name], seed)
            if has_former:
                weights[name] = _with_former_values(weights[name], former[name], changes[name])
        else:
            continue
        for slot in [slot for slot in optimizer if slot.partition(":")[0] == name]:
            optimizer[slot] = _moved_memory(slot, optimizer[slot], changes[name], wanted.shape)
    return RemappedState(new, replace(state, weights=weights, optimizer=optimizer), fresh)


def remap_weights(
    graph: Graph, old: Schema, new: Schema, state: Snapshot, former: Mapping[str, NDArray[Any]] | None = None
) -> RemappedState:
    """Fit the state of a graph that was trained with the schema `old` to the names in the schema `new`.

    `former` are weights from an earlier time with the schema `new`. They fill in for the names that `old` lacks.
    """
    before = _analysis(graph, _with_case_of(old, new))
    if old.fields != new.fields:
        for schema in _renamed_schemas(old, new):
            try:
                after = _analysis(graph, schema)
            except GradwireError:  # The graph has sizes written out that do not fit the new names.
                continue
            return _remap(before, after, _shapes_with_one_more_feature(graph, schema), state, former or {})
    return RemappedState(before, state, {})
