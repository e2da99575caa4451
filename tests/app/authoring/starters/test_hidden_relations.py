"""What `new` finds without help from a column's name: ids, placeholders, timestamps, and copies of rows."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.starters.new_graph import make_starter
from gradwire.app.cli.commands.graphs import decision_text
from support.samples import write_columns

ROWS, PEOPLE = 900, 150
DAYS = np.datetime64("2021-01-01") + np.arange(ROWS)
SECONDS = DAYS.astype("datetime64[s]").astype(np.int64)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def starter_for(columns, **settings):
    return make_starter(data=write_columns("t.csv", columns), settings={"target": "y"} | settings)


def decided(columns, **settings):
    return [(decision.kind, *decision.columns) for decision in starter_for(columns, **settings).decisions]


def noise(random, rows=ROWS):
    return {"amount": random.normal(50, 9, rows).round(2), "items": random.poisson(4, rows)}


@pytest.mark.parametrize("label", ["u{}@example.org", "{}"])
@pytest.mark.parametrize("target", ["classes", "some mislabelled", "amounts"])
def test_a_column_that_fixes_the_target_is_the_group_under_any_name(label, target, random):
    person = random.integers(0, PEOPLE, ROWS)
    yes = (random.random(PEOPLE) < 0.5)[person]
    y = {
        "classes": np.where(yes, "a", "b"),
        "some mislabelled": np.where(yes ^ (random.random(ROWS) < 0.03), "a", "b"),
        "amounts": random.normal(size=PEOPLE).round(3)[person],
    }[target]
    columns = {"Kunde": [label.format(1000 + 7 * number) for number in person]} | noise(random) | {"y": y}
    assert decided(columns) == [("group", "Kunde")]
    of_person = {"age": random.integers(18, 80, PEOPLE)[person], "income": random.integers(9000, 90000, PEOPLE)[person]}
    assert decided(columns | of_person) == [("group", "Kunde")]


def test_whole_numbers_that_the_target_follows_stay_inputs(random):
    age = random.integers(18, 80, ROWS)
    for yes in (age > 50, (age > 30) & (age < 60), age % 2 == 0):
        assert "group" not in dict(decided(noise(random) | {"age": age, "y": np.where(yes, "a", "b")}))


def test_a_shop_with_a_noisy_target_stays_an_input(random):
    shop = np.repeat(np.arange(60), 40)
    y = (10 * random.normal(size=60)[shop] + random.normal(size=len(shop))).round(2)
    for values in (shop, np.char.add("s", shop.astype(str))):
        assert decided({"shop": values, "y": y} | noise(random, len(shop))) == []


def test_a_rare_class_does_not_make_a_category_an_id(random):
    town = np.char.add("t", random.integers(0, PEOPLE, ROWS).astype(str))
    assert decided(noise(random) | {"town": town, "y": np.where(random.random(ROWS) < 0.02, "a", "b")}) == []


def churn(random):
    x = random.normal(size=ROWS).round(3)
    left = x + random.normal(size=ROWS) > 0.4
    return left, {"x": x, "y": np.where(left, "yes", "no")}


@pytest.mark.parametrize("placeholder", ["2099-12-31", "9999-12-31", "1900-01-01", "1970-01-01", "-1", "999"])
def test_a_placeholder_gives_the_target_away_as_a_blank_does(placeholder, random):
    left, columns = churn(random)
    real = random.permutation(DAYS) if len(placeholder) == 10 else random.integers(1, 900, ROWS)
    recorded = left ^ (random.random(ROWS) < 0.02)
    end = np.where(recorded, real.astype(str), placeholder)
    assert decided(columns | {"end": end}) == [("leak", "end")]
    assert decided(columns | {"end": random.permutation(end)}) == []


def test_an_amount_that_is_often_zero_has_no_placeholder(random):
    left, columns = churn(random)
    spent = (left ^ (random.random(ROWS) < 0.02)) * random.exponential(20, ROWS).round(2)
    assert decided(columns | {"spent": spent}) == []


def walk(random):
    return {"x": random.normal(size=ROWS).round(2), "y": random.normal(size=ROWS).cumsum().round(2)}


@pytest.mark.parametrize(("name", "scale"), [("created_at", 1), ("ts", 1000), ("Zeitpunkt", 1)])
def test_unix_times_date_the_rows(name, scale, random):
    assert decided({name: SECONDS * scale} | walk(random)) == [("time", name)]
    assert decided({name: SECONDS * scale} | churn(random)[1]) == []


def test_large_numbers_in_no_order_are_a_time_only_by_their_name(random):
    order = random.permutation(ROWS)
    columns = {name: values[order] for name, values in walk(random).items()}
    assert decided({"revenue": SECONDS[order]} | columns) == []
    assert decided({"created_at": SECONDS[order]} | columns) == [("time", "created_at")]


def calendar(prefix=""):
    days = DAYS.tolist()
    return {prefix + part: [getattr(day, part) for day in days] for part in ("year", "month", "day")}


@pytest.mark.parametrize(("target", "is_leak"), [("population", False), ("regime", False), ("decade", True)])
def test_a_year_is_no_leak_unless_the_target_is_worked_out_from_it(target, is_leak, random):
    year = random.integers(1960, 2020, ROWS)
    values = {
        "population": (1.02 ** (year + random.random(ROWS) - 1960)).round(4),
        "regime": np.where(year < 1990, "old", "new"),
        "decade": [f"{one // 10}0s" for one in year],
    }[target]
    columns = {"year": year, "price": (year + random.normal(0, 9, ROWS)).round(1), target: values}
    assert (("leak", "year") in decided(columns, target=target)) == is_leak


def test_year_month_and_day_make_a_time(random):
    assert decided(calendar() | walk(random)) == [("time", "year", "month", "day")]
    assert decided(calendar("sale_") | walk(random)) == [("time", "sale_year", "sale_month", "sale_day")]
    weekdays = {"day": [f"{day:%A}" for day in DAYS.tolist()]}
    assert decided(calendar() | weekdays | walk(random)) == [("time", "year", "month")]
    assert decided(calendar("birth_") | walk(random)) == []
    assert decided(calendar() | churn(random)[1]) == []
    assert decided(calendar() | walk(random), keep=["year"]) == []


def test_a_split_by_year_month_and_day_is_the_split_by_their_date(random):
    columns = {"date": DAYS} | calendar() | walk(random)
    order = random.permutation(ROWS)
    columns = {name: np.asarray(values)[order] for name, values in columns.items()}
    scores = []
    for time in (["year", "month", "day"], "date"):
        graph = starter_for(columns, task="regress", time=time).graph
        validation = api.train(graph, f"{len(scores)}.gwmodel", epochs=1)["validation"]
        scores.append((validation, api.evaluate(f"{len(scores)}.gwmodel", "t.csv")["estimate"]))
    assert scores[0] == scores[1]


def joined_exports(random, copied=400):
    """Coin flips, of which some come twice."""
    columns = {f"x{i}": random.integers(0, 5000, 400) for i in range(20)}
    columns |= {"city": random.choice(["Oslo", "Rome"], 400), "y": random.choice(["no", "yes"], 400)}
    rows = np.concatenate([np.arange(400), np.arange(copied)])
    return {name: values[rows] for name, values in columns.items()} | {"source": ["jan"] * 400 + ["feb"] * copied}


@pytest.mark.parametrize("copied", [400, 60])
def test_columns_that_only_tell_copies_apart_are_left_out(copied, random):
    columns = joined_exports(random, copied)
    assert decided(columns) == [("copies", "source")]
    assert decided(columns | {"batch": [1] * 400 + [2] * copied}) == [("copies", "source", "batch")]
    assert decided(columns, keep=["source"]) == []


def test_copies_are_found_in_a_narrow_table_whose_rows_also_agree_by_chance(random):
    columns = {name: random.integers(0, size, 400) for name, size in (("age", 60), ("kind", 18), ("town", 18))}
    columns["y"] = random.normal(size=400).round(2)
    twice = {name: np.tile(values, 2) for name, values in columns.items()}
    assert decided(twice | {"source": ["jan"] * 400 + ["feb"] * 400}) == [("copies", "source")]


def test_copied_coin_flips_score_no_better_than_chance(random):
    starter = starter_for(joined_exports(random))
    assert "--keep source" in decision_text(starter.decisions[0])
    result = api.train(starter.graph, epochs=40, settings={"training.learning_rate": 0.01})
    assert result["validation"]["accuracy"] < 0.65


def test_a_treatment_that_changes_the_target_stays(random):
    columns = joined_exports(random)
    assert decided(columns | {"y": random.choice(["no", "yes"], 800)}) == []


@pytest.mark.parametrize("labels", [("no", "yes"), (0, 1)])
def test_classes_with_a_time_give_a_table_that_is_split_by_time(labels, random):
    columns = {"day": DAYS, "x": random.normal(size=ROWS).round(2), "y": random.choice(labels, ROWS)}
    assert starter_for(columns, time="day").graph.nodes["table_1"].settings["time"] == "day"
    assert "series_1" in starter_for(columns | walk(random), time="day").graph.nodes


def test_a_forecast_of_classes_is_refused_as_a_forecast(random):
    with pytest.raises(api.GradwireError, match='A forecast needs a numeric target, and "y" is not one'):
        starter_for({"day": DAYS} | churn(random)[1], time="day", horizon=7)
