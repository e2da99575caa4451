"""A real scheduler and two worker processes, on 127.0.0.1 alone and each in a folder of its own."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def cluster_of_two(tmp_path_factory, *options):
    pytest.importorskip("distributed")
    processes = []

    def start(module, *arguments):
        folder = tmp_path_factory.mktemp(module)
        environment = os.environ | {"GRADWIRE_HOME": str(folder), "TMPDIR": str(folder)}
        command = [sys.executable, "-m", f"distributed.cli.{module}", *arguments, *LOCAL]
        with (folder / "log").open("w") as log:
            processes.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=log))
        return folder

    try:
        log = start("dask_scheduler", "--port", "0", *options) / "log"
        wait(lambda: "dashboard at" in log.read_text())
        address = log.read_text().partition("Scheduler at:")[2].split()[0]
        logs = [start("dask_worker", address, "--nthreads", "1", "--no-nanny") / "log" for _ in range(2)]
        wait(lambda: all("Registered to" in one.read_text() for one in logs))
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
