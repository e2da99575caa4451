"""Arithmetic on wires, by a formula or by one operation."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, get_args

from ...engine.errors import GradwireError
from ...engine.graph import Value, ops
from ..declaration import Builder, Family, NodeType, Port, Ports, ShapeMismatch, Signal, aligned, as_conflict, setting
from ..declaration.expressions import parse
from ..storage.limits import LONGEST_EXPRESSION

_BINARY = {ast.Add: ops.Add(), ast.Sub: ops.Subtract(), ast.Mult: ops.Multiply()}
_OTHERS = {"relu": ops.Rectify(), "sqrt": ops.Power(0.5), "softmax": ops.Softmax()}
_UNARY: dict[str, Any] = {name: ops.Curve(name) for name in get_args(ops.CurveName)} | _OTHERS
_OPERATIONS = {
    "add": "a + b",
    "subtract": "a - b",
    "multiply": "a * b",
    "divide": "a / b",
    "maximum": "max(a, b)",
    "minimum": "min(a, b)",
}


def _number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int() | float() as value) if abs(value) < 1e300:
            return float(value)
        case ast.Name("pi"):
            return math.pi
        case ast.UnaryOp(ast.USub(), operand) if (number := _number(operand)) is not None:
            return -number
    return None


def _write(node: ast.expr, builder: Builder, names: Mapping[str, Value]) -> Value:
    def of(part: ast.expr) -> Value:
        return _write(part, builder, names)

    if (number := _number(node)) is not None:
        return builder.graph.leaf(ops.Constant(number))
    match node:
        case ast.Name(name):
            return names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return ops.Affine(-1.0)(of(operand))
        case ast.BinOp(left, ast.Pow(), right) if (exponent := _number(right)) is not None:
            return ops.Power(exponent)(of(left))
        case ast.BinOp(left, ast.Div(), right):
            return ops.Multiply()(of(left), ops.Power(-1)(of(right)))
        case ast.BinOp(left, sign, right) if type(sign) in _BINARY:
            return _BINARY[type(sign)](of(left), of(right))
        case ast.Compare(left, [ast.Gt()], [right]) | ast.Compare(right, [ast.Lt()], [left]):
            return ops.Exceeds()(of(left), of(right))
        case ast.Call(ast.Name(function), [argument], []) if function in _UNARY:
            result: Value = _UNARY[function](of(argument))
            return result
        case ast.Call(ast.Name("max" | "min" as function), [left, right], []):
            first, second = of(left), of(right)
            excess = ops.Rectify()(ops.Subtract()(first, second))
            return ops.Add()(second, excess) if function == "max" else ops.Subtract()(first, excess)
    raise GradwireError(
        f'"{ast.unparse(node)[:40]}" cannot be used. Formulas support + − * /, ** with a constant exponent, < and >, '
        f"min and max of two values, and {', '.join(sorted(_UNARY))} of an input."
    )


def _variables(tree: ast.expr) -> list[str]:
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in called and node.id != "pi"]
    return list(dict.fromkeys(node.id for node in sorted(names, key=lambda node: (node.lineno, node.col_offset))))


def _apply(formula: str, builder: Builder, parts: tuple[Signal, ...]) -> Signal:
    tree = parse(formula)
    if not parts or not _variables(tree):
        raise GradwireError("The formula has no variable. Add one, or use a Constant node.")
    values, lead = aligned(*parts)
    with as_conflict(
        ShapeMismatch(broadcasts=True), "To broadcast, sizes must be equal or 1, counting from the last axis."
    ):
        return lead.becomes(_write(tree, builder, dict(zip(_variables(tree), values, strict=True))))


class Formula(NodeType):
    """Computes a formula element-wise. Each variable in it becomes an input.

    It supports + − * /, ** with a constant, < and >, min and max, sqrt, exp, log, abs, sign, sin, cos, softmax and the
    activations. Shapes broadcast as in NumPy.
    """

    name = "formula"
    title = "Formula"
    aliases = ("expression", "Lambda")
    family = Family.TENSOR
    main_setting = "formula"

    formula: str = setting("a * sigmoid(b)", "The formula, such as a * sigmoid(b).")

    def input_ports(self) -> Ports:
        # While a formula is broken, its words stay ports, so that a typo loses no wires.
        words = re.findall(r"\b[^\W\d]\w*\b(?!\s*\()", self.formula[:LONGEST_EXPRESSION])
        names = [word for word in dict.fromkeys(words) if word != "pi"]
        with suppress(GradwireError):
            names = _variables(parse(self.formula))
        return tuple(Port(name, name) for name in names)

    def build(self, builder: Builder, *parts: Signal) -> Signal:
        return _apply(self.formula, builder, parts)

    def caption(self) -> str:
        return self.formula[:LONGEST_EXPRESSION]


class Arithmetic(NodeType):
    """Combines two inputs element-wise.

    Shapes broadcast as in NumPy.
    """

    name = "arithmetic"
    title = "Arithmetic"
    aliases = ("Multiply", "Subtract", "divide", "broadcast", "Maximum", "Minimum", "mul", "sub", "div")
    family = Family.TENSOR

    operation: Literal["add", "subtract", "multiply", "divide", "maximum", "minimum"] = setting(
        "multiply", "The operation."
    )

    def input_ports(self) -> Ports:
        return Port("left"), Port("right")

    def build(self, builder: Builder, *parts: Signal) -> Signal:
        return _apply(_OPERATIONS[self.operation], builder, parts)

    def caption(self) -> str:
        return self.operation


TYPES = (Formula, Arithmetic)
