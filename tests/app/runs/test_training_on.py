"""What trained weights keep, learn and are scored on when their data changes. The general laws are in test_laws."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.jobs.model import open_model
from gradwire.app.models.weights.priors import prior_of
from gradwire.nodes.data import prepare
from gradwire.nodes.data.history.row_keys import RowKeys, number_copies
from gradwire.nodes.lowering import source_of
from gradwire.nodes.runtime.columns import Categorical
from support.changing_data import WAYS, Images, Series, Table, Text, Trained, last_model, write_rows
from support.samples import HEAD, chain

FORMAT_1 = Path(__file__).parents[2] / "released" / "format-1"
STILL = {"training.learning_rate": 1e-12}
HIDDEN = "dense", {"units": 32, "activation": "relu"}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def animals(random, count, names):
    rows = []
    for name in random.choice(names, count):
        values = random.normal(0, 0.6, 4) + 3 * np.eye(4)[["ant", "bee", "cat", "dog"].index(name)]
        rows.append({f"x{place}": round(value, 3) for place, value in enumerate(values)} | {"y": name})
    return rows


def network(path, *layers, loss="cross_entropy", **settings):
    source = "table", {"path": path, "target": "y", **settings}
    return chain(source, *(layers or [HIDDEN]), HEAD, loss=loss, learning_rate=0.01, batch_size=32, schedule="cosine")


def predicted(model, data):
    (values,) = model.predict(data, device="numpy").values()
    return values


def lines_of(samples):
    return {samples.card(row).name for row in range(len(samples))}


def split_for(model, **settings):
    graph = api.load_model(model).graph
    set_settings(graph, {f"data.{name}": value for name, value in settings.items()})
    return prepare(source_of(graph), prior=prior_of(open_model(model), "model"))


@pytest.mark.parametrize("way", WAYS)
def test_a_new_class_is_learned_after_the_schedule_has_run_out(random, way):
    rows = animals(random, 300, ["bee", "cat", "dog"])
    trained = Trained(network(write_rows("old.csv", rows)), 30)
    new = write_rows("new.csv", rows + animals(random, 100, ["ant"]))
    model = last_model(trained.go_on(way, {"data.path": new}, epochs=4))
    assert model.classes == {"y": ["bee", "cat", "dog", "ant"]}
    unseen = write_rows("unseen.csv", animals(random, 200, ["ant", "bee", "cat", "dog"]))
    assert api.evaluate(model, unseen, device="numpy")["accuracy"] > 0.97


@pytest.mark.parametrize("way", ["model", "start_from"])
def test_weights_that_have_not_met_a_class_are_never_the_best(random, way):
    rows = animals(random, 100, ["bee", "cat"])
    trained = Trained(network(write_rows("old.csv", rows)), 20)
    new = write_rows("new.csv", rows + animals(random, 2, ["ant"]))
    assert trained.go_on(way, {"data.path": new, "training.learning_rate": 0.05}, epochs=3)["best_step"] > 0


def test_a_file_of_only_the_new_class_adds_it(random):
    trained = Trained(network(write_rows("old.csv", animals(random, 100, ["bee", "cat"]))), 2)
    result = trained.go_on("model", {"data.path": write_rows("new.csv", animals(random, 30, ["ant"]))})
    assert last_model(result).classes == {"y": ["bee", "cat", "ant"]}


def test_new_categories_and_words_are_learned(random):
    def rows(count, names):
        chosen = random.choice(names, count)
        return [{"c": name, "x": round(random.normal(), 4), "y": "abcd".index(name) % 2} for name in chosen]

    old = rows(200, ["c", "d"])
    trained = Trained(network(write_rows("old.csv", old)), 10)
    result = trained.go_on("resume", {"data.path": write_rows("new.csv", old + rows(200, ["a", "b"]))}, epochs=5)
    assert result["validation"]["accuracy"] == 1

    shutil.rmtree("g.runs")
    text = Text(random)
    old = text.rows(100)
    new = [row | {"text": f"{row['text'][:7]} {'purr' if row['y'] == 'cat' else 'bark'}"} for row in text.rows(300)]
    trained = Trained(text.graph(text.write("words", old)), 3)
    result = trained.go_on("resume", {"data.path": text.write("more", new)}, epochs=5)
    assert result["validation"]["accuracy"] > 0.95


@pytest.mark.parametrize("schedule", ["cosine", "step", "plateau"])
def test_more_epochs_really_train_and_replay(random, schedule):
    graph = Table(random).graph(Table(random).write("d", Table(random).rows(100)))
    set_settings(graph, {"training.schedule": schedule, "training.drop_every": 2, "training.optimizer": "sgd"})
    trained = Trained(graph, 20)
    before = api.load_model("last.gwmodel").weights["dense_2/weight"]
    result = trained.go_on("resume", {})
    assert np.abs(last_model(result).weights["dense_2/weight"] - before).max() > 1e-3
    assert api.replay(result["run"], device="numpy")["identical"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("first", [HIDDEN, ("batch_norm", {})], ids=["dense", "norm"])
@pytest.mark.slow
def test_a_column_may_take_the_place_of_another(random, way, first):
    rows = [row | {"a": 0, "z": round(random.normal(), 3)} for row in animals(random, 100, ["bee", "cat"])]
    path = write_rows("d.csv", [{"a": 0} | row for row in rows])
    trained = Trained(network(path, first, HIDDEN, ignore=["z"]), 5)
    before = predicted(api.load_model("last.gwmodel"), path)
    model = last_model(trained.go_on(way, STILL | {"data.ignore": ["a"]}))
    assert open_model(model).schema.inputs[0].feature_names == ["x0", "x1", "x2", "x3", "z"]
    # The running statistics of a norm move at any rate.
    np.testing.assert_allclose(predicted(model, path), before, atol=1e-5 if first is HIDDEN else 0.05)


def test_capitals_in_a_header_do_not_make_a_column_new(random):
    rows = animals(random, 100, ["bee", "cat"])
    trained = Trained(network(old := write_rows("old.csv", rows)), 3)
    before = predicted(api.load_model("last.gwmodel"), old)
    new = write_rows("new.csv", [{name.replace("x", "X"): value for name, value in row.items()} for row in rows])
    result = trained.go_on("model", STILL | {"data.path": new})
    assert result["notices"] == []
    np.testing.assert_allclose(predicted(last_model(result), old), before, atol=1e-5)


def test_a_model_leaves_out_a_strange_column_and_a_run_takes_it(random):
    rows = animals(random, 100, ["bee", "cat"])
    trained = Trained(network(write_rows("old.csv", rows)), 1)
    wider = {"data.path": write_rows("new.csv", [row | {"z": round(random.normal(), 3)} for row in rows])}
    further = trained.go_on("model", wider)
    assert "z" not in open_model(last_model(further)).schema.inputs[0].feature_names and '"z"' in further["notices"][0]
    resumed = api.train("last.gwmodel", resume=further["run"], epochs=2, settings={"data.validation": 0.1})
    assert "z" not in open_model(last_model(resumed)).schema.inputs[0].feature_names
    assert "z" in open_model(last_model(trained.go_on("resume", wider))).schema.inputs[0].feature_names
    chosen = trained.go_on("model", wider | {"data.types": {"z": "number"}})
    assert "z" in open_model(last_model(chosen)).schema.inputs[0].feature_names


def test_a_later_file_need_not_have_the_ignored_columns(random):
    rows = animals(random, 50, ["bee", "cat"])
    trained = Trained(network(write_rows("old.csv", [row | {"note": "n"} for row in rows]), ignore=["note"]), 1)
    assert trained.go_on("model", {"data.path": write_rows("new.csv", rows)})["state"] == "finished"


def test_the_keys_of_rows_stay_as_model_files_have_them():
    keys = RowKeys(2, lambda name, kind: np.array([1.5, np.nan]) if kind == "number" else Categorical.of(["A  b", ""]))
    assert keys.over([("x", "number"), ("c", "category")]).tolist() == [13233561767465534778, 3868452980554444092]
    assert number_copies(np.array([7, 7], np.uint64)).tolist() == [1346066267577507604, 17866957139361321409]


def test_a_model_refuses_data_with_none_of_its_columns(random):
    trained = Trained(network(write_rows("old.csv", animals(random, 50, ["bee", "cat"]))), 1)
    other = write_rows("other.csv", [{"p": row / 7, "y": "ab"[row % 2]} for row in range(50)])
    with pytest.raises(api.GradwireError, match='needs a column "x0"'):
        trained.go_on("model", {"data.path": other})


def test_a_new_label_of_several_starts_unlikely(random):
    def rows(labels):
        return [{"x": round(random.normal(), 4), "y": "|".join(random.choice(labels, 2))} for _ in range(80)]

    old = write_rows("old.csv", rows(["m", "n", "o"]))
    trained = Trained(network(old, loss="binary_cross_entropy", task="multilabel"), 2)
    before = predicted(api.load_model("last.gwmodel"), old)
    after = predicted(
        last_model(trained.go_on("model", STILL | {"data.path": write_rows("n.csv", rows([*"amn"]))})), old
    )
    np.testing.assert_allclose(after[:, :3], before, atol=1e-5)
    assert after[:, 3].max() < 0.01


def test_a_new_value_in_masks_comes_after_the_known_ones(random):
    def write(folder, values):
        for place in range(12):
            for part, pixels in (("images", random.integers(0, 255, (8, 8))), ("masks", random.choice(values, (8, 8)))):
                Path(folder, part).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels.astype(np.uint8)).save(Path(folder, part, f"{place}.png"))
        return folder

    trained = Trained(chain(("images", {"path": write("old", [0, 9])}), ("conv2d", {"filters": 4}), HEAD), 1)
    before = predicted(api.load_model("last.gwmodel"), "old")
    model = last_model(trained.go_on("resume", STILL | {"data.path": write("new", [0, 4, 9])}))
    assert model.classes == {"label": ["0", "9", "4"]}
    np.testing.assert_allclose(predicted(model, "old")[..., :2], before, atol=2e-3)
    truth = open_model(model).schema.targets[0].first
    assert truth.values == (0, 9, 4) and min(truth.shares) > 0.2


@pytest.mark.parametrize("change", ["cell", "label", "column deleted", "most columns deleted", "column added"])
def test_a_learned_row_is_known_after_a_change_within_it(random, change):
    table = Table(random)
    rows = table.rows(200)
    Trained(table.graph(table.write("old", rows)), 1)
    before = lines_of(split_for("last.gwmodel").validation)
    changes = {
        "cell": lambda row: row | {f"x{random.integers(20)}": 0.12345},
        "label": lambda row: row | {"y": "cat" if row["y"] == "dog" else "dog"},
        "column deleted": lambda row: {name: value for name, value in row.items() if name != "x7"},
        "most columns deleted": lambda row: {name: row[name] for name in ("x1", "x2", "y")},
        "column added": lambda row: {"first": random.normal()} | row,
    }
    new = table.write("new", [changes[change](row) for row in rows])
    assert lines_of(split_for("last.gwmodel", path=new, split_seed=3).validation) == before


@pytest.mark.parametrize("change", ["rounded", "float32", "two columns deleted"])
def test_a_learned_row_is_known_after_a_change_and_a_shuffle(random, change):
    rows = [{f"x{place}": random.normal() for place in range(20)} | {"y": "ab"[row % 2]} for row in range(200)]
    Trained(network(write_rows("old.csv", rows)), 1)
    before = lines_of(split_for("last.gwmodel").validation)
    changes = {"rounded": lambda value: round(value, 4), "float32": lambda value: float(np.float32(value))}
    for row in rows:
        if change in changes:
            row.update({name: changes[change](value) for name, value in row.items() if name != "y"})
        else:
            del row["x3"], row["x17"]
    after = lines_of(split_for("last.gwmodel", path=write_rows("new.csv", rows[::-1])).validation)
    assert {f"line {203 - int(name.split()[1])}" for name in after} == before


def test_images_are_known_in_another_format(random):
    images = Images(random)
    Trained(images.graph(images.write("old", images.rows(60))), 1)
    before = lines_of(split_for("last.gwmodel").validation)
    for file in list(Path("old").rglob("*.png")):
        with Image.open(file) as image:
            image.save(file.with_suffix(".jpg"))
        file.unlink()
    after = lines_of(split_for("last.gwmodel", split_seed=3).validation)
    assert {name.replace(".jpg", ".png") for name in after} == before


@pytest.mark.parametrize("way", ["resume", "model", "start_from"])
def test_a_later_batch_is_read_as_the_first_was(random, way):
    def row(size, rate, code, day, age):
        return {"size": size, "rate": rate, "code": code, "day": day, "age": age, "y": random.choice(["a", "b"])}

    def number(low, high):
        return int(random.integers(low, high))

    old = [
        row(
            random.choice(["38", "L", "XL"]),
            f"{number(1, 30)}%",
            random.choice(["01", "02", "x"]),
            f"03/{number(1, 29):02}/2024",
            number(18, 80),
        )
        for _ in range(100)
    ]
    new = [row("38", number(1, 30), number(1, 3), f"03/{number(1, 12):02}/2024", "") for _ in range(60)]
    trained = Trained(network(path := write_rows("old.csv", old)), 3)
    before = api.load_model("last.gwmodel")
    result = trained.go_on(way, STILL | {"data.path": write_rows("new.csv", new)})
    after = last_model(result)
    assert open_model(after).schema.inputs[0].feature_names == open_model(before).schema.inputs[0].feature_names
    assert open_model(after).schema.step_for("rate").high < 1 and open_model(after).schema.layout.dates == "month_first"
    for data in (path, "new.csv"):
        np.testing.assert_allclose(predicted(after, data), predicted(before, data), atol=1e-5)
    assert api.replay(result["run"], device="numpy")["identical"]


def test_heads_follow_their_targets_to_other_ports(random):
    rows = [row | {"z": random.choice(["bee", "cat"])} for row in animals(random, 60, ["bee", "cat"])]
    builder = api.GraphBuilder(learning_rate=0.01)
    table = builder.add("table", path=(path := write_rows("d.csv", rows)), target=["y", "z"])
    hidden = builder.add("dense", table, units=8)
    for port in ("target", "target_2"):
        scores = builder.add("dense", hidden, units="target")
        builder.add("cross_entropy", scores, table[port])
        builder.add("output", scores, id=f"of_{port}")
    trained = Trained(builder.graph, 3)
    before = api.load_model("last.gwmodel").predict(path)
    after = last_model(trained.go_on("model", STILL | {"data.target": ["z", "y"]})).predict(path)
    np.testing.assert_allclose(after["of_target"], before["of_target_2"], atol=1e-5)
    np.testing.assert_allclose(after["of_target_2"], before["of_target"], atol=1e-5)


def test_a_row_stays_learned_while_it_is_out_of_the_data(random):
    table = Table(random)
    old = table.write("old", table.rows(100))
    trained = Trained(table.graph(old), 1)
    before = lines_of(split_for("last.gwmodel").validation)
    last_model(trained.go_on("model", {"data.path": table.write("other", table.rows(100))})).save("later.gwmodel")
    assert lines_of(split_for("later.gwmodel", path=old, split_seed=3).validation) <= lines_of(
        prepare(source_of(trained.graph)).validation
    )
    assert not lines_of(split_for("later.gwmodel", path=old).validation) - before


def test_images_are_known_at_another_size(random):
    images = Images(random)
    Trained(images.graph(images.write("old", images.rows(60))), 1)
    before = lines_of(split_for("last.gwmodel").validation)
    assert lines_of(split_for("last.gwmodel", height=6, width=6, split_seed=3).validation) == before


def test_a_few_added_rows_are_trained_on_and_a_smaller_share_frees_rows(random):
    table = Table(random)
    rows = table.rows(200)
    Trained(table.graph(table.write("old", rows)), 1)
    before = lines_of(split_for("last.gwmodel").validation)
    assert lines_of(split_for("last.gwmodel", path=table.write("new", rows + table.rows(2))).validation) == before
    fewer = lines_of(split_for("last.gwmodel", validation=0.1).validation)
    assert fewer < before and len(fewer) == pytest.approx(20, abs=1)


def test_with_only_learned_rows_left_it_stops_and_says_why(random):
    table = Table(random)
    rows = table.rows(50)
    trained = Trained(table.graph(table.write("old", rows)), 1)
    held = lines_of(split_for("last.gwmodel").validation)
    learned = table.write("learned", [row for line, row in enumerate(rows, start=2) if f"line {line}" not in held])
    with pytest.raises(api.GradwireError, match="already trained on every row"):
        trained.go_on("model", {"data.path": learned})


def test_learned_rows_in_a_later_test_file_are_not_scored(random):
    table = Table(random)
    trained = Trained(table.graph(old := table.write("old", table.rows(100))), 1)
    result = trained.go_on("model", {"data.path": table.write("new", table.rows(100)), "data.test_path": old})
    assert result["test"]["estimate"]["rows"] == 20


@pytest.mark.parametrize("kind", [Table, Images, Series])
def test_evaluate_tells_learned_rows_from_the_others(random, kind):
    data = kind(random)
    trained = Trained(data.graph(path := data.write("d", data.rows(100))), 20)
    held = len(trained.run.setup.data.validation)
    result = api.evaluate("last.gwmodel", path, device="numpy")
    assert (result["learned"], result["unlearned"]["estimate"]["rows"]) == (result["rows"] - held, held)
    assert result["unlearned"]["loss"] > 2 * result["loss"] and "On the others," in result["notices"][-1]


@pytest.mark.parametrize("way", ["resume", "model"])
def test_a_file_that_has_grown_in_its_place_is_trained_on(random, way):
    table = Table(random)
    rows = table.rows(100)
    trained = Trained(table.graph(path := table.write("d", rows)), 30)
    trained.run.close()
    table.write("d", table.rows(50) + rows)
    if way == "resume":
        result = api.train("g.gradwire", resume="1", data=path, epochs=31, device="numpy")
    else:
        result = api.train("last.gwmodel", epochs=1, device="numpy")
    assert result["steps"] == 4 and result["validation"]["accuracy"] < 0.75


def test_a_model_of_format_1_finds_its_learned_rows_in_its_data():
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    model = "blocks.runs/0001/checkpoints/last.gwmodel"
    header, *lines = Path("houses.csv").read_text().splitlines()
    Path("reversed.csv").write_text("\n".join([header, *lines[::-1]]) + "\n")
    before = {int(name.split()[1]) for name in lines_of(prepare(source_of(api.load_model(model).graph)).validation)}
    data = split_for(model, path="reversed.csv")
    assert {len(lines) + 3 - int(name.split()[1]) for name in lines_of(data.validation)} == before
    assert not any("no record" in notice for notice in data.notices)
    Path("houses.csv").unlink()
    with pytest.raises(api.GradwireError, match="no record of its training rows"):
        split_for(model, path="reversed.csv")


def test_damaged_keys_of_rows_are_refused(random):
    Trained(network(write_rows("d.csv", animals(random, 50, ["bee", "cat"]))), 1)
    with safetensors.safe_open("last.gwmodel", "np") as file:
        metadata = file.metadata()
    arrays = safetensors.numpy.load_file("last.gwmodel")
    assert json.loads(metadata["gradwire"])["rows"]["schemes"]
    del arrays["rows:0:learned"]
    safetensors.numpy.save_file(arrays, "last.gwmodel", metadata)
    with pytest.raises(api.GradwireError, match="metadata is damaged"):
        api.load_model("last.gwmodel")
