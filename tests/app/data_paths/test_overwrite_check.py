"""No output replaces data that a graph or a model reads."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from support.samples import write_csv, write_houses, write_photos

QUICK = {"epochs": 1, "device": "numpy", "threads": 1}
ROLES = {"target": "price", "ignore": "rent"}


def sweep_to(output):
    return api.sweep("net.gradwire", {"dense_1.units": [4]}, table=output)


WRITERS = {
    "curves": lambda output: api.save_curves("net.runs/0001", output),
    "sweep": sweep_to,
    "predict": lambda output: api.predict("net.gwmodel", "houses.csv", output, device="numpy"),
    "graph": lambda output: api.save_graph(api.load_graph("net.gradwire"), output),
    "model": lambda output: api.load_model("net.gwmodel").save(output),
    "train": lambda output: api.train("net.gradwire", output, **QUICK),
    "export": lambda output: api.export("net.gwmodel", "report", output),
    "new": lambda output: api.new(output, data="tables", settings=ROLES | {"test_path": "final.csv"}, overwrite=True),
}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(write, output, words="not overwritten|nothing was written"):
    before = contents()
    with pytest.raises(api.GradwireError, match=words):
        write(output)
    assert contents() == before


@pytest.fixture
def tables():
    Path("tables").mkdir()
    header, *rows = Path(write_houses()).read_text().splitlines(keepends=True)
    for place, name in enumerate(("tables/train.csv", "tables/validation.csv", "final.csv")):
        Path(name).write_text("".join([header, *rows[place::3]]))
    api.new("net.gradwire", data="tables", settings=ROLES | {"test_path": "final.csv"})
    api.train("net.gradwire", "net.gwmodel", **QUICK)


@pytest.mark.parametrize("writer", WRITERS)
def test_no_writer_replaces_a_table_or_a_link_to_it(tables, writer):
    Path("hard.csv").hardlink_to("final.csv")
    outputs = ["tables/train.csv", "tables/../tables/validation.csv", "final.csv", "hard.csv"]
    with suppress(OSError):  # Windows allows it only in developer mode.
        Path("soft.csv").symlink_to("tables/train.csv")
    if Path("soft.csv").is_symlink():
        outputs.append("soft.csv")
    for output in outputs:
        assert_refused(WRITERS[writer], output)


def test_other_files_in_a_data_folder_may_be_written_and_replaced(tables):
    for _ in range(2):
        api.save_curves("net.runs/0001", "tables/curves.csv")
        api.load_model("net.gwmodel").save("tables/net.gwmodel")
    assert api.train("net.gradwire", **QUICK)["state"] == "finished"


def test_a_new_file_that_would_be_read_as_data_is_refused(tables):
    assert_refused(WRITERS["curves"], "tables/test.csv", "read as data")


def test_the_data_that_a_run_was_given_and_that_of_its_graph_are_both_safe(tables):
    api.train("net.gradwire", data="houses.csv", **QUICK)
    for output in ("houses.csv", "tables/train.csv"):
        assert_refused(lambda path: api.save_curves("net.runs/0002", path), output)


def test_a_sweep_spares_the_files_that_it_varies(tables):
    assert_refused(lambda path: api.sweep("net.gradwire", {"data.path": "tables,houses.csv"}, table=path), "houses.csv")


def test_a_figure_replaces_no_image_and_joins_no_class():
    folder = Path(write_photos(count=20, side=8))
    images = sorted(folder.rglob("*.png"))
    write_csv("list.csv", "file,label", [(image.as_posix(), image.parent.name) for image in images])
    of_folder = api.new(data=folder)
    of_table = api.new(data="list.csv", settings={"target": "label", "types": {"file": "image"}})
    for graph in (of_folder, of_table):
        assert_refused(lambda path, graph=graph: api.export(graph, "png", path), images[0])
    assert_refused(lambda path: api.export(of_folder, "png", path), images[0].with_name("new.png"), "read as data")


def test_the_labels_beside_an_array_are_safe():
    np.save("x.npy", np.random.default_rng(0).integers(0, 255, (40, 4, 4), np.uint8))
    np.save("y.npy", np.arange(40) % 2)
    graph = api.new(data="x.npy")
    assert_refused(lambda path: api.save_graph(graph, path), "y.npy")
