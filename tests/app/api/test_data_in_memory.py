"""The jobs give the same for frames, arrays and dicts as for a file with the same data."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradwire.app import api
from gradwire.app.authoring.graphs import data_node, set_settings
from gradwire.engine.training import inference
from gradwire.nodes.document import graph_to_data
from gradwire.nodes.storage import paths
from support.frames import FORMS, NUMPY, QUICK, as_columns, customers, points, write_csv
from support.onnx_files import classifier

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

slow = pytest.mark.slow


def trained(graph, name="m.gwmodel", **options):
    result = api.train(graph, name, **QUICK | options)
    return api.load_model(name), result


def predicted(model, data):
    (values,) = model.predict(data, **NUMPY).values()
    return values


def data_settings(graph):
    return graph.nodes[data_node(graph)].settings


def without_path(graph):
    data = graph_to_data(graph)
    del data["description"], data["nodes"][0]["settings"]["path"]
    return data


def without_lines(scores):
    """A file's rows begin on its second line."""
    return scores | {"worst": [one | {"sample": ""} for one in scores["worst"]]}


@pytest.fixture(scope="module")
def from_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("customers")
    file = write_csv(customers(), folder / "customers.csv")
    graph = api.new(folder / "g.gradwire", data=file, target="left")
    return file, graph, *trained(folder / "g.gradwire", folder / "m.gwmodel")


@pytest.mark.parametrize("form", [pytest.param(form, marks=() if form == "dicts" else slow) for form in FORMS])
def test_a_table_in_memory_gives_the_graph_the_split_and_the_numbers_of_its_file(from_file, form):
    file, graph, model, result = from_file
    data = FORMS[form](customers())
    own = api.new(data=data, target="left")
    assert without_path(own) == without_path(graph)
    again, own_result = trained(own)
    assert own_result["validation"] == result["validation"]
    np.testing.assert_equal(again.weights, model.weights)
    np.testing.assert_array_equal(predicted(model, data), predicted(model, file))
    scores = api.evaluate(model, data, **NUMPY)
    assert without_lines(scores) == without_lines(api.evaluate(model, file, **NUMPY)) and scores["learned"] == 48


def test_one_row_is_predicted_in_any_form(from_file):
    file, _, model, _ = from_file
    row = customers()[3]
    inputs = [value for name, value in row.items() if name != "left"]
    frame = pd.DataFrame(customers())
    for one in (row, [row], dict(reversed(row.items())), frame.iloc[3], frame.iloc[[3]], inputs, [inputs]):
        np.testing.assert_allclose(predicted(model, one), predicted(model, file)[[3]], rtol=1e-5)


def test_doubts_and_faults_speak_of_the_data_and_not_of_a_file(from_file):
    model, row = from_file[2], customers()[0]
    with pytest.warns(UserWarning, match='"city" in <data> has categories .* Rome'):
        predicted(model, row | {"city": "Rome"})
    with pytest.raises(api.GradwireError, match=r'<data> has no column "age".*pass None'):
        predicted(model, {name: value for name, value in row.items() if name != "age"})
    with pytest.raises(api.GradwireError, match=r"takes 5 columns, but the rows have 4.*age, spend, city"):
        predicted(model, np.ones((2, 4)))
    with pytest.raises(api.GradwireError, match="holds images"):
        predicted(model, np.ones((2, 4, 4)))
    with pytest.raises(api.GradwireError, match=r'^<data> has no column "lift"'):
        api.new(data=customers(), target="lift")
    with pytest.raises(api.GradwireError, match="60 samples, but 59 targets"):
        api.new(data=customers(), target=["yes"] * 59)
    with pytest.raises(api.GradwireError, match='no column "left" to score against'):
        api.evaluate(model, pd.DataFrame(customers()).drop(columns="left"), **NUMPY)
    with pytest.raises(api.GradwireError, match="reads a table, and was given images"):
        api.train(model, data=pictures(), **QUICK)
    with pytest.raises(api.GradwireError, match="over paths"):
        api.sweep(from_file[1], {"data.path": [customers(), customers(seed=1)]})
    with pytest.raises(api.GradwireError, match="only for data in memory"):
        api.evaluate(model, from_file[0], np.ones(60))


def test_predicting_writes_nothing_and_compiles_once(from_file, monkeypatch, tmp_path):
    model, row = api.load_model(Path(from_file[0]).with_name("m.gwmodel")), customers()[0]
    monkeypatch.setenv("GRADWIRE_HOME", str(tmp_path))
    first = predicted(model, row)
    monkeypatch.setattr(inference, "Program", None)
    np.testing.assert_array_equal(predicted(model, row), first)
    assert list(tmp_path.iterdir()) == []


