"""A model of format 1 has no record of its rows. They are found again from its statistics, or nothing is scored."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.models.loading import read_model
from gradwire.app.models.weights.priors import prior_of
from gradwire.nodes.data import prepare
from gradwire.nodes.data.history.learned import learned_samples
from gradwire.nodes.lowering import source_of
from support.changing_data import HEAD, Images, Series, Table, Text, Trained, write_rows
from support.samples import chain

NO_RECORD = "no record of its training rows"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def random():
    return np.random.default_rng(0)


class OldModel:
    """A model that has been trained for an epoch, and saved without the hashes of its rows."""

    def __init__(self, graph):
        trained = Trained(graph, 1)
        trained.run.close()
        self.history = trained.run.setup.data.history
        replace(read_model("last.gwmodel"), history=None).save("old.gwmodel")
        self.model = read_model("old.gwmodel")

    def split(self, **settings):
        graph = copy_of(self.model.graph)
        set_settings(graph, {f"data.{name}": value for name, value in settings.items()})
        return prepare(source_of(graph), prior=prior_of(self.model, "model"))

    def scores_learned_rows(self, data):
        return learned_samples(data.validation, self.history).any()


@pytest.mark.parametrize("kind", [Table, Text])
@pytest.mark.parametrize("name", ["d", "moved"])
@pytest.mark.parametrize("added", ["after", "before"])
def test_its_rows_are_found_beside_added_ones(random, kind, name, added):
    data = kind(random)
    rows, more = data.rows(100), data.rows(50)
    old = OldModel(data.graph(data.write("d", rows)))
    Path("d.csv").unlink()
    split = old.split(path=data.write(name, rows + more if added == "after" else more + rows))
    assert not old.scores_learned_rows(split) and len(split.validation) == 30
    assert not any(NO_RECORD in notice for notice in split.notices)


def test_a_corrected_cell_does_not_hide_its_rows(random):
    table = Table(random)
    rows = table.rows(100)
    old = OldModel(table.graph(table.write("d", rows)))
    table.write("d", [row | {"x3": 0.5} for row in rows[:9]] + rows[9:])
    assert len(old.split().validation) == 20


def test_evaluate_counts_its_rows_in_a_file_that_has_grown(random):
    table = Table(random)
    rows = table.rows(100)
    OldModel(table.graph(table.write("d", rows)))
    assert api.evaluate("old.gwmodel", table.write("d", rows + table.rows(50)), device="numpy")["learned"] == 80


@pytest.mark.parametrize("kind", [Table, Text])
@pytest.mark.parametrize("change", ["shuffled", "removed"])
def test_rows_that_cannot_be_told_are_not_scored_and_a_validation_file_helps(random, kind, change):
    data = kind(random)
    rows = data.rows(100)
    old = OldModel(data.graph(data.write("d", rows)))
    changed = rows[::-1] if change == "shuffled" else rows[7:]
    for path in (data.write("d", changed), data.write("copy", changed)):
        with pytest.raises(api.GradwireError, match=f"{NO_RECORD}.*data.validation_path"):
            old.split(path=path)
    settings = {"data.validation_path": data.write("new", data.rows(30))}
    result = api.train("old.gwmodel", epochs=1, settings=settings, device="numpy")
    assert result["validation"]["estimate"]["rows"] == 30


@pytest.mark.slow
def test_a_report_and_pytorch_code_do_not_validate_on_rows_that_cannot_be_told(random):
    table = Table(random)
    rows = table.rows(100)
    OldModel(table.graph(table.write("d", rows)))
    shutil.rmtree("g.runs")
    api.export("old.gwmodel", "report", "before.html")
    table.write("d", rows[::-1])
    api.export("old.gwmodel", "report", "after.html")
    pages = [Path(f"{name}.html").read_text(encoding="utf-8") for name in ("before", "after")]
    assert ["Validation accuracy" in page for page in pages] == [True, False]
    api.export("old.gwmodel", "pytorch", "code", with_data=True)
    assert not Path("code/validation.npz").exists()


def test_start_from_stops_too(random):
    table = Table(random)
    rows = table.rows(100)
    OldModel(table.graph(table.write("d", rows)))
    table.write("d", rows[::-1])
    with pytest.raises(api.GradwireError, match=NO_RECORD):
        api.train("g.gradwire", settings={"training.start_from": str(Path("old.gwmodel").absolute())}, device="numpy")


@pytest.mark.parametrize("kind", [Table, Text])
def test_its_rows_are_suspected_when_they_have_moved_and_been_shuffled(random, kind):
    data = kind(random)
    rows = data.rows(200)
    old = OldModel(data.graph(data.write("d", rows)))
    Path("d.csv").unlink()
    with pytest.raises(api.GradwireError, match=NO_RECORD):
        old.split(path=data.write("moved", rows[::-1]))


def test_class_shares_and_categories_are_no_proof(random):
    rows = [{f"c{place}": random.choice(list("abc")) for place in range(12)} | {"y": f"k{n % 2}"} for n in range(100)]
    old = OldModel(chain(("table", {"path": write_rows("d.csv", rows), "target": "y"}), HEAD))
    write_rows("d.csv", rows[::-1])
    with pytest.raises(api.GradwireError, match=NO_RECORD):
        old.split()


@pytest.mark.parametrize("kind", [Table, Text, Images, Series])
def test_it_trains_on_with_new_data_when_its_own_is_gone(random, kind):
    data = kind(random)
    old = OldModel(data.graph(own := data.write("d", data.rows(60))))
    shutil.rmtree(own) if kind is Images else Path(own).unlink()
    assert len(old.split(path=data.write("new", data.rows(70))).validation) >= 12


def test_images_that_have_changed_take_a_validation_folder(random):
    images = Images(random)
    old = OldModel(images.graph(images.write("d", images.rows(40))))
    next(Path("d/cat").iterdir()).unlink()
    with pytest.raises(api.GradwireError, match='a folder "validation"'):
        old.split()
    Path("d/train").mkdir()
    for label in ("cat", "dog"):
        Path("d", label).rename(Path("d/train", label))
    images.write("d/validation", images.rows(10))
    assert len(old.split().validation) == 10


def test_a_series_is_validated_after_what_it_has_learned(random):
    series = Series(random)
    rows = series.rows(100)
    old = OldModel(series.graph(series.write("d", rows)))
    series.write("d", rows[:90])
    assert len(old.split().validation) == 10
    series.write("d", rows[10:90])
    with pytest.raises(api.GradwireError, match=NO_RECORD):
        old.split()
