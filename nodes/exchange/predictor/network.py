"""Printing a tensor graph as a Python function. Users' names reach it only as string literals, or cut down to ASCII."""

from __future__ import annotations

import builtins
import json
import keyword
import math
import re
from dataclasses import dataclass, field, fields, is_dataclass
from itertools import count, groupby
from typing import Any

import numpy as np

from ....engine.backends import reference
from ....engine.graph import Call, Op, TensorGraph, Value, ops, shape_text
from ...runtime.predictor.kernels import run
from ..deployment import Arrays
from .copying import import_statement

_WIDTH = 120
_LONGEST_NAME, _LONGEST_LIST = 40, 8
_SIGNS: dict[type[Op], str] = {ops.Add: "+", ops.Subtract: "-", ops.Multiply: "*"}
_OUR_NAMES = {"x", "np", "inputs", "weights", "batch", "forward", "annotations", "ops", "run", "l"}
_HEAD = '''"""The network, one operation per line. The batch comes first, and an image's channels last."""

from __future__ import annotations
{imports}

def forward(inputs: dict, weights: dict, batch: int) -> dict:
    """From the encoded inputs of `batch` samples to the outputs, both by name."""
'''


class _Batch(int):
    """Stands in a shape where the size of the batch will."""


def can_print(call: Call) -> bool:
    """Return whether a call can run in the predictor, which has only the built-in reference kernels."""
    if isinstance(call.op, ops.Input | ops.State | ops.Reshape):
        return True
    op_type = type(call.op)
    kernel = reference.KERNELS.get(op_type)
    has_our_kernel = kernel is not None and kernel.__module__.startswith(f"{reference.__name__}.")
    is_ours = has_our_kernel and getattr(ops, op_type.__name__, None) is op_type
    # A fused op runs other ops, and a prediction changes no state.
    return is_ours and not call.op.writes_state and not isinstance(call.op, ops.Group | ops.Batched)


def _statement(start: str, parts: list[str], end: str, joint: str = ",") -> str:
    """On one line if it fits, or else with a line for each part."""
    line = f"    {start}{f'{joint} '.join(parts)}{end}"
    if len(line) <= _WIDTH:
        return f"{line}\n"
    if joint == ",":
        return f"    {start}\n" + "".join(f"        {part},\n" for part in parts) + f"    {end}\n"
    return f"    {start}(\n        " + f"\n        {joint.strip()}\n        ".join(parts) + f"\n    ){end}\n"


@dataclass
class Printed:
    """The source of the network's module, and the constants that it needs beside the weights."""

    text: str = ""
    constants: Arrays = field(default_factory=dict)
    """Those too long to print, which join the weights."""


