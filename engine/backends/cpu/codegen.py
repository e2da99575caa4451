"""Generating LLVM IR from Python.

A kernel is a function that runs once, and each operation on these objects emits an instruction. So Python's own loops
unroll and its `if` specialises, while `Code.range` and `Code.when` emit loops and branches.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from . import processor


def _lanes() -> int:
    if (forced := os.environ.get("GRADWIRE_LANES")) in ("8", "16"):
        return int(forced)
    return 16 if "+avx512f" in processor.FEATURES else 8


FLOAT, DOUBLE, WORD, INDEX, ADDRESS = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64), ir.PointerType()
LANES = _lanes()
"""Floats in a vector. Where registers are narrower, LLVM uses several, so either width runs on any processor."""
LINE = 16
"""Floats in a cache line."""

_SUFFIXES = {"float": "f32", "double": "f64", "i32": "i32", "i64": "i64"}


def _element(kind: Any) -> Any:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def _suffix(kind: Any) -> str:
    return (f"v{kind.count}" if isinstance(kind, ir.VectorType) else "") + _SUFFIXES[str(_element(kind))]


def _arithmetic(of_floats: str, of_integers: str, swapped: bool = False) -> Callable[[Number, Operand], Number]:
    def apply(self: Number, other: Operand) -> Number:
        left, right = self.code.promote(self, other)
        if swapped:
            left, right = right, left
        if left.is_float:  # Fusing a product into a sum is the one liberty: NaN must keep showing.
            return Number(self.code, getattr(self.code.builder, of_floats)(left.value, right.value, flags=["contract"]))
        return Number(self.code, getattr(self.code.builder, of_integers)(left.value, right.value))

    return apply


def _comparison(sign: str) -> Callable[[Number, Operand], Number]:
    def apply(self: Number, other: Operand) -> Number:
        left, right = self.code.promote(self, other)
        builder = self.code.builder
        if left.is_float:
            compare = builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered
        else:
            compare = builder.icmp_signed
        return Number(self.code, compare(sign, left.value, right.value))

    return apply


@dataclass(frozen=True, eq=False)
class Number:
    """A symbolic scalar or vector. A scalar is broadcast to a vector's lanes. Integer division rounds towards 0."""

    code: Code
    value: Any

    __add__, __radd__ = _arithmetic("fadd", "add"), _arithmetic("fadd", "add", True)
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", True)
    __mul__, __rmul__ = _arithmetic("fmul", "mul"), _arithmetic("fmul", "mul", True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", True)
    __floordiv__, __mod__ = _arithmetic("", "sdiv"), _arithmetic("", "srem")
    __and__, __or__, __xor__ = _arithmetic("", "and_"), _arithmetic("", "or_"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    equals, differs = _comparison("=="), _comparison("!=")

    def __bool__(self) -> bool:
        raise TypeError("This is not known until the kernel runs. Use Code.when or Number.select.")

    def __neg__(self) -> Number:
        return self * -1

    def __abs__(self) -> Number:
        return self._intrinsic("fabs")

    @property
    def is_float(self) -> bool:
        """Whether the elements are floating-point."""
        return _element(self.value.type) in (FLOAT, DOUBLE)

    @property
    def lanes(self) -> int:
        """The width of a vector, or 0 for a scalar."""
        return int(getattr(self.value.type, "count", 0))

    def _of(self, element: Any) -> Any:
        return ir.VectorType(element, self.lanes) if self.lanes else element

    def _intrinsic(self, name: str) -> Number:
        return Number(self.code, self.code.intrinsic(f"{name}.{_suffix(self.value.type)}", self.value.type, self.value))

    def sqrt(self) -> Number:
        """Emit the square root."""
        return self._intrinsic("sqrt")

    def to(self, element: Any) -> Number:
        """Convert to another element type. A comparison's result becomes 0 or 1."""
        own, builder = _element(self.value.type), self.code.builder
        if own == element:
            return self
        if element in (FLOAT, DOUBLE) and self.is_float:
            convert = builder.fpext if element == DOUBLE else builder.fptrunc
        elif element in (FLOAT, DOUBLE):
            convert = builder.uitofp if own.width == 1 else builder.sitofp
        elif self.is_float:
            convert = builder.fptosi
        else:
            convert = builder.trunc if own.width > element.width else builder.sext
        return Number(self.code, convert(self.value, self._of(element)))

    def bitcast(self, element: Any) -> Number:
        """Reinterpret the bits as another element type."""
        return Number(self.code, self.code.builder.bitcast(self.value, self._of(element)))

    def broadcast(self, lanes: int) -> Number:
        """Broadcast a scalar to a vector. With 0 lanes, it stays a scalar."""
        if self.lanes or not lanes:
            return self
        first = self.code.builder.insert_element(
            ir.VectorType(self.value.type, lanes)(ir.Undefined), self.value, WORD(0)
        )
        return Number(self.code, first).shuffle([0] * lanes)

    def shuffle(self, indices: Sequence[int], other: Number | None = None) -> Number:
        """Select lanes by index. The lanes of `other` are numbered after ours."""
        order = ir.VectorType(WORD, len(indices))(list(indices))
        second = self if other is None else other
        return Number(self.code, self.code.builder.shuffle_vector(self.value, second.value, order))

    def select(self, chosen: Operand, otherwise: Operand) -> Number:
        """Select `chosen` where this comparison holds, and `otherwise` elsewhere.

        Two Python numbers count as floats.
        """
        known = [one for one in (chosen, otherwise) if isinstance(one, Number)] or [self.code.number(float(chosen))]  # type: ignore[arg-type]
        _, first, second = self.code.promote(known[0].broadcast(self.lanes), chosen, otherwise)
        return Number(self.code, self.code.builder.select(self.value, first.value, second.value))

    def maximum(self, other: Operand) -> Number:
        """Emit the maximum. A NaN in `self` is kept."""
        return (self < other).select(other, self)

    def minimum(self, other: Operand) -> Number:
        """Emit the minimum. A NaN in `self` is kept."""
        return (self > other).select(other, self)

    def reduce_lanes(self, join: Callable[[Number, Number], Number] = lambda left, right: left + right) -> Number:
        """Reduce all lanes to a scalar, pairwise. The default is their sum."""
        whole = self
        while (half := whole.lanes // 2) > 0:
            whole = join(whole.shuffle(range(half)), whole.shuffle(range(half, 2 * half)))
        return Number(self.code, self.code.builder.extract_element(whole.value, WORD(0)))


Operand = Number | int | float


@dataclass(frozen=True)
class Span:
    """The indices from `start` that one vector covers. At the end of a row, only those in `mask` exist."""

    start: Number
    lanes: int
    mask: Number | None = None

    def masked(self, values: Number, otherwise: float = 0.0) -> Number:
        """Replace the lanes that do not exist by `otherwise`."""
        return values if self.mask is None else self.mask.select(values, otherwise)

    @property
    def indices(self) -> Number:
        """The vector of indices."""
        return self.start.to(WORD) + Number(self.start.code, ir.VectorType(WORD, self.lanes)(list(range(self.lanes))))


@dataclass(frozen=True)
class Pointer:
    """A symbolic address. Indexing it with a Span loads or stores a vector, and with a number a scalar."""

    code: Code
    value: Any
    element: Any = FLOAT

    def __add__(self, count: Number | int) -> Pointer:
        offset = self.code.number(count).to(INDEX).value
        return Pointer(self.code, self.code.builder.gep(self.value, [offset], source_etype=self.element), self.element)

    def prefetch(self) -> None:
        """Prefetch into the L2 cache. The address need not be valid."""
        self.code.intrinsic("prefetch.p0", ir.VoidType(), self.value, WORD(0), WORD(2), WORD(1))

    def __getitem__(self, place: Span | Number | int) -> Number:
        builder = self.code.builder
        if not isinstance(place, Span):
            return Number(self.code, builder.load((self + place).value, typ=self.element))
        kind, address = ir.VectorType(self.element, place.lanes), (self + place.start).value
        if place.mask is None:
            return Number(self.code, builder.load(address, typ=kind, align=4))
        name = f"masked.load.{_suffix(kind)}.p0"
        return Number(self.code, self.code.intrinsic(name, kind, address, WORD(4), place.mask.value, kind(None)))

    def __setitem__(self, place: Span | Number | int, given: Operand) -> None:
        number = given if isinstance(given, Number) else Number(self.code, self.element(given))
        if not isinstance(place, Span):
            self.code.builder.store(number.to(self.element).value, (self + place).value)
            return
        values, address = number.to(self.element).broadcast(place.lanes).value, (self + place.start).value
        if place.mask is None:
            self.code.builder.store(values, address, align=4)
        else:
            self.code.intrinsic(
                f"masked.store.{_suffix(values.type)}.p0", ir.VoidType(), values, address, WORD(4), place.mask.value
            )


class Variable:
    """A mutable local of a kernel, such as a loop's accumulator."""

    def __init__(self, code: Code, first: Number) -> None:
        self._code, self._kind = code, first.value.type
        self._slot = code.slot(self._kind)
        self.now = first

    @property
    def now(self) -> Number:
        """The current value. Reading emits a load, and assigning a store."""
        return Number(self._code, self._code.builder.load(self._slot, typ=self._kind))

    @now.setter
    def now(self, given: Operand) -> None:
        self._code.builder.store(self._code.promote(self.now, given)[1].value, self._slot)


class Code:
    """Builds the body of one LLVM function."""

    def __init__(self, function: Any) -> None:
        self._entry = ir.IRBuilder(function.append_basic_block())
        self.builder = ir.IRBuilder(function.append_basic_block())
        self._entry.position_before(self._entry.branch(self.builder.block))

    def slot(self, kind: Any) -> Any:
        """Allocate a stack slot of this LLVM type."""
        return self._entry.alloca(kind)

    def number(self, given: Operand) -> Number:
        """Wrap a Python number as a constant. A Number is returned as it is."""
        if isinstance(given, Number):
            return given
        return Number(self, FLOAT(given) if isinstance(given, float) else INDEX(given))

    def promote(self, first: Number, *others: Operand) -> list[Number]:
        """Give Python numbers the element type of `first`, and broadcast all operands to the widest."""
        element = _element(first.value.type)
        found = [first, *(one if isinstance(one, Number) else Number(self, element(one)) for one in others)]
        return [one.broadcast(max(each.lanes for each in found)) for one in found]

    def variable(self, first: Operand, lanes: int = 0) -> Variable:
        """Declare a mutable local that starts as `first`."""
        return Variable(self, self.number(first).broadcast(lanes))

    def intrinsic(self, name: str, result: Any, *arguments: Any) -> Any:
        """Emit a call of an LLVM intrinsic."""
        module, name = self.builder.module, f"llvm.{name}"
        known = module.globals.get(name) or ir.Function(
            module, ir.FunctionType(result, [one.type for one in arguments]), name
        )
        return self.builder.call(known, arguments)

    def call(self, address: Number, *arguments: Number | Pointer | int) -> None:
        """Emit a call of a void function of pointers and integers."""
        given = [(one if isinstance(one, Pointer) else self.number(one)).value for one in arguments]
        kind = ir.FunctionType(ir.VoidType(), [one.type for one in given])
        self.builder.call(self.builder.inttoptr(address.value, kind.as_pointer()), given)

    @contextmanager
    def when(self, condition: Number) -> Iterator[None]:
        """Emit an `if` around the body."""
        with self.builder.if_then(condition.value):
            yield

    @contextmanager
    def while_loop(self, condition: Callable[[], Number]) -> Iterator[None]:
        """Emit a `while` loop around the body."""
        test, body, after = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().value, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(after)

    def range(self, first: Number | int, last: Number | int | None = None, step: Number | int = 1) -> Iterator[Number]:
        """Emit a counted loop. Python runs its body once."""
        index, end = self.variable(0 if last is None else first), first if last is None else last
        with self.while_loop(lambda: index.now < end):
            yield index.now
            index.now += step

    def spans(self, count: Number | int, lanes: int = LANES) -> Iterator[Span]:
        """Emit a loop over `count` elements, a vector at a time.

        Python runs its body again for the masked remainder.
        """
        whole = self.number(count) & -lanes
        for start in self.range(0, whole, lanes):
            yield Span(start, lanes)
        with self.when(whole < count):
            yield self.span(whole, count - whole, lanes)

    def span(self, start: Number | int, count: Number | None = None, lanes: int = LANES) -> Span:
        """Return one vector's span from `start`, masked to `count` elements if that is given."""
        mask = None if count is None else Span(self.number(0), lanes).indices < count.to(WORD)
        return Span(self.number(start), lanes, mask)


@dataclass(frozen=True)
class KernelTask:
    """One of `count` calls of a kernel, which may run at the same time."""

    code: Code
    index: Number
    count: Number

    def bounds(self, total: Number, unit: int = 1) -> tuple[Number, Number]:
        """Return the start and end of this task's part of `total` items. The start is a multiple of `unit`."""
        units = (total + (unit - 1)) // unit
        first, last = (units * (self.index + end) // self.count * unit for end in (0, 1))
        return first.minimum(total), last.minimum(total)

    def share(self, total: Number) -> Iterator[Number]:
        """Emit a loop over this task's part of `total` items."""
        return self.code.range(*self.bounds(total))
