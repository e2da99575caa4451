"""Busy-waiting in compiled code. It goes by the clock, since a spin takes from 1 to 50 ns on different processors."""

from __future__ import annotations

import ctypes
import sys
import time
from typing import Any, NamedTuple

from llvmlite import ir

from . import processor
from .codegen import ADDRESS, INDEX, WORD, Code, Number, Pointer

_SPINS_BETWEEN_READINGS = 32
"""Reading the clock takes as long as a few spins, and most waits are over before the first reading."""
_YIELD_MICROSECONDS = 7


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class SystemCalls(NamedTuple):
    """The addresses of the system's functions that read a steady clock and offer the core to another thread."""

    read_clock: Any
    ticks_per_second: Any
    give_way: Any

    @classmethod
    def find(cls) -> SystemCalls:
        """Look them up in this process."""
        if sys.platform == "win32":
            library, frequency = ctypes.windll.kernel32, ctypes.c_int64()
            library.QueryPerformanceFrequency(ctypes.byref(frequency))
            return cls(_address(library.QueryPerformanceCounter), frequency.value, _address(library.SwitchToThread))
        library = ctypes.CDLL(None)
        return cls(_address(library.clock_gettime), 10**9, _address(library.sched_yield))

    def now(self, code: Code) -> Number:
        """Emit a reading of the clock, in its ticks."""
        result = Pointer(code, code.builder.bitcast(code.slot(ir.ArrayType(INDEX, 2)), ADDRESS), INDEX)
        if sys.platform == "win32":
            code.call(self.read_clock, result)
            return result[0]
        code.call(self.read_clock, time.CLOCK_MONOTONIC, result)
        return result[0] * 10**9 + result[1]

    def ticks(self, microseconds: int) -> Number:
        """Emit the number of the clock's ticks in this time."""
        found: Number = self.ticks_per_second * microseconds // 10**6
        return found


def _pause(code: Code) -> None:
    if processor.IS_X86:
        code.intrinsic("x86.sse2.pause", ir.VoidType())
    elif processor.IS_ARM:
        # ARM's own hint, `yield`, takes no time on most cores. A full instruction barrier takes about a `pause`.
        code.intrinsic("aarch64.isb", ir.VoidType(), WORD(15))


class Wait:
    """The state of one thread's wait, in the code that is being generated."""

    def __init__(self, code: Code, system: SystemCalls) -> None:
        self._code, self._system = code, system
        self._spins, self._began, self._yielded, self._waited = (code.variable(0) for _ in range(4))

    def restart(self) -> None:
        """Emit the start of a new wait."""
        self._spins.now = self._waited.now = 0

    def is_shorter_than(self, microseconds: int) -> Number:
        """Emit whether the wait has lasted less than this."""
        return self._waited.now < self._system.ticks(microseconds)

    def spin(self) -> None:
        """Emit one turn of the waiting loop. Now and then it yields, since the awaited thread may need this core."""
        code, system = self._code, self._system
        _pause(code)
        self._spins.now += 1
        with code.when((self._spins.now % _SPINS_BETWEEN_READINGS).equals(0)):
            now = system.now(code)
            with code.when(self._spins.now.equals(_SPINS_BETWEEN_READINGS)):
                self._began.now = self._yielded.now = now
            self._waited.now = now - self._began.now
            with code.when(now - self._yielded.now >= system.ticks(_YIELD_MICROSECONDS)):
                code.call(system.give_way)
                self._yielded.now = system.now(code)
