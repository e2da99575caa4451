"""Packing and opening bundles, and refusing those that are not sound."""

import json
import shutil
import stat
import zipfile
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.jobs.model import open_subject
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import prepare
from gradwire.nodes.lowering import source_of
from gradwire.nodes.storage import paths
from support.samples import write_csv, write_houses, write_idx, write_photos, write_sales, write_shapes

QUICK = {"epochs": 1, "device": "numpy", "threads": 1}
PHOTOS = [(f"{name}/{number}.png", name) for name in ("red", "blue") for number in range(12)]
OF_IMAGES = {"target": "label", "types": {"file": "image"}}


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    Path("sender").mkdir()
    monkeypatch.setattr(paths, "bundles", lambda: tmp_path / "home" / "bundles")
    return tmp_path / "home" / "bundles"


def contents(path="out.gwpack"):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def houses():
    return api.new(data=write_houses("sender/houses.csv"), settings={"target": "price", "ignore": "rent"})


def three_tables():
    Path("sender/far/away").mkdir(parents=True)
    graph, others = houses(), {"validation": "sender/held.csv", "test": "sender/far/away/houses.csv"}
    set_settings(graph, {f"data.{part}_path": write_houses(path, 30) for part, path in others.items()})
    return graph


def pair_of_tables():
    write_houses("sender/train.csv"), write_houses("sender/test.csv", 20)
    shutil.copytree("sender", "sender/pair")
    return api.new(data="sender/pair", settings={"target": "price"})


def table_of_images(table, prefix):
    def make():
        write_photos("sender/photos", side=8)
        start = prefix.format(here=Path.cwd())
        rows = [(start + name, label) for name, label in PHOTOS] + [(start + "red/lost.png", "red")]
        return api.new(data=write_csv(table, "file,label", rows), settings=OF_IMAGES)

    return make


def image_parts():
    write_photos("sender/set/train", side=8), write_photos("sender/set/test", 3, 8, seed=1)
    Path("sender/set/private.docx").write_text("private")
    return api.new(data="sender/set")


def idx_file():
    write_idx("sender/train-images-idx3-ubyte", np.arange(20 * 64).astype(np.uint8).reshape(20, 8, 8))
    write_idx("sender/train-labels-idx1-ubyte", np.arange(20, dtype=np.uint8) % 2)
    return api.new(data="sender/train-images-idx3-ubyte")


def array_pair():
    np.save("sender/x.npy", np.random.default_rng(0).random((20, 8, 8))), np.save("sender/y.npy", np.arange(20) % 2)
    return api.new(data="sender/x.npy")


