"""A stored run or model is watched and tried with no training data."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from gradwire import resources
from gradwire.app import api
from gradwire.app.inspection.try_it import UserSample
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.app.runs.launcher import Launcher
from gradwire.app.worker.stored_run import StoredRun, StoredWeights
from gradwire.nodes.data import prepare
from gradwire.nodes.lowering import source_of

RELEASED = Path(__file__).parents[2] / "released" / "format-1"
PAGES = frozenset({"activations", "weights", "try"})
LONG = ("autoencoder", "vae", "gan", "unet", "glu-tabular", "lstm", "transformer", "tft", "seq2seq-attention")
STROKES = {
    "0": [[(0.5 + 0.2 * np.sin(turn), 0.5 - 0.35 * np.cos(turn)) for turn in np.linspace(0, 2 * np.pi, 24)]],
    "1": [[(0.5, 0.1), (0.5, 0.9)]],
    "3": [[(0.3, 0.15), (0.55, 0.1), (0.7, 0.27), (0.47, 0.48), (0.72, 0.68), (0.55, 0.9), (0.28, 0.85)]],
    "7": [[(0.25, 0.15), (0.75, 0.15), (0.42, 0.9)]],
}


def without_data(path):
    run = StoredRun(StoredWeights.read(Path(path)), None, "cpu", 1)
    return run, Watcher(run.setup, run.loop.store)


@pytest.mark.parametrize(
    "template", ["digits", "text-cnn", "dlinear", *(pytest.param(name, marks=pytest.mark.slow) for name in LONG)]
)
def test_each_view_that_is_offered_works_without_data(template):
    begun = Launcher("cpu", 1).begin(api.new(template=template), Path("runs"))
    begun.folder.release()
    run, watcher = without_data(begun.folder.path)
    for node in (name for name in run.setup.analysis.nodes if "/" not in name):
        for view in watcher.look(Watch(node, pages=PAGES)).views:
            seen = watcher.look(Watch(node, view=view, pages=PAGES))
            assert seen.placeholder and seen.truth == "" and not seen.error
            assert np.isfinite(seen.detail.values).all() and np.isfinite(seen.prediction.values).all()


def test_drawn_digits_are_recognised_without_the_training_images():
    api.train(api.new(template="digits"), "digits.gwmodel", threads=1)
    _, watcher = without_data("digits.gwmodel")
    validation = prepare(source_of(api.new(template="digits"))).validation.take(np.arange(100))
    drawn = watcher.look(Watch(pages=PAGES, attempt=UserSample(strokes=STROKES["0"]))).given.values
    assert drawn.max() == pytest.approx(validation["images"].max(), rel=0.15)
    for digit, strokes in STROKES.items():
        prediction = watcher.look(Watch(pages=PAGES, attempt=UserSample(strokes=strokes))).prediction
        assert prediction.names[int(np.argmax(prediction.values))] == digit


def test_a_threshold_that_was_chosen_on_validation_rows_holds_without_them():
    graph = api.new(data=resources.SAMPLES / "penguins.csv", settings={"target": "sex"})
    (loss,) = (name for name, node in graph.nodes.items() if node.type == "cross_entropy")
    result = api.train(graph, epochs=2, threads=1, settings={f"{loss}.threshold_for": "f1"})
    run, _ = without_data(result["run"])
    assert run.model(best=True).graph.nodes[loss].settings["threshold"] == result["decision"]["threshold"] != 0.5


def test_a_run_with_a_damaged_last_checkpoint_still_gives_its_best_weights():
    result = api.train(api.new(template="penguins"), "best.gwmodel", epochs=1, threads=1)
    (last := Path(result["run"], "checkpoints/last.gwmodel")).unlink()
    last.write_bytes(b"damaged")
    weights = without_data(result["run"])[0].model(best=True).weights
    assert all(np.array_equal(values, weights[name]) for name, values in api.load_model("best.gwmodel").weights.items())


def test_a_stored_run_knows_its_loss_trend_and_writes_no_checkpoints():
    folder = Path(api.train(api.new(template="penguins"), epochs=3, threads=1)["run"])
    run, _ = without_data(folder)
    assert run._examiner.trend.recent
    (last := folder / "checkpoints/last.gwmodel").unlink()
    run.save_checkpoints()
    assert not last.exists()


def found_data(path):
    stored = StoredWeights.read(Path(path))
    found = stored.find_data(stored.last.graph)
    return found[1] if found else None


def test_a_model_is_scored_only_on_the_data_that_it_was_trained_on():
    header, *rows = (resources.SAMPLES / "penguins.csv").read_text().splitlines()
    Path("old.csv").write_text("\n".join([header, *rows[::2]]))
    Path("all.csv").write_text("\n".join([header, *rows]))
    api.train(api.new(data="old.csv", settings={"target": "species"}), "first.gwmodel", epochs=1, threads=1)
    result = api.train("first.gwmodel", "second.gwmodel", data="all.csv", epochs=1, threads=1)
    assert (
        found_data("first.gwmodel")
        and found_data("second.gwmodel").fingerprint == found_data(result["run"]).fingerprint
    )
    shutil.copy("all.csv", "old.csv")
    assert found_data("first.gwmodel") is None


def test_runs_and_models_of_format_1_tell_their_own_data_from_other_data():
    shutil.copytree(RELEASED, "old")
    assert found_data("old/penguins.runs/0001") and found_data("old/penguins.gwmodel")
    assert found_data("old/text.gwmodel") is None  # The file beside it has other rows than it was trained on.
