"""What `new` decides from a table's values: leaks, the split, the target's type, and uneven classes."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.starters.new_graph import make_starter
from gradwire.app.cli.commands import app
from gradwire.nodes.document import configure
from support.samples import write_columns, write_rare, written

ROWS = 1000
DAYS = np.datetime64("2015-01-01") + np.arange(ROWS)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def settings_for(columns, **options):
    """The data node's settings in the starter for a table whose last column is the target."""
    graph = api.new(data=write_columns("t.csv", columns), settings={"target": list(columns)[-1]}, **options)
    return graph.nodes["table_1"].settings


def blank_unless(filled, values):
    return np.where(filled, np.asarray(values).astype(str), "")


def amounts(random):
    """An honest input, and a target that depends on it."""
    x = random.normal(size=ROWS).round(3)
    return x, np.exp(5 + x / 2 + random.normal(0, 0.5, ROWS)).round(2)


def classes(random):
    x = random.normal(size=ROWS).round(3)
    return x, np.where(x + random.normal(size=ROWS) > 0.4, "yes", "no")


def with_typos(values):
    return np.concatenate([[99999999, 0, -5], values[3:]])


LEAKS_OF_AMOUNTS = {
    "logarithm": lambda y: np.log(y).round(4),
    "rank": lambda y: np.argsort(np.argsort(-y)),
    "another currency": lambda y: (y * 1.13).round(2),
    "rounded": lambda y: y.round(),
    "with typos": lambda y: with_typos(np.sqrt(y).round(3)),
    "bands": lambda y: np.array(["low", "mid", "high"])[np.digitize(y, [100, 250])],
}
LEAKS_OF_CLASSES = {
    "other labels": lambda yes, random: np.where(yes, "won", "lost"),
    "numbered": lambda yes, random: np.where(yes, 7, 2),
    "finer labels": lambda yes, random: np.char.add(np.where(yes, "a", "b"), random.choice(list("xyz"), ROWS)),
    "zero or not": lambda yes, random: yes * random.uniform(20, 90, ROWS).round(2),
    "marks": lambda yes, random: (random.uniform(0, 49.9, ROWS) + 50 * yes).round(1),
    "blank date": lambda yes, random: blank_unless(yes, DAYS),
    "blank for the rare": lambda yes, random: blank_unless(~yes, random.normal(size=ROWS).round(2)),
}


@pytest.mark.parametrize("kind", LEAKS_OF_AMOUNTS)
def test_a_function_of_a_numeric_target_is_left_out(kind, random):
    x, y = amounts(random)
    assert settings_for({"x": x, "other": LEAKS_OF_AMOUNTS[kind](y), "y": y})["ignore"] == ["other"]


@pytest.mark.parametrize("kind", LEAKS_OF_CLASSES)
def test_a_column_that_gives_the_class_away_is_left_out(kind, random):
    x, y = classes(random)
    assert settings_for({"x": x, "other": LEAKS_OF_CLASSES[kind](y == "yes", random), "y": y})["ignore"] == ["other"]


def parts_and_total(random):
    x = random.normal(size=ROWS).round(3)
    casual, registered = random.poisson(np.exp(2 + x / 2)), random.poisson(np.exp(4 + x / 2))
    return {"x": x, "casual": casual, "registered": registered, "count": casual + registered}


def test_the_parts_of_a_sum_are_left_out_even_with_typos_or_blanks_for_zero(random):
    columns = parts_and_total(random)
    assert settings_for(columns)["ignore"] == ["casual", "registered"]
    assert settings_for(columns | {"casual": with_typos(columns["casual"])})["ignore"] == ["casual", "registered"]
    extra = random.integers(1, 40, ROWS) * (random.random(ROWS) < 0.3)
    columns |= {"casual": blank_unless(extra > 0, extra), "count": columns["registered"] + extra}
    assert settings_for(columns)["ignore"] == ["casual", "registered"]


