"""`predict` writes every row of every file, marks doubtful rows, and scores labelled ones as `evaluate` does."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.jobs.model import open_model
from gradwire.nodes.runtime.progress import Cancelled, listening
from support.exports import stirred
from support.samples import HEAD, chain, write_csv, write_image, write_photos, write_sales, write_shapes, written

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HEADER = "firm,size,rate,plan,day"
USUAL = "Shell,50,12%,3,05/03/2024"
CELLS = USUAL.split(",")
RELEASED = Path(__file__).parents[2] / "released" / "format-1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It has 120 firms, and no blanks. Its target `y` is a number."""
    random = np.random.default_rng(0)
    firms = ["Shell", "BP", "Total", *(f"firm {number}" for number in range(117))]
    rows = [
        (
            firms[row % 120],
            f"{random.normal(50, 10):.3f}",
            f"{row % 29 + 1}%",
            row % 3 + 1,
            f"{row % 28 + 1}/3/2024",
            row,
        )
        for row in range(1200)
    ]
    path = write_csv(tmp_path_factory.mktemp("firms") / "firms.csv", f"{HEADER},y", rows)
    table = "table", {"path": str(path), "target": "y", "types": {"plan": "category"}}
    return stirred(chain(table, ("dense", {"units": 8}), HEAD, loss="squared_error", batch_size=4))


def predict(model, data):
    result = api.predict(model, data, "out.csv", device="numpy")
    rows = written("out.csv")
    assert result["rows"] == len(rows)
    return rows, result


def predict_lines(model, *lines, header=HEADER):
    Path("new.csv").write_text("\n".join([header, *lines]) + "\n")
    return predict(model, "new.csv")


def number(row):
    return pytest.approx(float(row["prediction"]), rel=1e-5)


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize(
    ("line", "is_predicted", "warning"),
    [
        ("Total,48,3%,1,06/03/2024", True, ""),
        ("subtotal,48,3%,1,06/03/2024", True, "subtotal"),
        (",,,,", True, "every input is blank"),
        ("Nobody,,,,", True, '"size" is blank'),
        (HEADER, False, "repeats the header"),
        ("BP", False, "has 1 cell, not 5"),
        (",", False, "has 2 cells, not 5"),
        (f"{USUAL},more,still", False, "has 7 cells, not 5"),
        ('"BP,48,3%,1,06/03/2024', False, "quotation mark"),
        ("BP,1e40,3%,1,06/03/2024", False, '"size" is too large'),
        ("BP,1e999,3%,1,06/03/2024", True, '"size" is not a number'),
        ("BP,n/a?,3%,1,06/03/2024", True, '"size" is not a number'),
        ('BP,"48,5",3%,1,06/03/2024', True, '"size" is not a number'),
        ("BP,48,3%,1,31/02/2024", True, '"day" is not a date'),
        ("BP,48,3%,1,03/25/2024", True, '"day" is not a date'),
        ("BP,48,3%,1,06/03/1924", True, '"day" is far outside'),
        ("BP,5000,3%,1,06/03/2024", True, '"size" is far outside'),
        ("BP,-999,3%,1,06/03/2024", True, '"size" is far outside'),
        ("BP,,3%,1,06/03/2024", True, '"size" is blank, which it never was'),
        ("BP,48,3%,,06/03/2024", True, '"plan" is blank, which it never was'),
        ("Atlantis,48,3%,1,06/03/2024", True, '"firm" has a category that the model does not know'),
    ],
)
def test_an_odd_row_keeps_its_place_is_marked_and_spoils_no_other(model, place, line, is_predicted, warning):
    lines = [f'"firm {row}",{40 + row}.125,{row + 1}%,2,0{row + 1}/03/2024' for row in range(4)]
    clean, result = predict_lines(model, *lines)
    assert "warnings" not in clean[0] and result["notices"] == []
    rows, result = predict_lines(model, *lines[:place], line, *lines[place:])
    odd = rows.pop(place)
    assert bool(odd["prediction"]) == is_predicted
    assert warning in odd.get("warnings", "") and bool(warning) == ("warnings" in odd) == bool(result["notices"])
    assert [(row["firm"], float(row["prediction"]), row.get("warnings", "")) for row in rows] == [
        (row["firm"], number(row), "") for row in clean
    ]


def test_most_rows_may_be_short_or_unreadable(model):
    rows, result = predict_lines(model, "a,b", "c,d", USUAL, "e,f", "BP,many,3%,1,soon", "g,h")
    assert [bool(row["prediction"]) for row in rows] == [False, False, True, False, True, False]
    assert "In new.csv, lines 2, 3, 5, 7: the row has 2 cells, not 5." in result["notices"]
    assert result["notices"][-1] == "The prediction is left blank in 4 of 6 rows."
    (values,) = model.predict("new.csv", device="numpy").values()
    assert np.isnan(values[:, 0]).tolist() == [not row["prediction"] for row in rows]
    assert values[2, 0] == number(rows[2])


