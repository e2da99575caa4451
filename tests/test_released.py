"""What a release has written and promised. The files in `released` are never made anew."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.cli.commands import app
from gradwire.app.studies.store import load_results
from gradwire.nodes import document
from gradwire.nodes.data import prepare
from gradwire.nodes.declaration import TrainingSettings
from gradwire.nodes.library import REGISTRY
from support.samples import HEAD, chain

FORMAT_1 = Path(__file__).parent / "released" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())
MORE = json.loads((FORMAT_1 / "expected-blocks-text-series.json").read_text())


@pytest.fixture
def copies(own_folder):
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)


def predictions(model, data):
    (predicted,) = api.load_model(model).predict(data).values()
    return predicted[:3]


def migrated(graph):
    """The data of blocks.gradwire in format 2: the old defaults are written out, and nothing else changes."""
    graph["nodes"][0]["settings"] |= {"blanks": "fill", "categories": 100, "fit": "crop", "outliers": "keep"}
    return graph | {"format": 2}


def command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize("name", ["digits", "penguins"])
def test_models_predict_as_they_did(name):
    predicted = predictions(FORMAT_1 / f"{name}.gwmodel", f"sample:{name}")
    np.testing.assert_allclose(predicted, EXPECTED["predictions"][name], atol=1e-5)


@pytest.mark.parametrize(
    ("file", "data"),
    [("text.gwmodel", "reviews.csv"), ("series.gwmodel", "sales.csv"), ("blocks.gwpack", "houses.csv")],
)
def test_text_a_series_and_a_bundle_predict_as_they_did(file, data):
    np.testing.assert_allclose(predictions(FORMAT_1 / file, FORMAT_1 / data), MORE[Path(file).stem], rtol=1e-4)


def test_graphs_open_whole():
    report = api.check(FORMAT_1 / "digits.gradwire")
    assert (report["problems"], report["parameters"]) == ([], EXPECTED["parameters"])


def test_a_setting_that_a_file_of_format_1_leaves_out_keeps_its_old_default():
    for name, defaults in EXPECTED["defaults"].items():
        if name == "training":
            settings = TrainingSettings()
        else:
            graph = document.graph_from_data({"format": 1, "nodes": [{"id": "a", "type": name}]}, REGISTRY)
            settings = REGISTRY[name].parse(graph.nodes["a"].settings)
        assert settings.model_dump(mode="json").items() >= defaults.items(), name


def test_grades_stay_classes_in_a_graph_of_format_1_and_are_numbers_in_a_new_one():
    Path("wine.csv").write_text("x,grade\n" + "".join(f"{row / 7:.3f},{3 + row % 5}\n" for row in range(60)))
    graph = chain(("table", {"path": "wine.csv", "target": "grade"}), HEAD)
    assert prepare(graph.registry["table"].parse(graph.nodes["table_1"].settings).source()).schema.targets[0].number
    Path("old.gradwire").write_text(json.dumps(document.graph_to_data(graph) | {"format": 1}))
    api.train("old.gradwire", "m.gwmodel", epochs=1, device="numpy")
    assert api.load_model("m.gwmodel").classes == {"grade": ["3", "4", "5", "6", "7"]}


def test_the_public_names_are_there():
    assert all(hasattr(api, name) for name in EXPECTED["names"])


def test_blocks_and_notes_open_whole_and_are_written_back_as_they_were(copies):
    graph = api.load_graph("blocks.gradwire")
    assert (list(graph.registry.blocks), list(graph.annotations)) == (["gate", "pair"], ["frame_1", "note_1"])
    assert api.check(graph)["parameters"] == MORE["blocks_parameters"]
    api.save_graph(graph, "again.gradwire")
    assert json.loads(Path("again.gradwire").read_bytes()) == migrated(json.loads(Path("blocks.gradwire").read_bytes()))


def test_a_run_with_live_edits_ends_as_it_would_have_then(copies):
    (listed,) = api.runs("blocks.gradwire")["runs"]
    assert (listed["state"], listed["steps"], listed["edits"]) == ("stopped", 10, 2)
    api.train("blocks.gradwire", "resumed.gwmodel", resume="1")
    np.testing.assert_allclose(predictions("resumed.gwmodel", "houses.csv"), MORE["blocks"], rtol=1e-4)


def test_a_study_is_read(copies):
    (trial,) = load_results(Path("study.runs/studies/0001")).trials
    assert (trial.settings, trial.validation["loss"]) == ({"dense_1.units": 2}, MORE["study"][0])
    assert Path(trial.run, "run.json").exists()


@pytest.mark.slow
def test_an_unfinished_study_goes_on(copies):
    result = api.sweep("study.gradwire", {"dense_1.units": [2, 3]}, device="numpy", workers=1)
    assert Path(result["study"]).name == "0001" and len(api.runs("study.gradwire")["runs"]) == 2
    assert [trial["validation"]["loss"] for trial in result["trials"]] == pytest.approx(MORE["study"], rel=1e-4)


def change_json(path, change):
    data = json.loads(Path(path).read_bytes())
    change(data)
    Path(path).write_text(json.dumps(data))
    return data


def metadata_of(path):
    with safetensors.safe_open(path, "np") as file:
        return json.loads(file.metadata()["gradwire"])


def change_model(path, change):
    change(described := metadata_of(path))
    Path(path).write_bytes(safetensors.numpy.save(api.load_model(path).weights, {"gradwire": json.dumps(described)}))
    return described


def change_bundle(path, entry, change):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(data := json.loads(entries[entry]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {entry: json.dumps(data)}).items():
            archive.writestr(name, content)


def newer(data):
    """Nothing else of a later format need be as it is now."""
    data.clear()
    data["format"] = 99


@pytest.mark.parametrize(
    ("make", "lines"),
    [
        (lambda: change_json("blocks.gradwire", newer), ["check blocks.gradwire", "train blocks.gradwire"]),
        (
            lambda: change_model("text.gwmodel", newer),
            ["check text.gwmodel", "predict text.gwmodel reviews.csv -o p.csv"],
        ),
        (
            lambda: change_model("text.gwmodel", lambda data: newer(data["graph"])),
            ["evaluate text.gwmodel reviews.csv"],
        ),
        (lambda: change_bundle("blocks.gwpack", "bundle.json", newer), ["check blocks.gwpack"]),
        (lambda: change_bundle("blocks.gwpack", "graph.gradwire", newer), ["check blocks.gwpack"]),
        (
            lambda: change_json("blocks.runs/0001/run.json", newer),
            [
                "train blocks.gradwire --resume 1",
                "train blocks.gradwire --resume last --from-step 0",
                "replay blocks.runs/0001",
                "runs blocks.gradwire --name 1 mine",
                "export blocks.gradwire --run 1 --to onnx -o b.onnx",
            ],
        ),
        (
            lambda: change_json("study.runs/studies/0001/study.json", lambda data: data.update(format=99)),
            ["sweep study.gradwire --vary dense_1.units=2,3 --device numpy --workers 1"],
        ),
    ],
    ids=["graph", "model", "model's graph", "bundle", "bundle's graph", "run", "study"],
)
def test_a_newer_format_is_refused_and_left_alone(copies, make, lines):
    make()
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for result in map(command, lines):
        assert result.exit_code == 1
        assert re.search(r"has format 99, but this Gradwire reads up to format \d. Install a newer", result.stderr)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_a_newer_run_is_listed_with_the_reason_and_a_newer_study_is_not_shown(copies):
    change_json("blocks.runs/0001/run.json", newer)
    listed = command("runs blocks.gradwire")
    assert "unreadable" in listed.stdout and "Install a newer Gradwire." in listed.stderr
    change_json("study.runs/studies/0001/study.json", newer)
    with pytest.raises(api.GradwireError, match="Install a newer Gradwire"):
        load_results(Path("study.runs/studies/0001"))


FUTURE = {"id": "future_1", "type": "future", "settings": {"depth": [1, {"a": None}]}, "position": [0, 0], "hue": 3}


def add_unknown_keys(graph):
    """At every level of a graph's data."""
    for level in (graph, *graph["blocks"]):
        level["nodes"][1]["shadow"] = {"blur": 0.5}
        level["wires"][0]["style"] = "dashed"
        level["notes"] = [*level.get("notes", ()), {"id": "film_1", "kind": "film"}]
        level["view"] = {"zoom": 2}


