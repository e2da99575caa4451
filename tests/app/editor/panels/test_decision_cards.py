"""The Data tab shows what a starter network decided, and one click overrules it."""

import numpy as np
import pytest

from support.own_data import await_starter, drop
from support.samples import write_columns


@pytest.fixture
def rentals(user):
    random = np.random.default_rng(0)
    warmth = random.normal(size=400).round(2)
    casual, registered = random.poisson(np.exp(2 + warmth / 2)), random.poisson(np.linspace(20, 90, 400))
    columns = {
        "day": np.datetime64("2020-01-01") + np.arange(400),
        "warmth": warmth,
        "stars": random.integers(1, 6, 400),
        "casual": casual,
        "registered": registered,
        "count": casual + registered,
    }
    drop(user, write_columns("rentals.csv", columns))


def settings(user):
    return user.graph.nodes["table_1"].settings


def test_one_click_brings_a_leak_back_for_good(user, rentals):
    assert (settings(user)["ignore"], settings(user)["time"]) == (["casual", "registered"], "day")
    user.click(user.button("Split at random"))
    user.settle()
    user.click(user.button("Keep them as inputs"))
    user.settle()
    assert {"ignore", "time"}.isdisjoint(settings(user))
    user.press("Ctrl+Z")
    user.settle()
    user.click(user.button("Keep them as inputs"))
    user.settle()
    user.click(user.window.data_panel.starter)
    await_starter(user)
    assert {"ignore", "time"}.isdisjoint(settings(user))
    assert any("away" in problem.message for problem in user.document.analysis.problems)


def test_a_column_whose_role_is_set_to_input_is_kept(user, rentals):
    user.choose(user.window.data_panel.columns.roles["casual"], "input")
    user.settle()
    user.click(user.window.data_panel.starter)
    await_starter(user)
    assert (settings(user)["ignore"], settings(user)["keep"]) == (["registered"], ["casual"])


def test_another_target_is_decided_anew(user, rentals):
    user.choose(user.window.data_panel.columns.roles["stars"], "target")
    await_starter(user)
    assert {"ignore", "time"}.isdisjoint(settings(user)) and "squared_error_1" in user.graph.nodes
    user.click(user.button("Predict classes"))
    await_starter(user)
    assert "cross_entropy_1" in user.graph.nodes and user.document.analysis.errors == []
