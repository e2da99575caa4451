"""Copies among the rows that `evaluate` scores: of each other, and of the training rows."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.cli.commands.models import evaluate_text
from support.samples import HEAD, chain, write_csv

QUICK = {"epochs": 2, "device": "numpy", "threads": 1}
RELEASED = Path(__file__).parents[2] / "released" / "format-1"


def rows_of(seed, levels):
    return np.column_stack([np.random.default_rng(seed).integers(0, levels, 100), np.arange(100) % 2]).tolist()


def widths(levels):
    """Give the width of the interval on a file, and on ten copies of it."""
    path = write_csv("train.csv", "size,label", rows_of(0, levels))
    api.train(chain(("table", {"path": path, "target": "label"}), HEAD), "m.gwmodel", **QUICK)
    for copies in (1, 10):
        path = write_csv("new.csv", "size,label", rows_of(1, levels) * copies)
        low, high = api.evaluate("m.gwmodel", path, device="numpy")["estimate"]["interval"]
        yield high - low


def test_copies_of_rows_do_not_narrow_the_interval():
    once, tenfold = widths(levels=10**6)
    assert tenfold == pytest.approx(once, rel=0.1)


def test_equal_rows_are_separate_observations_if_few_rows_are_possible():
    once, tenfold = widths(levels=4)
    assert tenfold < once / 2


def test_the_validation_rows_get_the_same_interval_from_evaluate_as_from_their_run():
    path = write_csv("train.csv", "size,label", rows_of(0, 10**6))
    run = api.train(chain(("table", {"path": path, "target": "label"}), HEAD), "m.gwmodel", **QUICK | {"epochs": 9})
    estimate = api.evaluate("m.gwmodel", path, device="numpy")["unlearned"]["estimate"]
    assert estimate["interval"] == pytest.approx(run["validation"]["estimate"]["interval"])


def test_a_score_that_counts_learned_rows_gets_no_verdict():
    path = write_csv("train.csv", "size,label", rows_of(0, 10**6))
    api.train(chain(("table", {"path": path, "target": "label"}), HEAD), "m.gwmodel", **QUICK)
    text = evaluate_text(result := api.evaluate("m.gwmodel", path, device="numpy"))
    assert result["estimate"]["verdict"] is None and result["unlearned"]["estimate"]["verdict"]
    (headline,) = (line for line in text.splitlines() if "the baseline" in line)
    assert "new to the model, accuracy is" in headline and "on 20 rows" in headline and "With the 80 rows" in headline


def test_the_training_rows_of_a_model_of_format_1_are_recovered():
    found = api.evaluate(shutil.copy(RELEASED / "penguins.gwmodel", "."), "sample:penguins", device="numpy")
    assert 0 < found["learned"] < found["rows"]
    assert found["unlearned"]["estimate"]["rows"] == found["rows"] - found["learned"]


def test_learned_is_unknown_for_a_model_of_format_1_whose_data_is_gone():
    model = shutil.copy(RELEASED / "text.gwmodel", ".")
    assert api.evaluate(model, RELEASED / "reviews.csv", device="numpy")["learned"] is None
