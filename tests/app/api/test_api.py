"""Training, saving, scoring and predicting from Python, from start to finish."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from gradwire import resources
from gradwire.app import api
from support.samples import DIGITS, HEAD, PENGUINS, branching, chain, same_weights, write_houses


@pytest.mark.parametrize(
    ("template", "accuracy"), [("spirals", 0.97), ("penguins", 0.95), ("digits", 0.97), ("fashion-cnn", 0.84)]
)
@pytest.mark.slow
def test_templates_learn(template, accuracy):
    graph = api.new(template=template)
    assert api.check(graph)["problems"] == []
    assert api.train(graph)["validation"]["accuracy"] >= accuracy


@pytest.mark.slow
def test_fashion_cnn_reaches_its_mark_on_the_full_data(shared_data):
    result = api.train(api.new(template="fashion-cnn"), data=shared_data / "fashion-mnist")
    assert result["steps"] == 5 * 844
    assert result["test"]["accuracy"] >= 0.905


@pytest.mark.slow
def test_a_model_trained_through_cupy_scores_the_same_on_the_cpu(cupy):
    result = api.train(branching(), "m.gwmodel", device="cuda")
    assert result["device"] == "cuda"
    on_gpu, on_cpu = (api.evaluate("m.gwmodel", "sample:digits", device=device) for device in ("cuda", "cpu"))
    assert on_gpu["accuracy"] > 0.85
    assert on_gpu["loss"] == pytest.approx(on_cpu["loss"], rel=1e-4)


def houses(**settings):
    source = "table", {"path": write_houses(), "target": "price", "ignore": "rent"} | settings
    return chain(source, HEAD, loss="squared_error", epochs=60, batch_size=16, learning_rate=0.02)


def test_numbers_are_scored_and_predicted_in_their_own_units():
    result = api.train(houses(), "m.gwmodel")["validation"]
    assert result["rmse"] < 100
    assert 30_000 < result["baseline"]["rmse"] < 60_000
    Path("houses.csv").unlink()
    Path("new.csv").write_text("area,note,size\nnorth,x,100\nsouth,y,50\n")
    predicted = api.load_model("m.gwmodel").predict("new.csv")["squared_error_1"]
    assert predicted[:, 0] == pytest.approx([120_000, 50_000], abs=200)


def test_the_saved_model_is_the_one_that_was_scored_and_test_data_chooses_nothing():
    header, *lines = Path(write_houses("test.csv", rows=230)).read_text().splitlines()
    sizes = {line.split(",")[0] for line in lines[:200]}  # Those of the training file.
    Path("test.csv").write_text("\n".join([header, *[line for line in lines if line.split(",")[0] not in sizes][:20]]))
    result = api.train(houses(), "with.gwmodel", test_data="test.csv")
    api.train(houses(), "without.gwmodel")
    assert api.evaluate("with.gwmodel", "test.csv").items() >= {"rows": 20, "notices": [], **result["test"]}.items()
    assert same_weights(api.load_model("with.gwmodel").weights, api.load_model("without.gwmodel").weights)


def test_output_chooses_the_prediction_and_the_headline():
    builder = api.GraphBuilder(epochs=20, learning_rate=0.02)
    table = builder.add("table", path="sample:penguins", target=["body_mass_g", "species"])
    hidden = builder.add("dense", table, units=8, activation="tanh")
    builder.add("squared_error", builder.add("dense", hidden, units="target"), table["target"], id="mass")
    scores = builder.add("dense", hidden, units="target")
    builder.add("cross_entropy", scores, table["target_2"], id="kind", weight=2)
    by_default = api.train(builder.graph)["validation"]
    assert "rmse" in by_default
    assert by_default["loss"] == pytest.approx(sum(head["loss"] for head in by_default["heads"].values()))

    builder.add("output", builder.add("softmax", scores), id="species")
    builder.add("output", hidden, id="embedding")
    assert api.train(builder.graph, "m.gwmodel")["validation"]["accuracy"] > 0.95
    model = api.load_model("m.gwmodel")
    predicted = model.predict("sample:penguins")
    assert {name: values.shape for name, values in predicted.items()} == {"species": (344, 3), "embedding": (344, 8)}
    assert model.classes["species"][predicted["species"][0].argmax()] == "Adelie"
    assert predicted["species"].sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_an_autoencoder_trains_on_its_loss_alone():
    builder = api.GraphBuilder(epochs=10, learning_rate=0.01)
    flat = builder.add("flatten", builder.add(DIGITS[0], **DIGITS[1]))
    builder.add("squared_error", builder.add("dense", builder.add("dense", flat, units=16), units="target"), flat)
    metrics = api.train(builder.graph)["validation"]
    assert metrics.keys() == {"loss", "estimate"}
    assert metrics["loss"] < 0.15


def test_fewer_rows_than_a_batch_train():
    graph = chain(("toy", {"points": 10}), "batch_norm", HEAD, batch_size=1_000_000, epochs=3)
    assert api.train(graph)["steps"] == 3


def test_training_goes_on_from_a_models_weights_and_preprocessing():
    api.train(houses(), "first.gwmodel")
    result = api.train(
        "first.gwmodel",
        "second.gwmodel",
        data=write_houses("more.csv", 60),
        epochs=1,
        settings={"training.learning_rate": 1e-6},
    )
    assert result["validation"]["rmse"] < 100
    assert api.train("first.gwmodel", epochs=1, settings={"training.learning_rate": 50})["best_step"] == 0


@pytest.mark.parametrize(
    ("job", "change"),
    [
        (api.train, {"dense_1.units": 3}),
        (api.check, {"dense_1.units": 3}),
        (api.check, {"data.target": "island"}),
        (api.check, {"data.ignore": "sex"}),
    ],
)
def test_a_model_refuses_settings_that_it_cannot_follow(job, change):
    api.train(chain(PENGUINS, "dense", HEAD, epochs=1), "p.gwmodel")
    with pytest.raises(api.GradwireError, match="train the graph instead"):
        job("p.gwmodel", settings=change)


def test_the_output_never_replaces_what_is_not_a_model():
    graph = houses()
    before = Path("houses.csv").read_bytes()
    with pytest.raises(api.GradwireError, match="is not a model"):
        api.train(graph, "houses.csv")
    assert Path("houses.csv").read_bytes() == before


def test_numpy_numbers_are_settings_too():
    settings = {"dense_1.units": np.int64(4), "training.learning_rate": np.float32(0.5)}
    assert api.train(api.new(template="penguins"), epochs=np.int64(1), settings=settings)["steps"] == 18


def test_new_rows_that_overflow_or_lose_a_column_are_told():
    api.train(houses(), "m.gwmodel")
    Path("new.csv").write_text("size,area,price\n,east,5\n")
    assert api.evaluate("m.gwmodel", "new.csv")["notices"] == [
        'The column "size" of new.csv is entirely blank.',
        '"area" in new.csv has categories that the model does not know: east.',
    ]
    Path("new.csv").write_text("size,area,price\n1e300,north,5\n")
    with pytest.raises(api.GradwireError, match="too large to compute with"):
        api.evaluate("m.gwmodel", "new.csv")


def test_a_run_leaves_its_record_beside_the_graph():
    api.new("g.gradwire", template="penguins")
    before = Path("g.gradwire").read_bytes()
    first, second = (api.train("g.gradwire", epochs=2, seed=seed, threads=1, device="cpu") for seed in (3, 4))
    folder = Path(first["run"])
    assert [folder, Path(second["run"])] == sorted(Path("g.runs").absolute().iterdir())
    record = json.loads((folder / "run.json").read_text())
    assert {key: record[key] for key in ("state", "seed", "threads", "steps")} == {
        "state": "finished",
        "seed": 3,
        "threads": 1,
        "steps": 36,
    }
    lines = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert sum(len(line.get("losses", ())) for line in lines) == 36
    assert api.load_graph(folder / "graph.gradwire").training["epochs"] == 2
    assert "dense_1/weight:mean" in safetensors.numpy.load_file(folder / "checkpoints/last.gwmodel")
    assert Path("g.gradwire").read_bytes() == before


def test_divergence_is_an_error_that_keeps_finite_weights():
    graph = chain("toy", "dense", HEAD, optimizer="sgd", learning_rate=1e20)
    api.save_graph(graph, "g.gradwire")
    with pytest.raises(api.GradwireError, match=r"diverged at step .* Lower the learning rate"):
        api.train("g.gradwire", "m.gwmodel")
    assert not Path("m.gwmodel").exists()
    assert all(
        np.isfinite(values).all() for values in api.load_model("g.runs/0001/checkpoints/last.gwmodel").weights.values()
    )


@pytest.mark.slow
def test_a_network_beyond_the_machine_is_refused_before_allocating():
    graph = chain("toy", *[("dense", {"units": 50_000})] * 401, HEAD)
    assert api.check(graph)["parameters"] > 10**12
    with pytest.raises(api.GradwireError, match=r"needs 16\.0 TB"):
        api.train(graph, device="cpu")


def rewritten(change):
    def damage(path):
        arrays = safetensors.numpy.load_file(path)
        with safetensors.safe_open(path, "np") as file:
            described = json.loads(file.metadata()["gradwire"])
        change(arrays, described)
        safetensors.numpy.save_file(arrays, path, {"gradwire": json.dumps(described)})

    return damage


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.unlink(), "does not exist"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4]), "truncated"),
        (lambda path: path.write_bytes((resources.TEMPLATES / "digits.gradwire").read_bytes()), "another kind of file"),
        (lambda path: safetensors.numpy.save_file({"a": np.zeros(1)}, path), "weights but no graph"),
        (rewritten(lambda arrays, described: arrays.popitem()), "missing or do not fit"),
        (rewritten(lambda arrays, described: arrays["dense_1/bias"].fill(np.nan)), "not finite"),
        (rewritten(lambda arrays, described: described.update(format=9)), "newer Gradwire"),
        (rewritten(lambda arrays, described: described.pop("preprocessing")), "metadata is damaged"),
        (rewritten(lambda arrays, described: described["preprocessing"]["fields"].pop()), "do not suit the targets"),
        (rewritten(lambda arrays, described: described["graph"].pop("nodes")), '"nodes" is missing'),
    ],
)
def test_a_bad_model_gets_its_cause(damage, words):
    api.train(chain(PENGUINS, HEAD, epochs=1), "m.gwmodel")
    damage(Path("m.gwmodel"))
    with pytest.raises(api.GradwireError, match=words):
        api.evaluate("m.gwmodel", "sample:penguins")
