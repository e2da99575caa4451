"""The page on which a dropped table is set up, by mouse and keyboard."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gradwire.app import api
from gradwire.app.editor.panels.table_page import grid
from gradwire.app.editor.state import table_setup
from gradwire.nodes.document import graph_text
from support.own_data import drop, write_calls, write_hours
from support.samples import write_columns, write_csv
from support.table_page import accept, cells, click_header, find, notices, open_table, read, reopen, roles, set_column

pytestmark = pytest.mark.slow


@pytest.fixture
def rentals():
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
    return write_columns("rentals.csv", columns)


def settings(user):
    return user.document.drawn_data_node.settings


def test_enter_builds_what_new_would_and_escape_leaves_the_graph_alone(spirals, rentals):
    user, before = spirals, spirals.graph
    page = open_table(user, rentals)
    assert page.size() == user.window.centralWidget().size() and not user.window.commands["train"].isEnabled()
    assert cells(page, 399)[0] == "2021-02-03" and page.plan.text().startswith("Predicts a number from 3 columns.")
    user.press("Escape")
    assert user.window.shows_graph and user.graph is before and not page.setup.survey.columns
    open_table(user, rentals)
    accept(user)
    assert graph_text(user.graph) == graph_text(api.new(data=rentals))


def test_decisions_are_gathered_by_column_and_one_click_overrules_each_for_good(user, rentals):
    page = open_table(user, rentals)
    assert list(notices(page)) == [("casual", "registered"), ("day",)]
    assert [roles(page)[name] for name in ("day", "casual", "count")] == ["time", "ignore", "target"]
    user.click(user.button("Split at random"))
    read(user)
    accept(user)
    assert settings(user)["ignore"] == ["casual", "registered"] and "time" not in settings(user)
    reopen(user)
    user.click(user.button("Keep them as inputs"))
    assert any("away" in text and "casual" in names for names, text in notices(read(user)).items())
    accept(user)
    user.click(user.window.data_panel.starter)
    user.wait(lambda: not user.document.background.busy_with("starter"))
    assert {"ignore", "time"}.isdisjoint(settings(user))


def test_choices_on_the_page_are_undone_and_redone(user, rentals):
    page = open_table(user, rentals)
    set_column(user, "casual", "role", "input")
    set_column(user, "stars", "type", "category")
    assert page.setup.survey.settings["ignore"] == ["registered"]
    for keys, role, kind in (
        ("Ctrl+Z", "input", "number"),
        ("Ctrl+Z", "ignore", "number"),
        ("Ctrl+Y", "input", "number"),
    ):
        user.press(keys)
        assert (roles(read(user))["casual"], page.setup.survey.columns[2].info.type) == (role, kind)


def test_several_columns_get_a_role_by_one_key(user):
    page = open_table(user, write_calls(rows=100))
    click_header(user, 1)
    click_header(user, 3, Qt.KeyboardModifier.ShiftModifier)
    user.press("Delete")
    user.press("Home")
    user.press("T")
    assert list(roles(read(user)).values()) == ["target", "ignore", "ignore", "ignore", "input", "input"]
    assert page.question.task.currentText() == "a number"


def test_a_change_of_roles_rewires_an_unedited_starter_in_one_undo_step(user, rentals):
    drop(user, rentals)
    user.document.configure(None, {"epochs": 3})
    before = graph_text(user.graph)
    page = reopen(user)
    user.choose(page.question.target, "stars")
    read(user)
    user.click(user.button("Predict classes"))
    accept(user)
    anew = api.new(data=rentals, settings={"target": "stars", "task": "classify"})
    assert settings(user) == anew.nodes["table_1"].settings and user.graph.training["epochs"] == 3
    assert "cross_entropy_1" in user.graph.nodes and user.document.analysis.errors == []
    user.press("Ctrl+Z")
    assert graph_text(user.graph) == before


def test_a_saved_starter_is_still_rewired_and_merely_looking_changes_nothing(user):
    user.open_graph(api.new(data=write_calls(rows=100)))
    reopen(user)
    accept(user)
    assert user.document.history.count() == 0
    mark = user.graph.nodes["dense_1"]
    reopen(user)
    set_column(user, "balance", "role", "ignore")
    accept(user)
    assert user.graph.nodes["dense_1"] == mark and settings(user)["ignore"] == ["balance"]
    reopen(user)
    set_column(user, "job", "type", "text")
    accept(user)
    assert "embedding_1" in user.graph.nodes and user.document.analysis.errors == []


def test_an_edited_network_is_replaced_only_on_request(user):
    drop(user, write_hours(days=35))
    user.document.configure("ensemble", {"ensemble_size": 7})
    assert reopen(user).accept.text() == "Apply to my network"
    set_column(user, "temp", "role", "ignore")
    accept(user)
    assert user.graph.nodes["ensemble"].settings["ensemble_size"] == 7 and "temp" in settings(user)["ignore"]
    user.click(reopen(user).question.forecast)
    page = read(user)
    (question,) = user.answering(lambda: user.press("Return"), "Cancel")
    assert "Replace it" in question and user.graph.nodes["ensemble"].settings["ensemble_size"] == 7
    user.enter(page.question.horizon, "6")
    assert "Forecasts 6 hours ahead" in read(user).plan.text()
    assert page.minimumSizeHint().width() < 800
    user.click(page.anew)
    assert user.document.drawn_data_node.type == "series" and settings(user)["horizon"] == 6
    user.press("Ctrl+Z")
    assert user.graph.nodes["ensemble"].settings["ensemble_size"] == 7


def test_an_ambiguous_column_holds_enter_back_until_its_fix_is_pressed(user):
    Path("odd.csv").write_text("a;b\n" + "1,500;x\n2,250;y\n" * 5)
    page = open_table(user, "odd.csv")
    user.press("Return")
    assert page.isVisible() and not page.accept.isEnabled()
    assert "decimal mark" in notices(page)["a",] and cells(page, 0) == ["1,500", "x"]
    user.click(user.button("Decimal: comma"))
    assert cells(read(user), 0) == ["1.5", "x"]
    accept(user)
    assert "cross_entropy_1" in user.graph.nodes


def test_a_file_that_cannot_be_read_shows_its_lines_and_the_settings_that_mend_it(user):
    page = open_table(user, write_calls(rows=50))
    user.click(page.reading.more)
    user.enter(page.reading.fields["first_line"], "900")
    assert read(user).setup.survey.error and cells(page, 0)[0].startswith('"age";"job"')
    assert page.reading.fields["separator"].isVisible() and list(notices(page)) == [()]
    user.click(user.button("Undo the last change"))
    assert not read(user).setup.survey.error and roles(page)["y"] == "target"


def test_the_window_answers_while_a_table_is_read_and_enter_waits_for_it(user, monkeypatch):
    go_on, survey = threading.Event(), table_setup.survey_table
    monkeypatch.setattr(table_setup, "survey_table", lambda choices: go_on.wait(60) and survey(choices))
    page = user.window.table_page
    user.drop_file(write_calls(rows=100))
    user.wait(page.isVisible)
    user.press("Return")
    assert page.progress.isVisible() and not user.graph.nodes
    go_on.set()
    user.wait(lambda: user.window.shows_graph)
    assert settings(user)["target"] == ["y"]


def test_the_encoding_the_separator_and_the_header_are_changed_in_place(user):
    rows = "".join(f"{size % 7};a|{city}\n" for size, city in enumerate(["Plzeň", "Brno"] * 15))
    Path("towns.csv").write_bytes(f"size;kind|town\n{rows}".encode("cp1250"))
    page = open_table(user, "towns.csv")
    fields = page.reading.fields
    assert not fields["sheet"].isVisible()
    user.choose(fields["encoding"].editor, "cp1250: Central European")
    user.choose(fields["separator"].editor, "bar")
    assert cells(read(user), 0) == ["0;a", "Plzeň"] and roles(page)["town"] == "target"
    user.choose(page.question.target, "size;kind")
    user.choose(fields["header_rows"].editor, "none")
    assert cells(read(user), 0) == ["size;kind", "town"] and not page.setup.survey.error


def test_another_table_of_the_file_has_a_target_of_its_own(user):
    flats = [{"size": number % 9, "price": number * 7 % 11} for number in range(40)]
    cars = [{"mass": number % 9, "speed": number * 7 % 11} for number in range(30)]
    Path("book.json").write_text(json.dumps({"Flats": flats, "Cars": cars}))
    page = open_table(user, "book.json")
    set_column(user, "size", "role", "target")
    user.choose(page.reading.fields["sheet"].editor, "Cars")
    assert roles(read(user)) == {"mass": "input", "speed": "target"}
    assert not page.reading.fields["separator"].isVisible()


def test_a_columns_format_and_codes_and_the_filter_change_the_rows(user):
    rows = [
        (f"2403{day:02}", "<b>x</b>" if day % 2 else "y", -1 if day == 1 else day % 5, day % 4) for day in range(1, 29)
    ]
    page = open_table(user, write_csv("log.csv", "when,kind,depth,level", rows))
    set_column(user, "when", "type", "date")
    user.enter(page.column.date_format, "%y%m%d")
    read(user)
    find(user, "depth")
    user.enter(page.column.missing, "-1,0")
    assert cells(read(user), 0)[:3] == ["2024-03-01", "<b>x</b>", "blank"]
    user.enter(page.reading.fields["filter"], "level in 1, 3; depth is not blank")
    assert page.isVisible() and read(user).setup.survey.lines.tolist() == list(range(4, 29, 2))
    accept(user)
    assert settings(user)["filter"] == ["level in 1, 3", "depth is not blank"]
    assert user.document.report_of("table_1").preview.rows == 13


def test_only_the_cells_in_view_are_turned_into_text(user, monkeypatch):
    random = np.random.default_rng(0)
    page = open_table(user, write_columns("wide.csv", {f"g{n}": random.normal(size=60).round(2) for n in range(300)}))
    asked, cell = set(), grid._cell
    monkeypatch.setattr(grid, "_cell", lambda column, row: asked.add((column.info.name, row)) or cell(column, row))
    find(user, "g250")
    page.grid.viewport().repaint()
    assert ("g250", 0) in asked and len(asked) < 1000 and len(page.findChildren(QWidget)) < 300


def test_a_target_in_a_late_column_is_brought_into_view(user):
    random = np.random.default_rng(0)
    columns = {f"x{place}": random.normal(size=80).round(2) for place in range(30)}
    page = open_table(user, write_columns("wide.csv", columns | {"outcome": random.choice(["yes", "no"], 80)}))
    header, room = page.grid.header, page.grid.viewport()
    user.wait(lambda: header.sectionViewportPosition(30) + header.sectionSize(30) == room.width())
    page.setup.set_role(["x3"], "target")
    read(user)
    assert header.sectionViewportPosition(3) == 0
