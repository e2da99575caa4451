"""Writing a node op by op."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ....engine.graph import Call, Shape, Value, ops
from ...lowering import LoweredNode
from .classes import Argument, Constructor, literal
from .dataflow import OpSlice
from .methods import Method, NoiseDraw, Term
from .names import identifier
from .operations import PRINTERS, PRIVATE_BY_PRODUCTS, combined
from .weights import FILTERS, MATRIX, SAME, Binding, WeightLayout

_MAX_LISTED = 12
_HINTS = {ops.Project: "projected", ops.MatMul: "product", ops.Softmax: "shares", ops.Reduce: "total"}


class WeightStore:
    """The engine's weights. Each is held in the layout that the first node to use it asks for."""

    def __init__(self, states: dict[str, ops.State]) -> None:
        self.states = states
        self.layouts: dict[str, WeightLayout] = {}

    def bind(self, key: str, name: str, wish: WeightLayout) -> Binding:
        """Bind the state dict's `key` to the engine's array `name`, in the layout `wish` unless it has one already."""
        return Binding(key, name, self.layouts.setdefault(name, wish), self.states[name])


def can_print(call: Call, cut: OpSlice) -> bool:
    """Return whether a call can be written, given which of its outputs the slice reads."""
    if type(call.op) in PRIVATE_BY_PRODUCTS:
        return cut.read.isdisjoint(call.outputs[1:])
    return type(call.op) in PRINTERS or isinstance(call.op, ops.State | ops.Constants | ops.Assign)


def _starting(state: ops.State, shape: Shape) -> Constructor:
    rule = state.initializer
    deviation = rule.spread / math.sqrt({"uniform": 3, "normal": 1}.get(rule.form, max(shape, default=1)))
    usual = {0.0: "torch.zeros({})", 1.0: "torch.ones({})"}
    code = usual.get(rule.centre, f"torch.ones({{}}) * {literal(rule.centre)}")
    if deviation:
        code = "torch.randn({}) * {deviation}" + (f" + {literal(rule.centre)}" if rule.centre else "")
    sizes = tuple(Argument("size", str(size)) for size in shape or ["()"])
    if isinstance(state, ops.Parameter):
        return Constructor(f"nn.Parameter({code})", sizes, deviation=f"{deviation:.2g}")
    return Constructor(code, sizes, buffer="saved", deviation=f"{deviation:.2g}")


def _state(method: Method, store: WeightStore, node: LoweredNode, call: Call, cut: OpSlice) -> Term:
    assert isinstance(call.op, ops.State)
    readers = {type(other.op) for other in cut.calls if call.output in other.inputs[1:2]}
    wish = FILTERS if ops.Convolve in readers else SAME
    if ops.Project in readers:
        wish = MATRIX
    binding = store.bind("", call.op.within(node.learning.home).name, wish)
    layout, shape = binding.layout, call.op.shape
    held = layout.of(np.broadcast_to(0, shape)).shape
    make = _starting(store.states[binding.name], held)
    term = Term(method.module.add(identifier(call.op.name.rpartition("/")[2]), make, [binding]), held)
    if layout.before:
        return method.term(f"{term}[{layout.before}:]", shape)
    term = method.reshaped(term, held[:2]) if layout.as_filters else term
    return method.permuted(term, tuple(np.argsort(layout.order).tolist())) if layout.order else term


def _constants(method: Method, node: LoweredNode, op: ops.Constants) -> Term:
    values, count = np.array(op.values, float), len(op.values)
    start, size = literal(float(values[0])), (Argument("size", str(count)),)
    if (values == values[0]).all():
        make = Constructor(f"torch.full(({{}},), {start})", size, buffer="unsaved")
    elif (values == values[0] + np.arange(count)).all():
        make = Constructor(f"torch.arange({{}}) + {start}", size, buffer="unsaved")
    elif count <= _MAX_LISTED:
        make = Constructor(f"torch.tensor([{', '.join(literal(float(f'{x:.9g}')) for x in values)}])", buffer="unsaved")
    else:
        # Too long to read, so it lies in the weights' file.
        binding = Binding("", f"{node.path}:{hash(op)}", values=values)
        return Term(method.module.add("table", Constructor("torch.zeros({})", size, (), "saved"), [binding]), (count,))
    return Term(method.module.add("constants", make), (count,))


def print_cut(
    method: Method,
    store: WeightStore,
    node: LoweredNode,
    cut: OpSlice,
    given: Sequence[Term | None],
    modes: Iterable[bool],
) -> list[Term]:
    """Write a node's ops into a method, and return its results. `given` has a term for each input that is read."""
    terms = {value: term for value, term in zip(cut.inputs, given, strict=True) if term}
    divisors: dict[Value, Term] = {}
    stores = []
    for call in cut.calls:
        op, found = call.op, None
        if isinstance(op, ops.Assign):
            stores.append([terms[value] for value in call.inputs])
            continue
        if isinstance(op, ops.State):
            found = _state(method, store, node, call, cut)
        elif isinstance(op, ops.Constants):
            found = _constants(method, node, op)
        elif op == ops.Multiply() and call.inputs[1] in divisors:
            found = combined(method, "/", call.output.shape, terms[call.inputs[0]], divisors[call.inputs[1]])
        elif op == ops.Power(-1):
            divisors[call.output] = terms[call.inputs[0]]
        elif isinstance(op, ops.Draw):
            for mode in modes:
                method.noise[mode].append(NoiseDraw(op.within(node.path).stream, op.shape))
        inputs = () if isinstance(op, ops.Draw) else (terms[value] for value in call.inputs)
        results = found or PRINTERS[type(op)](method, op, call.output.shape, *inputs)
        terms.update(zip(call.outputs, results if isinstance(results, tuple) else (results,), strict=False))
        method.describe(terms[call.output].code, _HINTS.get(type(op), ""))
    results = tuple(terms[value] for value in cut.results)
    if stores:
        # What is returned is computed before the state that it reads is overwritten.
        for term in results:
            method.keep(term.code, "result")
    for state, value in stores:
        method.do("", f"{state}.copy_({method.last(value)}.detach())")
    return list(results)
