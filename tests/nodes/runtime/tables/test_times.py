"""The ways in which people and loggers write times, and the series that they make."""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import prepare, read_samples
from gradwire.nodes.library.sources import Series, TableNode
from support import samples
from support.samples import everything

START = datetime(2023, 3, 14, 14, 30)


def write_csv(name, header, rows):
    """Prepared data is kept by its path, so each test's must differ."""
    return str(Path(samples.write_csv(name, header, rows)).absolute())


def seen(*cells, name="x", **settings):
    path = write_csv("t.csv", f"n,{name}", enumerate(cells))
    return api.data(path, head=1000, settings={"header": "yes"} | settings)


def column(*cells, **settings):
    return [row[1] for row in seen(*cells, **settings)["head"]]


def moments(count, start=datetime(2023, 3, 14), **step):
    return [start + place * timedelta(**step or {"hours": 1}) for place in range(count)]


def forecast(header, times, **settings):
    """The settings that a new graph gets for these cells of time, its data, and the time of its first forecast."""
    rows = [(*([time] if isinstance(time, str) else time), place * 7 % 11 + 0.5) for place, time in enumerate(times)]
    graph = api.new(data=write_csv("s.csv", f"{header},y", rows), settings={"horizon": 2, "target": "y"} | settings)
    node = Series.parse(graph.nodes["series_1"].settings)
    data = prepare(node.source())
    return node, data, list(read_samples("s.csv", data.schema, ["past"]).given().values())[-1][0]


@pytest.mark.parametrize(
    "form",
    [
        "%Y%m%d:%H%M",
        "%Y%m%dT%H%M%S",
        "%Y%m%d_%H%M%S",
        "%Y%m%d %H:%M",
        "%Y-%m-%d-%H.%M.%S.000000",
        "%Y-%m-%d %H.%M",
        "%Y-%m-%d %H:%M:%S,000",
        "%d.%m.%Y %H.%M.%S",
        "%d/%m/%Y %Hh%M",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%d%b%Y:%H:%M:%S",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S %Y",
        "%B %dth, %Y at %I:%M p.m.",
        "%Y年%m月%d日 %H:%M",
        "%Y:%m:%d %H:%M:%S",
        "%Y-%m-%d_%H-%M",
        "%Y-%m-%d %H-%M-%S",
        "%b %d, %Y at %I:%M\u202f%p",
        "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Standard Time)",
        "%Y-%m-%dT%H:%M:%S+01:00[Europe/Paris]",
        "%d.%m.%Y %H:%M - 14.03.2023 15:30",
    ],
)
def test_a_moment_is_read_in_each_of_its_forms(form):
    assert column(START.strftime(form), START.strftime(form)) == ["2023-03-14T14:30:00"] * 2


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["00:00", "01:30"], ["00:00:00", "01:30:00"]),
        (["00.00.00", "10.10.10", "23.59.00"], ["00:00:00", "10:10:10", "23:59:00"]),
        (["12 AM", "3 PM"], ["00:00:00", "15:00:00"]),
        (["10.10.10", "25.12.10"], ["2010-10-10", "2010-12-25"]),
        (["03.04.2023", "03.25.2023"], ["2023-03-04", "2023-03-25"]),
        (["03.04.23", "03.25.23"], ["2023-03-04", "2023-03-25"]),
        (["14. März 2023", "1 de mayo de 2023", "3-déc.-23"], ["2023-03-14", "2023-05-01", "2023-12-03"]),
        (["Market 12", "Junction 4"], ["Market 12", "Junction 4"]),
        (["1/2", "3/4"], ["1/2", "3/4"]),
    ],
)
def test_a_time_of_day_is_told_from_a_day_and_from_a_name(cells, values):
    assert column(*cells) == values


