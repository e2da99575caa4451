"""The ensemble that a table starts with, on the canvas and in the views."""

import pytest

from gradwire.app import api
from gradwire.app.editor.panels.sweep_marks import suggestion, variable_settings
from support.own_data import write_calls

pytestmark = pytest.mark.slow


@pytest.fixture
def starter(user):
    user.open_graph(api.new(data=write_calls(rows=500), settings={"target": "y"}))
    return user


def test_the_card_offers_the_number_of_members(starter):
    starter.click(starter.card_setting("ensemble"))
    starter.click_choice("4")
    assert starter.graph.nodes["ensemble"].settings == {"ensemble_size": 4}
    assert starter.document.analysis.problems == []


def test_a_sweep_offers_the_settings_within_from_outside(starter):
    assert "ensemble/dense_1.units" in variable_settings(starter.document)
    assert suggestion(starter.document, "ensemble/dropout_1.rate") == "0.05, 0.1, 0.2"


def test_the_gradients_of_a_members_layers_are_shown_outside_and_inside(starter):
    starter.document.configure(None, {"epochs": 1})
    starter.document.configure("ensemble", {"ensemble_size": 2})
    starter.train()
    views = starter.window.views
    starter.open_tab(views.right, "Gradients")
    starter.wait(lambda: views.gradients.sizes.picture)
    outside = views.gradients.sizes.picture
    assert outside.names[-1] == "ensemble/1/dense_3" and outside.values[-1] == 1 and outside.values.min() > 0
    starter.double_click(starter.node("ensemble"))
    starter.click(starter.button("Member 1 of 2"))
    starter.wait(lambda: views.gradients.sizes.subject == "ensemble/2/")
    inside = views.gradients.sizes.picture
    assert inside.names == tuple(name.removeprefix("ensemble/1/") for name in outside.names)
    assert inside.values[-1] == 1 and inside.values[0] != outside.values[0]
