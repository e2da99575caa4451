"""Constant folding: evaluating the nodes that do not depend on the data, such as arithmetic on shapes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from ...storage.limits import MAX_COMPUTED_CONSTANTS
from ...storage.size_checks import require_memory
from .context import ConverterContext
from .reading import SMALLER, widened

OF_SHAPES = ("Shape", "Size")
FOLDED = frozenset(
    """Abs Add And Cast CastLike Ceil Clip Concat Constant ConstantOfShape Cos CumSum DequantizeLinear Div Equal Erf Exp
    Expand Flatten Floor Gather Greater GreaterOrEqual Identity IsNaN Less LessOrEqual Log MatMul Max Min Mod Mul Neg
    Not Or Pow Range Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Reshape Round
    ScatterND Shape Sigmoid Sin Size Slice Softmax Split Sqrt Squeeze Sub Sum Tanh Tile Transpose Trilu Unsqueeze
    Where""".split()  # noqa: SIM905
)


def _result_size(kind: str, given: list[NDArray[Any]]) -> float:
    """Bound the size of a result, for the operators that can make much from little."""
    match kind:
        case "ConstantOfShape":
            return math.prod(map(int, given[0].reshape(-1)))
        case "Expand":
            return math.prod(map(int, np.broadcast_shapes(given[0].shape, tuple(given[1].tolist()))))
        case "Tile":
            return float(given[0].size * math.prod(map(int, given[1].reshape(-1))))
        case "Range":
            return abs((float(given[1].item()) - float(given[0].item())) / float(given[2].item()))
        case "Gather":
            return given[0].size * given[1].size / int(min(given[0].shape))
        case "MatMul":
            return given[0].size * given[1].size / int(given[0].shape[-1]) ** 2
        case "Concat":
            return sum(values.size for values in given)
    try:
        return math.prod(np.broadcast_shapes(*(values.shape for values in given)))
    except ValueError:
        return 0


def fold(context: ConverterContext) -> list[NDArray[Any]]:
    """Evaluate a node whose inputs are constants, or that reads only a shape."""
    kind, node = context.node.op_type, context.node
    if kind == "Shape":
        return [np.array(context.operand(0).shape[context.get("start", 0) : context.get("end")], np.int64)]
    if kind == "Size":
        return [np.array(context.operand(0).size, np.int64)]
    if kind == "Constant" and "value" in context.attributes:
        return [context.get("value")]
    given = {name: np.asarray(values) for name, values in zip(node.input, context.inputs, strict=True) if name}
    if kind == "Identity":
        return list(given.values())
    if (size := _result_size(kind, [given[name] for name in node.input if name])) > MAX_COMPUTED_CONSTANTS:
        context.refuse(f"a constant of {size:,.0f} values")
    require_memory(8 * size, f"A constant of {size:,.0f} values", SMALLER)
    from onnx.reference import ReferenceEvaluator

    # Given a node alone, the evaluator would take the newest opset.
    inputs, outputs = (list(map(helper.make_empty_tensor_value_info, names)) for names in (given, node.output))
    graph = helper.make_graph([node], "constant", inputs, outputs)
    graph.node[0].domain = ""
    with np.errstate(all="ignore"):
        return list(map(widened, ReferenceEvaluator(graph, opsets={"": context.opset}).run(None, given)))