@pytest.mark.parametrize(
    ("date_format", "cell"),
    [
        ("%m%d%y%H%M", "314231430"),
        ("%Y|%j|%H%M", "2023|73|1430"),
        ("%y-%m-%d %I:%M%p", "23-03-14 2:30PM"),
        ("unix", "1678804200"),
        ("unix_ms", "1678804200000"),
        ("spreadsheet", "44999.6041667"),
    ],
)
def test_a_format_makes_a_column_one_of_dates(date_format, cell):
    assert column(cell, "2023-03-14 14:30", date_formats={"x": date_format}) == ["2023-03-14T14:30:00"] * 2


@pytest.mark.parametrize(
    ("formats", "words"),
    [
        ({"x": "dd/mm/yyyy"}, "not a date format"),
        ({"x": "%Y %Q"}, "not a date format"),
        ({"x": "%d %d"}, "twice"),
        ({"x": "%Y"}, "date_formats"),
        ({"z": "%Y"}, 'no column "z"'),
    ],
)
def test_a_wrong_format_gets_its_cause(formats, words):
    with pytest.raises(GradwireError, match=words):
        column("14/03/23", date_formats=formats)


def test_milliseconds_in_json_are_dates_and_amounts_are_not():
    records = [{"at": 1678804200000 + step * 60_000, "bytes": 1678804200001 + step} for step in range(3)]
    Path("t.json").write_text(json.dumps(records))
    assert api.data("t.json", head=1)["head"] == [["2023-03-14T14:30:00", 1678804200001]]


def test_a_guessed_date_that_cannot_be_read_is_a_category_with_a_notice():
    found = seen("45/45/2023", "33/44/2023", "01/02/2023")
    assert found["columns"][1]["type"] == "category"
    assert found["notices"][0].columns == ("x",) and "read as categories" in found["notices"][0]


def berlin(time):
    is_summer = time < datetime(2023, 10, 29, 1)
    return time.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=2 if is_summer else 1)))


def test_a_change_of_the_clocks_leaves_no_gap_and_no_repeat():
    times = [berlin(time).isoformat() for time in moments(100, datetime(2023, 10, 26))]
    _, data, ahead = forecast("t", times)
    assert (data.notices, ahead) == ([], "2023-10-30 05:00:00+01:00")


def test_days_stay_whole_across_a_change_of_the_clocks():
    times = [
        f"{2015 + month // 12}-{month % 12 + 1:02}-01T00:00+0{1 + (3 <= month % 12 < 7)}:00" for month in range(60)
    ]
    _, data, ahead = forecast("t", times)
    assert (data.notices, ahead) == ([], "2020-01-01")


def dated_table(times):
    path = write_csv("d.csv", "t,y", [(time, place + 0.5) for place, time in enumerate(times)])
    return prepare(TableNode(path=path, target="y").source()).schema


def encoded(schema, *cells):
    return everything(read_samples(write_csv("new.csv", "t", zip(cells)), schema, ["features"]).samples)["features"]


def test_one_instant_is_one_input_in_any_zone():
    schema = dated_table(f"{time.isoformat()}Z" for time in moments(40))
    cells = "2023-03-15T06:00:00Z", "2023-03-15T15:00:00+09:00", "2023-03-14 22:00 PST", "2023-03-15 06:00"
    assert len(np.unique([encoded(schema, cell)[0] for cell in cells], axis=0)) == 1


def test_an_older_model_goes_on_passing_over_zones_and_with_its_century():
    schema = dated_table(f"{time.isoformat()}Z" for time in moments(40))
    older = replace(schema, layout=replace(schema.layout, rules=1, styles=()))
    first, second = encoded(older, "2023-03-15T15:00:00+09:00", "2023-03-15T15:00:00Z")
    assert (first == second).all()
    assert (encoded(older, "15/03/60") == encoded(older, "2060-03-15")).all()


@pytest.mark.parametrize(
    ("name", "years", "span"),
    [
        ("x", range(1960, 2000), (1960, 1999)),
        ("x", range(1950, 1966), (1950, 1965)),
        ("x", range(1995, 2025), (1995, 2024)),
        ("x", range(1915, 2015), (1915, 2014)),
        ("born", range(1925, 2006), (1925, 2005)),
        ("due", range(2024, 2055), (2024, 2054)),
        ("x", [2020, 2021, 2022, 1985], (1985, 2022)),
    ],
)
def test_two_digit_years_stay_together(name, years, span):
    found = [int(day[:4]) for day in column(*(f"25/01/{year % 100:02}" for year in years), name=name)]
    assert (min(found), max(found)) == span


