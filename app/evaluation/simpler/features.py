"""The features that the simpler models get from a table's columns, texts and images.

All of it is fitted to the training rows alone. A linear model gets standardised numbers, one-hot categories, the tf-idf
of texts and the pixels of small copies of images. Trees get numbers and categories as they are, and the main components
of texts and images.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from ....nodes.runtime.columns import Categorical, Columns
from ....nodes.runtime.image_stack import ImageStack
from ....nodes.runtime.inputs.base import InputStep
from ....nodes.runtime.inputs.text import tokenize
from ....nodes.runtime.labels import label_indices
from ....nodes.runtime.progress import report_progress

Transform = Callable[[Any], Any]
"""Takes a raw column, and gives rows of features."""

_MAX_TERMS = 100_000
_MAX_PIXEL_VALUES = 800
_COMPONENTS = 32
_DENSE_SHARE = 0.1
"""From this share of values that are not 0, a dense array is quicker than a sparse matrix."""


@dataclass(frozen=True)
class _Encoding:
    """How one column becomes features."""

    linear: Transform
    trees: Transform | None = None
    """None for a text or an image, which has too many features for trees."""
    categories: int = 0


def _numbers(step: InputStep, training: Any) -> _Encoding:
    """The network's own step fills blanks, limits outliers, and gives a date its place in the year, week and day."""

    def encoded(values: Any) -> NDArray[Any]:
        features = np.asarray(step.encoder(values, np.float64)(slice(None)), np.float64).reshape(len(values), -1)
        return np.column_stack([features, np.isnan(values)]) if has_blanks else features

    def raw_first(values: Any) -> NDArray[Any]:
        features = encoded(values)
        return np.column_stack([values, features[:, 1:]]) if is_plain else features

    is_plain = isinstance(training, np.ndarray) and training.ndim == 1
    has_blanks = is_plain and bool(np.isnan(training).any())
    scaler = StandardScaler().fit(encoded(training))
    return _Encoding(lambda values: scaler.transform(encoded(values)), raw_first)


def _categories(training: Categorical) -> _Encoding:
    """A blank is a category of its own. One that training lacks is all 0 for a linear model, and NaN for trees."""
    known = sorted(training.counts())

    def indices(values: Categorical) -> NDArray[Any]:
        return np.asarray(label_indices(values.labels, known)[values.codes])

    def one_hot(values: Categorical) -> Any:
        found = indices(values)
        rows = np.flatnonzero(found >= 0).astype(np.int32)
        return sparse.csr_array((np.ones(len(rows)), (rows, found[rows])), shape=(len(found), len(known)))

    def codes(values: Categorical) -> NDArray[Any]:
        found = indices(values)
        return np.where(found < 0, np.nan, found)[:, None]

    return _Encoding(one_hot, codes, len(known))


def _words(text: str) -> list[str]:
    """Even an empty text gets a token, so that there is always a vocabulary."""
    return ["<start>", *tokenize(text, "words", True)]


def _text(training: Categorical) -> _Encoding:
    """The tf-idf of words and pairs of words, beside that of runs of 2 to 5 characters."""
    shared = {"sublinear_tf": True, "max_features": _MAX_TERMS}
    texts = training.tolist()
    vectorizers = [TfidfVectorizer(tokenizer=_words, token_pattern=None, ngram_range=(1, 2), **shared)]
    if any(map(str.strip, texts)):
        vectorizers.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared))
    of_training = sparse.hstack([one.fit_transform(texts) for one in vectorizers], "csr")

    def tf_idf(values: Categorical) -> Any:
        if values is training:
            return of_training
        return sparse.hstack([one.transform(values.tolist()) for one in vectorizers], "csr")

    return _Encoding(tf_idf)


def _downscaled(images: ImageStack) -> NDArray[Any]:
    """Average squares of pixels, so that a few hundred values are left of each image."""
    height, width, channels = images.shape
    side = math.ceil(math.sqrt(height * width * channels / _MAX_PIXEL_VALUES))
    tops, lefts, parts = np.arange(0, height, side), np.arange(0, width, side), list[NDArray[Any]]()
    for chunk in images.chunks():
        report_progress("Shrinking the images", sum(map(len, parts)), len(images))
        # Sums serve as well as means, since each feature is standardised.
        sums = np.add.reduceat(np.add.reduceat(chunk, tops, axis=1, dtype=np.float32), lefts, axis=2)
        parts.append(sums.reshape(len(chunk), -1))
    return np.concatenate(parts)


def _pixels(training: ImageStack) -> _Encoding:
    scaler = StandardScaler(copy=False)
    of_training = scaler.fit_transform(_downscaled(training))
    return _Encoding(lambda images: of_training if images is training else scaler.transform(_downscaled(images)))


def _encoding(step: InputStep, training: Any) -> _Encoding:
    if step.column_type == "text":
        return _text(training)
    if step.column_type == "category":
        return _categories(training)
    if step.column_type == "image":
        return _pixels(training)
    return _numbers(step, training)


class LinearFeatures:
    """Makes the features of a linear model. `steps` are those of the columns that the network reads."""

    def __init__(self, steps: Sequence[InputStep], training: Columns) -> None:
        self.encodings = {step.column: _encoding(step, training[step.column]) for step in steps}

    def __call__(self, columns: Columns) -> Any:
        blocks = [encoding.linear(columns[name]) for name, encoding in self.encodings.items()]
        stored = sum(block.nnz if sparse.issparse(block) else block.size for block in blocks)
        if stored < _DENSE_SHARE * sum(math.prod(block.shape) for block in blocks):
            return sparse.hstack(list(map(sparse.csr_array, blocks)), "csr")
        return np.hstack([block.toarray() if sparse.issparse(block) else block for block in blocks])

    @property
    def suit_trees(self) -> bool:
        """Whether any column is neither a text nor an image."""
        return any(encoding.trees for encoding in self.encodings.values())


class TreeFeatures:
    """Makes the features of boosted trees."""

    def __init__(self, linear: LinearFeatures, training: Columns) -> None:
        self._transforms: dict[str, Transform] = {}
        self.categories: list[int] = []
        """For each feature, its number of categories, or 0 for a number."""
        for name, encoding in linear.encodings.items():
            self._transforms[name] = transform = encoding.trees or _components(encoding.linear, training[name])
            self.categories += [encoding.categories] * transform(training[name][:1]).shape[1]

    def __call__(self, columns: Columns) -> NDArray[Any]:
        return np.hstack([transform(columns[name]) for name, transform in self._transforms.items()])


def _components(wide: Transform, training: Any) -> Transform:
    features = wide(training)
    if features.shape[1] <= _COMPONENTS:
        return lambda values: sparse.csr_array(wide(values)).toarray()
    svd = TruncatedSVD(_COMPONENTS, random_state=0).fit(features)
    return lambda values: svd.transform(wide(values))
