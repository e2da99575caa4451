"""Where the copies of data in memory lie, how long they last, and that they go nowhere else."""

import gc
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import data_node
from gradwire.nodes.data import held_copies
from gradwire.nodes.storage import paths
from support.frames import NUMPY, QUICK, customers, write_csv


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADWIRE_HOME", str(tmp_path / "home"))


def held():
    return list(paths.held_data().glob("*/data-*"))


def end_the_program():
    for file in held():
        file.unlink()


def data_path(graph):
    return graph.nodes[data_node(graph)].settings["path"]


def test_a_saved_graph_has_its_data_beside_it_and_moves_with_it():
    Path("here").mkdir()
    rows = customers()
    graph = api.new("here/g.gradwire", data=rows, target="left")
    api.new("here/g.gradwire", data=rows, target="age", overwrite=True)
    (copy,) = Path("here/g.gwdata").iterdir()
    assert data_path(graph) == str(copy.absolute())
    end_the_program()
    shutil.move("here", "there")
    assert api.check("there/g.gradwire")["problems"] == []


def test_saving_later_takes_the_data_along_and_leaves_the_graph_as_it_was():
    graph = api.new(data=customers(), target="left")
    assert {path.name for path in Path().iterdir()} == {"home"}
    api.save_graph(graph, "g.gradwire")
    assert data_path(graph).startswith("memory:")
    end_the_program()
    assert api.check("g.gradwire")["problems"] == []
    api.save_graph(graph, "late.gradwire")
    assert "no longer there. Pass it again" in api.check("late.gradwire")["problems"][0]["message"]


def test_a_job_that_fails_leaves_no_copy_beside_the_graph():
    with pytest.raises(api.GradwireError):
        api.new("g.gradwire", data=customers(), target="lift")
    api.new("g.gradwire", template="penguins")
    with pytest.raises(
        api.GradwireError, match=r'^<data> has no column "species".*or pass the target values separately'
    ):
        api.train("g.gradwire", data=customers(), **QUICK)
    assert not Path("g.gwdata").exists()


@pytest.mark.slow
def test_a_run_beside_a_graph_resumes_and_replays_after_the_program_has_ended():
    api.new("g.gradwire", data=customers(), target="left")
    run = api.train("g.gradwire", data=customers(seed=1), test_data=customers(seed=2), **QUICK)["run"]
    end_the_program()
    assert api.replay(run, **NUMPY)["identical"]
    assert api.train("g.gradwire", resume="1", epochs=2, **NUMPY)["run"] == run


@pytest.mark.slow
def test_an_untitled_run_asks_for_its_data_again_and_knows_it():
    graph = api.new(data=customers(), target="left")
    run = api.train(graph, **QUICK)["run"]
    end_the_program()
    for job in (lambda: api.replay(run, **NUMPY), lambda: api.train(graph, resume=run, epochs=2, **NUMPY)):
        with pytest.raises(api.GradwireError, match=r"no longer there\. Pass it again"):
            job()
    with pytest.raises(api.GradwireError, match="is not the data that run 1 trained on"):
        api.replay(run, data=customers(seed=1), **NUMPY)
    assert api.replay(run, data=customers(), **NUMPY)["identical"]
    end_the_program()
    assert api.train(graph, resume=run, data=customers(), epochs=2, **NUMPY)["run"] == run
    end_the_program()
    assert api.train(graph, resume=run, data=write_csv(customers()), epochs=3, **NUMPY)["run"] == run


def test_only_the_latest_copies_and_those_of_living_graphs_are_kept():
    graph = api.new(data=customers(), target="left")
    for number in range(20):
        held_copies.hold(bytes([number]), ".parquet")
    assert len(held()) == 7 and held_copies.held_file(data_path(graph))
    path = data_path(graph)
    del graph
    gc.collect()
    held_copies.hold(b"one more", ".parquet")
    assert len(held()) == 6 and not held_copies.held_file(path)
    assert os.name == "nt" or held()[0].parent.stat().st_mode & 0o077 == 0


def test_a_name_leads_to_nothing_but_a_copy():
    held_copies.hold(b"rows", ".parquet")
    assert held_copies.held_file("memory:*") is held_copies.held_file("memory:../..") is None


@pytest.mark.slow
def test_copies_go_when_their_program_ends_or_after_it_was_killed():
    def run(end):
        script = f"import os; from gradwire.nodes.data.held_copies import hold; hold({end.encode()}, '.npz'); {end}"
        subprocess.run([sys.executable, "-c", script], check=True)

    own = held_copies.held_file(held_copies.hold(b"rows", ".parquet"))
    run("os._exit(0)")
    assert len(held()) == 2
    run("pass")
    assert held() == [own] and len(list(paths.held_data().iterdir())) == 2


@pytest.mark.slow
@pytest.mark.parametrize("file", [None, "g.gradwire"])
def test_the_rows_go_only_into_a_bundle_with_data(file):
    rows = [row | {"note": f"secret{place}"} for place, row in enumerate(customers())]
    graph = api.new(file, data=rows, target="left")
    api.train(file or graph, "m.gwmodel", **QUICK)
    api.export("m.gwmodel", "numpy", "predictor")
    api.export("m.gwmodel", "report", "report.html")
    api.export("m.gwmodel", "bundle", "without.gwpack", with_data=False)
    api.export("m.gwmodel", "bundle", "with.gwpack")
    handed_on = [Path("m.gwmodel"), Path("report.html"), *(path for path in Path("predictor").rglob("*.*"))]
    assert not any(b"secret1" in path.read_bytes() or b"PAR1\x15" in path.read_bytes() for path in handed_on)
    with zipfile.ZipFile("without.gwpack") as bundle:
        assert not any(name.endswith(".parquet") for name in bundle.namelist())
    end_the_program()
    shutil.rmtree("g.gwdata", ignore_errors=True)
    assert api.train("with.gwpack", **QUICK)["validation"]
    assert api.evaluate("without.gwpack", rows, **NUMPY)["learned"] == 48
    with pytest.raises(api.GradwireError):
        api.train("without.gwpack", **QUICK)
