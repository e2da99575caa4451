"""Files that are handed on name no folder of the user's, and a model finds its data all the same."""

import shutil
import zipfile
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.data_paths.folder_names import paths_in, without_folders
from gradwire.app.export import torch_verify
from gradwire.app.runs.launcher import Launcher
from gradwire.nodes.document import SetDescription
from support.samples import write_houses

QUICK = {"epochs": 1, "device": "numpy", "threads": 1}
DATA = Path("project", "client secret", "batch one", "houses.csv")


@pytest.fixture
def model():
    DATA.parent.mkdir(parents=True)
    shutil.move(write_houses(), DATA)
    Path("project/models").mkdir()
    graph = api.new("project/net.gradwire", data=DATA, settings={"target": "price", "ignore": "rent"})
    graph.apply(SetDescription(f"Trained on {DATA.absolute()}."))
    api.save_graph(graph, "project/net.gradwire")
    api.train("project/net.gradwire", "project/models/net.gwmodel", **QUICK)
    return Path("project/models/net.gwmodel")


def content_of(path):
    if path.is_dir():
        return b"".join(map(content_of, path.iterdir()))
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return path.read_bytes()


def assert_names_no_folder(path):
    content = content_of(Path(path))
    for name in ("client secret", "batch one", Path.cwd().name):
        assert name.encode() not in content


@pytest.mark.parametrize(
    ("to", "name"),
    [
        ("onnx", "a.onnx"),
        ("pytorch", "a"),
        ("numpy", "a"),
        ("svg", "a.svg"),
        ("report", "a.html"),
        ("bundle", "a.gwpack"),
    ],
)
def test_no_export_names_a_folder(model, monkeypatch, to, name):
    monkeypatch.setattr(torch_verify, "find_spec", lambda name: None)
    api.export("project/net.gradwire", to, name, with_data=True)
    assert_names_no_folder(name)
    DATA.unlink()
    api.export(model, to, name, with_data=None if to == "bundle" else True)
    assert_names_no_folder(name)


def test_a_report_names_no_folder_of_data_that_was_changed_during_or_after_the_run(model):
    graph = api.load_graph("project/net.gradwire")
    run = Launcher("numpy", 1).begin(graph, Path("project/net.runs"))
    run.advance(1)
    set_settings(edited := copy_of(graph), {"data.path": shutil.copy(DATA, DATA.with_name("more.csv"))})
    run.edit(edited)
    run.advance(1)
    run.close()
    api.export("project/net.gradwire", "report", "a.html", run="2")
    page = Path("a.html").read_text(encoding="utf-8")
    assert "Edits during the run" in page and "more.csv" in page and str(Path.cwd())[:12] not in page
    assert_names_no_folder("a.html")


def test_a_model_names_no_folder_wherever_it_is_saved(model, tmp_path_factory):
    start = shutil.copy(model, DATA.with_name("start.gwmodel"))
    far = tmp_path_factory.mktemp("far") / "net.gwmodel"
    api.train("project/net.gradwire", far, settings={"training.start_from": start}, **QUICK)
    for file in (model, far, "project/net.runs/0002/checkpoints/last.gwmodel"):
        assert_names_no_folder(file)
    assert paths_in(api.load_model(far).graph) == [str(DATA.resolve()), str(Path(start).resolve())]


def test_a_path_among_a_blocks_overrides_is_hidden_and_found_too(model):
    trained, weights = api.load_model(model), DATA.with_name("w.safetensors").resolve()
    weights.touch()
    builder = api.GraphBuilder()
    builder.graph = trained.graph
    block = builder.block("unused")
    block.add("block_output", block.add("dense", block.add("block_input", id="x"), id="layer"), id="y")
    builder.add("block:unused", inner={"layer": {"pretrained": str(weights)}})
    trained.save(model)
    assert_names_no_folder(model)
    assert str(weights) in paths_in(api.load_model(model).graph)


def test_a_model_finds_its_data_after_the_project_has_moved(model):
    decoy = Path("project", "another client", "batch one")
    decoy.mkdir(parents=True)
    (decoy / "houses.csv").write_text("not it", encoding="utf-8")
    shutil.move("project", "renamed")
    assert api.train("renamed/models/net.gwmodel", **QUICK)["state"] == "finished"


def test_a_model_without_its_data_works_and_finds_the_data_once_it_is_back(model):
    shutil.move("project/client secret", "away")
    api.load_model(model).save("project/again.gwmodel")
    assert api.predict("project/again.gwmodel", "away/batch one/houses.csv", "out.csv", device="numpy")["rows"]
    assert api.export("project/again.gwmodel", "onnx", "a.onnx")["max_difference"] < 1e-4
    with pytest.raises(api.GradwireError, match=r"houses\.csv does not exist.*--data"):
        api.train("project/again.gwmodel", **QUICK)
    shutil.move("away", "project/client secret")
    assert paths_in(api.load_model("project/again.gwmodel").graph) == [str(DATA.resolve())]


def test_a_model_that_was_handed_on_takes_the_data_beside_it(model):
    Path("elsewhere").mkdir()
    for file in (model, DATA):
        shutil.copy(file, "elsewhere")
    assert paths_in(api.load_model("elsewhere/net.gwmodel").graph) == [str(Path("elsewhere/houses.csv").resolve())]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("From /home/me/a.csv and C:\\Users\\me\\b.csv.", "From a.csv and b.csv."),
        (
            "See https://example.org/a/b, and/or 1 / 2 / 3 m/s/s.",
            "See https://example.org/a/b, and/or 1 / 2 / 3 m/s/s.",
        ),
    ],
)
def test_only_paths_are_cut_out_of_a_text(text, expected):
    assert without_folders(text) == expected
