"""A plain ONNX export takes and gives only float32, runs in OpenCV, and is imported as the model that it was."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.export.request import ExportRequest
from gradwire.app.jobs.model import open_model
from gradwire.app.models.onnx_import.importing import import_model
from gradwire.nodes.exchange.onnx_check import difference_from_engine
from gradwire.nodes.exchange.onnx_out import Boundary, boundary_for, onnx_model
from gradwire.nodes.exchange.onnx_out.input_forms import FORMS
from gradwire.nodes.exchange.onnx_out.plain_forms import PLAIN_FORMS
from gradwire.nodes.exchange.verify import engine_outputs, largest_difference
from gradwire.nodes.runtime.inputs.numbers import ScaledNumber
from support import onnx_files
from support.exports import node_deployment, node_feeds, stirred
from support.node_cases import CASES
from support.samples import (
    same_weights,
    write_columns,
    write_houses,
    write_image,
    write_photos,
    write_reviews,
    write_sales,
    write_shapes,
    write_tags,
    written,
)

cv2 = pytest.importorskip("cv2")
cv2.setNumThreads(1)


class OpenCV:
    """Runs a file in OpenCV, with the methods of a session of onnxruntime's."""

    def __init__(self, model):
        self.net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))
        self.names = [value.name for value in model.graph.output]

    def get_outputs(self):
        return [SimpleNamespace(name=name) for name in self.names]

    def run(self, _, feeds):
        for name, values in feeds.items():
            self.net.setInput(values, name)
        return self.net.forward(self.names)


def metadata(file, key="gradwire"):
    return json.loads({entry.key: entry.value for entry in file.metadata_props}[key])


def export_plain(model, path="net.onnx"):
    """Export a model, and check that the file is plain and gives the engine's results in OpenCV."""
    assert api.export(model, "onnx", path, plain=True)["max_difference"] < 1e-4
    onnx.checker.check_model(file := onnx.load(path), full_check=True)
    assert {value.type.tensor_type.elem_type for value in (*file.graph.input, *file.graph.output)} == {1}
    assert [opset.domain for opset in file.opset_import] == [""]
    assert not {tensor.data_type for tensor in file.graph.initializer} & {
        onnx.TensorProto.DOUBLE,
        onnx.TensorProto.STRING,
    }
    trained = open_model(model)
    boundary = boundary_for(ExportRequest(trained.graph, trained, "").deployment, plain=True)
    onnx_model(boundary, "")
    assert difference_from_engine(OpenCV(file), boundary) < 1e-4
    return file


def imported(path="net.onnx"):
    assert api.import_onnx(path, "back.gwmodel")["max_difference"] < 1e-4
    return open_model("back.gwmodel")


def assert_comes_back(model):
    export_plain(model)
    back, original = imported(), open_model(model)
    assert back.schema == original.schema and same_weights(back.weights, original.weights)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["transfer", "text-transfer", "lstm", "involution-net", "tft", "vae", "gan"])
def test_templates_of_each_kind_run_in_opencv_and_come_back(name):
    assert_comes_back(stirred(name))


STARTERS = {
    "masks": (write_shapes, {}),
    "numbers": (write_houses, {"target": ["price", "rent"]}),
    "labels": (write_tags, {"target": ["east", "north"]}),
    "text": (write_reviews, {}),
    "forecast": (write_sales, {"task": "forecast", "target": "units", "known": "offer", "horizon": 5}),
}


@pytest.mark.slow
@pytest.mark.parametrize(("write", "settings"), STARTERS.values(), ids=STARTERS)
def test_every_starter_runs_in_opencv_and_comes_back(write, settings):
    assert_comes_back(stirred(api.new(data=write(), settings=settings)))


