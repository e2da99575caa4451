"""What the report tells, for each kind of data and each state of a run."""

import json
import shlex
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.cli.commands import app
from gradwire.app.formatting import metric_text
from gradwire.app.runs.launcher import Launcher
from gradwire.engine.errors import GradwireError
from gradwire.nodes.document import SetDescription, SetLabel
from support.samples import write_csv, write_houses, write_photos, write_reviews, write_sales, write_shapes

QUICK = {"epochs": 2, "device": "numpy", "threads": 1}


class Page(HTMLParser):
    """The text of each section, and every element with its attributes."""

    def __init__(self, subject, **options):
        super().__init__()
        self.notices = api.export(subject, "report", "report.html", **options)["notices"]
        self.elements, self.texts, self._section = [], {}, "head"
        self.feed(Path("report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self._section = dict(attrs).get("id", "header" if tag == "header" else self._section)

    def handle_data(self, data):
        if text := " ".join(data.split()):
            self.texts.setdefault(self._section, []).append(text)

    def __getitem__(self, section):
        return " ".join(self.texts[section])

    def count(self, wanted):
        return sum(tag == wanted for tag, _ in self.elements)


@pytest.fixture
def houses():
    api.new("houses.gradwire", data=write_houses(), settings={"target": "price", "ignore": "rent"})
    return "houses.gradwire"


def edited_run(graph, folder):
    run = Launcher("numpy", 1).begin(graph, Path(folder))
    while run.loop.step < 7:
        run.advance(1)
    set_settings(changed := copy_of(graph), {"training.learning_rate": 0.02})
    run.edit(changed)
    return run


def test_a_report_tells_of_a_run_and_its_command_reproduces_it(monkeypatch):
    Path("it's here").mkdir()
    graph = api.new("it's here/penguins.gradwire", template="penguins", settings={})
    set_settings(graph, {"training.epochs": 3})
    run = edited_run(graph, "it's here/penguins.runs")
    while not run.loop.finished:
        run.advance()
    scores, page = run.close()["validation"], Page("it's here/penguins.gradwire", with_data=True)
    for metrics in (scores, scores["baseline"]):
        assert metric_text("accuracy", metrics["accuracy"]) in page["metrics"]
    assert "after step 7" in page["curves"] and "→ 0.02" in page["curves"]
    assert "Chinstrap" in page["confusions"] and "bill_length_mm" in page["worst-samples"]
    assert "Dense" in page["network"] and "species" in page["data"] and "findings" in page.texts
    assert "as run 1 trained it" in page["header"]
    command = shlex.split(page.texts["reproducing-the-run"][1])
    assert command[0] == "gradwire"
    monkeypatch.chdir("it's here")
    assert json.loads(CliRunner().invoke(app, [*command[1:], "--json"]).stdout)["identical"]


def test_users_text_stays_text_and_the_page_asks_for_nothing():
    words = '"><script src=//x>alert(1)</script><img src=x onerror=alert(2)>&amp;'
    rows = [(row % 7, f"{words}{row % 2}", f"<i>{row % 2}") for row in range(40)]
    table = write_csv("<u>.csv", "<u>size</u>,<u>kind,label", rows)
    graph = api.new(data=table, settings={"target": "label"})
    graph.apply(SetDescription(words)), graph.apply(SetLabel("dense_1", "</svg><u>"))
    run = api.train(graph, **QUICK)["run"]
    api.name_run(run, f"</title>{words}")
    page = Page(graph, run=run, name=f"</title>{words}", with_data=True)
    assert page["header"].count(words) >= 3 and words in page["worst-samples"] and "<i>1" in page["confusions"]
    assert "</svg><u>" in page["network"] and "<u>size</u>" in page["data"]
    assert not any(map(page.count, ("script", "img", "u", "link", "a", "iframe")))
    assert not any(key in ("href", "src") or key.startswith("on") for _, given in page.elements for key in given)
    assert "url(" not in page["head"] and "@import" not in page["head"]


@pytest.mark.parametrize(
    ("write", "settings", "section", "said", "images"),
    [
        (write_houses, {"target": ["price", "rent"]}, "residuals", "predicted price", 0),
        (write_reviews, {"target": "label"}, "worst-samples", "word", 0),
        (write_sales, {"target": "units", "task": "forecast"}, "worst-samples", "off by", 0),
        (lambda: write_photos(count=20, side=8), {}, "worst-samples", ".png", 4),
        (lambda: write_shapes(count=20), {}, "worst-samples", "of pixels correct", 2),
    ],
)
def test_each_kind_of_data_shows_its_errors(write, settings, section, said, images):
    graph = api.new(data=write(), settings=settings)
    page = Page(graph, run=api.train(graph, epochs=1, device="numpy", threads=1)["run"], with_data=True)
    assert said in page[section] and "Baseline" in page["metrics"]
    sources = [given["src"] for tag, given in page.elements if tag == "img"]
    assert len(sources) == images and all(source.startswith("data:image/png;base64,") for source in sources)


def test_a_network_with_several_losses_has_a_curve_for_each():
    graph = api.new(template="gan")
    set_settings(graph, {"training.batch_size": 512})
    page = Page(graph, run=api.train(graph, epochs=1, device="numpy", threads=1)["run"], with_data=True)
    assert "fake_is_real loss" in page["curves"] and "worst-samples" not in page.texts


def test_a_model_finds_the_run_that_made_it(houses):
    Path("models").mkdir()
    first = api.train(houses, "models/first.gwmodel", **QUICK)
    api.train(houses, seed=1, **QUICK)
    assert "Run 2" in Page(houses)["header"] and "Run 1" in Page(houses, run="1")["header"]
    assert f"replay {Path('houses.runs', '0001')}" in Page("models/first.gwmodel")["reproducing-the-run"]
    assert "No checkpoint of run 2" in Page("models/first.gwmodel", run="houses.runs/0002").notices[0]
    with pytest.raises(GradwireError, match='no run "7"'):
        Page(houses, run="7")
    shutil.rmtree("houses.runs")
    page = Page("models/first.gwmodel", with_data=True)
    assert "was not found" in page["header"] and "curves" not in page.texts
    assert metric_text("rmse", first["validation"]["rmse"]) in page["metrics"] and "worst-samples" in page.texts


def test_without_a_run_it_tells_of_the_graph_and_the_data(houses):
    set_settings(graph := api.load_graph(houses), {"data.target": "size", "data.ignore": []})
    api.save_graph(graph, houses)
    page = Page(houses)
    assert list(page.texts) == ["head", "header", "network", "data", "training-it"]
    assert "has not been trained" in page["header"] and '"rent" gives the target "size" away' in page["data"]
    assert "It has no nodes." in Page(api.new())["network"]


def test_a_run_in_progress_is_told_as_it_stands(houses):
    run = edited_run(api.load_graph(houses), "houses.runs")
    run.save_checkpoints()
    page = Page(houses)
    run.close()
    assert (
        "is still training" in page["header"]
        and "Baseline" in page["metrics"]
        and "when a run ends" in page["findings"]
    )


def test_a_diverged_run_gives_its_finding(houses):
    with pytest.raises(GradwireError):
        api.train(houses, settings={"training.learning_rate": 1e30, "training.optimizer": "sgd"}, **QUICK)
    page = Page(houses)
    assert "diverged" in page["header"] and "learning rate" in page["findings"]


def test_when_the_data_has_changed_or_gone_the_recorded_scores_stay(houses):
    rmse = metric_text("rmse", api.train(houses, **QUICK)["validation"]["rmse"])
    write_houses(rows=150)
    changed = Page(houses, with_data=True)
    Path("houses.csv").unlink()
    gone = Page(houses)
    assert "has changed" in changed["header"] and "does not exist" in gone["data"]
    for page in (changed, gone):
        assert rmse in page["metrics"] and "worst-samples" not in page.texts and "1 unit" in page["network"]
        assert "Put the data back" in page["reproducing-the-run"]


def test_several_targets_are_named_and_their_baseline_is_the_sum_over_the_targets():
    api.new("two.gradwire", data="sample:penguins", settings={"target": ["species", "body_mass_g"]})
    heads = api.train("two.gradwire", **QUICK)["validation"]["heads"].values()
    page = Page("two.gradwire")
    cells = page.texts["metrics"]
    total = sum(head["baseline"]["loss"] for head in heads)
    assert float(cells[cells.index("Loss") + 2]) == pytest.approx(total, abs=1e-3)
    assert "body_mass_g (squared_error_1) alone" in cells
    assert "pale line" not in page["curves"]


def test_many_classes_and_columns_are_cut_short():
    header = ",".join(f"x{place}" for place in range(65))
    rows = [[*((row * place) % 11 + row / 100 for place in range(65)), f"k{row % 25}"] for row in range(250)]
    graph = api.new(data=write_csv("wide.csv", f"{header},label", rows), settings={"target": "label"})
    page = Page(graph, run=api.train(graph, **QUICK)["run"], with_data=True)
    assert page.texts["confusions"][1:4] == ["True", "Predicted", "Count"]
    assert "more columns" in page["data"] and "…" in page["worst-samples"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
def test_the_name_of_an_image_stays_text():
    for image in list(Path(write_photos(count=20, side=8)).rglob("*.png")):
        image.rename(image.with_name(f'"><u>{image.name}'))
    graph = api.new(data="photos")
    page = Page(graph, run=api.train(graph, epochs=1, device="numpy", threads=1)["run"], with_data=True)
    assert '"><u>' in page["worst-samples"] and not page.count("u")