def test_the_century_is_stated_can_be_set_and_holds_for_new_rows():
    cells = [f"25/01/{year}" for year in range(20, 60)]
    (notice,) = seen(*cells)["notices"]
    assert "1920 to 1959" in notice
    assert column(*cells, **notice.fix.changes({}))[0] == "2020-01-25"
    schema = dated_table(cells)
    assert (encoded(schema, "25/01/21") == encoded(schema, "1921-01-25")).all()


@pytest.mark.parametrize("form", ["%m/%d/%Y %H:%M", "%d/%m/%Y %H:%M"])
def test_day_and_month_go_by_which_gives_a_regular_series(form):
    _, data, ahead = forecast("t", [time.strftime(form) for time in moments(96, datetime(2023, 5, 1))])
    assert (data.notices, ahead) == ([], "2023-05-05 00:00:00")


def test_days_or_months_are_a_true_doubt_unless_there_are_hours():
    (notice,) = seen(*(f"01/{day:02}/2023" for day in range(1, 9)))["notices"]
    assert notice.fix.changes({}) == {"dates": "month_first"}
    times = [(f"{time:%m/%d/%Y}", time.hour) for time in moments(120, datetime(2023, 1, 1))]
    assert forecast("day,hour", times)[2] == "2023-01-06 00:00:00"


def test_a_short_year_comes_first_if_only_that_is_regular():
    assert forecast("t", [f"{time:%y-%m-%d}" for time in moments(60, days=1)])[2] == "2023-05-13"