@pytest.mark.slow
def test_the_manuals_program_classifies_a_photo_as_predict_does():
    model = stirred(api.new(data=write_photos()))
    api.export(model, "onnx", "photos.onnx", plain=True)
    guide = (Path(__file__).parents[3] / "docs/guides/photos.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[0], names := {})
    down, across = np.mgrid[:128, :192]
    sides = np.where(abs(across - 96) > 64, 255, 0)  # A crop would lose these.
    write_image("wide.png", np.stack([2 * down, across, sides], -1).astype(np.uint8))
    (expected,) = model.predict("wide.png").values()
    assert names["classify"]("wide.png") == pytest.approx({"blue": expected[0, 0], "red": expected[0, 1]}, abs=2e-3)


@pytest.mark.slow
def test_every_node_type_that_reads_data_runs_in_opencv():
    for name, settings, inputs, *_ in (case.values for case in CASES):
        boundary = Boundary(deployment := node_deployment(name, settings, inputs))
        if deployment.inputs and not deployment.draws:
            feeds = node_feeds(deployment, inputs, 3)
            given = {key: one.astype(np.int64) if one.dtype.kind == "i" else one for key, one in feeds.items()}
            found = dict(
                zip(deployment.tensors.outputs, OpenCV(onnx_model(boundary, name)).run(None, given), strict=True)
            )
            assert largest_difference(found, engine_outputs(deployment, feeds, 3)) < 1e-4, (name, settings)


def write_customers(path, count, seed):
    random = np.random.default_rng(seed)
    size = random.normal(size=count)
    columns = {
        "colour": random.choice(["red", "grün", ""], count).tolist(),
        "meter": ["" if row % 9 == 0 else 1e8 + round(value, 3) for row, value in enumerate(size.tolist())],
        "seen": [datetime(2020, 1, 1) + timedelta(seconds=int(one)) for one in random.integers(10**8, size=count)],
        "town": [f"town {one}" for one in random.integers(30, size=count)],
        "y": np.where(size > 0, "yes", "=no").tolist(),
    }
    columns["seen"][1] = columns["town"][2] = ""
    if seed:
        columns["colour"][0] = columns["town"][0] = "never seen"
    return write_columns(path, columns)


def value_for(place, cell):
    """What the manual tells a program to give."""
    if cell == "":
        return np.nan
    if place["holds"] == "number":
        return float(cell) - place["offset"]
    if place["holds"] == "category":
        return place["categories"].index(cell) if cell in place["categories"] else -1
    since = datetime.fromisoformat(cell) - datetime(1970, 1, 1)
    return since.days if place["holds"] == "days" else since.seconds


@pytest.mark.slow
def test_the_metadata_is_enough_to_predict_a_table_and_its_import_predicts_the_same():
    settings = {"target": "y", "types": {"town": "embedding"}}
    api.train(api.new(data=write_customers("old.csv", 200, 0), settings=settings), output="m.gwmodel", epochs=1)
    api.predict("m.gwmodel", write_customers("new.csv", 40, 1), "expected.csv")
    done = CliRunner().invoke(app, ["export", "m.gwmodel", "--to", "onnx", "--plain", "-o", "net.onnx"])
    assert done.exit_code == 0 and "must give meter minus 100000000" in done.stderr
    file = onnx.load("net.onnx")
    places = metadata(file)["inputs"]["features"]["columns"]
    rows = [[value_for(place, row[place["column"]]) for place in places] for row in written("new.csv")]
    (found,) = OpenCV(file).run(None, {"features": np.array(rows, np.float32)})
    expected = [float(row["probability_yes"]) for row in written("expected.csv")]
    np.testing.assert_allclose(found[:, metadata(file, "labels").index("yes")], expected, atol=1e-5)

    assert imported().history is None
    api.predict("back.gwmodel", "new.csv", "found.csv")
    assert written("found.csv") == written("expected.csv")


def test_the_file_keeps_out_the_graphs_description_and_folders():
    Path("secret").mkdir()
    graph = api.new(data=write_houses("secret/houses.csv"), template="penguins", settings={"target": "area"})
    graph.description = "A secret plan"
    api.export(graph, "onnx", "net.onnx", plain=True)
    assert b"secret" not in Path("net.onnx").read_bytes()


def rename_weights(file):
    for tensor in file.graph.initializer:
        for node in file.graph.node:
            node.input[:] = [f"_{name}" if name == tensor.name else name for name in node.input]
        tensor.name = f"_{tensor.name}"


def swap_activation(file):
    next(node for node in file.graph.node if node.op_type == "Relu").op_type = "Tanh"


def damage_the_model(file):
    next(entry for entry in file.metadata_props if entry.key == "gradwire_model").value = '{"weights": [1]}'


@pytest.mark.slow
@pytest.mark.parametrize("change", [rename_weights, swap_activation, damage_the_model])
def test_a_changed_file_is_imported_by_its_operators_with_its_classes_and_pixel_range(change):
    api.export(stirred(api.new(template="digits", data=write_photos(side=8))), "onnx", "net.onnx", plain=True)
    change(file := onnx.load("net.onnx"))
    onnx.save(file, "net.onnx")
    assert imported().graph.nodes["input_1"].type == "input"
    api.predict("back.gwmodel", photo := next(Path("photos/red").iterdir()), "found.csv")
    expected = onnx_files.run("net.onnx", cv2.dnn.blobFromImage(cv2.imread(str(photo)), swapRB=True))
    (row,) = written("found.csv")
    np.testing.assert_allclose([float(row["prediction_blue"]), float(row["prediction_red"])], expected[0], atol=1e-5)


@pytest.mark.slow
def test_a_change_that_no_sample_shows_is_not_lost():
    api.export(stirred(api.new(data=write_houses(), settings={"target": "price"})), "onnx", "net.onnx", plain=True)
    graph = (file := onnx.load("net.onnx")).graph
    next(node for node in graph.node if "prediction" in node.output).output[0] = "unlimited"
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(1e12), "limit"))
    graph.node.append(onnx.helper.make_node("Min", ["unlimited", "limit"], ["prediction"]))
    onnx.save(file, "net.onnx")
    found = import_model(Path("net.onnx"))
    assert not found.is_restored and found.difference < 1e-4


