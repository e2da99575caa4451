"""Formulas in settings, evaluated from a block's own settings and input shapes. No user code is ever run."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from ...engine.errors import GradwireError
from ..storage.limits import LARGEST_EXPRESSION_VALUE, LONGEST_EXPRESSION
from .settings import Settings, SettingsError

_WORDS = ("text", "path", "names", "mapping", "stages")
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "round": lambda value: round(value),
    "ceil": math.ceil,
    "floor": math.floor,
    "sqrt": math.sqrt,
}


def parse(text: str) -> ast.expr:
    """Parse an expression, or raise GradwireError."""
    try:
        if len(text) > LONGEST_EXPRESSION:
            raise GradwireError(f"It has over {LONGEST_EXPRESSION} characters. Shorten it.")
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise GradwireError("It is not a valid formula. Check its brackets and operators.") from None


def _calculate(function: Callable[..., Any], *values: Any) -> Any:
    if not all(isinstance(value, int | float) for value in values):
        raise GradwireError("Arithmetic needs numbers. Pick one number of a pair with [0] or [1].")
    try:
        result = function(*values)
    except (ArithmeticError, ValueError, TypeError) as error:
        raise GradwireError(f"It cannot be evaluated ({error}).") from None
    if not abs(result) < LARGEST_EXPRESSION_VALUE:
        raise GradwireError("Its value is too large. Use smaller numbers.")
    return result


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(str() as word):
            return word
        case ast.Constant(int() | float() as number):
            return _calculate(lambda value: value, number)
        case ast.Name() | ast.Attribute(ast.Name()):
            if (name := ast.unparse(node)) not in names:
                known = ", ".join(name for name in names if "." not in name)
                raise GradwireError(f'The block has no setting or size "{name}". It has: {known}.')
            return names[name]
        case ast.Tuple(items):
            return tuple(_value(item, names) for item in items)
        case ast.Subscript(whole, ast.Constant(int() as index)):
            pair = _value(whole, names)
            if isinstance(pair, tuple) and index < len(pair):
                return pair[index]
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as test], [right]):
            return (_value(left, names) == _value(right, names)) == isinstance(test, ast.Eq)
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
            return _calculate(_OPERATORS[type(sign)], _value(left, names), _value(right, names))
        case ast.UnaryOp(ast.USub(), operand):
            return _calculate(operator.neg, _value(operand, names))
        case ast.UnaryOp(ast.Not(), operand):
            return not _value(operand, names)
        case ast.BoolOp(sign, operands):
            return (all if isinstance(sign, ast.And) else any)(_value(operand, names) for operand in operands)
        case ast.IfExp(condition, body, otherwise):
            return _value(body if _value(condition, names) else otherwise, names)
        case ast.Call(ast.Name(function), arguments, []) if function in _FUNCTIONS:
            return _calculate(_FUNCTIONS[function], *(_value(argument, names) for argument in arguments))
    raise GradwireError(
        f'"{ast.unparse(node)[:40]}" cannot be used. Formulas support + − * / // % **, comparisons, and, or, not, "a '
        f'if test else b", and {", ".join(_FUNCTIONS)}.'
    )


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    """Evaluate an expression with these variables, or raise GradwireError."""
    try:
        return _value(parse(text), names)
    except RecursionError:
        raise GradwireError("It cannot be used, since it is nested too deeply. Simplify it.") from None


def names_in(text: str) -> list[str]:
    """Return the settings and sizes that an expression uses."""
    names = (node.id for node in ast.walk(parse(text)) if isinstance(node, ast.Name))
    return [name for name in dict.fromkeys(names) if name not in _FUNCTIONS]


def takes_expression(kind: type[Settings], name: str) -> bool:
    """Return whether a setting may be an expression. Those that hold text, paths or names may not."""
    info = kind.declared().get(name)
    return info is not None and info.kind not in _WORDS


def expressions_in(kind: type[Settings], raw: Mapping[str, Any]) -> list[str]:
    """Return the names of the settings that are expressions: text that is not a valid value as it stands."""
    try:
        kind.parse(raw)
    except SettingsError as error:
        return [name for name in error.faults if takes_expression(kind, name) and isinstance(raw.get(name), str)]
    return []


def resolve(kind: type[Settings], raw: Mapping[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with each expression replaced by its value. Raises SettingsError."""
    resolved = dict(raw)
    for name in expressions_in(kind, raw):
        try:
            value = evaluate(raw[name], names)
        except GradwireError as error:
            info = kind.declared()[name]
            plain = f" As a plain value it must be {info.rule}." if info.choices else ""
            raise SettingsError({name: f'The setting {name} is "{raw[name][:60]}". {error}{plain}'}) from None
        resolved[name] = list(value) if isinstance(value, tuple) else value
    return resolved
