"""`evaluate`, and a run's own validation and test files, score every row that has a label."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradwire.app import api
from support.exports import stirred
from support.samples import HEAD, chain, write_csv, write_image, write_photos, write_shapes

KNOWN = [(-3.26, "ant"), (-2.26, "ant"), (2.26, "bee"), (3.26, "bee")]
UNSEEN = [(-3.51, "cat"), (3.51, "dog")]


def graph_of(*layers, **settings):
    rows = [((1 + row / 20) * (-1) ** (row + 1), ("ant", "bee")[row % 2]) for row in range(60)]
    table = "table", {"path": write_csv("train.csv", "x,y", rows), "target": "y", **settings}
    return chain(table, *layers, HEAD, epochs=5, learning_rate=0.1, batch_size=4)


def evaluate(model, rows, header="x,y"):
    return api.evaluate(model, write_csv("new.csv", header, rows), device="numpy")


@pytest.fixture
def model():
    api.train(graph_of(), "m.gwmodel", device="numpy")
    return "m.gwmodel"


def test_an_unseen_class_is_wrong_and_a_row_with_no_label_is_counted(model):
    known = evaluate(model, KNOWN)
    result = evaluate(model, [UNSEEN[0], *KNOWN, (1.5, ""), UNSEEN[1]])
    assert (known["accuracy"], result["accuracy"]) == (1, pytest.approx(4 / 6))
    assert (result["rows"], result["unscored"]) == (6, 1)
    assert result["loss"] == pytest.approx(known["loss"], rel=1e-5)
    assert result["confusion"] == {"classes": ["ant", "bee"], "counts": [[2, 0], [0, 2]], "unseen": [1, 1]}
    assert {found["truth"] for found in result["worst"][:2]} == {"cat (unseen)", "dog (unseen)"}
    assert result["notices"] == [
        '1 row of new.csv is left out for having no "y" (line 7).',
        "Counted as wrong in new.csv: 2 rows with a label not seen in training: cat, dog.",
    ]


def test_a_file_of_unseen_classes_alone_scores_nothing(model):
    result = evaluate(model, UNSEEN)
    assert (result["rows"], result["accuracy"], result["loss"]) == (2, 0, None)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_validation_file_and_a_test_file_count_unseen_classes_as_wrong(frozen):
    """What frozen layers give for the validation rows is kept, and goes another way to the scores."""
    layers = [("dense", {"units": 300, "frozen": True})] * 2 + [("dense", {"units": 8, "frozen": True})]
    files = {
        "validation_path": write_csv("validation.csv", "x,y", [*UNSEEN, *KNOWN]),
        "test_path": write_csv("test.csv", "x,y", [*KNOWN, UNSEEN[0]]),
    }
    result = api.train(graph_of(*(layers if frozen else []), **files), device="numpy")
    assert (result["validation"]["accuracy"], result["test"]["accuracy"]) == pytest.approx((4 / 6, 4 / 5))


def test_a_numbered_class_may_be_written_in_another_way():
    data = write_csv("t.csv", "x,y", [(row, (2.5, 3)[row % 2]) for row in range(40)])
    model = stirred(chain(("table", {"path": data, "target": "y", "task": "classify"}), HEAD))
    result = evaluate(model, [(1, "2.50"), (2, "3.0"), (3, "03")])
    counts = dict(zip(result["confusion"]["classes"], map(sum, result["confusion"]["counts"]), strict=True))
    assert counts == {"2.5": 1, "3": 2} and result["notices"] == []


def test_a_row_called_total_is_scored_unless_its_numbers_are_the_totals():
    rows = [(("Shell", "BP", "Total")[row % 3], row % 7, row) for row in range(60)]
    table = "table", {"path": write_csv("t.csv", "firm,x,y", rows), "target": "y"}
    model, firms = stirred(chain(table, HEAD, loss="squared_error")), [("BP", 1, 2), ("Shell", 2, 3), ("BP", 1, 5)]
    assert evaluate(model, [*firms, ("Total", 3, 9)], "firm,x,y")["rows"] == 4
    result = evaluate(model, [*firms, ("Total", 4, 10)], "firm,x,y")
    assert (result["rows"], result["unscored"]) == (3, 1) and "is a total of the rows above" in result["notices"][0]


def test_a_folder_of_an_unseen_class_is_wrong():
    model = stirred(api.new(data=write_photos(count=4, side=8)))
    right = api.evaluate(model, "photos", device="numpy")["accuracy"] * 8
    for number in range(2):
        write_image(f"photos/green/{number}.png", np.zeros((8, 8, 3), np.uint8))
    result = api.evaluate(model, "photos", device="numpy")
    assert (result["rows"], result["accuracy"], sum(result["confusion"]["unseen"])) == (
        10,
        pytest.approx(right / 10),
        2,
    )


def test_the_pixels_of_an_unseen_class_are_wrong():
    model = stirred(api.new(data=write_shapes(count=6)))
    file = Path("shapes/masks/0.png")
    with Image.open(file) as mask:
        unseen = np.full(np.shape(mask)[:2], 77, np.uint8)
    write_image(file, unseen)
    result = api.evaluate(model, "shapes", device="numpy")
    file.unlink()
    others = api.evaluate(model, "shapes", device="numpy")
    assert (result["rows"], others["rows"]) == (6, 5)
    assert result["accuracy"] == pytest.approx(others["accuracy"] * 5 / 6) and others["accuracy"] > 0


def test_an_unseen_label_among_several_is_missed():
    rows = [((1 + row / 20) * (-1) ** row, ("ant|bee", "cat")[row % 2]) for row in range(60)]
    table = "table", {"path": write_csv("t.csv", "x,y", rows), "target": "y", "task": "multilabel"}
    api.train(
        chain(table, HEAD, loss="binary_cross_entropy", epochs=20, learning_rate=0.2), "m.gwmodel", device="numpy"
    )
    known = evaluate("m.gwmodel", [(3, "ant|bee"), (-3, "cat")])
    result = evaluate("m.gwmodel", [(3, "ant|bee"), (-3, "cat|dog")])
    assert (known["accuracy"], known["f1"]) == (1, 1)
    assert (result["accuracy"], result["f1"], result["loss"]) == pytest.approx((6 / 7, 3 / 4, known["loss"]))
    assert "cat|dog (unseen)" in [found["truth"] for found in result["worst"]]