KINDS = {
    "validation and test files": three_tables,
    "a folder of tables": pair_of_tables,
    "image paths": table_of_images("sender/labels.csv", "photos/"),
    "image paths that go up": table_of_images("sender/lists/labels.csv", "../photos/"),
    "absolute image paths": table_of_images("sender/lists/labels.csv", "{here}/sender/photos/"),
    "image folders": image_parts,
    "masks": lambda: api.new(data=write_shapes("sender/shapes", 12)),
    "idx": idx_file,
    "npy": array_pair,
    "series": lambda: api.new(data=write_sales("sender/sales.csv"), settings={"target": "units", "task": "forecast"}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_bundle_gives_the_same_samples_with_the_originals_deleted(kind, tmp_path):
    graph = KINDS[kind]()
    Path("sender/private.docx").write_text("private")
    before = prepare(source_of(graph)).fingerprint
    api.export(graph, "bundle", "out.gwpack")
    shutil.rmtree("sender")
    assert prepare(source_of(open_subject("out.gwpack")[0])).fingerprint == before
    for name, content in contents().items():
        assert "private" not in name and "sender" not in name
        assert tmp_path.name.encode() not in content and b"sender" not in content


def test_every_command_takes_a_bundle_with_weights():
    api.train(houses(), "houses.gwmodel", **QUICK)
    api.export("houses.gwmodel", "bundle", "out.gwpack")
    rows = write_houses("new.csv", 9)
    wanted = api.evaluate("houses.gwmodel", rows, device="numpy")
    shutil.rmtree("sender"), Path("houses.gwmodel").unlink()
    assert not any(b"sender" in content for content in contents().values())
    assert api.check("out.gwpack")["problems"] == []
    assert api.evaluate("out.gwpack", rows, device="numpy") == wanted
    assert api.predict("out.gwpack", rows, "predicted.csv", device="numpy")["rows"] == 9
    assert Path(api.train("out.gwpack", **QUICK)["run"]) == Path("out.runs/0001").absolute()
    api.export("out.gwpack", "bundle", "again.zip")
    assert Path("again.zip").read_bytes() == Path("out.gwpack").read_bytes()
    assert open_subject("again.zip")[1] is not None


def test_data_and_weights_can_stay_behind_and_a_run_can_give_the_weights():
    api.save_graph(houses(), "houses.gradwire")
    api.train("houses.gradwire", "houses.gwmodel", **QUICK)
    result = api.export("houses.gwmodel", "bundle", "out.gwpack", with_data=False, with_weights=False)
    assert (
        list(contents()) == ["bundle.json", "graph.gradwire"] and "does not include houses.csv" in result["notices"][0]
    )
    assert b"sender" not in contents()["graph.gradwire"]
    assert "houses.csv does not exist" in api.check("out.gwpack")["problems"][0]["message"]
    assert api.train("out.gwpack", data="sender/houses.csv", **QUICK)["steps"]
    with pytest.raises(GradwireError, match="holds no weights"):
        api.load_model("out.gwpack")
    api.export("houses.gradwire", "bundle", "out.gwpack", run="last")
    assert list(contents()) == ["bundle.json", "graph.gradwire", "model.gwmodel", "data/houses.csv"]


def test_the_weights_that_a_graph_starts_from_go_with_it():
    first = api.train(graph := houses(), "first.gwmodel", **QUICK)
    set_settings(graph, {"training.start_from": "first.gwmodel"})
    wanted = api.train(graph, **QUICK)["validation"]
    api.export(graph, "bundle", "out.gwpack", untrained=True)
    api.export(graph, "bundle", "bare.gwpack", with_weights=False)
    shutil.rmtree("sender"), Path("first.gwmodel").unlink()
    assert not any(b"sender" in content for content in contents().values())
    assert api.train("out.gwpack", **QUICK)["validation"] == wanted != first["validation"]
    assert api.train("bare.gwpack", **QUICK)["validation"] == first["validation"]


def test_a_path_that_cannot_move_is_refused():
    graph = api.new(template="resnet")
    set_settings(graph, {"stem/conv2d_1.pretrained": "/weights.safetensors"})
    with pytest.raises(GradwireError, match=r"stem/conv2d_1\.pretrained cannot move"):
        api.export(graph, "bundle", "out.gwpack")


def test_sample_data_needs_no_copy_and_missing_data_is_told():
    api.export(api.new(template="penguins"), "bundle", "out.gwpack", untrained=True)
    assert len(contents()) == 2 and not api.check("out.gwpack")["problems"]
    graph = houses()
    shutil.rmtree("sender")
    with pytest.raises(GradwireError, match=r"houses\.csv does not exist.*--no-data"):
        api.export(graph, "bundle", "other.gwpack")
    assert sorted(path.name for path in Path().iterdir()) == ["home", "out.gwpack"]


def test_a_bundle_is_unpacked_once_and_mended(unpacked):
    api.export(houses(), "bundle", "out.gwpack")
    open_subject("out.gwpack")
    (table,) = unpacked.glob("*/data/houses.csv")
    table.unlink(), table.with_name("mine.txt").write_text("mine")
    open_subject("out.gwpack")
    assert table.read_bytes() == contents()["data/houses.csv"]
    assert table.with_name("mine.txt").exists() and len(list(unpacked.iterdir())) == 1


def test_data_that_packs_very_well_is_not_taken_for_a_bomb():
    graph = array_pair()
    np.save("sender/x.npy", np.zeros((20, 1500, 1500), np.uint8))
    api.export(graph, "bundle", "out.gwpack")
    assert Path(source_of(open_subject("out.gwpack")[0]).path).stat().st_size > 45e6


def link():
    info = zipfile.ZipInfo("data/link")
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


def with_backslashes():
    info = zipfile.ZipInfo()
    info.filename = "data\\..\\..\\escaped"  # On Windows, the constructor would turn them into slashes.
    return info


def pointing(path):
    def change(files):
        return {"graph.gradwire": files["graph.gradwire"].replace(b"data/houses.csv", path.encode())}

    return change


def naming_an_image(files):
    graph = json.loads(files["graph.gradwire"])
    graph["nodes"][0]["settings"] = {"path": "data/houses.csv", **OF_IMAGES}
    return {"graph.gradwire": json.dumps(graph), "data/houses.csv": "file,label\n../../a.png,x\n../../b.png,y\n"}


HOSTILE = {
    "up": ([("../escaped", b"x")], "points outside its folder"),
    "down and up": ([("data/../../../escaped", b"x")], "points outside its folder"),
    "absolute": ([("{here}/escaped", b"x")], "absolute path"),
    "drive": ([("C:escaped", b"x")], "absolute path"),
    "backslash": ([(with_backslashes(), b"x")], "backslash"),
    "link": ([(link(), b"../.."), ("data/link/escaped", b"x")], "is a link"),
    "twice": ([("data/houses.csv", b"x")], "appears twice"),
    "file as folder": ([("data/houses.csv/escaped", b"x")], "takes the place of another"),
    "bomb": (lambda files: {"data/zeros": bytes(50_000_000)}, "would expand to 50 MB"),
    "graph that points up": (pointing("../../../sender/houses.csv"), '"table_1.path" points outside'),
    "graph that points anywhere": (pointing("/sender/houses.csv"), "points outside"),
    "weights from outside": (
        lambda files: {"graph.gradwire": files["graph.gradwire"].replace(b'"epochs"', b'"start_from": "/a", "epochs"')},
        '"training.start_from" points outside',
    ),
    "table that points outside": (naming_an_image, r"names the image \"../../a.png\" outside"),
    "broken graph": (lambda files: {"graph.gradwire": b"{"}, "its graph.gradwire is not a valid graph"),
    "broken model": (lambda files: {"model.gwmodel": b"weights"}, "its model.gwmodel is not a valid model"),
    "nested": (lambda files: {"model.gwmodel": Path("out.gwpack").read_bytes()}, "another bundle"),
    "no manifest": (lambda files: {"bundle.json": None}, "has no bundle.json"),
    "newer": (lambda files: {"bundle.json": b'{"format": 2}'}, "Install a newer Gradwire"),
}


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("case", HOSTILE)
def test_an_unsound_bundle_is_refused_and_leaves_nothing(case, tmp_path):
    api.export(houses(), "bundle", "out.gwpack")
    (change, message), files = HOSTILE[case], contents()
    entries = list((files | change(files)).items()) if callable(change) else [*files.items(), *change]
    with zipfile.ZipFile("bad.gwpack", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            if content is not None:
                archive.writestr(name.format(here=tmp_path) if isinstance(name, str) else name, content)
    Path("home").mkdir()
    before = set(tmp_path.rglob("*"))
    with pytest.raises(GradwireError, match=message):
        api.check("bad.gwpack")
    assert set(tmp_path.rglob("*")) == before


def test_a_damaged_bundle_is_told(unpacked):
    api.export(houses(), "bundle", "out.gwpack")
    whole = Path("out.gwpack").read_bytes()
    for content in (b"", whole[:900], whole[:1500] + bytes(50) + whole[1550:]):
        Path("bad.gwpack").write_bytes(content)
        with pytest.raises(GradwireError, match="truncated"):
            api.check("bad.gwpack")
    assert not unpacked.exists()
