"""Compiling kernels, and binding them to their arguments.

Arrays and numbers reach a kernel through a block of memory, so its code depends on no shape. Anything else that it
is given, such as a flag or an op, is known while it is written and gets code of its own.
"""

from __future__ import annotations

import hashlib
import itertools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numpy.typing import NDArray

from . import processor
from .codegen import ADDRESS, DOUBLE, FLOAT, INDEX, WORD, Code, Number, Pointer
from .kernel_cache import cached

_ELEMENTS = {"float32": FLOAT, "float64": DOUBLE, "int32": WORD, "int64": INDEX}
_LOCK = threading.Lock()
_ENTRIES: dict[str, int] = {}


@dataclass(frozen=True, eq=False)
class BoundFunction:
    """A compiled function with its block of arguments. Passed to another kernel, it can be called there."""

    entry: int
    block: NDArray[np.int64]
    keeps_alive: object


@cache
def _machine() -> tuple[Any, Any]:
    """Return the target machine and the JIT engine."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target, features = binding.Target.from_triple(processor.TRIPLE), ",".join(processor.FEATURES)
    ours, engines = (
        target.create_target_machine(processor.NAME, features, opt=2, codemodel="jitdefault", jit=True)
        for _ in range(2)
    )
    return ours, binding.create_mcjit_compiler(binding.parse_assembly(""), engines)


def _is_number(argument: Any) -> bool:
    return isinstance(argument, int | float | np.number) and not isinstance(argument, bool)


def _signature(argument: Any) -> str:
    if isinstance(argument, np.ndarray):
        return str(argument.dtype.char)
    if isinstance(argument, tuple | list):
        return f"({','.join(map(_signature, argument))})"
    if _is_number(argument):
        return "real" if isinstance(argument, float | np.floating) else "whole"
    return (
        "call"
        if isinstance(argument, BoundFunction)
        else str(getattr(argument, "__qualname__", None) or repr(argument))
    )


def _words(argument: Any) -> Iterator[int]:
    if isinstance(argument, np.ndarray):
        yield argument.__array_interface__["data"][0]
    elif isinstance(argument, BoundFunction):
        yield from (argument.entry, argument.block.ctypes.data)
    elif isinstance(argument, tuple | list):
        for item in argument:
            yield from _words(item)
    elif isinstance(argument, float | np.floating):
        yield int(np.float64(argument).view(np.int64))
    elif _is_number(argument):
        yield int(argument)


def _read(code: Code, word: Callable[[], Number], argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return Pointer(code, code.builder.inttoptr(word().value, ADDRESS), _ELEMENTS[argument.dtype.name])
    if isinstance(argument, BoundFunction):
        entry, block = word(), word()
        return lambda *given: code.call(entry, block, *given)
    if isinstance(argument, tuple | list):
        items = [_read(code, word, item) for item in argument]
        return type(argument)(*items) if hasattr(argument, "_fields") else tuple(items)
    if isinstance(argument, float | np.floating):
        return word().bitcast(DOUBLE).to(FLOAT)
    return word() if _is_number(argument) else argument


def _compiled(name: str, write: Callable[..., None], passed: str, arguments: tuple[Any, ...]) -> bytes:
    module, target = ir.Module(), _machine()[0]
    module.triple, module.data_layout = target.triple, str(target.target_data)
    kinds = [ADDRESS if letter == "p" else INDEX for letter in f"p{passed}"]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), name)
    code = Code(function)
    function.attributes.add("nounwind")
    block, places = Pointer(code, function.args[0], INDEX), itertools.count()
    given = [Pointer(code, one) if one.type == ADDRESS else Number(code, one) for one in function.args[1:]]
    write(code, *given, *_read(code, lambda: block[next(places)], arguments))
    code.builder.ret_void()
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False  # The kernels do their own.
    passes = binding.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(parsed, passes)
    return bytes(target.emit_object(parsed))


def bind(write: Callable[..., None], passed: str, arguments: tuple[Any, ...], folder: Path | None) -> BoundFunction:
    """Compile a function unless it is cached, and bind it to its arguments.

    Args:
        write: Generates the body, as `write(code, *given, *arguments)`.
        passed: A letter for each value that a call gives: p for a pointer to floats, and i for an integer.
        arguments: The bound arguments.
        folder: The cache on disk, if any.
    """
    form = f"{write.__module__}.{write.__qualname__}{_signature(arguments)}"
    with _LOCK:
        if form not in _ENTRIES:
            name = f"{write.__name__.strip('_')}_{hashlib.sha256(form.encode()).hexdigest()[:16]}"
            engine = _machine()[1]
            content = cached(folder, name, lambda: _compiled(name, write, passed, arguments))
            engine.add_object_file(binding.ObjectFileRef.from_data(content))
            engine.finalize_object()
            _ENTRIES[form] = engine.get_function_address(name)
    return BoundFunction(_ENTRIES[form], np.fromiter(_words(arguments), np.int64), arguments)
