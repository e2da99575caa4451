"""Text, photos, masks, series and tables with roles: from a starter network to predictions."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradwire.app import api
from gradwire.nodes.data import prepare
from gradwire.nodes.library.sources import TableNode
from support.samples import (
    everything,
    write_csv,
    write_image,
    write_photos,
    write_rare,
    write_reviews,
    write_sales,
    write_shapes,
    written,
)

RANDOM = np.random.default_rng(0)


def trained(data, epochs=None, **settings):
    api.new("g.gradwire", data=data, settings=settings, overwrite=True)
    return api.train("g.gradwire", "m.gwmodel", epochs=epochs)


def predicted(data):
    api.predict("m.gwmodel", data, "out.csv")
    return written("out.csv")


def test_text_is_learned_and_plain_lines_are_predicted():
    assert trained(write_reviews(), 10)["validation"]["accuracy"] == 1
    Path("new.txt").write_text('Well, it was GREAT, really\nunheard "of and awful!\n')
    assert [(row["review"][:4], row["prediction"]) for row in predicted("new.txt")] == [
        ("Well", "good"),
        ("unhe", "bad"),
    ]


def test_photos_are_learned_and_files_and_folders_are_predicted():
    assert trained(write_photos(count=30), 12)["validation"]["accuracy"] == 1
    write_image("new/sub/big.jpg", np.full((200, 90, 3), (40, 40, 200), np.uint8))
    write_image("new/=a.png", np.full((9, 9, 4), (200, 40, 40, 255), np.uint8))
    Path("new/broken.png").write_text("x")
    rows = [(row["image"], row["prediction"]) for row in predicted("new")]
    assert rows == [("'=a.png", "red"), ("broken.png", ""), ("sub/big.jpg", "blue")]
    assert [row["prediction"] for row in predicted("new/sub/big.jpg")] == ["blue"]
    assert api.evaluate("m.gwmodel", "photos/red")["confusion"]["counts"] == [[0, 0], [0, 30]]
    with pytest.raises(api.GradwireError, match="have no labels"):
        api.evaluate("m.gwmodel", "new/sub")


def test_masks_are_learned_and_written():
    assert trained(write_shapes(colour=(0, 128, 255)))["validation"]["iou"] > 0.97
    (row,) = predicted("shapes/images/7.png")
    assert np.mean(np.asarray(Image.open(row["prediction"])) == np.asarray(Image.open("shapes/masks/7.png"))) > 0.99


def test_a_forecast_beats_the_repeat_and_uses_the_known_future():
    result = trained(write_sales(), 60, task="forecast", known="offer")["validation"]
    assert result["q_risk"] < result["baseline"]["q_risk"] / 3
    rows = predicted(write_sales("new.csv", ahead=7))
    assert list(rows[0]) == ["shop", "day", "prediction", "p10", "p50", "p90"]
    assert [(row["shop"], row["day"]) for row in rows[::7]] == [("large", "2023-08-30"), ("small", "2023-08-30")]
    expected = [size * (1 + (step % 7 > 4)) * (1 + step % 2 / 2) for size in (2000, 20) for step in range(240, 247)]
    assert [float(row["prediction"]) for row in rows] == pytest.approx(expected, rel=0.2)
    assert all(float(row["p10"]) <= float(row["p50"]) <= float(row["p90"]) for row in rows)
    assert "does not give offer" in api.predict("m.gwmodel", "sales.csv", "out.csv")["notices"][0]
    assert api.train("m.gwmodel", data=write_sales("newer.csv", days=300), epochs=1)["steps"] > 0


def test_the_baseline_of_a_forecast_is_the_seasonal_repeat():
    values = RANDOM.integers(1, 9, 200) + 50 * (np.arange(200) % 7 == 0)
    write_csv("s.csv", "day,y", zip(np.datetime64("2024-01-01") + np.arange(200), values, strict=True))
    baseline = trained("s.csv", 1, horizon=1)["validation"]["baseline"]
    errors = np.abs(values[170:] - values[163:-7])
    assert (baseline["mae"], baseline["q_risk"]) == pytest.approx((errors.mean(), errors.sum() / values[170:].sum()))


def write_mixed():
    """The label needs the number, the text and the image together."""
    rows = []
    for row in range(240):
        bits = [row >> place & 1 for place in range(3)]
        write_image(f"pictures/{row}.png", RANDOM.integers(0, 99, (8, 8), np.uint8) + np.uint8(150 * bits[0]))
        rows.append(
            (f"pictures/{row}.png", f"note {row} says it is {('cold', 'hot')[bits[1]]}", bits[2], f"k{row % 8}")
        )
    return write_csv("mixed.csv", "file,note,x,label", rows)


def test_several_inputs_all_count():
    assert trained(write_mixed())["validation"]["accuracy"] == 1


@pytest.mark.parametrize("as_columns", [False, True])
def test_several_labels_a_row(as_columns):
    points = RANDOM.normal(size=(400, 2)).round(3)
    rows = [
        (
            x,
            y,
            *(
                ["yes" if x > 0 else "no", int(y > 0)]
                if as_columns
                else ["; ".join(["east"] * (x > 0).item() + ["north"] * (y > 0).item())]
            ),
        )
        for x, y in points
    ]
    chosen = {"target": ["east", "north"], "task": "multilabel"} if as_columns else {}
    result = trained(write_csv("t.csv", "a,b,east,north" if as_columns else "a,b,tags", rows), 40, **chosen)
    assert result["validation"]["f1"] > 0.95
    rows = predicted(write_csv("new.csv", "a,b", [(2, 2), (-2, 2), (-2, -2)]))
    assert [row["prediction"] for row in rows] == ["east|north", "north", ""]
    assert list(rows[0])[3:] == ["confidence", "probability_east", "probability_north"]


def test_weights_pull_the_prediction_and_ids_name_the_rows():
    rows = [(f"r{row}", row // 3 % 5, (0, 10, 30)[row % 3], (1, 9, 0)[row % 3]) for row in range(600)]
    trained(write_csv("t.csv", "name,x,y,w", rows), 30, target="y", task="regress", weight="w", ids="name")
    assert float(predicted(write_csv("new.csv", "x", [(2,)]))[0]["prediction"]) == pytest.approx(9, abs=1.5)
    scored = api.evaluate("m.gwmodel", "t.csv")
    assert scored["mae"] == pytest.approx(5, abs=0.5)
    assert scored["worst"][0]["truth"] == "0"
    assert scored["worst"][0]["sample"].startswith("r")


def parts_of(**settings):
    rows = [(row, f"p{row * 7 % 20}", np.datetime64("2024-01-01") + row * 13 % 50, row) for row in range(200)]
    data = prepare(TableNode(path=write_csv("t.csv", "x,patient,day,y", rows), target="y", **settings).source())
    step = data.schema.targets[0].number
    return [
        np.rint(everything(part)["target"][:, 0] * step.scale + step.mean).astype(int)
        for part in (data.train, data.validation)
    ]


def test_groups_and_times_are_not_split():
    train, held = (set(rows * 7 % 20) for rows in parts_of(group="patient"))
    assert (len(train), len(held), train & held) == (16, 4, set())
    assert held != set(parts_of(group="patient", split_seed=1)[1] * 7 % 20)
    train, held = (rows * 13 % 50 for rows in parts_of(time="day"))
    assert (train.max(), held.min(), len(held)) == (39, 40, 40)


def test_a_folder_of_tables_loads_as_its_parts():
    for name, count in (("train", 60), ("dev", 10), ("test", 7), ("sample_submission", 7)):
        write_csv(f"set/{name}.csv", "x,y", [(RANDOM.random(), "ab"[row % 2]) for row in range(count)])
    assert api.data("set", settings={"target": "y"})["parts"] == {"training": 60, "validation": 10, "test": 7}
    write_csv("set/test.csv", "x", [(0.5,), (0.25,)])
    write_csv("set/train.csv", "won,x", [(row % 2, RANDOM.random()) for row in range(60)])
    Path("set/dev.csv").unlink()
    assert "has no target, so it is not scored" in trained("set", 1)["notices"][0]
    assert [row["file"] for row in predicted("set")] == ["sample_submission.csv"] * 7 + ["test.csv"] * 2 + [
        "train.csv"
    ] * 60


@pytest.mark.parametrize("remedy", [{"cross_entropy_1.class_weights": "balanced"}, {"training.sampling": "balanced"}])
def test_weights_or_sampling_make_the_rare_class_count(remedy):
    graph, plain = api.new(data=write_rare()), {"cross_entropy_1.threshold_for": "fixed"}
    assert graph.nodes["cross_entropy_1"].settings == {"threshold_for": "balanced_accuracy"}
    found = []
    for settings in (plain, plain | remedy):
        api.train(graph, "m.gwmodel", epochs=20, settings=settings | {"training.learning_rate": 0.01})
        found.append(api.evaluate("m.gwmodel", "rare.csv")["confusion"]["counts"][0][0])
    assert found[0] < 50 < 60 < found[1]


def test_a_threshold_is_chosen_on_validation_rows_and_kept_in_the_model():
    graph = api.new(
        data=write_rare(), settings={"test_path": write_csv("test.csv", "x,y", [(9, "usual"), (-9, "rare")])}
    )
    results = [
        api.train(graph, "m.gwmodel", epochs=5, settings={"cross_entropy_1.threshold_for": metric})
        for metric in ("fixed", "f1")
    ]
    threshold = results[1]["decision"]["threshold"]
    assert results[1]["validation"]["f1"] > results[0]["validation"]["f1"]
    assert api.evaluate("m.gwmodel", "rare.csv")["decision"] == {"positive": "rare", "threshold": threshold}
    rows = predicted("rare.csv")
    assert [row["prediction"] == "rare" for row in rows] == [
        float(row["probability_rare"]) >= threshold for row in rows
    ]
    with pytest.raises(api.GradwireError, match="Choose rare or usual"):
        api.train(graph, settings={"cross_entropy_1.positive": "odd"})


def test_a_row_of_the_wrong_length_keeps_its_place():
    trained(write_rare(), 1)
    Path("new.csv").write_text("x,a,b\n1,a,b\n2,a\n3,a,b\n4,a,b,c\n5,a,b\n")
    assert [(row["x"], row["b"], bool(row["prediction"])) for row in predicted("new.csv")] == [
        ("1", "b", True),
        ("2", "", False),
        ("3", "b", True),
        ("4", "b, c", False),
        ("5", "b", True),
    ]


@pytest.mark.slow
def test_models_of_every_kind_predict_the_same_in_a_new_process_and_place():
    jobs = {"mixed.csv": {}, write_photos(): {}, write_sales(): {"task": "forecast"}, write_shapes(): {}}
    write_mixed()
    before = {}
    for data, settings in jobs.items():
        trained(data, 1, **settings)
        shutil.copy("m.gwmodel", f"{data}.gwmodel")
        before[data] = next(iter(api.load_model("m.gwmodel").predict(data).values())).tolist()
    elsewhere = shutil.copytree(".", "../Ablage für alle")
    script = f"""
