"""A module and a method while they are being written, and the layout of the tensors in them.

The engine keeps channels last, and PyTorch first. A tensor stays as it is until something needs it otherwise.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ....engine.graph import BATCH, Shape
from .classes import Constructor, literal
from .names import ATTRIBUTES, Namespace
from .statements import Statements
from .weights import Binding


@dataclass(frozen=True)
class Term:
    """A tensor or a number in the generated code, with its shape and layout."""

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
        """Return the PyTorch dimension in which one of the engine's axes lies."""
        if not self.first or not axis:
            return axis
        return 1 if axis == len(self.shape) - 1 else axis + 1

    @property
    def sizes(self) -> Shape:
        """The shape that it has in PyTorch."""
        return (self.shape[0], self.shape[-1], *self.shape[1:-1]) if self.first else self.shape


class NoiseDraw(NamedTuple):
    """One draw of random numbers."""

    stream: str
    shape: Shape
    first: bool = False


def is_image(shape: Shape) -> bool:
    """Return whether a tensor has its channels first when it enters or leaves a module."""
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
        for start in range(1 if BATCH in old else 0, len(shorter)):
            stop = start + len(longer) - len(shorter) + 1
            if stop > start + 1 and (*longer[:start], math.prod(longer[start:stop]), *longer[stop:]) == shorter:
                if longer is new:
                    return f"{code}.unflatten({start}, {literal((*new[start : stop - 1], -1))})"
                return f"{code}.flatten({start}, {stop - 1})" if stop < len(old) else f"{code}.flatten({start})"
    return f"{code}.reshape({', '.join(map(str, new)) or '()'})"


class Module:
    """The members of a generated class, and the bindings of their weights."""

    def __init__(self) -> None:
        self.members: dict[str, Constructor] = {}
        self.bindings: list[Binding] = []
        self.names = Namespace(ATTRIBUTES)
        self._known: dict[Hashable, str] = {}

    def add(self, hint: str, make: Constructor, bindings: Sequence[Binding] = (), origin: Hashable = None) -> str:
        """Add a member, and return its attribute. One with the same weights, or with none and the same origin, is
        reused.
        """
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
    """A generated method, whose values are Terms that know their layout."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self.module = module
        self.noise: dict[bool, list[NoiseDraw]] = {False: [], True: []}
        """In the order of drawing, by whether the module is training."""
        self.counter = ""
        """The parameter that tells the batch's size, if no tensor does."""
        self._like = ""
        self._twins: dict[Term, Term] = {}
        self._orders: dict[str, tuple[Term, tuple[int, ...]]] = {}

    def take(self, hint: str, shape: Shape) -> Term:
        """Add a tensor parameter."""
        term = Term(self.parameter(hint), shape, is_image(shape))
        self._like = self._like or term.code
        return term

    def count(self) -> str:
        """Return the expression for the batch size. With no tensor to ask, it becomes a parameter."""
        if not self._like:
            self.counter = self.counter or self.parameter("count", "int")
        return self.counter or f"len({self._like})"

    def device(self) -> str:
        """Return the `device=` argument for a new tensor."""
        like = self._like or self.module.add("anchor", Constructor("torch.empty(0)", buffer="unsaved"))
        return f"device={like}.device"

    def sizes(self, shape: Shape) -> str:
        """Return the source of a shape, with the batch size in place of `BATCH`."""
        sizes = [self.count() if size == BATCH else str(size) for size in shape]
        return f"({', '.join(sizes)}{',' if len(sizes) == 1 else ''})"

    def term(self, code: str, shape: Shape, first: bool = False, hint: str = "part") -> Term:
        """Assign a pure expression to a new Term. `first` says that its channels come first."""
        return Term(self.let(code, hint), shape, first and len(shape) > 2)

    def like(self, x: Term, code: str) -> Term:
        """Assign a pure expression that has the shape and layout of x."""
        return self.term(code, x.shape, x.first)

    def tensor(self, x: Term) -> Term:
        """Return x as a tensor, if it is a plain number."""
        return self.term(f"torch.tensor({x.code})", ()) if x.is_number else x

    def laid(self, x: Term, first: bool) -> Term:
        """Return x with its channels first or last. Each conversion is written once."""
        if x.first == first or len(x.shape) < 3:
            return x
        if set(x.shape[1:]) == {1}:
            return replace(x, first=first)
        if x not in self._twins:
            moves = {3: ("transpose(1, 2)",) * 2, 4: ("permute(0, 2, 3, 1)", "permute(0, 3, 1, 2)")}
            to_last, to_first = moves.get(len(x.shape), ("movedim(1, -1)", "movedim(-1, 1)"))
            self._pair(x, self.term(f"{x}.{to_first if first else to_last}", x.shape, first))
        return self._twins[x]

    def _pair(self, x: Term, other: Term) -> None:
        self._twins[x], self._twins[other] = other, x

    def name(self, x: Term, hint: str) -> None:
        """Mark a node's result, in whichever layout it turns out to be used."""
        for term in (x, self._twins.get(x, x)):
            self.keep(term.code, hint)

    def first(self, x: Term) -> Term:
        """Return x with its channels first."""
        return self.laid(x, True)

    def last(self, x: Term) -> Term:
        """Return x with its channels last."""
        return self.laid(x, False)

    def outward(self, x: Term) -> Term:
        """Return x in the layout in which it enters or leaves a module."""
        return self.laid(x, is_image(x.shape))

    def reshaped(self, x: Term, shape: Shape) -> Term:
        """Reshape x, with `squeeze`, `flatten` or their like where those can say it."""
        if x.shape == shape:
            return x
        x = self.tensor(x) if not x.first or _either_way(x.shape) else self.last(x)
        result = self.term(_reshaping(x.code, x.sizes, shape), shape)
        if len(shape) > 2 and _either_way(shape):
            self._pair(result, self.term(_reshaping(x.code, x.sizes, replace(result, first=True).sizes), shape, True))
        return result

    def permuted(self, x: Term, order: tuple[int, ...]) -> Term:
        """Permute x.

        Permutations in a row merge, so weights that are held as PyTorch wants them are used as they are.
        """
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
        """Return the lines of the finished method. `opening` are its first ones, such as a docstring."""
        parameters, lines = self.finish(result)
        head = f"def {name}({', '.join(['self', *parameters])}) -> {annotation}:"
        return [head, *(f"    {line}" for line in (*opening, *lines))]

    def returning(self, terms: Sequence[Term]) -> tuple[str, str]:
        """Return the expression that returns these terms, and its annotation."""
        codes = [self.outward(self.tensor(term)).code for term in terms]
        return ", ".join(codes), f"tuple[{', '.join(['Tensor'] * len(codes))}]" if codes[1:] else "Tensor"
