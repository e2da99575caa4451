"""Which column a new graph predicts when it is not told, and how it says so."""

import json
import logging
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.starters.new_graph import make_starter
from gradwire.app.authoring.table_setup.choices import TableChoices
from gradwire.app.authoring.table_setup.survey import survey_table
from gradwire.app.cli.commands import app
from support.samples import write_csv, write_image

ROWS = 60
RANDOM = np.random.default_rng(0)
SORTS = {
    "f": lambda: RANDOM.normal(size=ROWS).round(3),
    "w": lambda: RANDOM.integers(0, 200, ROWS),
    "k": lambda: RANDOM.integers(1, 4, ROWS),
    "c": lambda: RANDOM.choice(["red", "blue"], ROWS),
    "n": lambda: [f"model {number * 7}x" for number in range(ROWS)],
    "1": lambda: [1] * ROWS,
    "b": lambda: ["late", "broken", *[""] * 8] * (ROWS // 10),
}


def write(header, sorts):
    """Each letter of `sorts` makes a column. Without a header, the first row takes its place."""
    rows = list(zip(*(SORTS[sort]() for sort in sorts), strict=True))
    return write_csv("a.csv", header or ",".join(map(str, rows.pop())), rows)


@pytest.mark.parametrize(
    ("header", "sorts", "target"),
    [
        ("x,y,label", "ffc", "label"),
        ("x,y,colour", "ffc", "colour"),
        ("x,y", "ff", "y"),
        ("y,depth,width", "fff", "y"),
        ("carat,price,x,y,z", "fwfff", "price"),
        ("Survived,class,fare,port", "ckfc", "Survived"),
        ("site,Species,Bill (mm),sex,year", "ccfck", "Species"),
        ("income,age,bought", "fwc", "bought"),
        ("depth,height,lat,lon", "ffff", "height"),
        ("depth,height,version", "ff1", "height"),
        ("depth,height,trouble", "ffb", "height"),
        ("digit,p1,p2,p3,p4", "kwwww", "digit"),
        ("", "kffff", "c1"),
        ("", "ffffk", "c5"),
        ("", "kfffw", "c5"),
        ("", "fkfwkn", "c1"),
    ],
)
def test_the_target_is_guessed_from_names_places_and_values(header, sorts, target):
    starter = make_starter(data=write(header, sorts))
    assert starter.graph.nodes["table_1"].settings["target"] == [target] == starter.likely_targets[:1]


def test_a_kept_column_is_not_the_target():
    assert make_starter(data=write("a,b,c", "fff"), keep="c").likely_targets == ["b", "a"]


def test_a_guess_is_stated_with_the_other_candidates(caplog):
    command = ["new", "g.gradwire", "--overwrite", "--data", str(write("x,y,label", "ffc"))]
    assert "Target: label.\nThe target is a guess. Other candidates: x, y." in CliRunner().invoke(app, command).stdout
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["other_targets"] == ["x", "y"]
    assert "guess" not in CliRunner().invoke(app, [*command, "--target", "y"]).output
    with caplog.at_level(logging.WARNING):
        api.new(data="a.csv")
    assert 'The target "label" is a guess. The other candidates are "x", "y".' in caplog.text


@pytest.mark.parametrize(
    ("header", "targets"), [("oak,elm,ash", ["oak", "elm", "ash"]), ("indoors,flash,label", ["label"])]
)
def test_an_images_columns_of_0_and_1_are_its_labels_together_unless_one_is_named_so(header, targets):
    rows = [(f"{row}.png", *(int(row % 3 == place) for place in range(3))) for row in range(12)]
    for name, *_ in rows:
        write_image(name, RANDOM.integers(0, 255, (8, 8), np.uint8))
    settings = api.new(data=write_csv("a.csv", f"file,{header}", rows)).nodes["table_1"].settings
    assert settings["target"] == targets and (settings.get("task") == "multilabel") == (len(targets) > 1)


@pytest.mark.parametrize(
    ("times", "is_offered"),
    [(["06.00", "12.30", "18.00"], False), (["6 Uhr", "12 Uhr", "18 Uhr"], False), (["09.58", "10.21", "11.03"], True)],
)
def test_a_time_of_day_is_no_likely_target_and_a_duration_is(times, is_offered):
    path = write_csv("a.csv", "ozone,heat,Zeit", zip(SORTS["f"]()[:30], SORTS["f"]()[:30], times * 10, strict=True))
    survey = survey_table(TableChoices({"path": str(Path(path).absolute())}))
    assert "heat" in survey.likely_targets and ("Zeit" in survey.likely_targets) == is_offered