class _Printer:
    def __init__(self, tensors: TensorGraph, precision: str) -> None:
        self.printed, self._float = Printed(), f"np.{precision}"
        self._calls = [call for call in tensors.calls if not isinstance(call.op, ops.Input | ops.State)]
        self._outputs, self._precision = tensors.outputs, precision
        self._last_use = {value: place for place, call in enumerate(self._calls) for value in call.inputs}
        self._last_use |= dict.fromkeys(tensors.outputs.values(), len(self._calls))
        self._names = {
            call.output: f"{'inputs' if isinstance(call.op, ops.Input) else 'weights'}[{self._literal(call.op.name)}]"
            for call in tensors.calls
            if isinstance(call.op, ops.Input | ops.State)
        }
        self._held_until: dict[str, int] = {}

    def _literal(self, value: Any) -> str:
        match value:
            case _Batch():
                return "batch"
            case str():
                return json.dumps(value) if value.isascii() and value.isprintable() else ascii(value)
            case bool() | None:
                return repr(value)
            case int() | np.integer():
                return str(int(value))
            case float() | np.floating():
                return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
            case tuple() | list():
                return f"({', '.join(map(self._literal, value))}{',' if len(value) == 1 else ''})"
        assert is_dataclass(value), value
        return f"ops.{type(value).__name__}({', '.join(self._arguments(value))})"

    def _arguments(self, record: Any) -> list[str]:
        """The fields of an op or of one of its settings, but for those at their default."""
        given = (one.name for one in fields(record) if getattr(record, one.name) != one.default)
        return [f"{name}={self._literal(getattr(record, name))}" for name in given]

    def _variable(self, value: Value, place: int, origin: str) -> str:
        """`x` for what the next line uses up, and else the node's name. Names are used again, which frees memory."""
        if value not in self._last_use:
            return "_"
        stem = re.sub(r"[^a-z0-9]+", "_", origin.rpartition("/")[2].lower()).strip("_")[:_LONGEST_NAME]
        if not stem[:1].isalpha() or keyword.iskeyword(stem) or stem in _OUR_NAMES or hasattr(builtins, stem):
            stem = f"node_{stem}".rstrip("_")
        is_brief = self._last_use[value] == place + 1 and self._held_until.get("x", 0) <= place
        choices = (f"{stem}_v{number}" if number > 1 else stem for number in count(1))
        name = "x" if is_brief else next(name for name in choices if self._held_until.get(name, 0) <= place)
        self._names[value], self._held_until[name] = name, self._last_use[value]
        return name

    def _line(self, place: int, call: Call) -> str:
        op, given = call.op, [self._names[value] for value in call.inputs]
        start = ", ".join(self._variable(value, place, call.origin) for value in call.outputs) + " = "
        # A kernel keeps the precision of its inputs, so one that has no floats among them is told.
        is_told = call.output.type.dtype == "float" and all(value.type.dtype == "int" for value in call.inputs)
        if isinstance(op, ops.Reshape):
            return _statement(f"{start}np.reshape(", [given[0], self._literal(call.output.type.bound(_Batch(1)))], ")")
        if isinstance(op, ops.Constants) and len(op.values) > _LONGEST_LIST:
            name = f"constant {len(self.printed.constants) + 1}"
            self.printed.constants[name] = np.array(op.values, self._precision)
            return _statement(f"{start}weights[", [self._literal(name)], "]")
        if isinstance(op, ops.Constant | ops.Constants):
            values = op.value if isinstance(op, ops.Constant) else op.values
            parts = [self._literal(values), self._float]
            if len(parts[0]) > _WIDTH - 10:
                parts[0] = parts[0].replace(", ", ",\n         ")
            return _statement(f"{start}np.array(", parts, ")")
        if type(op) in _SIGNS and not is_told:
            return _statement(start, given, "", f" {_SIGNS[type(op)]}")
        if op == ops.Project() and len(call.output.shape) == 2:
            return _statement(start, given, "", " @")
        bound = op.bound(_Batch(1))
        parts = [self._literal(bound), *given]
        if len(parts[0]) > _WIDTH - 10:
            arguments = "".join(f"            {argument},\n" for argument in self._arguments(bound))
            parts[0] = f"ops.{type(op).__name__}(\n{arguments}        )"
        if is_told:
            parts.append(f"precision={self._float}")
        return _statement(f"{start}run(", parts, ")")

    def body(self) -> str:
        blocks = []
        for origin, group in groupby(enumerate(self._calls), lambda pair: pair[1].origin):
            calls = list(group)
            node = re.sub(r"[^A-Za-z0-9/-]+", "_", origin)[-2 * _LONGEST_NAME :]
            # A sequence's lengths come after its values.
            last = max((call.output for _, call in calls[::-1]), key=lambda value: value.type.dtype == "float")
            shape = shape_text(last.shape).replace("×", " x ")
            blocks.append(f"    # Node {node}, to {shape}\n" + "".join(self._line(*pair) for pair in calls))
        entries = [f"{self._literal(name)}: {self._names[value]}" for name, value in self._outputs.items()]
        return "\n".join([*blocks, _statement("return {", entries, "}")])


def print_network(tensors: TensorGraph, precision: str) -> Printed:
    """Print a tensor graph as a module with the function `forward`."""
    printer = _Printer(tensors, precision)
    body, printed = printer.body(), printer.printed
    imports = ""
    if re.search(r"[ =]np\.", body):
        imports += "\nimport numpy as np\n"
    if " = run(" in body:
        imports += f"\n{import_statement(ops)}\n{import_statement(run)}\n"
    printed.text = _HEAD.format(imports=imports) + body
    return printed
