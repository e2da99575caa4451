"""A module and a method while they are being written, and the layout of the tensors in them.

The engine keeps channels last, and PyTorch first. A tensor stays as it is until something needs it otherwise.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ....engine.graph import BATCH, Shape
from .classes import Make, literal
from .names import ATTRIBUTES, Names
from .statements import Statements
from .weights import Binding


@dataclass(frozen=True)
class Term:
    code: str
    """A variable, an attribute or a number."""
    shape: Shape
    """As the engine has it."""
    first: bool = False
    """Whether the last axis has been moved to just after the batch."""
    is_number: bool = False

    def __str__(self) -> str:
        return f"({self.code})" if self.is_number else self.code

    def dim(self, axis: int) -> int:
        """Where one of the engine's axes lies."""
        return axis if not self.first or not axis else 1 if axis == len(self.shape) - 1 else axis + 1

    @property
    def sizes(self) -> Shape:
        return (self.shape[0], self.shape[-1], *self.shape[1:-1]) if self.first else self.shape


class Noise(NamedTuple):
    """One draw of random numbers."""

    stream: str
    shape: Shape
    first: bool = False


def is_image(shape: Shape) -> bool:
    """Whether a tensor has its channels first when it enters or leaves a module."""
    return len(shape) == 4


def _either_way(shape: Shape) -> bool:
    """Whether moving the channels leaves the values in their order."""
    return shape[-1] == 1 or math.prod(shape[1:-1]) == 1


def _reshaping(code: str, old: Shape, new: Shape) -> str:
    if old == new:
        return code
    for longer, shorter in ((old, new), (new, old)):
        rest, ones = list(shorter), []
        for axis, size in enumerate(longer):
            if rest and rest[0] == size:
                rest.pop(0)
            else:
                ones.append(axis)
        if not rest and all(longer[axis] == 1 for axis in ones):
            if longer is new:
                return f"{code}[{', '.join('None' if axis in ones else ':' for axis in range(ones[-1] + 1))}]"
            if len(ones) == 1:
                return f"{code}.squeeze({ones[0]})"
        for start in range(BATCH in old, len(shorter)):
            stop = start + len(longer) - len(shorter) + 1
            if stop > start + 1 and (*longer[:start], math.prod(longer[start:stop]), *longer[stop:]) == shorter:
                if longer is new:
                    return f"{code}.unflatten({start}, {literal((*new[start : stop - 1], -1))})"
                return f"{code}.flatten({start}{f', {stop - 1}' * (stop < len(old))})"
    return f"{code}.reshape({', '.join(map(str, new)) or '()'})"


class Module:
    def __init__(self) -> None:
        self.members: dict[str, Make] = {}
        self.bindings: list[Binding] = []
        self.names = Names(ATTRIBUTES)
        self._known: dict[Hashable, str] = {}

    def add(self, hint: str, make: Make, bindings: Sequence[Binding] = (), origin: Hashable = None) -> str:
        """The attribute. A member with the same weights, or with none and the same origin, is used again."""
        key = make, tuple(binding.name for binding in bindings) or origin
        if key not in self._known:
            name = self._known[key] = self.names.claim(hint)
            self.members[name] = make
            self.bindings += [
                replace(one, key=f"{name}.{one.key}", owner=one.owner or make) if one.key else replace(one, key=name)
                for one in bindings
            ]
        return f"self.{self._known[key]}"