def test_what_is_unknown_survives_editing_at_every_level(copies):
    def change(data):
        add_unknown_keys(data)
        for level in (data, *data["blocks"]):
            level["nodes"][1]["settings"]["sparsity"] = 0.5
            level["wires"].append(level["wires"][0] | {"target": "future_1", "target_port": "left"})
            level["nodes"].append(FUTURE)
        data["blocks"][0]["settings"][0]["unit"] = "cm"
        data["blocks"].append({"name": "later", "code": "of another kind"})
        data["training"]["lookahead"] = [5, "ä"]

    wanted = change_json("blocks.gradwire", change)
    graph = api.load_graph("blocks.gradwire")
    assert list(graph.registry.blocks) == ["gate", "pair"]
    for level in (graph, *(block.body for block in graph.registry.blocks.values())):
        level.apply(level.apply(document.delete(level, level.nodes)))
    set_settings(graph, {"dropout_1.rate": 0.5})
    wanted["nodes"][2]["settings"]["rate"] = 0.5
    api.save_graph(graph, "again.gradwire")
    assert json.loads(Path("again.gradwire").read_bytes()) == migrated(wanted)


def test_unknown_keys_in_a_models_graph_survive_and_do_not_stop_it_predicting(copies):
    api.load_model("blocks.gwpack").save("blocks.gwmodel")
    wanted = change_model("blocks.gwmodel", lambda data: add_unknown_keys(data["graph"]))
    np.testing.assert_allclose(predictions("blocks.gwmodel", "houses.csv"), MORE["blocks"], rtol=1e-4)
    api.load_model("blocks.gwmodel").save("again.gwmodel")
    assert metadata_of("again.gwmodel") == wanted


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda graph: graph["nodes"][2].update(type="future"), '"future"'),
        (lambda graph: graph["nodes"][2]["settings"].update(sparsity=0.5), "sparsity"),
    ],
)
def test_a_model_that_needs_what_is_unknown_is_refused_rather_than_run_without_it(copies, change, named):
    change_model("text.gwmodel", lambda data: change(data["graph"]))
    result = command("predict text.gwmodel reviews.csv -o p.csv")
    assert result.exit_code == 1 and named in result.stderr and not Path("p.csv").exists()
