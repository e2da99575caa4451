"""The one pool of threads. It runs a whole list of kernels without coming back to Python.

Each thread is offered an equal share of a kernel's tasks, the same part each time, and so finds its data in its own
cache. When it has done those, it takes what is still on offer to others. So a slow thread does less, and one that
sleeps or has lost its core holds nobody up. Which thread does a task has no effect on the result.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from llvmlite import ir

from . import processor
from .codegen import ADDRESS, INDEX, WORD, Code, Number, Pointer
from .jit import BoundFunction, bind
from .spinning import SystemCalls, Wait

MAX_THREADS = 256

_LINE = 16
"""Words between those that different threads wait on."""
_DONE, _BUSY, _OFFERS = 0, _LINE, 2 * _LINE
_LEFT, _END, _JOB, _THREADS = range(4)
"""The words of an offer to a thread: how many tasks are left, the index after its last, the job, and who shares it."""
_IDLE_MICROSECONDS = 1000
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
    if not processor.IS_X86:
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


def _offer(board: Pointer, thread: Number) -> Pointer:
    return board + _OFFERS + thread * _LINE


def _run_task(code: Code, job: Pointer, task: Number) -> None:
    code.call(job[0], job[1], task, job[2])


@contextmanager
def _taking(code: Code, offer: Pointer) -> Iterator[Pointer]:
    """Emit a loop that does an offer's tasks until none is left, and the body after each. It yields their job.

    The rest of an offer is read only once a task has been won, since the job cannot change until that is done. Losers
    leave the count below 0, which does no harm.
    """
    with code.while_loop(lambda: _load(offer + _LEFT) > 0):
        left = _change("sub", offer + _LEFT, 1)
        with code.when(left > 0):
            job = Pointer(code, code.builder.inttoptr(offer[_JOB].value, ADDRESS), INDEX)
            _run_task(code, job, offer[_END] - left)
            yield job


def _share_out(code: Code, job: Pointer, threads: Number, board: Pointer, system: SystemCalls) -> None:
    """Generate the code that offers a job's tasks, joins in, and waits until all are done."""
    tasks, end = job[2], code.variable(job[2])
    # The leader's own offer comes last, so that the others start sooner.
    for turn in code.range(threads):
        thread = threads - 1 - turn
        offer, start = _offer(board, thread), tasks * thread // threads
        offer[_JOB] = Number(code, code.builder.ptrtoint(job.value, INDEX))
        offer[_END], offer[_THREADS] = end.now, threads
        _change("xchg", offer + _LEFT, end.now - start)
        end.now = start
    awaited, wait = code.variable(tasks), Wait(code, system)
    for thread in code.range(threads):
        with _taking(code, _offer(board, thread)):
            awaited.now -= 1
    with code.while_loop(lambda: _load(board + _DONE) < awaited.now):
        wait.spin()
    _change("xchg", board + _DONE, 0)


def _lead(code: Code, table: Pointer, count: Number, cores: Number, board: Pointer, system: SystemCalls) -> None:
    """Generate the caller's loop over a table of jobs. Each has three words: its entry, its block and its tasks."""
    with _flushing_subnormals(code):
        for index in code.range(count):
            job = Pointer(code, table.value, INDEX) + 3 * index
            threads = cores.minimum(job[2])
            with code.when(threads > 1):
                _share_out(code, job, threads, board, system)
            with code.when(threads <= 1):
                for task in code.range(job[2]):
                    _run_task(code, job, task)


def _follow(code: Code, thread: Number, board: Pointer, system: SystemCalls) -> None:
    """Generate a worker's loop. It returns once it has been idle for a while, and no list is running."""
    own, wait = _offer(board, thread), Wait(code, system)
    with (
        _flushing_subnormals(code),
        code.while_loop(lambda: wait.is_shorter_than(_IDLE_MICROSECONDS) | _load(board + _BUSY).differs(0)),
    ):
        sharers = code.variable(0)
        with _taking(code, own) as job:
            # With one task for each thread, a look at the others' offers would only slow them down.
            sharers.now = (job[2] > own[_THREADS]).select(own[_THREADS], 0)
            _change("add", board + _DONE, 1)
            wait.restart()
        for distance in code.range(1, sharers.now):
            with _taking(code, _offer(board, (thread + distance) % sharers.now)):
                _change("add", board + _DONE, 1)
        wait.spin()


class ThreadPool:
    """Worker threads that spin while a step runs, and sleep between bursts of steps."""

    def __init__(self, folder: Path | None) -> None:
        self._board = np.zeros(_OFFERS + MAX_THREADS * _LINE, np.int64)
        shared, word = (self._board, SystemCalls.find()), ctypes.c_int64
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

    def _work(self, thread: int) -> None:
        alarm = threading.Semaphore(0)
        while not self._closed:
            self._follow(self._bound[1].block.ctypes.data, thread)
            self._asleep[thread] = alarm
            if not self._board[_BUSY] and not self._closed:
                alarm.acquire()

    def _wake(self, threads: int) -> None:
        while len(self._threads) < threads - 1:
            self._threads.append(
                threading.Thread(target=self._work, args=(len(self._threads) + 1,), name="kernels", daemon=True)
            )
            self._threads[-1].start()
        for thread in [thread for thread in list(self._asleep) if thread < threads]:
            self._asleep.pop(thread).release()

    def _close(self) -> None:
        """No thread may be in compiled code when the interpreter frees that."""
        self._closed = True
        self._wake(len(self._threads) + 1)
        for thread in self._threads:
            thread.join(1)

    def run(self, table: int, count: int, threads: int) -> None:
        """Run the `count` jobs at the address `table`. A second caller at the same time does all its tasks itself."""
        if threads == 1 or not self._leading.acquire(blocking=False):
            self._lead(self._block, table, count, 1)
            return
        try:
            self._board[_BUSY] = 1
            if self._asleep or len(self._threads) < threads - 1:
                self._wake(threads)
            self._lead(self._block, table, count, threads)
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
