"""Folds never choose what they score, and a study keeps the data that it started with."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import with_settings
from gradwire.app.cli.commands import app
from gradwire.app.cli.commands.studies import cross_validate_text
from gradwire.app.studies.store import load_results
from gradwire.app.worker import trial_process
from gradwire.nodes.document import graph_to_data

ONE_WORKER = {"device": "numpy", "workers": 1, "threads": 1}
UNITS = {"dense_1.units": [2, 3, 4]}


def write_table(path, learnable, rows=120):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(rows, 4)).round(3)
    is_a = inputs[:, 0] > 0 if learnable else random.random(rows) < 0.5
    columns = {f"x{place}": inputs[:, place] for place in range(4)} | {"y": np.where(is_a, "a", "b")}
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def new_graph(learnable=True, epochs=12, settings=None):
    write_table("d.csv", learnable)
    quick = {"training.epochs": epochs, "training.learning_rate": 0.03}
    graph = api.new(data="d.csv", settings={"target": "y"})
    api.save_graph(with_settings(graph, quick | (settings or {})), "g.gradwire")
    return "g.gradwire"


def record_of(run):
    return json.loads(Path(run, "run.json").read_bytes())


def stop_after(count, action=None):
    """A watcher that acts once, or else interrupts the study, when so many trials have ended."""
    done = []

    def watch(study):
        if not done and sum(trial.ended for trial in study.trials) == count:
            done.append(True)
            if action is None:
                raise KeyboardInterrupt
            action()

    return watch


def test_each_row_is_scored_once_by_a_run_that_chose_its_epoch_on_others():
    command = f"cross-validate {new_graph()} --folds 3 --device numpy --workers 1 --json"
    result = json.loads(CliRunner().invoke(app, command.split()).stdout)
    folds, overall = result["folds"], result["estimate"]
    assert [fold["fold"] for fold in folds] == [1, 2, 3]
    assert result["rows"] == sum(fold["estimate"]["rows"] for fold in folds) == 120
    for fold in folds:
        record = record_of(fold["run"])
        assert fold["loss"] == record["test"]["loss"] != record["validation"]["loss"]
    assert result["accuracy"] == overall["score"] == pytest.approx(np.mean([fold["accuracy"] for fold in folds]))
    assert overall["baseline"] < overall["interval"][0] < overall["score"] and overall["verdict"] == "better"
    text = cross_validate_text(result)
    assert "on 120 rows (95% interval" in text and "Beats the baseline" in text
    study_results = load_results(Path(result["study"]))
    assert study_results.estimate(study_results.candidates()[0]).as_data() == overall


@pytest.mark.slow
def test_coin_flips_do_not_beat_chance_although_their_best_epochs_look_better():
    result = api.cross_validate(new_graph(learnable=False, epochs=40), **ONE_WORKER)
    chosen = np.mean([record_of(fold["run"])["validation"]["accuracy"] for fold in result["folds"]])
    assert result["estimate"]["verdict"] == "indistinguishable" and result["accuracy"] < chosen


@pytest.mark.slow
def test_a_sweep_with_folds_ranks_by_the_folds():
    result = api.sweep(new_graph(epochs=2), {"dense_1.units": [4]}, folds=2, table="t.csv", **ONE_WORKER)
    tested = [record_of(trial["run"])["test"] for trial in result["trials"]]
    assert result["scored_on"] == "test" and result["best"]["estimate"]["rows"] == 120
    assert result["best"]["loss"] == pytest.approx(np.mean([scores["loss"] for scores in tested]))
    table = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert [float(row["loss"]) for row in table] == [scores["loss"] for scores in tested]


def test_every_fold_estimates_the_studys_metric(tmp_path):
    graph = api.load_graph(new_graph(epochs=1, settings={"data.folds": 2, "data.fold_role": "test"}))
    job = trial_process.TrialRequest(0, graph_to_data(graph), tmp_path, "", "numpy", 1, "", fold_headline="roc_auc")
    scores = trial_process.run_trial(job, lambda news: None, lambda: False).changes["test"]
    assert (scores["estimate"]["metric"], scores["estimate"]["score"]) == ("roc_auc", scores["roc_auc"])


@pytest.mark.slow
def test_a_study_that_was_scored_on_validation_goes_on_that_way():
    graph, vary = new_graph(epochs=2), {"dense_1.units": [2, 3]}
    with pytest.raises(KeyboardInterrupt):
        api.sweep(graph, vary, folds=2, _watch=stop_after(1), **ONE_WORKER)
    folder = Path("g.runs/studies/0001")
    # As the first release stored it.
    for file, key in ((folder / "study.json", "scored_on"), (folder / "trials.jsonl", "test")):
        texts = [file.read_text()] if file.suffix == ".json" else file.read_text().split("\n")[1:]
        records = [{name: value for name, value in json.loads(text).items() if name != key} for text in texts]
        file.write_text("\n".join(map(json.dumps, records)))
    result = api.sweep(graph, vary, folds=2, **ONE_WORKER)
    assert Path(result["study"]).name == "0001" and result["scored_on"] == "validation"
    assert [trial["test"] for trial in result["trials"]] == [None] * 4
    assert not load_results(folder).scores_test and "An earlier version" in " ".join(result["notices"])


def test_what_has_no_folds_is_refused_before_any_run():
    api.new("f.gradwire", template="dlinear")
    with pytest.raises(api.GradwireError, match="have no folds"):
        api.cross_validate("f.gradwire")
    with pytest.raises(api.GradwireError, match="at least 2 folds"):
        api.cross_validate(new_graph(), folds=1)
    with pytest.raises(api.GradwireError, match="too few for 500 folds"):
        api.cross_validate("g.gradwire", folds=500)
    assert not list(Path().glob("*.runs"))


@pytest.mark.slow
def test_a_fold_that_diverges_leaves_no_overall_score():
    settings = {"training.learning_rate": 1e30, "training.optimizer": "sgd"}
    with pytest.raises(api.GradwireError, match="Fold 1 did not finish"):
        api.cross_validate(new_graph(), folds=2, settings=settings, **ONE_WORKER)


@pytest.mark.slow
def test_a_study_stops_when_its_data_is_replaced_and_goes_on_once_it_is_back():
    graph = new_graph(epochs=2)
    shutil.copy("d.csv", "kept.csv")
    with pytest.raises(api.GradwireError, match=r"d\.csv has changed since the study started"):
        api.sweep(graph, UNITS, _watch=stop_after(1, lambda: write_table("d.csv", learnable=False)), **ONE_WORKER)
    assert len(load_results(Path("g.runs/studies/0001")).trials) == 1

    shutil.copy("kept.csv", "d.csv")
    # Saving the same rows again stops nothing.
    result = api.sweep(graph, UNITS, _watch=stop_after(2, lambda: os.utime("d.csv", (1, 1))), **ONE_WORKER)
    assert Path(result["study"]).name == "0001" and len(result["ranking"]) == 3
    assert len({record_of(trial["run"])["data"] for trial in result["trials"]}) == 1


@pytest.mark.slow
def test_a_study_stops_when_a_file_that_only_its_trials_read_is_replaced():
    graph = new_graph(epochs=2)
    shutil.copy("d.csv", "other.csv")
    watch = stop_after(1, lambda: write_table("other.csv", learnable=False, rows=100))
    with pytest.raises(api.GradwireError, match=r"other\.csv has changed"):
        api.sweep(graph, {"data.path": ["other.csv"]}, seeds=3, _watch=watch, **ONE_WORKER)
