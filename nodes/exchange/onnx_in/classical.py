"""The operators that skl2onnx writes for scikit-learn's linear models and preprocessing."""

from __future__ import annotations

import math

import numpy as np

from .conditions import choose, compare
from .context import ConverterContext, Operand, converts
from .layout import Tensor
from .pointwise import combine, formula
from .products import dense
from .shapes import picked, reduced
from .structure import ML_DOMAIN

_TRANSFORMS = {"NONE": "", "LOGISTIC": "sigmoid", "SOFTMAX": "softmax"}


def _rows(context: ConverterContext) -> Tensor:
    x = context.tensor()
    if x.ndim > 2:
        context.refuse(f"an input of {x.ndim} axes")
    return x.reshape((-1, x.shape[-1]))


@converts(f"{ML_DOMAIN}.Scaler", "offset scale")
def _scaler(context: ConverterContext) -> Tensor:
    x = context.tensor()
    offset, scale = (np.array(context.get(name, [usual]), np.float32) for name, usual in (("offset", 0), ("scale", 1)))
    if offset.any():
        x = combine("Sub", x, offset)
    return x if (scale == 1).all() else combine("Mul", x, scale, frozen=True)


@converts(f"{ML_DOMAIN}.Normalizer", "norm")
def _normalizer(context: ConverterContext) -> Tensor:
    x, norm = _rows(context), context.require("norm", "MAX", "L1", "L2")
    if norm == "L1" and x.link.part.type == "softmax" and x.link.shape == x.shape[1:]:
        return x.reshape(context.tensor().shape)
    if norm == "MAX":
        size = formula(reduced(x, "max", [1]), "x + (1 - (abs(x) > 0))")
    elif norm == "L1":
        size = formula(reduced(formula(x, "abs(x)"), "sum", [1]), "max(1e-30, x)")
    else:
        size = formula(reduced(formula(x, "x ** 2"), "sum", [1]), "sqrt(max(1e-30, x))")
    return combine("Div", x, size).reshape(context.tensor().shape)


@converts(f"{ML_DOMAIN}.Binarizer", "threshold")
def _binarizer(context: ConverterContext) -> Tensor:
    return compare("Greater", context.tensor(), np.array(context.get("threshold", 0)))


@converts(f"{ML_DOMAIN}.Imputer", "imputed_value_floats replaced_value_float")
def _imputer(context: ConverterContext) -> Operand:
    x, blank = context.tensor(), context.get("replaced_value_float", 0)
    if not math.isnan(blank):
        return choose(compare("Equal", x, np.array(blank)), np.array(context.get("imputed_value_floats")), x)
    context.note(
        "The original imputes missing values, but the import does not: a row with a missing value gets no prediction."
    )
    return x


@converts(f"{ML_DOMAIN}.ArrayFeatureExtractor")
def _columns(context: ConverterContext) -> Tensor:
    x = _rows(context)
    return picked(context, x, 1, np.arange(x.shape[1])[context.integers(1, "indices")].tolist())


def _linear(context: ConverterContext) -> Tensor:
    x = _rows(context)
    scores = dense(x, np.array(context.get("coefficients")).reshape(-1, x.shape[1]).T)
    if intercepts := context.get("intercepts"):
        scores.link.part.settings["bias"] = True
        scores.link.holding(bias=np.array(intercepts).reshape(scores.shape[1]))
    activation = _TRANSFORMS[context.require("post_transform", *_TRANSFORMS)]
    return scores.through(scores.link.then(activation)) if activation else scores


@converts(f"{ML_DOMAIN}.LinearRegressor", "coefficients intercepts post_transform targets")
def _linear_regressor(context: ConverterContext) -> Tensor:
    context.require("post_transform", "NONE")
    return _linear(context)


@converts(
    f"{ML_DOMAIN}.LinearClassifier",
    "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform",
)
def _linear_classifier(context: ConverterContext) -> list[Operand]:
    if context.used[0]:
        context.refuse("its label used as a number")
    scores = _linear(context)
    if scores.shape[1] != len(context.get("classlabels_strings") or context.get("classlabels_ints")):
        context.refuse("different numbers of scores and classes")
    return [np.zeros(1), scores]
