"""Recognising a loop's body as the cell of an RNN, a GRU or an LSTM, which is how Keras exports most of those.

The body is worked through symbolically. What is linear in the step's input and the states becomes one matrix, however
the file slices and adds it up, so only the few nonlinear terms are left to compare with each cell's formula.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, permutations
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from .context import attributes_of
from .structure import kind_of

_DEEPEST = 8
"""No cell nests its terms further. Comparing terms takes time that doubles with each level."""


class NoCell(Exception):
    """Raised for a body that does something which no cell does."""


@dataclass(frozen=True, eq=False)
class Linear:
    """A row of values that is linear in the variables. The matrix has a row for each, and a last for the bias."""

    matrix: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Term:
    """An element-wise operator on rows of values."""

    kind: str
    operands: tuple[Symbol, ...]

    def __post_init__(self) -> None:
        if self.depth > _DEEPEST:
            raise NoCell

    @property
    def depth(self) -> int:
        """The longest chain of terms within it."""
        return 1 + max(operand.depth if isinstance(operand, Term) else 0 for operand in self.operands)


Symbol = Linear | Term
Value = Symbol | NDArray[Any]


@dataclass(frozen=True)
class Cell:
    """A recurrent node's type, settings and weights, and which of the loop's states are its state and its memory."""

    type: str
    settings: dict[str, Any]
    weights: dict[str, NDArray[Any]]
    carried: tuple[int, ...]


def variables(widths: Sequence[int]) -> list[Linear]:
    """Make the symbols of a step's input and of each state, which have these widths."""
    rows = sum(widths) + 1
    starts = accumulate(widths, initial=0)
    return [Linear(np.eye(rows, width, -start, np.float32)) for width, start in zip(widths, starts, strict=False)]


def _width(symbol: Symbol) -> int:
    return int(symbol.matrix.shape[1]) if isinstance(symbol, Linear) else _width(symbol.operands[0])


def _rows(symbol: Symbol) -> int:
    return len(symbol.matrix) if isinstance(symbol, Linear) else _rows(symbol.operands[0])


def _columns(symbol: Symbol, chosen: slice) -> Symbol:
    if isinstance(symbol, Linear):
        return Linear(symbol.matrix[:, chosen])
    return Term(symbol.kind, tuple(_columns(operand, chosen) for operand in symbol.operands))


def _lifted(value: Value, like: Symbol) -> Symbol:
    """Write a constant as a row that has only a bias."""
    if not isinstance(value, np.ndarray):
        if _width(value) != _width(like):
            raise NoCell
        return value
    if value.size not in (1, _width(like)) or value.shape[:-1] not in ((), (1,)):
        raise NoCell
    matrix = np.zeros((_rows(like), _width(like)), np.float32)
    matrix[-1] = value.reshape(-1)
    return Linear(matrix)


def _arithmetic(kind: str, given: Sequence[Value]) -> Symbol:
    like = next(value for value in given if not isinstance(value, np.ndarray))
    left, right = (_lifted(value, like) for value in given)
    if isinstance(left, Linear) and isinstance(right, Linear):
        if kind != "Mul":
            return Linear(left.matrix + right.matrix if kind == "Add" else left.matrix - right.matrix)
        for one, factor in ((left, right), (right, left)):
            if not factor.matrix[:-1].any():
                return Linear(one.matrix * factor.matrix[-1])
    return Term(kind, (left, right))


def _sliced(x: Symbol, bounds: Sequence[NDArray[Any]]) -> Symbol:
    starts, ends, *more = (bound.tolist() for bound in bounds)
    if any(step != 1 for steps in more[1:] for step in steps):
        raise NoCell
    for axis, start, end in zip(more[0] if more else range(len(starts)), starts, ends, strict=True):
        if axis in (1, -1):
            x = _columns(x, slice(start, end))
        elif start != 0 or end < 2**31 - 1:  # Any other cut of the batch mixes its samples.
            raise NoCell
    return x


