"""A series as a source: its times, gaps, windows and split."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import describe, prepare, read_samples
from gradwire.nodes.library.sources import Series
from support.samples import everything, write_csv

DAYS = np.datetime64("2024-01-01") + np.arange(100)
COUNTING = [(day, step) for step, day in enumerate(DAYS)]


def source(rows=COUNTING, header="day,y", **settings):
    path = str(Path(write_csv("s.csv", header, rows)).absolute())
    return Series(path=path, **{"target": "y", "time": "day", "past": 5, "horizon": 3} | settings).source()


def in_units(samples):
    """Each window's past and future of the first target, and the rest of the batch."""
    batch = everything(samples)
    past, future = (
        np.rint(batch[port][..., :1] * batch["target:spread"] + batch["target:level"])[..., 0]
        for port in ("past", "target")
    )
    return past, np.where(batch["target:weights"][..., 0] > 0, future, np.nan), batch


@pytest.mark.parametrize("scaling", ["training", "window"])
def test_a_future_lies_in_one_part_and_follows_its_past(scaling):
    data = prepare(source(validation=0.2, test=0.1, scaling=scaling))
    spans = []
    for part in data.by_name.values():
        past, future, _ = in_units(part)
        assert (np.diff(np.hstack([past, future])) == 1).all()
        spans.append((future.min(), future.max()))
    assert spans == [(5, 69), (70, 89), (90, 99)]
    assert data.schema.targets[0].number.mean == np.mean(range(70))


@pytest.mark.parametrize("scaling", ["training", "window"])
def test_no_input_depends_on_a_later_value(scaling):
    def batch_with(late):
        rows = [(day, late if step >= 90 else step % 7, late if step >= 90 else step) for step, day in enumerate(DAYS)]
        data = prepare(
            source(rows[:88] + rows[90:], "day,y,seen", scaling=scaling, repeat=True, horizon=9, past=7, validation=0.2)
        )
        assert data.schema.timeline.season == 7
        return data.validation.take(np.arange(11))

    first, second = batch_with(1), batch_with(500)
    assert [port for port in first if not np.array_equal(first[port], second[port])] == ["target"]


def test_short_gaps_are_filled_and_flagged_and_long_ones_lose_their_windows():
    rows = [(day, "" if step == 20 else step) for day, step in COUNTING if step not in (21, 40, 41, 42)]
    data = prepare(source(rows, longest_gap=2))
    assert "4 steps of 1 day, in 2 gaps. The longest has 3 steps, and ends at 2024-02-13" in data.notices[0]
    assert data.notices[1].startswith("5 of ")
    past, future, batch = in_units(data.train)
    (filled,) = np.flatnonzero(future[:, 0] == 23)
    assert (past[filled].tolist(), batch["past"][filled, :, -1].tolist()) == ([18, 19, 19, 19, 22], [0, 0, 1, 1, 0])
    np.testing.assert_array_equal(future[future[:, 0] == 19], [[19, np.nan, np.nan]])
    assert not {43, 44, 45, 46, 47} & set(future[:, 0])
    assert not np.isnan(future).all(axis=1).any()


def test_unsorted_and_repeated_rows_are_reported_and_change_nothing():
    clean = prepare(source()).fingerprint
    data = prepare(source([(DAYS[7], -1), ("", 3), *COUNTING[::-1]]))
    assert data.fingerprint == clean
    for words in (
        "no time: 1 row (line 3)",
        "not in time order",
        "having a duplicate time: 1 row (line 2)",
    ):
        assert words in " ".join(data.notices)


def test_windows_stay_within_their_series_and_carry_its_statics():
    rows = [(day, shop, base, step + base) for day, step in COUNTING for shop, base in (("b", 1000), ("a", 0))]
    data = prepare(source([*rows, (DAYS[0], "tiny", 5, 1)], "day,shop,size,y", series="shop", static="size"))
    past, future, batch = in_units(data.train)
    assert (np.diff(np.hstack([past, future])) == 1).all()
    assert np.array_equal(batch["static"][:, 1] == 1, past[:, 0] >= 1000)
    assert np.array_equal(batch["static"][:, 3] > 0, past[:, 0] >= 1000)
    assert "shorter than a window, and are left out: tiny" in data.notices[-1]


MONTHS = np.arange("2015-01", "2023-12", dtype="datetime64[M]")
NEXT_MONTHS = ["2023-12-01", "2024-01-01", "2024-02-01"]
HOURS = np.arange("2024-03-01", "2024-03-10", dtype="datetime64[h]")