def test_a_title_and_empty_lines_are_no_rows_but_a_blank_in_a_lone_column_is(model):
    rows, result = predict_lines(model, USUAL, "", USUAL, "", header=f"Firms in May\n\n{HEADER}")
    assert len(rows) == 2 and result["notices"] == ["Skipped in new.csv, line 1: it is above the table."]
    table = "table", {"path": write_csv("t.csv", "x,y", [(row / 7, "ab"[row % 2]) for row in range(40)]), "target": "y"}
    rows, _ = predict_lines(stirred(chain(table, HEAD)), "1.5", "", "2.5", "", header="x")
    assert [row["x"] for row in rows] == ["1.5", "", "2.5"]


def test_a_table_with_no_header_keeps_its_odd_first_rows():
    Path("t.csv").write_text("".join(f"{row / 8},{row % 5}.5,{'ab'[row % 2]}\n" for row in range(40)))
    bare = stirred(chain(("table", {"path": "t.csv", "target": "c3"}), HEAD))
    rows, _ = predict_lines(bare, "0.5", ",,", "1,2,a,x", "1,2,a,y", "1,2,b,z", "1,2,a", header="Exported in May")
    assert [bool(row["prediction"]) for row in rows] == [False, True, False, False, False, True]


def test_a_broken_line_of_json_keeps_its_place(model):
    record = json.dumps(dict(zip(HEADER.split(","), ["BP", 50, 0.12, 3, "2024-03-05"], strict=True)))
    Path("new.jsonl").write_text("\n".join([record, record[:-9], "{}", record]))
    rows, _ = predict(model, "new.jsonl")
    assert [row["warnings"] for row in rows] == ["", "it is not a JSON object", "every input is blank", ""]


def test_other_forms_of_a_value_mean_what_they_did_in_training(model):
    forms = ["50,12%,3", "50,12%,3.0", "50,12%,03", "50,12,3", "50%,12%,3", "50,12%,2"]
    rows, result = predict_lines(model, *(f"Shell,{form},05/03/2024" for form in forms))
    assert [float(row["prediction"]) == number(rows[0]) for row in rows] == [True] * 5 + [False]
    assert [row["warnings"].partition(",")[0] for row in rows[:5]] == [
        *["", "", ""],
        '"rate" lacks the % that it had in training',
        '"size" has a % that it lacked in training',
    ]
    assert len(result["notices"]) == 2


def test_a_released_model_marks_far_values_and_survives_an_overflow():
    header = "island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g,sex,year"
    lines = [f"Dream,40,18,190,{mass},male,2008" for mass in (4000, 4e6, 1e45)]
    rows, _ = predict_lines(RELEASED / "penguins.gwmodel", *lines, header=header)
    assert [bool(row["prediction"]) for row in rows] == [True, True, False]
    assert [row["warnings"][:24] for row in rows] == ["", '"body_mass_g" is far fro', '"body_mass_g" is too lar']


def test_a_prediction_that_overflows_is_blank_in_its_row_alone():
    data = write_csv("t.csv", "x,y", [(row, row) for row in range(40)])
    steep = stirred(chain(("table", {"path": data, "target": "y"}), HEAD, loss="squared_error", batch_size=2))
    for name, weights in steep.weights.items():
        weights[...] = 3e38 if name.endswith("weights") or weights.ndim == 2 else 0
    rows, result = predict_lines(steep, "19,1", "20,1", "39,1", "20,1", header="x,y")
    assert [row["warnings"] for row in rows] == ["", "", "the prediction is not a finite number", ""]
    assert (result["scores"]["rows"], result["scores"]["unscored"]) == (3, 1)


def test_every_table_under_a_folder_is_predicted_and_scored_on_its_own(model):
    write_csv("set/train.csv", f"{HEADER},y", [(*CELLS, 1)] * 3)
    write_csv("set/test.csv", f"y,file,{HEADER}", [(2, "mine", *CELLS)] * 2)
    write_csv("set/later/may.csv", HEADER, [CELLS])
    write_csv("set/shops.csv", "shop,town", [("a", "b")])
    write_csv("set/sample_submission.csv", "id,y", [(1, 0)])
    Path("set/README.txt").write_text("Our firms")
    rows, result = predict(model, "set")
    assert [row["file"] for row in rows] == ["later/may.csv", "shops.csv", *["test.csv"] * 2, *["train.csv"] * 3]
    assert "has no column" in rows.pop(1)["warnings"] and "shops.csv is not predicted" in result["notices"][0]
    assert all(float(row["prediction"]) == number(rows[0]) for row in rows) and rows[1]["input_file"] == "mine"
    assert {name: scores["rows"] for name, scores in result["scores_by_file"].items()} == {
        "test.csv": 2,
        "train.csv": 3,
    }
    assert result["scores"] | {"notices": []} == api.evaluate(model, "set", device="numpy")


