"""Running things in a child process that has little memory and processor time.

The product is imported once, by a server, which forks for each job. A job that runs away is ended by the system.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pytest

MEMORY = 1_500_000_000
SECONDS = 30
"""Of processor time, so a busy machine does not count against it."""

needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to a limit on its memory")


@dataclass(frozen=True)
class Ending:
    status: int
    output: str
    errors: str
    peak_bytes: int


def command(*arguments):
    from gradwire.app.cli import main

    sys.argv[1:] = arguments
    main()


def _child(job, streams):
    import resource

    for kind, most in (
        (resource.RLIMIT_DATA, MEMORY),
        (resource.RLIMIT_CPU, job["seconds"]),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (most, most))
    signal.alarm(10 * job["seconds"])  # Waiting for a pipe takes no processor time.
    os.chdir(job["folder"])
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
    try:
        getattr(import_module(job["module"]), job["function"])(*job["arguments"])
    except SystemExit as ending:
        return ending.code or 0
    except BaseException:
        traceback.print_exc()
        return 70
    return 0


def _serve():
    for module in ("gradwire.app.api", "gradwire.app.cli", "gradwire.nodes.exchange.onnx_in"):
        import_module(module)
    for line in sys.stdin:
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            if not (child := os.fork()):
                status = _child(json.loads(line), (given, output, errors))
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)
            _, status, usage = os.wait4(child, 0)
            texts = [os.pread(stream.fileno(), 10**7, 0).decode(errors="replace") for stream in (output, errors)]
        print(json.dumps([os.waitstatus_to_exitcode(status), *texts, 1024 * usage.ru_maxrss]), flush=True)


@contextmanager
def capped_server():
    """Gives a function that calls another, of a module in `support`, in the working folder and under the caps."""
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    # Each thread's stack and buffers count as memory, so their number must not follow the machine's cores.
    environment = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "2"}
    # Arrow's own allocator reserves a gigabyte that it may never use.
    environment |= {"QT_QPA_PLATFORM": "offscreen", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    start = [sys.executable, "-c", "from support.capped import _serve; _serve()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(start, env=environment, text=True, start_new_session=True, **pipes) as server:
        os.sched_setaffinity(server.pid, sorted(os.sched_getaffinity(0))[:2])

        def call(function, *arguments, seconds=SECONDS):
            job = {"module": function.__module__, "function": function.__name__, "arguments": arguments}
            print(json.dumps(job | {"folder": str(Path.cwd()), "seconds": seconds}), file=server.stdin, flush=True)
            return Ending(*json.loads(server.stdout.readline()))

        try:
            yield call
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