@pytest.mark.parametrize(
    ("header", "times", "ahead"),
    [
        ("t", MONTHS, NEXT_MONTHS),
        ("t", (MONTHS + 1).astype("datetime64[D]") - 1, ["2023-12-31", "2024-01-31", "2024-02-29"]),
        (
            "t",
            [f"{year}-Q{quarter}" for year in range(2000, 2024) for quarter in "1234"],
            ["2024-01-01", "2024-04-01", "2024-07-01"],
        ),
        ("t", DAYS[np.is_busday(DAYS)][:-3], ["2024-04-05", "2024-04-08", "2024-04-09"]),
        ("t", np.datetime64("2022-01-03") + 7 * np.arange(100), ["2023-12-04", "2023-12-11", "2023-12-18"]),
        ("t", [str(day).replace("-", "") for day in DAYS], ["2024-04-10", "2024-04-11", "2024-04-12"]),
        ("year", range(1900, 2000), ["2000", "2001", "2002"]),
        ("t", np.arange(100).round(1) / 10, ["10", "10.1", "10.2"]),
        ("year,month", [str(month).split("-") for month in MONTHS], NEXT_MONTHS),
        (
            "date,hour",
            [(str(hour)[:10], int(str(hour)[11:]) + 1) for hour in HOURS],
            [f"2024-03-10 0{hour}:00:00" for hour in "123"],
        ),
        (
            "date,time",
            [(str(hour)[:10], f"{str(hour)[11:]}:30") for hour in HOURS],
            [f"2024-03-10 0{hour}:30:00" for hour in "012"],
        ),
        ("Year,Month", [(str(month)[:4], month.item().strftime("%B")) for month in MONTHS], NEXT_MONTHS),
        ("t", [month.item().strftime("%m/01/%Y") for month in MONTHS], NEXT_MONTHS),
        ("t", [month.item().strftime("%b-%y") for month in MONTHS], NEXT_MONTHS),
        ("date", [month.item().strftime("%Y%m") for month in MONTHS], NEXT_MONTHS),
        (
            "year,quarter",
            [(year, part) for year in range(2000, 2024) for part in "1234"],
            ["2024-01-01", "2024-04-01", "2024-07-01"],
        ),
        (
            "year,week",
            [(date(2020, 1, 6) + timedelta(7 * week)).isocalendar()[:2] for week in range(104)],
            ["2022-01-03", "2022-01-10", "2022-01-17"],
        ),
        (
            "t",
            np.datetime64("2024-01-01T00:00") + np.arange(100) * np.timedelta64(100, "ms"),
            [f"2024-01-01 00:00:10.{tenth}00" for tenth in "012"],
        ),
    ],
    ids=range(18),
)
def test_times_are_found_and_go_on_by_the_calendar(header, times, ahead):
    rows = [(*(time if isinstance(time, list | tuple) else [time]), step * 7 % 11) for step, time in enumerate(times)]
    graph = api.new(data=write_csv("s.csv", f"{header},y", rows), settings={"horizon": 3})
    data = prepare(Series.parse(graph.nodes["series_1"].settings).source())
    assert data.notices == []
    assert list(read_samples("s.csv", data.schema, ["past"]).given().values()) == [ahead]


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        (COUNTING * 2, {}, "set series to the column"),
        (COUNTING, {"horizon": 100}, "left to train on"),
        (COUNTING[::3] + COUNTING[1::3], {"longest_gap": 0}, "Raise longest_gap"),
        (COUNTING, {"past": 90}, "fits in the training part"),
        (COUNTING, {"known": "y"}, "second role"),
        (COUNTING, {"time": ["y", "day"], "target": "day"}, "second role"),
        (COUNTING, {"time": []}, "No time column is chosen"),
        ([*COUNTING, ("9024-01-01", 1)], {}, "jump at line 102"),
        ([(DAYS[0], 1)] * 3, {}, "two different times"),
    ],
)
def test_a_series_that_cannot_be_cut_gets_its_cause(rows, settings, words):
    assert words in describe(source(rows, **settings)).error


def test_two_columns_may_tell_series_apart():
    rows = [(day, store, item, step) for day, step in COUNTING for store in (1, 2) for item in (7, 8)]
    graph = api.new(data=write_csv("s.csv", "day,store,item,y", rows), settings={"horizon": 1})
    schema = prepare(Series.parse(graph.nodes["series_1"].settings).source()).schema
    assert read_samples("s.csv", schema, ["past"]).given() == {
        "store": list("1122"),
        "item": list("7878"),
        "day": ["2024-04-10"] * 4,
    }


def test_new_rows_must_have_the_step_and_the_past():
    schema = prepare(source()).schema
    for rows, words in ((COUNTING[::2], "are 2 days apart"), (COUNTING[:4], "no series with 5 steps")):
        with pytest.raises(GradwireError, match=words):
            read_samples(write_csv("new.csv", "day,y", rows), schema, ["past"])


def test_the_real_gaps_are_counted(shared_data):
    found = api.data(shared_data / "bike-sharing/hour.csv", settings={"task": "forecast", "target": "cnt"})
    assert "165 steps of 1 hour, in 75 gaps" in " ".join(found["notices"])
    assert found["read_as"]["baseline"] == "repeat every 1 week"