@pytest.mark.slow
def test_renamed_labels_are_imported_and_added_metadata_changes_nothing():
    api.export(stirred(api.new(template="digits", data=write_photos(side=8))), "onnx", "net.onnx", plain=True)
    (file := onnx.load("net.onnx")).metadata_props.add(key="author", value="Zoë")
    onnx.save(file, "net.onnx")
    assert import_model(Path("net.onnx")).is_restored
    next(entry for entry in file.metadata_props if entry.key == "labels").value = '["blau", "rot"]'
    onnx.save(file, "net.onnx")
    imported()
    api.predict("back.gwmodel", next(Path("photos/red").iterdir()), "found.csv")
    assert {"prediction_blau", "prediction_rot"} <= written("found.csv")[0].keys()


def test_an_offset_is_named_with_no_more_digits_than_it_has():
    columns = {"latitude": [48.8566 + row / 1e4 for row in range(40)], "y": [row / 7 for row in range(40)]}
    graph = api.new(data=write_columns("places.csv", columns), template="penguins", settings={"target": "y"})
    assert api.export(graph, "onnx", "net.onnx", plain=True)["notices"][-1].endswith("give latitude minus 48.9.")


def test_an_imported_network_is_plain_too():
    api.import_onnx(onnx_files.classifier("theirs.onnx"), "theirs.gwmodel")
    assert_comes_back("theirs.gwmodel")


def test_what_cannot_be_plain_is_refused_with_a_remedy(monkeypatch):
    assert PLAIN_FORMS.keys() == FORMS.keys()
    with pytest.raises(api.GradwireError, match="Only ONNX can be plain"):
        api.export(stirred("spirals"), "numpy", "net", plain=True)
    monkeypatch.delitem(PLAIN_FORMS, ScaledNumber)
    with pytest.raises(api.GradwireError, match=r"cannot be given as float32.*ONNX that is not plain"):
        api.export(stirred("spirals"), "onnx", "net.onnx", plain=True)
    assert not Path("net.onnx").exists()
