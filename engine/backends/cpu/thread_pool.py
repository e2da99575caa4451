"""The one pool of threads. It runs a whole list of kernels without coming back to Python.

Task i of a kernel is offered to thread i, which so finds its data in its own cache. The caller takes whatever is still
on offer when it has done its own, so a thread that sleeps or has lost its core holds nobody up. Which thread does a
task has no effect on the result.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import platform
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from llvmlite import ir

from .codegen import ADDRESS, INDEX, WORD, Code, Number, Pointer
from .jit import BoundFunction, bind

MAX_THREADS = 256

_LINE = 16
"""Words between those that different threads wait on."""
_DONE, _BUSY, _OFFERS = 0, _LINE, 2 * _LINE
_SPINS_BETWEEN_YIELDS, _IDLE_SPINS = 256, 40_000
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_NO_SUBNORMALS = 0x8040

Job = tuple[BoundFunction, int]
"""A kernel and the number of its tasks."""


def _load(place: Pointer) -> Number:
    return Number(place.code, place.code.builder.load_atomic(place.value, "acquire", 8, typ=INDEX))


def _change(how: str, place: Pointer, given: Number | int) -> Number:
    return Number(
        place.code, place.code.builder.atomic_rmw(how, place.value, place.code.number(given).value, "acq_rel")
    )


@contextmanager
def _flushing_subnormals(code: Code) -> Iterator[None]:
    """Gradients and optimiser averages decay towards numbers that x86 handles many times more slowly."""
    if not _IS_X86:
        yield
        return
    mode = Pointer(code, code.builder.bitcast(code.slot(WORD), ADDRESS), WORD)
    code.intrinsic("x86.sse.stmxcsr", ir.VoidType(), mode.value)
    before = mode[0]
    mode[0] = before | _NO_SUBNORMALS
    code.intrinsic("x86.sse.ldmxcsr", ir.VoidType(), mode.value)
    yield
    mode[0] = before
    code.intrinsic("x86.sse.ldmxcsr", ir.VoidType(), mode.value)


def _spin(code: Code, spins: Number, give_way: Number) -> None:
    if _IS_X86:
        code.intrinsic("x86.sse2.pause", ir.VoidType())
    with code.when((spins % _SPINS_BETWEEN_YIELDS).equals(_SPINS_BETWEEN_YIELDS - 1)):
        code.call(give_way)


@contextmanager
def _taking(code: Code, board: Pointer, task: Number) -> Iterator[None]:
    """Do a task if it is on offer, and then the body."""
    offer = board + _OFFERS + task * _LINE
    with code.when(_load(offer).differs(0)), code.when((taken := _change("xchg", offer, 0)).differs(0)):
        job = Pointer(code, code.builder.inttoptr(taken.value, ADDRESS), INDEX)
        code.call(job[0], job[1], task, job[2])
        yield


def _lead(code: Code, table: Pointer, count: Number, shared: Number, board: Pointer, give_way: Number) -> None:
    with _flushing_subnormals(code):
        for index in code.range(count):
            job = Pointer(code, table.value, INDEX) + 3 * index
            n_keys = shared * (job[2] - 1)
            for task in code.range(1, n_keys + 1):
                _change("xchg", board + _OFFERS + task * _LINE, Number(code, code.builder.ptrtoint(job.value, INDEX)))
            for task in code.range(job[2] - n_keys):
                code.call(job[0], job[1], task, job[2])
            with code.when(n_keys > 0):
                awaited, spins = code.variable(n_keys), code.variable(0)
                for task in code.range(1, n_keys + 1):
                    with _taking(code, board, task):
                        awaited.now -= 1
                with code.while_loop(lambda: _load(board + _DONE) < awaited.now):
                    _spin(code, spins.now, give_way)
                    spins.now += 1
                _change("xchg", board + _DONE, 0)


def _follow(code: Code, task: Number, board: Pointer, give_way: Number) -> None:
    """Generate a worker's loop. It returns once no list has been running for about a millisecond."""
    spins = code.variable(0)
    with (
        _flushing_subnormals(code),
        code.while_loop(lambda: (spins.now < _IDLE_SPINS) | _load(board + _BUSY).differs(0)),
    ):
        with _taking(code, board, task):
            _change("add", board + _DONE, 1)
            spins.now = 0
        _spin(code, spins.now, give_way)
        spins.now += 1


def _yield_address() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class ThreadPool:
    """Worker threads that spin while a step runs, and sleep between bursts of steps."""

    def __init__(self, folder: Path | None) -> None:
        self._board = np.zeros(_OFFERS + MAX_THREADS * _LINE, np.int64)
        shared, word = (self._board, _yield_address()), ctypes.c_int64
        self._bound = bind(_lead, "pii", shared, folder), bind(_follow, "i", shared, folder)
        self._lead = ctypes.CFUNCTYPE(None, word, word, word, word)(self._bound[0].entry)
        self._follow = ctypes.CFUNCTYPE(None, word, word)(self._bound[1].entry)
        self._block = self._bound[0].block.ctypes.data
        self._forget_threads()
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_threads)

    def _forget_threads(self) -> None:
        self._threads: list[threading.Thread] = []
        self._asleep: dict[int, threading.Semaphore] = {}
        self._leading, self._closed = threading.Lock(), False
        self._board[:] = 0

    def _work(self, task: int) -> None:
        alarm = threading.Semaphore(0)
        while not self._closed:
            self._follow(self._bound[1].block.ctypes.data, task)
            self._asleep[task] = alarm
            if not self._board[_BUSY] and not self._closed:
                alarm.acquire()

    def _wake(self, threads: int) -> None:
        while len(self._threads) < threads - 1:
            self._threads.append(
                threading.Thread(target=self._work, args=(len(self._threads) + 1,), name="kernels", daemon=True)
            )
            self._threads[-1].start()
        for task in [task for task in list(self._asleep) if task < threads]:
            self._asleep.pop(task).release()

    def _close(self) -> None:
        """No thread may be in compiled code when the interpreter frees that."""
        self._closed = True
        self._wake(len(self._threads) + 1)
        for thread in self._threads:
            thread.join(1)

    def run(self, table: int, count: int, threads: int) -> None:
        """Run the `count` jobs at the address `table`. A second caller at the same time does all its tasks itself."""
        if threads == 1 or not self._leading.acquire(blocking=False):
            self._lead(self._block, table, count, 0)
            return
        try:
            self._board[_BUSY] = 1
            if self._asleep or len(self._threads) < threads - 1:
                self._wake(threads)
            self._lead(self._block, table, count, 1)
        finally:
            self._board[_BUSY] = 0
            self._leading.release()


_POOLS: list[ThreadPool] = []


def pool(folder: Path | None) -> ThreadPool:
    """Return the process's thread pool, creating it on first use."""
    if not _POOLS:
        _POOLS.append(ThreadPool(folder))
    return _POOLS[0]


class JobList:
    """Kernels that run one after the other, on up to `cores` threads."""

    def __init__(self, jobs: Sequence[Job], pool: ThreadPool, cores: int, kept: object) -> None:
        self.jobs, self._pool, self._kept = list(jobs), pool, kept
        self._table = np.array([(bound.entry, bound.block.ctypes.data, tasks) for bound, tasks in jobs], np.int64)
        self._arguments = self._table.ctypes.data, len(jobs), min(cores, max((tasks for _, tasks in jobs), default=1))

    def __call__(self) -> None:
        self._pool.run(*self._arguments)