def test_a_model_that_has_predicted_follows_changes_and_can_be_shared_by_threads(from_file):
    model, rows = api.load_model(Path(from_file[0]).with_name("m.gwmodel")), customers(8)
    each = [predicted(model, row) for row in rows]
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(lambda row: predicted(model, row), rows)), each)
    set_settings(model.graph, {"dense_1.activation": "tanh"})
    assert not np.allclose(predicted(model, rows[0]), each[0])
    for weights in model.weights.values():
        weights[...] = 0
    np.testing.assert_allclose(predicted(model, rows[0]), 0.5)


def test_predict_writes_the_rows_with_their_named_index_and_scores_them(from_file):
    file, _, model, _ = from_file
    result = api.predict(model, FORMS["typed pandas"](customers()), "out.csv", **NUMPY)
    assert without_lines(result["scores"]) == without_lines(api.predict(model, file, "of_file.csv", **NUMPY)["scores"])
    with Path("out.csv").open() as written:
        rows = list(csv.DictReader(written))
    assert (len(rows), rows[1]["customer"], rows[1]["age"]) == (60, "502", str(customers()[1]["age"]))


def test_features_and_targets_as_arrays():
    features, classes = points(80)
    graph = api.new(data=features[:60], target=classes[:60])
    assert without_path(graph) == without_path(api.new(data=(features[:60].tolist(), classes[:60].tolist())))
    model, result = trained(graph, test_data=(features[60:], classes[60:]))
    scores = api.evaluate(model, features[60:], classes[60:], **NUMPY)
    assert scores["accuracy"] == result["test"]["accuracy"] and scores["learned"] == 0
    assert model.classes == {"target": ["0", "1"]}
    np.testing.assert_array_equal(predicted(model, pd.DataFrame(features)), predicted(model, features))
    with pytest.raises(api.GradwireError, match="takes 3 columns, but the rows have 4"):
        predicted(model, np.ones((2, 4)))


@slow
def test_a_model_of_named_columns_trains_on_with_arrays_and_keeps_its_learned_rows_apart():
    features, classes = points(120)
    frame = pd.DataFrame(features[:60], columns=["a", "b", "c"])
    model, _ = trained(api.new(data=frame, target=pd.Series(classes[:60], name="kind")))
    further, _ = trained(model, "further.gwmodel", data=features, target=classes)
    assert list(further.classes) == ["kind"]
    assert api.evaluate(further, frame, classes[:60], **NUMPY)["learned"] == 48


def test_numbers_name_the_columns_of_a_frame_and_the_places_of_an_array():
    table = np.column_stack(points())
    settings = data_settings(api.new(data=pd.DataFrame(table), target=3, settings={"ignore": [0]}, keep=1))
    assert (settings["target"], settings["ignore"], settings["keep"]) == (["3"], ["0"], ["1"])
    assert data_settings(api.new(data=table, target=-1))["target"] == ["c4"]
    assert data_settings(api.new(data=pd.DataFrame(table), target=[0, 1]))["target"] == ["0", "1"]


def test_a_categorical_of_numbers_stays_categories():
    frame = pd.DataFrame(customers()).assign(branch=pd.Categorical([10, 20, 70] * 20))
    assert data_settings(api.new(data=frame, target="left"))["types"] == {"branch": "category"}
    assert api.data(frame)["columns"][-1] == {"name": "branch", "type": "category", "missing": 0, "distinct": 3}


def test_how_the_old_file_was_written_does_not_count_for_data_in_memory():
    rows = [{"x": place / 8 + 1, "y": place % 5 + 0.5} for place in np.random.default_rng(0).permutation(40).tolist()]
    lines = [f"{row['x']:.3f};{row['y']}".replace(".", ",") for row in rows]
    Path("t.csv").write_text("\n".join(["A title", "", "x;y", *lines]))
    graph = api.new(data="t.csv", target="y", settings={"decimal": "comma", "first_line": 3})
    model, result = trained(graph)
    assert api.train(graph, data=rows, **QUICK)["validation"] == result["validation"]
    np.testing.assert_array_equal(predicted(model, {"x": "1,250"}), predicted(model, {"x": 1.25}))


def test_a_built_graph_and_settings_take_data_in_memory():
    builder = api.GraphBuilder()
    table = builder.add("table", path=points(), target="kind")
    builder.add("cross_entropy", builder.add("dense", table, units="target"), table["target"])
    assert api.check(builder.graph)["nodes"][0]["shapes"]["features"] == [3]
    assert api.check(builder.graph, settings={"data.path": points(width=5)})["nodes"][0]["shapes"]["features"] == [5]


@slow
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_series_with_an_index_of_times_is_forecast_as_its_file_is(zone):
    hours = pd.date_range("2024-03-25", periods=400, freq="h", tz=zone)  # The clocks change in Berlin.
    series = pd.Series(np.sin(np.arange(400) / 4).round(3), hours, name="load")
    series.rename_axis("time").to_csv("load.csv")
    settings = {"horizon": 6, "past": 24}
    graph, of_file = (api.new(data=data, target="load", settings=settings) for data in (series, "load.csv"))
    assert without_path(graph) == without_path(of_file)
    model, result = trained(graph)
    assert result["validation"] == api.train(of_file, **QUICK)["validation"]
    forecast = predicted(model, "load.csv")
    assert forecast.shape == (1, 6, 3)
    for data in (series, series.rename(None), series.to_frame(), pl.from_pandas(series.reset_index(name="load"))):
        data = data.rename({"index": "time"}) if isinstance(data, pl.DataFrame) else data
        np.testing.assert_array_equal(predicted(model, data), forecast)
    assert api.evaluate(model, series, **NUMPY)["rmse"] == api.evaluate(model, "load.csv", **NUMPY)["rmse"]


