"""Sweeps and runs on a cluster."""

import json
import pickle
import shutil
import socket
import subprocess
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire import resources
from gradwire.app import api
from gradwire.app.authoring.graphs import with_settings
from gradwire.app.cli.commands import app
from gradwire.app.cluster import connection as cluster
from gradwire.app.cluster.payload import RunPayload
from support.cluster import cluster_of_two

pytestmark = pytest.mark.slow

pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

GRID = {"dense_1.units": [4, 16], "training.learning_rate": [0.001, 0.03]}


@pytest.fixture
def running(tmp_path_factory):
    with cluster_of_two(tmp_path_factory) as found:
        yield found


def scores(result):
    return [trial["validation"]["loss"] for trial in result["trials"]]


def test_a_cluster_gives_the_local_scores_without_the_data_file_and_despite_a_lost_worker(running, monkeypatch):
    (address, workers), data = running, Path("mine.csv")
    shutil.copy(resources.SAMPLES / "penguins.csv", data)
    api.new("g.gradwire", template="penguins", data=data, settings={"target": "species"})
    options = {"settings": {"training.epochs": 150}, "device": "cpu"}
    local = api.sweep("g.gradwire", GRID, workers=2, threads=2, **options)

    with cluster.connect(address) as found:
        worker = found.workers()[0][0]
    with pytest.raises(api.GradwireError, match="that is a worker"):
        api.sweep("g.gradwire", GRID, scheduler=worker)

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


def test_local_weights_travel_over_tls_and_no_path_of_ours_does(tmp_path_factory, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl to make a certificate with")
    key, certificate = str(Path("key.pem").absolute()), str(Path("cert.pem").absolute())
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=gradwire"]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"require-encryption": True, "tls.ca-file": certificate}
    for role in ("scheduler", "worker", "client"):
        settings |= {f"tls.{role}.cert": certificate, f"tls.{role}.key": key}
    for name, value in settings.items():
        monkeypatch.setenv("DASK_DISTRIBUTED__COMM__" + name.upper().replace(".", "__").replace("-", "_"), str(value))
    api.new("g.gradwire", template="spirals")
    api.train("g.gradwire", epochs=20, output="first.gwmodel", threads=1)
    options = {"settings": {"training.start_from": "first.gwmodel"}, "epochs": 1, "threads": 1}
    packed = json.dumps(RunPayload().pack(with_settings(api.load_graph("g.gradwire"), options["settings"])))
    assert "first.gwmodel" in packed and Path.cwd().name not in packed
    with (
        cluster_of_two(tmp_path_factory, "--protocol", "tls") as (address, _),
        dask.config.set({f"distributed.comm.{name}": value for name, value in settings.items()}),
    ):
        far = api.train("g.gradwire", scheduler=address, **options)
    assert address.startswith("tls://127.0.0.1:")
    assert far["validation"] == api.train("g.gradwire", **options)["validation"]
    assert api.load_graph(Path(far["run"], "graph.gradwire")).training["start_from"] == str(
        Path.cwd() / "first.gwmodel"
    )


@pytest.mark.parametrize("template", ["digits", "text-cnn", "dlinear"])
def test_prepared_data_of_each_kind_can_travel(template):
    data = cluster.prepare(cluster.source_of(api.new(template=template)))
    arrived, rows = pickle.loads(pickle.dumps(data)), np.arange(3)
    np.testing.assert_equal(arrived.train.take(rows), data.train.take(rows))


def test_a_wrong_address_is_told(monkeypatch):
    monkeypatch.setattr(cluster, "_TIMEOUT_SECONDS", 0.5)
    graph = api.new(template="spirals")
    with pytest.raises(api.GradwireError, match="not a scheduler's address"):
        api.sweep(graph, GRID, scheduler="server")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        for _ in ("it refuses the call", "it takes the call and says nothing"):
            with pytest.raises(api.GradwireError, match="No scheduler answers"):
                api.sweep(graph, GRID, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
            ours.listen()
