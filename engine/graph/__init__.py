"""The tensor graph: typed values, and ops with shape, cost and gradient rules."""

from .tensors import BATCH, Call, DType, Op, Shape, ShapeError, TensorGraph, TensorType, Value, shape_text

__all__ = [
    "BATCH",
    "Call",
    "DType",
    "Op",
    "Shape",
    "ShapeError",
    "TensorGraph",
    "TensorType",
    "Value",
    "shape_text",
]
