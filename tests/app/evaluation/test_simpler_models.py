"""The network beside a linear model and boosted trees."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.evaluation.simpler.wording import lead_text, verdict_sentences
from gradwire.engine.errors import GradwireError
from gradwire.nodes.runtime.progress import Cancelled, listening
from support.samples import HEAD, chain, write_columns, write_photos, write_reviews, write_sales, write_shapes

pytestmark = pytest.mark.slow


def trained(columns, target="y", rows=400, layers=(), loss="cross_entropy", data=(), **training):
    """Train on the first rows, and put the others into new.csv."""
    write_columns("train.csv", {name: values[:rows] for name, values in columns.items()})
    write_columns("new.csv", {name: values[rows:] for name, values in columns.items()})
    source = "table", {"path": "train.csv", "target": target, **dict(data)}
    api.train(chain(source, *layers, HEAD, loss=loss, **{"epochs": 1} | training), "m.gwmodel", threads=1)


def compared(data="new.csv", **options):
    return api.evaluate("m.gwmodel", data, simpler_models=True, threads=1, **options)["simpler_models"]


def scores_of(result, metric):
    return {kind: model["scores"][metric] for kind, model in result["models"].items()}


def checkerboard(count=800):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, count)).round(4)
    return {"a": a, "b": b, "y": np.where(a * b > 0, "same", "other")}


def test_trees_beat_a_network_that_is_only_linear():
    trained(checkerboard())
    whole = api.evaluate("m.gwmodel", "new.csv", simpler_models=True, threads=1)
    result, trees = whole["simpler_models"], whole["simpler_models"]["models"]["trees"]
    assert (result["metric"], result["rows"], result["training_rows"]) == ("accuracy", 400, 320)
    assert result["network"]["accuracy"] == whole["accuracy"] and result["baseline"] == whole["baseline"]
    assert result["network"]["loss"] == pytest.approx(whole["loss"], rel=1e-5)
    assert scores_of(result, "accuracy")["linear"] < 0.65 < 0.9 < trees["scores"]["accuracy"]
    assert trees["difference"] == pytest.approx(whole["accuracy"] - trees["scores"]["accuracy"])
    assert trees["interval"][0] < trees["difference"] < trees["interval"][1] < 0
    assert result["verdict"] == trees["verdict"] == "worse"
    assert verdict_sentences(result)[0] == "A simpler model does better."
    assert lead_text("accuracy", trees).startswith("−")
    assert result == compared()


def test_a_network_that_beats_both_is_worth_it():
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 800))
    layers = [("dense", {"units": 64, "activation": "gelu"})]
    options = {"epochs": 100, "learning_rate": 0.03, "schedule": "cosine"}
    trained({"a": a, "b": b, "y": 500 + 100 * a * b}, layers=layers, loss="squared_error", **options)
    result = compared()
    errors = scores_of(result, "rmse")
    assert result["verdict"] == "better" and result["network"]["rmse"] < errors["trees"] < errors["linear"] / 2
    assert lead_text("rmse", result["models"]["trees"]).startswith("+")


def test_the_linear_model_agrees_with_least_squares_on_the_same_rows():
    random = np.random.default_rng(0)
    size, area = random.normal(1e6, 1e5, 700), random.choice(["north", "south", "west"], 700)
    blank = random.random(700) < 0.2
    y = np.where(blank, 30, size / 1e4) + 8 * (area == "west") + random.normal(size=700)
    cells = np.where(blank, "", size.astype(str))
    columns = {"size": cells, "area": area, "y": y}
    write_columns("check.csv", {name: values[300:400] for name, values in columns.items()})
    write_columns("fit.csv", {name: values[:300] for name, values in columns.items()})
    trained(columns, loss="squared_error", data={"path": "fit.csv", "validation_path": "check.csv"})
    x = np.column_stack([np.where(blank, 0, size / 1e5), blank, area[:, None] == np.unique(area)])
    errors = x[400:] @ np.linalg.lstsq(x[:300], y[:300])[0] - y[400:]
    assert scores_of(compared(), "rmse")["linear"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.01)


def test_no_model_learns_from_the_validation_rows_and_learned_rows_are_not_scored():
    random = np.random.default_rng(0)
    columns = {"code": [f"c{number}" for number in range(400)], "x": random.normal(size=400)}
    trained(columns | {"y": random.choice(["a", "b"], 400)}, data={"types": {"code": "category"}})
    result = compared("train.csv")
    assert (result["rows"], result["training_rows"]) == (80, 320)
    assert max(scores_of(result, "accuracy").values()) < 0.65 and result["verdict"] == "indistinguishable"


def test_row_weights_count():
    x = np.random.default_rng(0).normal(size=800).round(4)
    is_true = (np.arange(800) % 3 == 0) | (np.arange(800) >= 400)
    columns = {"x": x, "w": np.where(is_true, 100, 1), "y": np.where((x > 0) == is_true, "up", "down")}
    trained(columns, data={"weight": "w"})
    assert min(scores_of(compared(), "accuracy").values()) > 0.9


def test_a_column_of_very_many_categories_is_used_and_unseen_ones_do_no_harm():
    random = np.random.default_rng(0)
    place = random.integers(400, size=3000)
    labels = np.where(place % 2, "odd", "even").astype(object)
    names = np.array([f"town {number}" for number in place], object)
    names[-1], labels[-2] = "nowhere", "neither"
    columns = {"place": names, "x": random.normal(size=3000), "y": labels}
    trained(columns, rows=2600, data={"types": {"place": "category"}})
    assert min(accuracies := scores_of(compared(), "accuracy").values()) > 0.97 and max(accuracies) < 1


def test_several_labels_and_quantiles():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 900)).round(3)
    columns = {"a": a, "b": b, "east": (a > 0) * 1, "north": (b > 0) * 1}
    trained(columns, ["east", "north"], loss="binary_cross_entropy", data={"task": "multilabel"})
    assert min(scores_of(compared(), "roc_auc").values()) > 0.98
    trained({"a": a, "y": 50 + 10 * a + noise}, loss="quantile_loss")
    result = compared()
    assert result["metric"] == "q_risk" and max(scores_of(result, "rmse").values()) < 2
    assert scores_of(result, "coverage")["linear"] == pytest.approx(0.8, abs=0.1)


def starter(data, **options):
    api.train(api.new(data=data, **options), "m.gwmodel", epochs=1, threads=1)


def test_text_gets_tf_idf_alone_and_beside_other_columns():
    starter(write_reviews(), target="label")
    (linear,) = compared("reviews.csv")["models"].values()
    assert linear["method"] == "logistic regression on tf-idf" and linear["scores"]["accuracy"] == 1

    random = np.random.default_rng(0)
    word, size = random.integers(2, size=400), random.integers(2, size=400)
    texts = [f"order {number} was really {('fine', 'awful')[one]} today" for number, one in enumerate(word)]
    columns = {"note": texts, "size": size + random.uniform(0, 0.5, 400), "y": [f"c{one}" for one in 2 * word + size]}
    starter(write_columns("both.csv", columns), target="y")
    result = compared("both.csv")
    assert result["models"]["linear"]["method"] == "linear SVM on tf-idf and the other columns"
    assert len(result["models"]) == 2 and min(scores_of(result, "accuracy").values()) > 0.95


def test_images_get_a_linear_model_on_their_pixels_and_masks_get_a_message():
    api.train(chain(("images", {"path": write_photos(count=20)}), "flatten", HEAD, epochs=1), "m.gwmodel")
    (linear,) = compared(write_photos("other", seed=1))["models"].values()
    assert linear["method"] == "logistic regression on downscaled pixels" and linear["scores"]["accuracy"] == 1
    starter(write_shapes())
    with pytest.raises(GradwireError, match="such as masks"):
        compared("shapes")


def test_forecasts_use_what_is_known_ahead():
    options = {"time": ["day"], "series": ["shop"], "known": ["offer"], "horizon": 7, "past": 28}
    starter(write_sales(), target="units", settings={"task": "forecast", **options})
    result = compared("sales.csv")
    risks, naive = scores_of(result, "q_risk"), result["baseline"]["q_risk"]
    assert risks["trees"] < 0.4 * naive and risks["linear"] < 0.8 * naive  # The offer's effect is not linear.


def test_training_data_that_is_gone_or_changed_is_refused_and_moved_data_can_be_named():
    columns = checkerboard()
    trained(columns)
    before = compared()
    Path("away").mkdir()
    shutil.move("train.csv", "away/moved.csv")
    with pytest.raises(GradwireError, match=r"cannot be found\. .* --training-data"):
        compared()
    assert compared(training_data="away/moved.csv") == before
    for name in ("a", "y"):
        changed = {column: values[:400].copy() for column, values in columns.items()}
        changed[name][:50] = changed[name][50:100]
        write_columns("train.csv", changed)
        with pytest.raises(GradwireError, match="other rows or values"):
            compared()
    with pytest.raises(GradwireError, match="only for fitting"):
        api.evaluate("m.gwmodel", "new.csv", training_data="train.csv")


def test_rows_that_were_all_learned_are_refused():
    write_columns("check.csv", {name: values[700:] for name, values in checkerboard().items()})
    trained(checkerboard(), data={"validation_path": "check.csv"})
    with pytest.raises(GradwireError, match="trained on all of these rows"):
        compared("train.csv")


def test_training_rows_are_left_out_also_where_repeated_rows_are_natural():
    a, b, y = np.random.default_rng(0).integers(4, size=(3, 700))
    trained({"a": a, "b": b, "y": np.where(y > 1, "yes", "no")})
    assert (compared("train.csv")["rows"], compared()["rows"]) == (80, 300)


def test_the_test_data_of_the_run_need_not_be_there():
    trained(checkerboard(), data={"test_path": "new.csv"})
    Path("new.csv").unlink()
    assert compared("train.csv")["rows"] == 80


def test_it_reports_progress_and_can_be_cancelled():
    trained(checkerboard())
    stages = []

    def listen(stage, share):
        stages.append(stage)
        if stage == "Fitting boosted trees":
            raise Cancelled

    with listening(listen), pytest.raises(Cancelled):
        compared()
    assert "Fitting a linear model" in stages


def test_the_command_prints_the_table_and_the_verdict():
    trained(checkerboard())
    command = ["evaluate", "m.gwmodel", "new.csv", "--simpler-models", "--threads", "1"]
    text = CliRunner().invoke(app, command).stdout
    assert "network  linear model  boosted trees  baseline" in text and "A simpler model does better." in text
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["simpler_models"] == compared()


def test_a_forecast_has_the_same_interval_on_its_validation_period_as_in_its_run():
    options = {"task": "forecast", "time": ["day"], "series": ["shop"], "horizon": 7, "past": 28}
    graph = api.new(data=write_sales(), target="units", settings=options)
    estimate = api.train(graph, "m.gwmodel", epochs=3, threads=1)["validation"]["estimate"]
    again = api.evaluate("m.gwmodel", "sales.csv")["unlearned"]["estimate"]
    assert again["tries"] == estimate["tries"] > 1 and again["interval"] == pytest.approx(estimate["interval"])


def test_trees_are_given_no_weights_that_are_all_equal(monkeypatch):
    from sklearn.ensemble import HistGradientBoostingClassifier as Trees

    given, fit = [], Trees.fit
    monkeypatch.setattr(Trees, "fit", lambda *args, **named: given.append(args[3]) or fit(*args, **named))
    trained(checkerboard())
    compared()
    assert given == [None, None]
