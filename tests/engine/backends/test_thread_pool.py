"""How the threads share a job's tasks, and how they wait. Python's functions stand in for kernels and for the clock."""

import ctypes
import sys
import threading
import time
from collections import Counter

import numpy as np
import pytest

from gradwire.engine.backends.cpu import thread_pool
from gradwire.engine.backends.cpu.jit import BoundFunction, bind
from gradwire.engine.backends.cpu.spinning import SystemCalls
from gradwire.engine.backends.cpu.thread_pool import JobList, ThreadPool

WORD = ctypes.c_int64
NEVER = 120
"""Seconds after which a broken pool fails its test, instead of hanging."""


def address(function):
    return ctypes.cast(function, ctypes.c_void_p).value


def run(task, counts, threads):
    """Run a job for each count, whose tasks call `task(index, count)`. The pool is new, so its threads are idle."""
    entry = ctypes.CFUNCTYPE(None, WORD, WORD, WORD)(lambda block, index, count: task(index, count))
    kernel = BoundFunction(address(entry), np.zeros(1, np.int64), entry)
    JobList([(kernel, count) for count in counts], ThreadPool(None), threads, None)()


@pytest.mark.parametrize("threads", [1, 2, 3, 5])
def test_every_task_runs_once_and_no_job_starts_before_the_last_has_ended(threads):
    counts, done = [1, 2, 3, 7, 20, 5, 4, 13] * 3, []
    run(lambda index, count: done.append((count, index)), counts, threads)
    assert [count for count, _ in done] == [count for count in counts for _ in range(count)]
    assert Counter(done) == {(count, index): 3 for count in counts for index in range(count)}


@pytest.mark.parametrize("slow", ["caller", "worker"])
def test_the_other_thread_takes_over_the_share_of_a_slow_one(slow):
    caller, done = threading.get_ident(), []
    both_started, rest_done = threading.Event(), threading.Event()
    started = set()

    def task(index, count):
        who = "caller" if threading.get_ident() == caller else "worker"
        started.add(who)
        if len(started) == 2:
            both_started.set()
        both_started.wait(NEVER)
        if who == slow and index in (0, count // 2):
            rest_done.wait(NEVER)
        done.append((who, index))
        if len(done) == count - 1:
            rest_done.set()

    run(task, [8], threads=2)
    assert [index for who, index in done if who == slow] == [0 if slow == "caller" else 4]
    assert len(done) == 8


@pytest.mark.parametrize(("microseconds", "yields"), [(1, range(100, 150)), (100, range(5, 11))])
def test_an_idle_worker_spins_for_a_millisecond_however_long_a_spin_takes(microseconds, yields):
    readings, yielded = [], []

    def read_clock(*arguments):
        readings.append(microseconds * len(readings))
        nanoseconds = 1000 * readings[-1] + 10**9 - 500_000  # A second ends during the wait.
        fields = (nanoseconds,) if sys.platform == "win32" else divmod(nanoseconds, 10**9)
        (WORD * len(fields)).from_address(arguments[-1])[:] = fields

    clock = ctypes.CFUNCTYPE(None, *[WORD] * (1 if sys.platform == "win32" else 2))(read_clock)
    give_way = ctypes.CFUNCTYPE(None)(lambda: yielded.append(readings[-1]))
    system = SystemCalls(address(clock), 10**9, address(give_way))
    follow = bind(thread_pool._follow, "i", (np.zeros(1000, np.int64), system), None)
    ctypes.CFUNCTYPE(None, WORD, WORD)(follow.entry)(follow.block.ctypes.data, 1)
    assert 1000 <= readings[-1] <= 1000 + 2 * microseconds
    assert len(yielded) in yields


def test_the_compiled_clock_is_in_the_ticks_that_it_claims():
    def read(code, result, system):
        result[0] = system.now(code)

    system, result = SystemCalls.find(), np.zeros(1, np.int64)
    reader = bind(read, "", (result, system), None)
    now = time.perf_counter if sys.platform == "win32" else lambda: time.clock_gettime(time.CLOCK_MONOTONIC)

    def offsets():
        before = now()
        ctypes.CFUNCTYPE(None, WORD)(reader.entry)(reader.block.ctypes.data)
        seconds = int(result[0]) / system.ticks_per_second
        return seconds - now(), seconds - before

    # Each reading brackets the distance between the two clocks, which stays the same only if they go equally fast.
    first = offsets()
    time.sleep(0.02)
    second = offsets()
    assert max(first[0], second[0]) <= min(first[1], second[1]) + 0.001