def test_lifeboats_and_bodies_are_left_out_and_cabins_stay(random):
    """With the counts of the Titanic's list: 23 survivors have no boat, and 9 who died have one."""
    place = np.arange(1309)
    survived = place < 500
    boats = random.choice([*map(str, range(1, 17)), "A", "C", "D"], 1309)
    columns = {
        "sex": np.where(random.random(1309) < np.where(survived, 0.68, 0.16), "female", "male"),
        "cabin": blank_unless(random.random(1309) < np.where(survived, 0.39, 0.13), random.choice(list("BCE"), 1309)),
        "boat": blank_unless((place >= 23) & (place < 509), boats),
        "body": blank_unless(place >= 1309 - 121, random.integers(1, 329, 1309)),
        "survived": survived.astype(int),
    }
    assert settings_for(columns)["ignore"] == ["boat", "body"]


def test_strong_predictors_stay(random):
    x, y = classes(random)
    yes = y == "yes"
    odour = np.where(yes ^ (random.random(ROWS) < 0.015), "foul", "none")
    petal = (random.normal(0, 0.3, ROWS) + 3 * yes).round(1)
    assert "ignore" not in settings_for({"x": x, "odour": odour, "petal": petal, "y": y})
    x, y = amounts(random)
    assert "ignore" not in settings_for({"x": x, "estimate": (y * random.normal(1, 0.03, ROWS)).round(2), "y": y})
    plan = random.integers(1, 4, ROWS)
    columns = {"plan": np.char.add("p", plan.astype(str)), "x": x, "y": (100 * plan + 8 * x).round(2)}
    assert "ignore" not in settings_for(columns)


def test_a_measurement_that_separates_a_small_table_stays(random):
    x = np.linspace(-2, 2, 100).round(2)
    assert "ignore" not in settings_for({"x": x, "z": x + random.normal(size=100), "y": np.where(x > 0, "a", "b")})


def test_copies_of_rows_do_not_look_like_a_leak(random):
    x, y = amounts(random)
    columns = {"x": x, "z": random.normal(size=ROWS).round(4), "y": y}
    assert "ignore" not in settings_for({name: np.tile(values[:200], 5) for name, values in columns.items()})


@pytest.mark.parametrize("kind", ["sum", "sign", "label", "blank", "cube"])
def test_a_column_stays_if_nothing_else_predicts_the_target(kind, random):
    a, b, noise = random.normal(size=(3, ROWS)).round(3)
    letter = random.choice(list("bcd"), ROWS)
    columns = {
        "sum": {"a": a, "b": b, "y": (a + b).round(3)},
        "sign": {"a": a, "y": np.where(a > 0, "up", "down")},
        "label": {"c": letter, "y": np.char.add("K", letter)},
        "blank": {"a": blank_unless(b > -0.5, a), "y": np.where(b > -0.5, "paid", "default")},
        "cube": {"a": a, "y": a**3},
    }[kind]
    notes = [" ".join(random.choice(["so", "very", "now", "ok", "an", "the"], 9)) for _ in range(ROWS)]
    starter = make_starter(data=write_columns("t.csv", {"noise": noise, "notes": notes} | columns))
    assert "ignore" not in starter.graph.nodes["table_1"].settings
    assert [decision.kind for decision in starter.decisions] == ["needed"]
    assert not any("away" in problem["message"] for problem in api.check(starter.graph)["problems"])


def test_a_column_named_after_the_target_goes_unless_it_is_the_only_one(random):
    y = amounts(random)[1]
    columns = {"log_y": np.log(y).round(4), "y": y}
    assert settings_for({"noise": random.normal(size=ROWS).round(2)} | columns)["ignore"] == ["log_y"]
    assert "ignore" not in settings_for(columns)


def test_a_text_that_predicts_the_target_lets_a_leak_go(random):
    y = classes(random)[1]
    filler = (" ".join(random.choice(["so", "very", "now", "ok", "an", "the"], 8)) for _ in y)
    texts = [f"{'fine' if label == 'yes' else 'poor'} {words}" for label, words in zip(y, filler, strict=True)]
    settings = settings_for({"review": texts, "flag": (y == "yes").astype(int), "y": y})
    assert settings["ignore"] == ["flag"] and settings["features"] is False


