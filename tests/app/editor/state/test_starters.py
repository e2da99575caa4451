"""Starters and templates that are fitted to the user's data in the window."""

import threading
from datetime import datetime, timedelta

import numpy as np

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of
from gradwire.app.editor.state import starters
from gradwire.nodes.document import graph_text
from support.own_data import await_starter, drop, write_calls, write_hours
from support.samples import write_csv, write_photos, write_reviews, write_shapes
from support.table_page import accept, open_table


def offered(user):
    return {action.text().split()[0]: action for action in user.window.data_panel.templates.actions()}


def test_the_templates_on_offer_suit_the_data(user):
    for data, names in (
        (write_calls(rows=100), {"penguins", "glu-tabular"}),
        (write_reviews(rows=60), {"lstm", "text-cnn", "text-transfer", "transformer"}),
        (write_shapes(count=10), {"unet"}),
    ):
        drop(user, data)
        assert set(offered(user)) == names
    assert offered(user)["unet"].text().endswith("A U-Net of three levels")


def test_a_template_comes_with_its_blocks_and_recipe_in_one_undo_step(user):
    drop(user, write_photos())
    user.document.configure(None, {"seed": 7, "patience": 3})
    before = copy_of(user.graph)
    offered(user)["resnet"].trigger()
    await_starter(user)
    expected = api.new(template="resnet", data="photos")
    expected.training["seed"] = 7
    assert graph_text(user.graph) == graph_text(expected) and user.document.analysis.errors == []
    user.press("Ctrl+Z")
    assert graph_text(user.graph) == graph_text(before)


def test_a_role_that_is_chosen_while_the_network_is_made_anew_is_kept(user, monkeypatch):
    drop(user, write_calls(rows=100))
    go_on, make = threading.Event(), starters.make_starter
    monkeypatch.setattr(starters, "make_starter", lambda **given: go_on.wait(60) and make(**given))
    user.document.configure("table_1", {"target": ["age"]})
    user.click(user.window.data_panel.starter)
    user.document.configure("table_1", {"ignore": ["duration"]})
    go_on.set()
    await_starter(user)
    assert "squared_error_1" in user.graph.nodes and "duration" in user.graph.nodes["table_1"].settings["ignore"]
    assert user.graph.description == "Predicts age from bank.csv."


def test_a_length_that_is_left_to_the_data_is_shown_and_can_be_set(user):
    user.click(open_table(user, write_hours(days=35)).question.forecast)
    accept(user)
    horizon = user.window.data_panel.windows.fields["horizon"]
    assert (horizon.editor.text(), horizon.editor.placeholderText()) == ("", "auto: 24")
    user.enter(horizon, "6")
    user.settle()
    assert horizon.editor.text() == "6" and user.document.report_of("series_1").schema.timeline.horizon == 6


def drop_series(user, hours):
    times = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in hours]
    loads = 500 + 100 * np.sin(np.array(hours) / 24 * 2 * np.pi)
    drop(user, write_csv("load.csv", "time,load", zip(times, loads.round(1), strict=True)))
    return user.graph.nodes[user.document.data_node].type


def test_a_time_and_a_number_start_as_a_forecast_without_problems(user):
    assert drop_series(user, list(range(400))) == "series"
    assert not user.document.analysis.problems
    rows = user.window.views.rows.table.model()
    assert [rows.index(row, 0).data() for row in (0, 1)] == ["2024-01-01 00:00:00", "2024-01-01 01:00:00"]


def test_times_that_repeat_stay_a_table(user):
    assert drop_series(user, list(range(100)) * 3) == "table"