@slow
def test_texts_with_lists_of_labels():
    random = np.random.default_rng(0)
    words = ["red", "green", "round", "sweet", "sour", "fresh", "ripe", "small"]
    texts = [" ".join(random.choice(words, 9)) for _ in range(80)]
    labels = [[word for word in words[:3] if word in text.split()[:4]] or ["plain"] for text in texts]
    graph = api.new(data=texts, target=labels)
    assert data_settings(graph)["task"] == "multilabel"
    model, _ = trained(graph)
    assert predicted(model, texts[:1]).shape == (1, 4)
    assert api.evaluate(model, texts, labels, **NUMPY)["rows"] == 80


def pictures(count=40):
    images = np.random.default_rng(0).integers(0, 255, (count, 8, 8), np.uint8)
    return images, np.array(["dark", "light"])[(images.mean(axis=(1, 2)) > 127).astype(int)]


@slow
def test_images_in_memory_give_what_their_archive_does():
    images, labels = pictures()
    np.savez("set.npz", x=images, y=labels)
    model, result = trained(api.new(data="set.npz"))
    pillow = list(map(Image.fromarray, images))
    for data in ((images, labels), (pillow, labels.tolist()), (list(images), pd.Series(labels, dtype="category"))):
        assert api.train(api.new(data=data), **QUICK)["validation"] == result["validation"]
        assert api.evaluate(model, data, **NUMPY) == api.evaluate(model, "set.npz", **NUMPY)
        np.testing.assert_array_equal(predicted(model, data[0]), predicted(model, "set.npz"))
    assert predicted(model, images[0]).shape == predicted(model, pillow[0]).shape == (1, 2)
    assert api.predict(model, (images, labels), "out.csv", **NUMPY)["scores"]["rows"] == 40
    for data, message in ((images.reshape(40, 64), r"reshape\(-1, 8, 8, 1\)"), (customers(), "given a table")):
        with pytest.raises(api.GradwireError, match=message):
            predicted(model, data)
    with pytest.raises(api.GradwireError, match="have no targets"):
        api.evaluate(model, images, **NUMPY)


@slow
def test_a_frame_names_images_from_the_working_folder():
    images, labels = pictures()
    Path("photos").mkdir()
    names = [f"photos/{place}.png" for place in range(len(images))]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image).save(name)
    api.new("g.gradwire", data={"photo": names, "shade": labels}, target="shade")
    model, _ = trained("g.gradwire")
    np.testing.assert_array_equal(predicted(model, {"photo": names}), predicted(model, images))


@slow
def test_an_imported_model_takes_an_array():
    api.import_onnx(classifier(), "imported.gwmodel")
    model = api.load_model("imported.gwmodel")
    (shape,) = api.check(model)["nodes"][0]["shapes"].values()
    samples = np.random.default_rng(0).random((3, *shape), np.float32)
    np.testing.assert_allclose(predicted(model, samples[1]), predicted(model, samples)[[1]], rtol=1e-4)


@slow
def test_a_study_of_data_in_memory_scores_as_that_of_its_file(from_file):
    options = {"folds": 2, "settings": {"training.epochs": 1}, "workers": 1, **NUMPY}
    of_file = api.cross_validate(from_file[1], **options)
    in_memory = api.cross_validate(from_file[1], data=as_columns(customers()), **options)
    assert in_memory["estimate"] == of_file["estimate"] and in_memory["study"] != of_file["study"]
    assert Path(in_memory["study"]).is_relative_to(paths.runs_folder(None))


@pytest.mark.slow
@pytest.mark.parametrize(("trained", "given"), [(bool, float), (int, bool)])
def test_true_and_false_are_1_and_0(trained, given):
    frame = pd.DataFrame({"open": np.arange(40) % 2, "size": np.arange(40) * 0.37 % 5})
    graph = api.new(data=frame.astype({"open": trained}), target=np.sin(np.arange(40)))
    api.train(graph, "m.gwmodel", epochs=1)
    model = api.load_model("m.gwmodel")
    (own,), (other,) = (model.predict(frame.astype({"open": kind})).values() for kind in (trained, given))
    assert np.array_equal(own, other)


def test_a_bare_categorical_of_numbers_is_a_target_of_classes():
    graph = api.new(data=np.arange(120.0).reshape(60, 2) % 7.3, target=pd.Categorical(np.arange(60) % 12))
    assert graph.nodes["table_1"].settings["types"] == {"target": "category"}
