"""The tensor graph, which is the engine's intermediate representation.

`tensors` defines values, calls and the graph. `ops` has every operation with its shape, cost and gradient rules.
`fusion` has the patterns that fused ops replace, and `random` the counter-based random number generator.
"""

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