def test_the_command_says_what_it_left_out_and_keep_brings_it_back(random):
    write_columns("t.csv", parts_and_total(random))

    def new(*options):
        command = ["new", "g.gradwire", "--data", "t.csv", "--overwrite", "--json", *options]
        return json.loads(CliRunner().invoke(app, command).stdout)

    result = new()
    assert result["ignore"] == ["casual", "registered"]
    notice = result["notices"][0]
    assert 'give the target "count" away' in notice and "--keep casual --keep registered" in notice
    assert new("--keep", "Casual")["ignore"] == ["registered"]
    result = new("--keep", "casual", "--keep", "registered")
    assert result["ignore"] == [] and "ignore columns that will be unknown" in result["notices"][0]


def test_python_logs_the_decisions_and_refuses_a_wrong_keep(random, caplog):
    columns = parts_and_total(random)
    settings_for(columns)
    assert "They are left out." in caplog.text
    with pytest.raises(api.GradwireError, match='no column "casul"'):
        settings_for(columns, keep=["casul"])
    with pytest.raises(api.GradwireError, match="both kept and ignored"):
        api.new(data="t.csv", settings={"ignore": "casual"}, keep="casual")


def visits(random, name, label=lambda number: f"P{number}"):
    """Ten near copies of each of 100 patients, whose classes are coin flips."""
    patient = np.repeat(np.arange(100), 10)
    measured = (random.normal(size=(100, 5))[patient] + random.normal(0, 0.1, (ROWS, 5))).round(3)
    columns = {name: [label(number) for number in patient]} | {f"x{i}": measured[:, i] for i in range(5)}
    return columns | {"y": random.choice(["a", "b"], 100)[patient]}


@pytest.mark.parametrize(("name", "label"), [("patient_id", str), ("subject", str), ("who", "P{}".format)])
def test_an_id_that_repeats_is_the_group_and_no_input(name, label, random):
    settings = settings_for(visits(random, name, label))
    assert (settings["group"], settings["ignore"]) == (name, [name])
    assert {"group", "ignore"}.isdisjoint(settings_for(visits(random, name, label), keep=[name]))


def test_coin_flips_by_patient_score_no_better_than_chance(random):
    graph = api.new(data=write_columns("t.csv", visits(random, "patient_id")))
    assert api.train(graph, epochs=30)["validation"]["accuracy"] < 0.8


def test_an_ordinary_category_with_many_values_stays_an_input(random):
    shop = np.repeat(np.arange(100), 10)
    y = (10 * random.normal(size=100)[shop] + random.normal(size=ROWS)).round(2)
    for name in ("shop", "category_id"):
        columns = {name: np.char.add("s", shop.astype(str)), "x": random.normal(size=ROWS).round(2), "y": y}
        assert {"group", "ignore"}.isdisjoint(settings_for(columns))


def test_ids_stay_where_there_is_nothing_else(random):
    columns = {"user_id": random.integers(0, 50, ROWS), "item_id": random.integers(0, 50, ROWS)}
    assert {"group", "ignore"}.isdisjoint(settings_for(columns | {"y": random.normal(size=ROWS).round(2)}))


def test_dated_rows_are_split_by_time_only_if_they_drift(random):
    x, noise = random.normal(size=(2, ROWS)).round(2)
    walk = {"day": DAYS, "x": x, "y": noise.cumsum().round(2)}
    assert settings_for(walk)["time"] == "day"
    assert "time" not in settings_for(walk, keep=["day"])
    assert "time" not in settings_for({"born": DAYS, "x": x, "y": walk["y"]})
    assert "time" not in settings_for({"day": DAYS, "x": x, "y": (x + noise).round(2)})
    weekly = np.sin(np.arange(ROWS) * 2 * np.pi / 7) + noise / 5
    assert "time" not in settings_for({"day": DAYS, "x": x, "y": weekly.round(2)})
    turning = x * np.linspace(-2, 2, ROWS) + noise / 2
    assert settings_for({"day": DAYS, "x": x, "y": np.where(turning > 0, "a", "b")})["time"] == "day"