import json
from gradwire.app import api
found = {{data: api.load_model(data + ".gwmodel").predict(data) for data in {list(jobs)}}}
print(json.dumps({{data: values.tolist() for data in found for values in found[data].values()}}))
api.train("g.gradwire", epochs=1)
"""
    shutil.rmtree("shapes")
    assert json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=elsewhere)) == before


@pytest.mark.parametrize(
    ("path", "sheet", "rows"),
    [
        *[("fashion-mnist", "", 60_000), ("fashion-mnist/t10k-images-idx3-ubyte.gz", "", 10_000)],
        *[("eurosat", "", 1500), ("eurosat/test", "", 500), ("odd-images", "", 24)],
        *[("penguins/penguins.csv", "", 344), ("penguins/penguins_raw.csv", "", 344)],
        *[("adult", "", 32_561), ("adult/adult.test", "", 16_281), ("bank-marketing", "", 4521), ("auto-mpg", "", 398)],
        *[("sms-spam", "", 5574), ("trec", "", 5452), ("trec/TREC.test", "", 500)],
        *[("bike-sharing", "", 17_379), ("etth1", "", 17_420)],
        *(("spreadsheets/deaths.xlsx", sheet, 10) for sheet in ("arts", "other")),
        *(("spreadsheets/datasets.xlsx", *sheet) for sheet in (("mtcars", 32), ("chickwts", 71), ("quakes", 1000))),
    ],
)
def test_real_files_have_their_rows(shared_data, path, sheet, rows):
    assert api.data(shared_data / path, settings={"sheet": sheet} if sheet else {})["rows"] == rows
