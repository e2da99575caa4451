"""Time a step on two threads while one of them is slowed down, as an efficiency core would be.

After each of its tasks, the second thread waits until a core of that speed would have finished. The step is split as
on equal cores, with one task a thread, and as on a hybrid processor.
"""

import argparse
import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from processes import machine, print_head, print_row
from side_gradwire import lowered, stepping
from workloads import WORKLOADS

from gradwire.engine.backends.cpu import context, thread_pool
from gradwire.engine.backends.cpu.codegen import ADDRESS, INDEX, Code, Number, Pointer
from gradwire.engine.backends.cpu.spinning import SystemCalls

SLOWDOWN = np.ones(1, np.int64)
"""How many times as long the second thread takes. The compiled code reads it."""
FORMS = {"one thread": (1, 1), "one task a thread": (2, 1), "hybrid": (2, 4)}


def start_slowed_pool() -> None:
    follow, run_task = thread_pool._follow, thread_pool._run_task

    def slowed_follow(code: Code, thread: Number, board: Pointer, system: SystemCalls) -> None:
        def slowed_task(code: Code, job: Pointer, task: Number) -> None:
            slowdown = Pointer(code, code.builder.inttoptr(INDEX(SLOWDOWN.ctypes.data), ADDRESS), INDEX)[0]
            start = system.now(code)
            run_task(code, job, task)
            end = start + (system.now(code) - start) * slowdown
            with code.while_loop(lambda: system.now(code) < end):
                pass

        with patch.object(thread_pool, "_run_task", slowed_task):
            follow(code, thread, board, system)

    with patch.object(thread_pool, "_follow", slowed_follow):
        thread_pool.pool(None)  # Its code holds an address, and must not be cached.


def best_times(name: str, slowdowns: list[int], seconds: float) -> list[float]:
    """The forms take turns step by step. The shortest step of each is the least disturbed by other programs."""
    batches, steps = lowered(name)[1][:1], {}
    with ExitStack() as stack:
        for form, (threads, tasks_each) in FORMS.items():
            with patch.object(context, "_TASKS_PER_THREAD", tasks_each):
                steps[form] = stack.enter_context(stepping(name, batches, threads))
                steps[form](0)
        best = dict.fromkeys(columns(slowdowns), float("inf"))
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            for form, slowdown in best:
                SLOWDOWN[0] = slowdown
                for _ in range(2):  # The first brings the data into the caches.
                    start = time.perf_counter()
                    steps[form](0)
                    best[form, slowdown] = min(best[form, slowdown], 1000 * (time.perf_counter() - start))
    return list(best.values())


def columns(slowdowns: list[int]) -> list[tuple[str, int]]:
    alone, *shared = FORMS
    return [(alone, 1), *((form, slowdown) for slowdown in slowdowns for form in shared)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), help="the workloads")
    parser.add_argument("--slowdowns", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--seconds", type=float, default=10, help="for each workload")
    options = parser.parse_args()
    start_slowed_pool()
    print(machine(2, "cpu", []))
    print_head("Milliseconds per step", *(f"{form}, {slowdown}×" for form, slowdown in columns(options.slowdowns)))
    for name in options.names:
        print_row(name, *(f"{figure:.3g}" for figure in best_times(name, options.slowdowns, options.seconds)))


if __name__ == "__main__":
    main()