class Method(Statements):
    def __init__(self, module: Module) -> None:
        super().__init__()
        self.module = module
        self.noise: dict[bool, list[Noise]] = {False: [], True: []}
        """In the order of drawing, by whether the module is training."""
        self.counter = ""
        """The parameter that tells the batch's size, if no tensor does."""
        self._like = ""
        self._twins: dict[Term, Term] = {}
        self._orders: dict[str, tuple[Term, tuple[int, ...]]] = {}

    def take(self, hint: str, shape: Shape) -> Term:
        term = Term(self.parameter(hint), shape, is_image(shape))
        self._like = self._like or term.code
        return term

    def count(self) -> str:
        if not self._like:
            self.counter = self.counter or self.parameter("count", "int")
        return self.counter or f"len({self._like})"

    def device(self) -> str:
        like = self._like or self.module.add("anchor", Make("torch.empty(0)", buffer="unsaved"))
        return f"device={like}.device"

    def sizes(self, shape: Shape) -> str:
        sizes = [self.count() if size == BATCH else str(size) for size in shape]
        return f"({', '.join(sizes)}{',' * (len(sizes) == 1)})"

    def term(self, code: str, shape: Shape, first: bool = False, hint: str = "part") -> Term:
        return Term(self.let(code, hint), shape, first and len(shape) > 2)

    def like(self, x: Term, code: str) -> Term:
        return self.term(code, x.shape, x.first)

    def tensor(self, x: Term) -> Term:
        return self.term(f"torch.tensor({x.code})", ()) if x.is_number else x

    def laid(self, x: Term, first: bool) -> Term:
        if x.first == first or len(x.shape) < 3:
            return x
        if set(x.shape[1:]) == {1}:
            return replace(x, first=first)
        if x not in self._twins:
            moves = {3: ("transpose(1, 2)",) * 2, 4: ("permute(0, 2, 3, 1)", "permute(0, 3, 1, 2)")}
            move = moves.get(len(x.shape), ("movedim(1, -1)", "movedim(-1, 1)"))[first]
            self._pair(x, self.term(f"{x}.{move}", x.shape, first))
        return self._twins[x]

    def _pair(self, x: Term, other: Term) -> None:
        self._twins[x], self._twins[other] = other, x

    def name(self, x: Term, hint: str) -> None:
        """Mark a node's result, in whichever layout it turns out to be used."""
        for term in (x, self._twins.get(x, x)):
            self.keep(term.code, hint)

    def first(self, x: Term) -> Term:
        return self.laid(x, True)

    def last(self, x: Term) -> Term:
        return self.laid(x, False)

    def outward(self, x: Term) -> Term:
        return self.laid(x, is_image(x.shape))

    def reshaped(self, x: Term, shape: Shape) -> Term:
        if x.shape == shape:
            return x
        x = self.tensor(x) if not x.first or _either_way(x.shape) else self.last(x)
        result = self.term(_reshaping(x.code, x.sizes, shape), shape)
        if len(shape) > 2 and _either_way(shape):
            self._pair(result, self.term(_reshaping(x.code, x.sizes, replace(result, first=True).sizes), shape, True))
        return result

    def permuted(self, x: Term, order: tuple[int, ...]) -> Term:
        """Permutations in a row become one, so weights that are held as PyTorch wants them are used as they are."""
        shape = tuple(x.shape[axis] for axis in order)
        base, earlier = self._orders.get(x.code, (x, tuple(range(len(order)))))
        axes = tuple(earlier[axis] for axis in order)
        dims = [base.dim(axis) for axis in axes]
        moved = [place for place, dim in enumerate(dims) if place != dim]
        if not moved:
            return Term(base.code, shape)
        swap = "T" if len(dims) == 2 else f"transpose({moved[0]}, {moved[1]})"
        result = self.term(f"{base}.{swap if len(moved) == 2 else f'permute{tuple(dims)}'}", shape)
        self._orders[result.code] = base, axes
        return result

    def define(self, name: str, result: str, annotation: str, opening: Sequence[str] = ()) -> list[str]:
        parameters, lines = self.finish(result)
        head = f"def {name}({', '.join(['self', *parameters])}) -> {annotation}:"
        return [head, *(f"    {line}" for line in (*opening, *lines))]

    def returning(self, terms: Sequence[Term]) -> tuple[str, str]:
        """The expression and its annotation."""
        codes = [self.outward(self.tensor(term)).code for term in terms]
        return ", ".join(codes), f"tuple[{', '.join(['Tensor'] * len(codes))}]" if codes[1:] else "Tensor"
