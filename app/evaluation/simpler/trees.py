"""Boosted trees. Early stopping on some of the training rows chooses their number, and they are then fitted to all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from .examples import Examples, Predictor

MAX_CATEGORIES = 255
"""The most categories of one column that scikit-learn's trees can split on."""

_MAX_TREES, _MIN_ROUNDS, _MAX_ROUNDS = 3000, 30, 500
"""A round grows a tree for each class, so many classes get fewer rounds."""
_DEFAULT_ROUNDS, _PATIENCE = 100, 15
_MAX_LEAF_ROWS, _FOLDS = 20, 5


@dataclass(frozen=True)
class BoostedTrees:
    """Fits trees to features that may have NaN for a blank."""

    categories: Sequence[int]
    """For each feature, how many categories its values are the indices of. It is 0 for a number."""
    max_rounds: int = _MAX_ROUNDS

    def classifier(self, examples: Examples) -> Predictor:
        """Fit to class indices from 0 on, all of which occur."""
        classes = int(examples.y.max()) + 1
        rounds = self.max_rounds if classes == 2 else min(max(_MAX_TREES // classes, _MIN_ROUNDS), self.max_rounds)
        model = HistGradientBoostingClassifier(max_iter=rounds)
        prepare = self._fit(model, examples, "binary" if classes == 2 else "multiclass")
        return lambda x: np.asarray(model.predict_proba(prepare(x)))

    def regressor(self, examples: Examples, quantile: float | None) -> Predictor:
        """Fit to one number a row: to its mean, or to a quantile of it."""
        loss = "squared_error" if quantile is None else "quantile"
        model = HistGradientBoostingRegressor(loss, quantile=quantile, max_iter=self.max_rounds)
        prepare = self._fit(model, examples, "continuous")
        return lambda x: np.asarray(model.predict(prepare(x)))

    def _encoded(self, examples: Examples, target_type: str) -> tuple[Examples, Predictor]:
        """Replace the columns that have too many categories by the target's mean in each, from other rows."""
        many = np.array(self.categories) > MAX_CATEGORIES
        if not many.any():
            return examples, lambda x: x
        encoder = TargetEncoder(target_type=target_type, cv=KFold(_FOLDS, shuffle=True, random_state=0))
        x = np.hstack([examples.x[:, ~many], encoder.fit_transform(examples.x[:, many], examples.y)])
        return replace(examples, x=x), lambda new: np.hstack([new[:, ~many], encoder.transform(new[:, many])])

    def _fit(self, model: Any, examples: Examples, target_type: str) -> Predictor:
        """Fit the model, and return what turns new features into those that it takes."""
        native = [count for count in self.categories if count <= MAX_CATEGORIES]
        model.set_params(
            categorical_features=[place for place, count in enumerate(native) if count] or None,
            # With the default, a table of a few dozen rows could not be split at all, and one of a few hundred
            # would get a single value for each of a column's tails.
            min_samples_leaf=int(np.clip(len(examples.y) // 40, 1, _MAX_LEAF_ROWS)),
            l2_regularization=1.0,
            random_state=0,
        )
        rounds = min(_DEFAULT_ROUNDS, model.max_iter)
        if parts := examples.split():
            fitted, prepare = self._encoded(parts[0], target_type)
            held = parts[1]
            model.set_params(early_stopping=True, n_iter_no_change=_PATIENCE)
            model.fit(
                _without_empty_columns(fitted.x),
                fitted.y,
                _unless_equal(fitted.weights),
                X_val=prepare(held.x),
                y_val=held.y,
                sample_weight_val=_unless_equal(held.weights),
            )
            rounds = max(int(np.argmax(model.validation_score_)), 1)
        whole, prepare = self._encoded(examples, target_type)
        model.set_params(early_stopping=False, max_iter=rounds)
        model.fit(_without_empty_columns(whole.x), whole.y, _unless_equal(whole.weights))
        return prepare


def _unless_equal(weights: NDArray[Any]) -> NDArray[Any] | None:
    """Leave out weights that change nothing. With any, scikit-learn takes many times as long to bin the features."""
    return weights if np.ptp(weights) else None


def _without_empty_columns(x: NDArray[Any]) -> NDArray[Any]:
    """Fill the columns that are blank throughout, since scikit-learn cannot bin them."""
    empty = np.isnan(x).all(axis=0)
    return np.where(empty, 0, x) if empty.any() else x
