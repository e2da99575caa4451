"""Fitting the simpler models to samples that are rows of a table, texts or images."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.runtime.columns import Columns
from ....nodes.runtime.encoding import encode
from ....nodes.runtime.inputs.base import InputStep
from ....nodes.runtime.progress import report_progress
from ....nodes.runtime.samples import RowSamples, Samples
from ....nodes.runtime.schema import Field, Schema
from ....nodes.runtime.tasks.classes import Classification
from ....nodes.runtime.tasks.labels import MultiLabel
from ....nodes.runtime.tasks.numbers import Regression
from ....nodes.runtime.tasks.task import Task
from .examples import Examples, Predictor, tuning_rows
from .features import LinearFeatures, TreeFeatures
from .linear import linear_svm, logistic_regression, ridge_regression
from .results import FittedModel
from .trees import BoostedTrees

LINEAR_STAGE, TREES_STAGE = "Fitting a linear model", "Fitting boosted trees"

_Fitter = Callable[[Examples], Predictor]


def _with_progress(stage: str, count: int) -> Iterator[int]:
    for place in range(count):
        report_progress(stage, place, count)
        yield place


def _fit_classes(fit: _Fitter, examples: Examples, classes: int) -> Predictor:
    """Fit to the classes that the training rows have. Any other gets a probability of 0."""
    present, y = np.unique(examples.y, return_inverse=True)
    among_present = fit(replace(examples, y=y).with_all_classes_fitted()) if len(present) > 1 else None

    def predict(x: Any) -> NDArray[Any]:
        probabilities = np.zeros((x.shape[0], classes))
        probabilities[:, present] = among_present(x) if among_present else 1
        return probabilities

    return predict


def _fit_categorical(stage: str, fit: _Fitter, examples: Examples, task: Task) -> Predictor:
    """Fit one model to classes, or one to each of several labels."""
    if isinstance(task, Classification):
        return _fit_classes(fit, examples, len(task.shares))
    labels = examples.y.T.astype(int)
    each = [_fit_classes(fit, replace(examples, y=labels[place]), 2) for place in _with_progress(stage, len(labels))]
    return lambda x: np.column_stack([predict(x)[:, 1] for predict in each])


def _fit_linear(examples: Examples, task: Task, has_text: bool) -> tuple[str, Predictor]:
    if isinstance(task, Regression):
        bands = ridge_regression(examples, task.quantiles)
        return "ridge regression", lambda x: bands(x).reshape(x.shape[0], -1)
    if has_text and isinstance(task, Classification) and len(np.unique(examples.y)) > 2:
        return "linear SVM", _fit_categorical(LINEAR_STAGE, linear_svm, examples, task)
    return "logistic regression", _fit_categorical(LINEAR_STAGE, logistic_regression, examples, task)


def _fit_trees(examples: Examples, task: Task, trees: BoostedTrees) -> Predictor:
    if not isinstance(task, Regression):
        return _fit_categorical(TREES_STAGE, trees.classifier, examples, task)
    outputs = [(column, quantile) for column in examples.y.T for quantile in task.quantiles or [None]]
    each = []
    for place in _with_progress(TREES_STAGE, len(outputs)):
        column, quantile = outputs[place]
        each.append(trees.regressor(replace(examples, y=column), quantile))
    return lambda x: np.column_stack([predict(x) for predict in each])


def _row_weights(schema: Schema, columns: Columns, task: Task, y: NDArray[Any], is_balanced: bool) -> NDArray[Any]:
    """How much each row counts in the network's training: by its own weight, its class's, and balanced sampling."""
    weights = np.ones(len(y))
    for field in schema.fields:
        if field.role == "weight":
            weights *= encode(field.steps, columns, np.float64)
    if isinstance(task, Classification):
        if task.class_weights:
            weights *= np.array(task.class_weights)[y]
        if is_balanced:
            weights /= np.bincount(y)[y]
    return np.asarray(weights / weights.mean())


def _on_samples(predict: Predictor, features: Callable[[Columns], Any], samples: Samples) -> NDArray[Any]:
    assert isinstance(samples, RowSamples)
    return predict(features(samples.columns()))


def _inputs_text(steps: Sequence[InputStep]) -> str:
    """Say what a linear model is fitted on, unless that is plain columns."""
    names = {"text": "tf-idf", "image": "downscaled pixels"}
    kinds = {names.get(step.column_type, "the other columns") for step in steps}
    parts = [kind for kind in (*names.values(), "the other columns") if kind in kinds]
    return f" on {' and '.join(parts)}" if kinds.intersection(names.values()) else ""


def fit_to_rows(
    task: Classification | MultiLabel | Regression,
    schema: Schema,
    inputs: Sequence[Field],
    target: Field,
    training: RowSamples,
    is_balanced: bool,
) -> list[FittedModel]:
    """Fit a linear model and, unless all inputs are texts or images, boosted trees.

    `inputs` are the fields that the network reads, and `is_balanced` says whether it drew all classes equally often.
    """
    report_progress(LINEAR_STAGE)
    columns = training.columns()
    y = encode(target.steps, columns, np.float64)
    weights = _row_weights(schema, columns, task, y, is_balanced)
    if not (counts := weights > 0).all():
        training, y, weights = training.only(counts), y[counts], weights[counts]
        columns = training.columns()
    steps = [step for field in inputs for step in field.input_steps]
    features = LinearFeatures(steps, columns)
    examples = Examples(features(columns), y, weights, tuning_rows(training))
    method, predict = _fit_linear(examples, task, has_text=any(step.column_type == "text" for step in steps))
    models = [FittedModel("linear", method + _inputs_text(steps), partial(_on_samples, predict, features))]
    if features.suit_trees:
        report_progress(TREES_STAGE)
        for_trees = TreeFeatures(features, columns)
        examples = replace(examples, x=for_trees(columns))
        predict = _fit_trees(examples, task, BoostedTrees(for_trees.categories))
        models.append(FittedModel("trees", "histogram gradient boosting", partial(_on_samples, predict, for_trees)))
    return models