def test_every_image_under_a_folder_is_predicted_whatever_its_subfolders_are_called():
    photos = stirred(api.new(data=write_photos(count=4, side=8)))
    names = ["loose.png", "test/blue/1.png", "test/red/1.png", "train/red/1.png", "train/red/2.png"]
    for name in names:
        write_image(f"new/{name}", np.full((8, 8, 3), 90, np.uint8))
    Path("new/train/broken.png").write_text("x")
    Path("new/phone.heic").write_text("x")
    rows, result = predict(photos, "new")
    assert [row["image"] for row in rows if row["prediction"]] == names
    assert [row["image"] for row in rows if "cannot be used" in row["warnings"]] == ["phone.heic", "train/broken.png"]
    assert (result["scores"]["rows"], result["scores"]["accuracy"]) == (2, 0.5)
    write_image("days/monday/1.png", np.zeros((8, 8, 3), np.uint8))
    write_image("days/blood test/1.png", np.zeros((8, 8, 3), np.uint8))
    rows, result = predict(photos, "days")
    assert len(rows) == 2 and "scores" not in result


def test_every_array_of_an_archive_is_predicted_and_a_bad_image_spoils_no_other():
    images = np.ones((5, 8, 8), np.float32)
    images[1, 0, 0] = np.nan
    np.savez("new.npz", x_train=images[:3], x_test=images[3:])
    rows, _ = predict(RELEASED / "digits.gwmodel", "new.npz")
    assert [(row["file"], bool(row["prediction"])) for row in rows] == [
        *[("x_train", True), ("x_train", False), ("x_train", True)],
        *[("x_test", True)] * 2,
    ]


def test_a_bad_cell_marks_the_forecast_of_its_own_series_alone():
    graph = api.new(data=write_sales(days=60), settings={"task": "forecast", "horizon": 2, "past": 7})
    forecaster, lines = stirred(graph), Path("sales.csv").read_text().splitlines()
    clean, _ = predict(forecaster, "sales.csv")
    cells = dict(zip(lines[0].split(","), lines[-3].split(","), strict=True))
    lines[-3] = ",".join((cells | {open_model(forecaster).schema.targets[0].column: "1e40"}).values())
    rows, _ = predict_lines(forecaster, *lines[1:], header=lines[0])
    for row, before in zip(rows, clean, strict=True):
        assert ("too large" in row["warnings"]) == (row["shop"] == cells["shop"])
        assert row["warnings"] or float(row["prediction"]) == number(before)


def test_a_missing_column_with_two_roles_is_named_once():
    graph = api.new(data=write_sales(days=60), settings={"task": "forecast", "horizon": 2, "past": 7})
    with pytest.raises(api.GradwireError, match="has no column") as refusal:
        predict_lines(stirred(graph), "1,2", "3,4", header="a,b")
    assert str(refusal.value).count('"shop"') == 1


def test_the_command_gives_the_scores_of_a_file_with_labels(model):
    model.save("m.gwmodel")
    write_csv("new.csv", f"{HEADER},y", [(*CELLS, 10), (*CELLS, 400), (*CELLS, "")])
    line = ["predict", "m.gwmodel", "new.csv", "-o", "out.csv", "--device", "numpy"]
    result = json.loads(CliRunner().invoke(app, [*line, "--json"]).stdout)
    errors = [float(row["prediction"]) - float(row["y"]) for row in written("out.csv")[:2]]
    assert result["scores"]["mae"] == pytest.approx(np.abs(errors).mean(), rel=1e-4)
    assert (result["rows"], result["scores"]["rows"], result["scores"]["unscored"]) == (3, 2, 1)
    assert f"{result['scores']['mae']:.4f}" in CliRunner().invoke(app, line).stdout


def test_memory_does_not_grow_with_the_predictions():
    data = write_csv("t.csv", "x,y", [(row, f"k{row % 200}") for row in range(1000)])
    wide, peaks = stirred(chain(("table", {"path": data, "target": "y"}), HEAD)), []
    for count in (10, 600, 1800):
        write_csv("new.csv", "x", [(row % 1000,) for row in range(count)])
        tracemalloc.start()
        api.predict(wide, "new.csv", "out.csv", device="numpy")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # As Python floats, the 240,000 further values would take 7 MB. The window's excerpt takes some of what is allowed.
    assert peaks[2] - peaks[1] < 2e6


def test_a_cancelled_prediction_leaves_the_earlier_file_and_masks():
    masks = stirred(api.new(data=write_shapes(count=6)))
    predict(masks, "shapes/images/0.png")
    before = {path: path.read_bytes() for path in Path().glob("out*/*")} | {
        Path("out.csv"): Path("out.csv").read_bytes()
    }

    def cancel_at_the_end(stage, share):
        if (stage, share) == ("Predicting", 1):
            raise Cancelled

    with listening(cancel_at_the_end), pytest.raises(Cancelled):
        api.predict(masks, "shapes", "out.csv", device="numpy")
    assert {path: path.read_bytes() for path in [*Path().glob("out*/*"), Path("out.csv")]} == before
    assert not list(Path().glob(".gradwire*"))
    rows, result = predict(masks, "shapes")
    assert sorted(Path().glob("out*/*")) == [Path(row["prediction"]) for row in rows] and result["scores"]["rows"] == 6