def apply(node: onnx.NodeProto, given: Sequence[Value]) -> list[Symbol]:
    """Compute a node, some of whose inputs are symbols for a batch of rows. Raises NoCell."""
    kind, attributes, first = kind_of(node), attributes_of(node), given[0]
    constants = [value for value in given[1:] if isinstance(value, np.ndarray)]
    if kind in ("Add", "Sub", "Mul"):
        return [_arithmetic(kind, given)]
    if isinstance(first, np.ndarray) or len(constants) < len(given) - 1:
        raise NoCell
    if kind == "Identity":
        return [first]
    if kind in ("Sigmoid", "Tanh", "Relu"):
        return [Term(kind, (first,))]
    if kind == "MatMul" and isinstance(first, Linear) and constants[0].ndim == 2:
        return [Linear(first.matrix @ constants[0])]
    if kind == "Slice" and constants:
        return [_sliced(first, constants)]
    if kind == "Split" and attributes.get("axis") in (1, -1):
        count = len(node.output)
        sizes = constants[0].tolist() if constants else attributes.get("split", [-(-_width(first) // count)] * count)
        return [_columns(first, slice(*edges)) for edges in pairwise(accumulate(sizes, initial=0))]
    raise NoCell


def _is_same(first: Symbol, second: Symbol) -> bool:
    if isinstance(first, Linear) and isinstance(second, Linear):
        return np.array_equal(first.matrix, second.matrix)
    if isinstance(first, Term) and isinstance(second, Term) and first.kind == second.kind:
        return first is second or all(map(_is_same, first.operands, second.operands))
    return False


def _either_way(symbol: Symbol, kind: str) -> Iterator[tuple[Symbol, ...]]:
    """Yield the operands of a sum or a product in both orders."""
    if isinstance(symbol, Term) and symbol.kind == kind:
        yield from permutations(symbol.operands)


def _within(symbol: Symbol, kind: str) -> Symbol | None:
    return symbol.operands[0] if isinstance(symbol, Term) and symbol.kind == kind else None


def _gate(symbol: Symbol, kind: str = "Sigmoid") -> NDArray[Any] | None:
    """Return the matrix of a linear row to which this activation is applied."""
    inner = _within(symbol, kind)
    return inner.matrix if isinstance(inner, Linear) else None


def _gated(symbol: Symbol) -> Iterator[tuple[NDArray[Any], Symbol]]:
    """Yield each reading of a symbol as σ(gate) · values."""
    for gate, values in _either_way(symbol, "Mul"):
        if (matrix := _gate(gate)) is not None:
            yield matrix, values


def _weights(gates: Sequence[NDArray[Any]], state: Linear, features: int) -> dict[str, NDArray[Any]]:
    """Take the gates' matrix apart into a node's weights. It must not depend on any other state."""
    matrix, own = np.concatenate(gates, axis=1), np.asarray(state.matrix.any(axis=1))
    if matrix[features:-1][~own[features:-1]].any():
        raise NoCell
    return {"weight": matrix[:features], "state_weight": matrix[own], "bias": matrix[-1]}


def _rnn(state: Linear, new: Symbol, features: int) -> Cell | None:
    for activation in ("Tanh", "Relu"):
        if (matrix := _gate(new, activation)) is not None:
            return Cell("rnn", {"activation": activation.lower()}, _weights([matrix], state, features), (0,))
    return None


def _candidates(symbol: Symbol, update: NDArray[Any]) -> Iterator[Symbol]:
    """Yield each n for which a symbol is (1 − σ(update)) · tanh(n)."""
    gate = Term("Sigmoid", (Linear(update),))
    rest = Term("Sub", (_lifted(np.ones(()), gate), gate))
    for share, values in _either_way(symbol, "Mul"):
        if _is_same(share, rest) and (inner := _within(values, "Tanh")):
            yield inner


def _gru(state: Linear, new: Symbol, features: int) -> Cell | None:
    readings = (
        (update, reset, direct.matrix, recurrent.matrix)
        for kept, fresh in _either_way(new, "Add")
        for update, old in _gated(kept)
        if _is_same(old, state)
        for candidate in _candidates(fresh, update)
        for direct, product in _either_way(candidate, "Add")
        for reset, recurrent in _gated(product)
        if isinstance(direct, Linear) and isinstance(recurrent, Linear)
    )
    for update, reset, direct, recurrent in readings:
        if not direct[features:-1].any() and not recurrent[:features].any():
            candidate = np.concatenate([direct[:features], recurrent[features:-1], direct[-1:]])
            weights = _weights([reset, update, candidate], state, features)
            return Cell("gru", {}, weights | {"inner_bias": recurrent[-1]}, (0,))
    return None


def _lstm(states: Sequence[Linear], news: Sequence[Symbol], features: int) -> Cell | None:
    readings = (
        ((state, memory), [admit, forget, candidate, output])
        for state, memory in permutations(range(2))
        for output, shown in _gated(news[state])
        if _is_same(shown, Term("Tanh", (news[memory],)))
        for kept, fresh in _either_way(news[memory], "Add")
        for forget, old in _gated(kept)
        if _is_same(old, states[memory])
        for admit, values in _gated(fresh)
        if (candidate := _gate(values, "Tanh")) is not None
    )
    for carried, gates in readings:
        return Cell("lstm", {}, _weights(gates, states[carried[0]], features), carried)
    return None


def recognize(symbols: Mapping[str, Value], step: Linear, states: Sequence[Linear], ends: Sequence[str]) -> Cell:
    """Find the cell whose new states are the symbols named `ends`. Raises NoCell."""
    news = [symbol for name in ends if not isinstance(symbol := symbols[name], np.ndarray)]
    features, cell = _width(step), None
    if len(states) == len(news) == 1:
        cell = _rnn(states[0], news[0], features) or _gru(states[0], news[0], features)
    elif len(states) == len(news) == 2:
        cell = _lstm(states, news, features)
    if cell is None or len({_width(symbol) for symbol in (*states, *news)}) > 1:
        raise NoCell
    return cell
