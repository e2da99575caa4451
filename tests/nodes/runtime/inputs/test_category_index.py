"""Categories that an Embedding looks up: their indices, the starter, further training, the views and the exports."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.table_setup.choices import TARGET, TableChoices
from gradwire.app.authoring.table_setup.survey import check_survey, survey_table
from gradwire.app.evaluation.importance import PermutationImportance
from gradwire.app.inspection.try_it import InputForm, UserSample
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.nodes.exchange.onnx_session import open_session
from gradwire.nodes.runtime.columns import Categorical
from gradwire.nodes.runtime.inputs.base import FitOptions
from gradwire.nodes.runtime.inputs.category_index import BLANK, OTHER, CategoryIndex
from support.changing_data import write_rows
from support.live import Live


def write_towns(path="towns.csv", towns=range(250), each=8):
    """The target is a town's own effect, a little of `x`, and noise."""
    effects, random = np.random.default_rng(0).normal(size=max(towns) + 1), np.random.default_rng(1)
    rows = []
    for town in random.permutation([*towns] * each):
        x, noise = random.normal(size=2)
        rows.append({"town": f"Town{town}", "x": round(x, 4), "y": round(effects[town] + x / 2 + noise / 3, 4)})
    return write_rows(path, rows)


def types_of(graph):
    return graph.nodes["table_1"].settings.get("types", {})


def test_rare_and_unknown_categories_share_an_index_and_there_is_no_limit():
    labels = [f"c{place}" for place in range(12_000)]
    step = CategoryIndex.fit_to("x", Categorical.of([*labels, *labels, "c7", "once", ""]), FitOptions())
    assert len(step.categories) == 12_000
    assert step.encode(["c7", "C7", "once", "never", ""], "float32").tolist() == [2, 2, OTHER, OTHER, BLANK]


def test_a_blank_is_unknown_if_training_had_none_and_rare_categories_are_no_copies():
    step = CategoryIndex.fit_to("x", Categorical.of("aab"), FitOptions())
    assert step.encode([""], "float32").tolist() == [OTHER]
    assert len(set(step.signatures(Categorical.of("xyx")).tolist())) == 2


@pytest.mark.slow
def test_the_starter_embeds_many_categories_unless_the_user_or_a_template_says_otherwise():
    path = write_towns(towns=range(120), each=4)
    assert types_of(api.new(data=path)) == {"town": "embedding"}
    assert types_of(api.new(data=path, settings={"types": {"town": "category"}})) == {"town": "category"}
    assert types_of(api.new(data=write_towns("few.csv", range(60)))) == {}
    assert types_of(api.new(data="sample:penguins", settings={"types": {"year": "embedding"}}))["year"] == "embedding"


@pytest.mark.slow
def test_the_table_page_shows_the_type_and_adds_no_port_to_a_graph():
    settings = {"path": write_towns(towns=range(120), each=4), "target": ["y"]}
    survey = check_survey(survey_table(TableChoices(settings)))
    town = survey.columns[0]
    assert (town.type, town.info.distinct) == ("embedding", 120) and town.relation is not None
    assert [field.port for field in survey.report.schema.inputs] == ["features", "category"]
    for_graph = TableChoices(settings, is_settled=True).with_role(["x"], TARGET)
    assert survey_table(for_graph).columns[0].type == "category"


@pytest.mark.slow
def test_try_it_and_importance():
    builder = api.GraphBuilder(learning_rate=0.03)
    table = builder.add("table", path=write_towns(), target="y", types={"town": "embedding"})
    joined = builder.add("concatenate", builder.add("embedding", table["category"], size=2), table["features"])
    builder.add("squared_error", builder.add("dense", joined, units="target"), table["target"])
    run = Live(builder.graph, steps=150).run
    assert InputForm.of(run.setup.data.schema).columns["town"] is None
    watcher = Watcher(run.setup, run.loop.store)
    known, unknown = (
        watcher.look(Watch("embedding_1", pages=frozenset({"try", "activations"}), attempt=UserSample({"town": town})))
        for town in ("town7", "Atlantis")
    )
    assert known.remark == "" and "does not know" in unknown.remark
    assert {one.column: one.cell for one in known.contributions.columns}["town"] == "town7"
    setup = run.setup
    shuffler = PermutationImportance(setup, setup.network.heads[0], setup.data.validation, run.loop.store.snapshot())
    while not shuffler.is_finished:
        shuffler.advance()
    assert [one.column for one in shuffler.result.columns] == ["town", "x"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*town:UserWarning")
def test_it_learns_exports_with_strings_and_trains_on_with_new_categories():
    assert api.train(api.new(data=write_towns()), epochs=12, output="m.gwmodel")["validation"]["r2"] > 0.75
    model, towns = api.load_model("m.gwmodel"), ["Town3", "TOWN3", "Town249", "Town300", "", "NA"]
    rows = [{"town": town, "x": 0.5} for town in towns]
    (expected,) = model.predict(rows).values()
    for form, target in (("onnx", "net.onnx"), ("numpy", "predictor"), ("pytorch", "code")):
        api.export(model, form, target)
    feeds = {"town": np.array(towns, object), "x": np.full(len(towns), 0.5)}
    np.testing.assert_allclose(open_session(Path("net.onnx")).run(None, feeds)[0].ravel(), expected.ravel(), atol=1e-4)

    later = {"data.path": write_towns("later.csv", range(200, 400))}
    api.train("m.gwmodel", epochs=1, settings=later | {"training.learning_rate": 1e-9}, output="same.gwmodel")
    np.testing.assert_allclose(*api.load_model("same.gwmodel").predict(rows).values(), expected, atol=1e-4)
    assert api.train("m.gwmodel", epochs=10, settings=later)["validation"]["r2"] > 0.7
