"""A real scheduler and two worker processes, on 127.0.0.1 alone and each in a folder of its own."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire import resources
from gradwire.app import api
from gradwire.app.api.sweeping import cluster
from gradwire.app.cli.commands import app

pytest.importorskip("distributed")

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
GRID = {"dense_1.units": [4, 16], "training.learning_rate": [0.001, 0.03]}


def wait(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def running(tmp_path_factory):
    processes = []

    def start(module, *arguments):
        folder = tmp_path_factory.mktemp(module)
        environment = os.environ | {"GRADWIRE_HOME": str(folder), "TMPDIR": str(folder)}
        command = [sys.executable, "-m", f"distributed.cli.{module}", *arguments, *LOCAL]
        with (folder / "log").open("w") as log:
            processes.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=log))
        return folder

    try:
        log = start("dask_scheduler", "--port", "0") / "log"
        wait(lambda: "dashboard at" in log.read_text())
        address = log.read_text().partition("Scheduler at:")[2].split()[0]
        logs = [start("dask_worker", address, "--nthreads", "1", "--no-nanny") / "log" for _ in range(2)]
        wait(lambda: all("Registered to" in one.read_text() for one in logs))
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def scores(result):
    return [trial["validation"]["loss"] for trial in result["trials"]]


def test_a_cluster_gives_the_local_scores_without_the_data_file_and_despite_a_lost_worker(running, monkeypatch):
    (address, workers), data = running, Path("mine.csv")
    shutil.copy(resources.SAMPLES / "penguins.csv", data)
    api.new("g.gradwire", template="penguins", data=data, settings={"target": "species"})
    options = {"settings": {"training.epochs": 150}, "device": "cpu"}
    local = api.sweep("g.gradwire", GRID, workers=2, threads=2, **options)

    sent, prepare, curves = [], cluster.prepare, []

    def prepare_and_hide(*key):
        sent.append(prepare(*key))
        data.rename("hidden.csv")
        return sent[-1]

    def meddle(study):
        curves[:] = [trial.curve for trial in study.trials]
        if len(curves) > 1 and curves[0] and curves[1] and workers[0].poll() is None:
            workers[0].kill()
            workers[0].wait()

    with monkeypatch.context() as patch:
        patch.setattr(cluster, "prepare", prepare_and_hide)
        far = api.sweep("g.gradwire", GRID, scheduler=address, _watch=meddle, **options)
    assert scores(far) == scores(local) and len(sent) == 1 and workers[0].poll() is not None and all(curves)

    Path("hidden.csv").rename(data)
    assert Path(far["best"]["run"]).parent == Path("g.runs").absolute()
    assert api.replay(far["best"]["run"])["identical"]
    line = ["train", "g.gradwire", "--scheduler", address, "--epochs", "5", "-o", "m.gwmodel", "--json"]
    result = json.loads(CliRunner().invoke(app, line).stdout)
    assert result["validation"] == api.train("g.gradwire", epochs=5, threads=1)["validation"]
    assert api.train("m.gwmodel", epochs=1)["state"] == "finished"

    with monkeypatch.context() as patch, pytest.raises(api.GradwireError, match=r"has gradwire 0.*machine has 99"):
        patch.setattr(
            cluster, "_installed", lambda package: "99" if package == "gradwire" else metadata.version(package)
        )
        api.sweep("g.gradwire", GRID, scheduler=address)


@pytest.mark.parametrize("template", ["digits", "text-cnn", "dlinear"])
def test_prepared_data_of_each_kind_can_travel(template):
    data = cluster.prepare(cluster.source_of(api.new(template=template)))
    arrived, rows = pickle.loads(pickle.dumps(data)), np.arange(3)
    np.testing.assert_equal(arrived.train.take(rows), data.train.take(rows))


def test_a_wrong_address_is_told(monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.5)
    graph = api.new(template="spirals")
    with pytest.raises(api.GradwireError, match="no address of a scheduler"):
        api.sweep(graph, GRID, scheduler="server")
    with socket.socket() as ours, pytest.raises(api.GradwireError, match="No scheduler answers"):
        ours.bind(("127.0.0.1", 0))
        api.sweep(graph, GRID, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
