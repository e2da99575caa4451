"""The manual's recipes for a cluster, run by bash on 127.0.0.1, with free ports and two workers."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from gradwire.app import api
from gradwire.app.runs.run_folder import RunFolder
from support.cluster import wait

pytest.importorskip("distributed")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="the recipes are for a POSIX shell")]

PAGE = Path(__file__).parents[3] / "docs" / "reference" / "studies.md"
BY_HAND, ON_SLURM = re.findall(r"```text\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)

SRUN = 'srun() { local tasks=$2; shift 6; for _ in $(seq "$tasks"); do "$@" --host 127.0.0.1 & done; wait; }\n'
NOTING_PORTS = """
import sys
def note(event, given):
    if event == "socket.connect":
        with open("ports", "a") as file:
            print(given[1][1], file=file)
sys.addaudithook(note)
from gradwire.app.cli import main
main()
"""


@pytest.fixture
def port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        return ours.getsockname()[1]


@pytest.fixture
def shell():
    """Starts a script, whose output goes to the file `log`. All that it has started ends with the test."""
    api.save_graph(api.new(template="spirals"), "net.gradwire")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    started = []

    def start(script):
        with Path("log").open("a") as log:
            options = {"stdout": log, "stderr": log, "env": environment, "start_new_session": True}
            started.append(subprocess.Popen(["bash", "-ec", script], **options))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def here(recipe, port):
    for theirs, ours in (
        ("8786", str(port)),
        ("head", "127.0.0.1"),
        ("dask scheduler", f"dask scheduler --port {port}"),
        ("gradwire sweep", "gradwire sweep --trials 3 --set training.epochs=2"),
    ):
        recipe = recipe.replace(theirs, ours)
    return re.sub(r"(--nworkers |--ntasks |wait_for_workers\()\d+", r"\g<1>2", recipe)


def log():
    return Path("log").read_text(encoding="utf-8")


def assert_sweeps(process):
    assert process.wait(300) == 0, log()
    assert [run.state for run in RunFolder.all_in(Path("net.runs"))] == ["finished"] * 3


def tunnel_to(port):
    """What `ssh -L` makes: one port that leads to another."""

    def pour(source, sink):
        with suppress(OSError):
            while piece := source.recv(1 << 16):
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)

    class Forward(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                (back := threading.Thread(target=pour, args=(far, self.request))).start()
                pour(self.request, far)
                back.join()

    server = ThreadingTCPServer(("127.0.0.1", 0), Forward)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever).start()
    return server


def test_a_laptop_needs_only_the_one_port_that_ssh_forwards(shell, port):
    scheduler, workers, ssh, sweep = (line.partition("$ ")[2] for line in BY_HAND.splitlines())
    assert here(ssh, port) == f"ssh -N -L {port}:127.0.0.1:{port} server"
    shell(here(scheduler, port))
    wait(lambda: "Scheduler at" in log())
    shell(here(workers, port))
    wait(lambda: log().count("Registered to") == 2)
    Path("noting.py").write_text(NOTING_PORTS)
    with tunnel_to(port) as tunnel:
        near = tunnel.server_address[1]
        try:
            assert_sweeps(shell(here(sweep, near).replace("gradwire sweep", "python noting.py sweep")))
        finally:
            tunnel.shutdown()
    assert set(Path("ports").read_text().split()) == {str(near)}


@pytest.mark.skipif(not shutil.which("openssl"), reason="there is no openssl to make a certificate with")
def test_the_recipe_for_slurm_outlasts_a_queue(shell, port):
    queued = SRUN.replace("shift 6;", "shift 6; sleep 15;")
    assert_sweeps(shell(queued + here(ON_SLURM, port)))
    assert len(re.findall(r"Start worker at: +tls:", log())) == 2
