"""Undoing a live edit of the data brings back the validation rows and the weights."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of, set_settings
from support.changing_data import Table, Text, Trained, write_rows
from support.exports import public_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Live:
    def __init__(self, kind=Table, rows=None):
        self.data = kind(np.random.default_rng(0))
        self.rows = rows or self.data.rows(100)
        graph = self.data.graph(self.data.write("d", self.rows))
        self.run = Trained(graph, 1).run
        set_settings(graph, {"training.epochs": 50})
        self.graph = graph

    def edit(self, steps=1, **settings):
        """Give the first graph these data settings. Returns the number of validation rows."""
        set_settings(graph := copy_of(self.graph), {f"data.{name}": value for name, value in settings.items()})
        self.run.edit(graph)
        if steps:
            self.run.advance(steps)
        return len(self.run.setup.data.validation)

    def predictions(self):
        (values,) = public_model(self.run.model(best=False)).predict("d.csv", device="numpy").values()
        return values


def test_a_larger_share_and_its_undoing_cost_no_validation_row():
    live = Live()
    assert [live.edit(validation=share) for share in (0.5, 0.2, 0.5, 0.2, 0.1)] == [20, 20, 20, 20, 10]


def test_folds_and_their_undoing_cost_no_validation_row():
    live = Live()
    assert [live.edit(folds=5), live.edit()] == [20, 20]


def test_validation_rows_stay_so_while_they_are_out_of_the_data():
    live = Live()
    more = live.data.write("more", live.rows + live.data.rows(100))
    assert [live.edit(path=more), live.edit(), live.edit(path=more)] == [40, 20, 40]


def test_rows_are_not_learned_while_no_step_is_taken():
    live = Live()
    assert [live.edit(0, validation=0.1), live.edit(0), live.edit()] == [10, 20, 20]
    assert api.replay(live.run.close()["run"])["identical"]


@pytest.mark.parametrize("change", ["ignore", "target", "file", "vocabulary"])
def test_undoing_brings_the_weights_back(change):
    live = Live(Text if change == "vocabulary" else Table)
    other = [{"a": place, "b": place % 7, "y": f"k{place % 3}"} for place in range(50)]
    settings = {
        "ignore": {"ignore": ["x3", "colour"]},
        "target": {"target": "colour"},
        "file": {"path": write_rows("other.csv", other)},
        "vocabulary": {"vocabulary": 10},
    }[change]
    before = live.predictions()
    live.edit(0, **settings)
    live.edit(0)
    np.testing.assert_allclose(live.predictions(), before, atol=1e-6)
    live.edit(**settings)
    live.edit()
    assert api.replay(live.run.close()["run"])["identical"]


def test_a_column_that_is_back_tells_new_rows_from_learned_ones():
    rows = [{"u": place / 7, "v": place, "y": f"k{place % 2}"} for place in range(100)]
    live = Live(rows=rows)
    live.edit(ignore=["u"])
    live.edit()
    others = write_rows("others.csv", [row | {"u": -row["u"] - 1} for row in rows])
    assert api.evaluate(public_model(live.run.model(best=False)), others, device="numpy")["learned"] == 0