@pytest.mark.parametrize(
    ("header", "form", "minutes"),
    [
        ("time", "%Y%m%d%H%M", 60),
        ("time", "%Y%m%d%H", 60),
        ("ts", "%Y%m%d%H%M%S", 60),
        ("Date,Time", "%d/%m/%Y,%H.%M.%S", 60),
        ("Time,Date", "%H:%M,%Y-%m-%d", 60),
        ("Datum,Uhrzeit", "%d.%m.%Y,%H.%M", 30),
        ("date,hhmm", "%Y%m%d,%H%M", 30),
        ("date,when", "%Y-%m-%d,H%H", 60),
        ("date,band", "%Y-%m-%d,%H:00-%H:59", 60),
        ("date,k", "%Y-%m-%d,%H", 60),
        ("date,hour,minute", "%Y-%m-%d,%H,%M", 30),
        ("Year,Month,Day,Hour,Minute", "%Y,%m,%d,%H,%M", 30),
        ("Day,Month,Year,Hour", "%d,%b,%Y,%H", 60),
        ("YY,MM,DD,hh,mm", "%y,%m,%d,%H,%M", 30),
        ("year,doy,hour", "%Y,%j,%H", 60),
    ],
)
def test_a_time_in_several_columns_is_one_series(header, form, minutes):
    times = [time.strftime(form).split(",") for time in moments(5 * 24 * 60 // minutes, minutes=minutes)]
    node, data, ahead = forecast(header, times)
    assert (sorted(node.time), node.series) == (sorted(header.split(",")), ())
    assert (data.notices, ahead) == ([], "2023-03-19 00:00:00")


def test_a_date_that_is_given_alone_gets_its_hour_and_stations_stay_series():
    times = [(f"{time:%Y-%m-%d}", f"H{time:%H}", station) for time in moments(96) for station in "ab"]
    node = forecast("date,slot,station", times, time="date")[0]
    assert (node.time, node.series) == (("date", "slot"), ("station",))


@pytest.mark.parametrize(
    ("header", "form"), [("month,day,hour", "%m,%d,%H"), ("t", "%m/%d %H:%M"), ("t", "%b %d %H:%M")]
)
@pytest.mark.parametrize("start", [datetime(2022, 12, 29), datetime(2023, 2, 26), datetime(2024, 2, 26)])
def test_times_with_no_year_have_no_gap(header, form, start):
    times = moments(121, start)
    _, data, ahead = forecast(header, [time.strftime(form).split(",") for time in times[:-1]])
    assert ahead[4:] == str(times[-1])[4:]
    assert len(data.notices) == 1 and "no year" in data.notices[0]


def test_rows_that_come_a_little_early_or_late_keep_their_round_step():
    jitter = np.random.default_rng(0).integers(-40, 40, 100).tolist()
    times = [str(time + timedelta(seconds=seconds)) for time, seconds in zip(moments(100), jitter, strict=True)]
    data = forecast("t", times)[1]
    assert (data.schema.timeline.clock.step, data.notices) == (3600, [])


def test_times_with_no_year_and_blank_days_get_an_error():
    with pytest.raises(GradwireError, match="two different times"):
        forecast("month,day,hour", [(2, "", hour) for hour in range(24)], time=["month", "day", "hour"])


def test_a_clock_alone_goes_on_past_midnight():
    assert forecast("clock", [f"{time:%H:%M}" for time in moments(100)])[1].notices == []


@pytest.mark.parametrize(("place", "minutes"), [(0, -20), (50, 20), (50, -3), (100, 20), (100, 3)])
@pytest.mark.parametrize("reading", ["", 99])
def test_an_event_between_readings_displaces_none(place, minutes, reading):
    rows = [(time, step % 9) for step, time in enumerate(moments(100))]

    def prepared(rows):
        return prepare(Series(path=write_csv("s.csv", "t,y", rows), target="y", time="t", horizon=2).source())

    clean = prepared(rows).fingerprint
    event = rows[min(place, 99)][0] + timedelta(minutes=minutes), reading
    data = prepared(sorted([*rows, event]))
    assert data.fingerprint == clean and "between two steps" in data.notices[0]
    assert read_samples("s.csv", data.schema, ["past"]).given()["t"][0] == "2023-03-18 04:00:00"


@pytest.mark.parametrize(
    ("names", "ahead"),
    [([f"{day:%m/%d/%y}" for day in moments(60, days=1)], "2023-05-13"), (list(map(str, range(1960, 2020))), "2020")],
)
def test_each_row_under_dates_is_a_series(names, ahead):
    rows = [(shop, *(base + step * 7 % 11 for step in range(60))) for shop, base in (("north", 0), ("south", 100))]
    graph = api.new(data=write_csv("w.csv", ",".join(["shop", *names]), rows), settings={"horizon": 1})
    data = prepare(Series.parse(graph.nodes["series_1"].settings).source())
    assert data.schema.targets[0].column == "value"
    assert list(read_samples("w.csv", data.schema, ["past"]).given().values()) == [["north", "south"], [ahead] * 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "form"), [("month,day,hour,minute", "%m,%d,%H,%M"), ("Time,Date", "%H.%M.%S,%d/%m/%y")]
)
def test_the_numpy_predictor_forecasts_from_the_same_times_and_codes(header, form):
    rows = [(*time.strftime(form).split(","), step % 7) for step, time in enumerate(moments(200, minutes=30))]
    rows[-2] = (*rows[-2][:-1], -200)
    path = write_csv("s.csv", f"{header},y", rows)
    api.new("g.gradwire", data=path, settings={"target": "y", "horizon": 2, "missing": "-200.0"})
    api.train("g.gradwire", "m.gwmodel", epochs=1)
    api.predict("m.gwmodel", path, "p.csv")
    assert api.export("m.gwmodel", "numpy", "folder")["notices"] == []
    columns = dict(zip([*header.split(","), "y"], zip(*rows, strict=True), strict=True))
    code = f"import predict; print(predict.predict({columns!r})[0]['prediction'])"
    found = subprocess.run([sys.executable, "-c", code], cwd="folder", check=True, capture_output=True).stdout
    assert float(found) == pytest.approx(float(Path("p.csv").read_text().splitlines()[1].split(",")[1]), rel=1e-4)


def test_the_hours_of_a_few_days_show_that_the_year_comes_first():
    times = [time.strftime("%y-%m-%d %H:%M") for time in moments(120, datetime(2023, 3, 1))]
    assert forecast("t", times)[2] == "2023-03-06 00:00:00"


@pytest.mark.parametrize("per_second", [1, 1000])
def test_a_series_in_unix_time_is_one_of_dates_unless_its_type_is_set(per_second):
    times = [str(per_second * (1678752000 + 3600 * hour) + per_second // 1000) for hour in range(120)]
    assert forecast("timestamp", times)[2] == "2023-03-19 00:00:00"
    following = 2 * int(times[-1]) - int(times[-2])
    assert forecast("timestamp", times, types={"timestamp": "number"})[2] == str(following)


def test_months_as_six_digits_are_found_as_the_time():
    times = [f"{2010 + month // 12}{month % 12 + 1:02}" for month in range(120)]
    assert forecast("ym", times)[2] == "2020-01-01"


@pytest.mark.parametrize(
    ("header", "form"),
    [("t", "%y.%m.%d %H:%M"), ("t", "%m.%d.%Y %H:%M"), ("t", "%d.%m.%y %H:%M"), ("date,time", "%y/%m/%d,%H:%M")],
)
def test_a_few_days_of_hours_are_read_in_the_way_that_makes_them_a_series(header, form):
    times = [time.strftime(form).split(",") for time in moments(120, datetime(2023, 3, 1))]
    assert forecast(header, times)[2] == "2023-03-06 00:00:00"


@pytest.mark.parametrize("form", ["%y%m%d", "%d%m%Y", "%m%d%y", "%Y-%j", "%m.%d.%y"])
def test_days_in_a_rare_form_are_read_in_the_way_that_makes_them_a_series(form):
    assert forecast("date", [day.strftime(form) for day in moments(100, days=1)])[2] == "2023-06-22"


@pytest.mark.parametrize("form", ["%Y.%m", "%Y %b", "%y-%b"])
def test_months_in_a_rare_form_are_read_in_the_way_that_makes_them_a_series(form):
    months = [datetime(2001 + month // 12, month % 12 + 1, 1).strftime(form) for month in range(120)]
    assert forecast("date", months)[2] == "2011-01-01"


def test_a_counter_of_six_digits_stays_a_number():
    assert forecast("step", [str(100101 + step) for step in range(100)])[2] == "100201"


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("date,time,AM/PM", "%Y-%m-%d,%I:%M,%p"),
        ("Period,date,hour", "%p,%Y-%m-%d,%I"),
        ("year,month,day,hour,half", "%Y,%m,%d,%I,%p"),
    ],
)
def test_am_and_pm_may_have_a_column_of_their_own(header, form):
    node, _, ahead = forecast(header, [time.strftime(form).split(",") for time in moments(110)])
    assert not node.series and ahead == "2023-03-18 14:00:00"


@pytest.mark.parametrize(("hours", "change"), [((2, 2), 0), ((-5, -5), 0), ((1, 2), 30), ((1, 2), 80), ((2, 1), 30)])
def test_a_time_of_day_beside_a_date_may_have_an_offset(hours, change):
    zones = [timezone(timedelta(hours=hours[0] if place < change else hours[1])) for place in range(111)]
    times = moments(111, datetime(2023, 3, 14, tzinfo=UTC))
    *past, following = (time.astimezone(zone) for time, zone in zip(times, zones, strict=True))
    ahead = forecast("date,time", [time.strftime("%Y-%m-%d,%H:%M%z").split(",") for time in past])[2]
    assert ahead == following.isoformat(" ")


@pytest.mark.parametrize(("count", "ahead"), [(30, "2002-07-01"), (60, "2005-01-01")])
def test_months_may_be_written_like_decimals(count, ahead):
    assert forecast("Monat", [f"{month % 12 + 1:02}.{2000 + month // 12}" for month in range(count)])[2] == ahead