@pytest.mark.parametrize(
    ("name", "staggered", "split"),
    [("store_id", False, {"time"}), ("patient_id", False, {"group"}), ("patient_id", True, {"group", "time"})],
)
def test_ids_and_drift_together_give_a_split_that_works(name, staggered, split, random):
    member, step = np.divmod(np.arange(ROWS), 40)
    day = step + 30 * member * staggered
    columns = {name: member, "day": DAYS[day], "x": random.normal(size=ROWS).round(2)}
    settings = settings_for(columns | {"y": (day / day.std() + random.normal(size=ROWS)).round(2)})
    assert settings.keys() & {"group", "time"} == split


def target_is_number(columns, **settings):
    graph = api.new(data=write_columns("t.csv", columns), settings={"target": list(columns)[-1]} | settings)
    return "squared_error_1" in graph.nodes


def test_ordered_numbers_are_a_numeric_target_and_codes_are_classes(random):
    level = random.integers(0, 5, ROWS)
    noise = random.normal(size=(4, ROWS))
    ordered = {f"x{i}": (level + noise[i]).round(2) for i in range(4)}
    unordered = {f"x{i}": (3 * (level == i) + noise[i]).round(2) for i in range(4)}
    assert target_is_number(ordered | {"y": level + 1})
    assert target_is_number(ordered | {"y": level * 1000})
    assert target_is_number(unordered | {"stars": level + 1})
    assert not target_is_number(unordered | {"y": level})
    assert not target_is_number(unordered | {"y": np.array([1, 2, 3, 5, 6])[level]})
    assert not target_is_number(ordered | {"Cover_Type": level + 1})
    assert not target_is_number(ordered | {"y": level // 2})
    assert not target_is_number(ordered | {"stars": level + 1}, task="classify")
    assert target_is_number(unordered | {"y": level}, task="regress")


def test_a_rare_class_keeps_its_true_probability_and_is_still_found(random):
    x = random.normal(size=4000).round(3)
    y = np.where(random.random(4000) < 1 / (1 + np.exp(3.3 - x)), "yes", "no")
    graph = api.new(data=write_columns("t.csv", {"x": x, "y": y}))
    result = api.train(graph, "m.gwmodel", epochs=8)
    api.predict("m.gwmodel", "t.csv", "p.csv")
    probability = np.mean([float(row["probability_yes"]) for row in written("p.csv")])
    assert probability == pytest.approx(np.mean(y == "yes"), abs=0.025)
    assert result["decision"]["threshold"] < 0.2
    assert api.evaluate("m.gwmodel", "t.csv")["balanced_accuracy"] > 0.62


def test_a_threshold_that_the_user_sets_replaces_the_chosen_one():
    graph = api.new(data=write_rare())
    assert api.train(graph, epochs=1, settings={"cross_entropy_1.threshold": 0.4})["decision"]["threshold"] == 0.4
    graph.apply(configure(graph, "cross_entropy_1", {"threshold": 0.3}))
    assert api.train(graph, epochs=1)["decision"]["threshold"] == 0.3


def test_a_template_gets_no_class_weights(random):
    y = random.choice(["a", "b", "c"], ROWS, p=[0.8, 0.15, 0.05])
    graph = api.new(template="penguins", data=write_columns("t.csv", {"x": random.normal(size=ROWS), "y": y}))
    assert graph.nodes["cross_entropy_1"].settings == {}


def test_the_template_dlinear_is_fitted_to_several_targets(random):
    columns = {"day": DAYS, "a": random.normal(size=ROWS), "b": random.normal(size=ROWS)}
    settings = {"target": ["a", "b"], "task": "forecast"}
    graph = api.new(template="dlinear", data=write_columns("t.csv", columns), settings=settings)
    assert graph.nodes["targets"].settings["stop"] == 2


def test_a_time_of_day_does_not_split_the_rows():
    hours = np.arange(480) % 24
    heat = np.sin(hours / 4) + np.random.default_rng(0).normal(0, 0.3, 480)
    columns = {"clock": [f"{hour:02}:00" for hour in hours], "heat": heat.round(2)}
    starter = make_starter(data=write_columns("day.csv", columns), settings={"target": "heat"})
    assert starter.decisions == []
