"""Tables that are written in another way than the one that a model was trained on."""

import csv
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.engine.errors import GradwireError
from gradwire.nodes.exchange.onnx_session import open_session
from support.samples import HEAD, chain, write_csv

QUICK = {"epochs": 2, "device": "numpy", "threads": 1}
HEADER = "item,income,note,label"
ITEMS = ["tv", "pc", "3", "", "radio"]
ROWS = [[ITEMS[row % 5], 3000 + 617 * row, f"note {row}", "ab"[row % 2]] for row in range(60)]


@pytest.fixture
def model():
    write_csv("train.csv", HEADER, ROWS)
    settings = {"path": "train.csv", "target": "label", "ignore": "note", "missing": ["unknown"]}
    api.train(chain(("table", settings), HEAD), "m.gwmodel", **QUICK)
    return api.load_model("m.gwmodel")


def predicted(model, path):
    result = api.predict(model, path, "out.csv", device="numpy")
    with Path("out.csv").open(newline="") as file:
        return list(csv.DictReader(file)), result["notices"]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [((5, 0), (40, 3)), ((5, 2), (40, 2)), ((7, 2), (8, 2)), ((0, 0), (59, 3)), ((0, 2), (59, 2))],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_rows_between_two_stray_quotation_marks_are_predicted(model, opening, closing, ending):
    rows = [list(map(str, row)) for row in ROWS]
    rows[opening[0]][opening[1]] = '"' + rows[opening[0]][opening[1]]
    rows[closing[0]][closing[1]] += '"'
    Path("new.csv").write_bytes(ending.join([HEADER, *map(",".join, rows)]).encode())
    found, notices = predicted(model, "new.csv")
    assert [row["income"] for row in found] == [row[1] for row in rows]
    assert all(row["prediction"] for row in found)
    assert f"lines {opening[0] + 2}, {closing[0] + 2} enclose whole rows" in notices[0]


@pytest.mark.parametrize(
    "note", ["two\nlines", "Main St, 5\nOslo, Norway, Europe", "a, b\n" + "c, d, e, f\n" * 20 + "g, h, i", "a,\n\n,,b"]
)
def test_a_cell_of_several_lines_stays_one_cell_beside_stray_marks(model, note):
    write_csv("new.csv", HEADER, [["tv", 5000, note, "a"], *ROWS])
    text = Path("new.csv").read_text()
    Path("new.csv").write_text(text.replace("note 10,", '"note 10,').replace("note 20,", 'note 20",'))
    found = predicted(model, "new.csv")[0]
    assert (len(found), found[0]["note"]) == (61, note)


def test_onnx_takes_the_same_categories_for_blanks_as_the_model(model):
    items = ["tv", "", "NA", "n/a", "NaN", "#N/A", "Null", "?", "Unknown", "3.0", "never seen"]
    write_csv("new.csv", "item,income", [[item, 5000] for item in items])
    expected = [float(row["probability_b"]) for row in predicted(model, "new.csv")[0]]
    assert expected[1] != pytest.approx(expected[-1], abs=1e-3)
    api.export(model, "onnx", "m.onnx")
    feeds = {"item": np.array(items, object), "income": np.full(len(items), 5000.0)}
    found = open_session(Path("m.onnx")).run(["probabilities"], feeds)[0]
    assert found[:, 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "remedy", "mended"),
    [
        ("item;income;label\ntv;61.639;a\npc;4.500;b\n", "no thousands separators", "item,income,label\ntv,61639,a\n"),
        ("tv,61639,a\npc,4500,b\n", "add a row with the columns' names", "item,income,label\ntv,61639,a\n"),
    ],
)
def test_the_remedy_for_an_unclear_table_is_a_change_to_the_file(model, text, remedy, mended):
    Path("new.csv").write_text(text)
    with pytest.raises(GradwireError, match=remedy):
        api.evaluate(model, "new.csv", device="numpy")
    Path("new.csv").write_text(mended)
    assert api.evaluate(model, "new.csv", device="numpy")["rows"] == 1


@pytest.mark.parametrize(("item", "start"), [("tv", b"item,"), ("télé", b"\xef\xbb\xbfitem,")])
def test_predictions_have_a_byte_order_mark_only_if_they_need_one(model, item, start):
    api.predict(model, write_csv("new.csv", HEADER, [[item, *ROWS[0][1:]]]), "out.csv", device="numpy")
    assert Path("out.csv").read_bytes().startswith(start)
