"""Labels, codes, blanks and the filter: in training, and wherever a model reads rows later."""

import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.starters.new_graph import make_starter
from gradwire.app.jobs.model import open_model
from gradwire.app.runs.data_match import run_data
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import prepare, read_samples
from gradwire.nodes.data.schema_validation import parse_schema
from gradwire.nodes.library.sources import Series, TableNode
from gradwire.nodes.runtime.notices import Fix, Notice
from gradwire.nodes.runtime.schema import schema_from_json
from gradwire.nodes.runtime.tables.summaries import summarize_numbers
from support import samples
from support.samples import everything

NOISE = np.random.default_rng(0).normal(20, 3, (60, 3)).round(2).tolist()


def write_csv(name, header, rows):
    """Prepared data is kept by its path, so each test's must differ."""
    return str(Path(samples.write_csv(name, header, rows)).absolute())


def source(cells, name="x", **settings):
    rows = [(cells[place % len(cells)], row[0]) for place, row in enumerate(NOISE)]
    return TableNode(path=write_csv("t.csv", f"{name},y", rows), **{"target": "y"} | settings).source()


def categories(cells, name="x", **settings):
    return list(prepare(source(cells, name, **settings)).schema.step_for(name).categories)


def seen(cells, name="x", separator=",", **settings):
    lines = [f"n{separator}{name}", *(f'{place}{separator}"{cell}"' for place, cell in enumerate(cells))]
    Path("t.csv").write_text("\n".join(lines))
    return api.data("t.csv", head=100, settings={"header": "yes"} | settings)


def encoded(schema, *cells):
    return everything(read_samples(write_csv("new.csv", "x", zip(cells)), schema, ["features"]).samples)["features"]


@pytest.mark.parametrize(
    "cells", [["AA", "Aa", "aa"], ["AABb", "AaBb", "aabb"], ["A/a", "a/a"], ["MW", "kW", "mW"], ["CO", "Co", "Ni"]]
)
def test_labels_whose_case_counts_stay_apart(cells):
    assert categories(cells) == cells


@pytest.mark.parametrize("cells", [["NO", "No", "no"], ["male", "Male", "MALE"], ["NY", "ny"], ["iPhone", "iphone"]])
def test_spellings_of_a_word_are_one_label(cells):
    assert len(categories([*cells, "other"])) == 2


def test_each_guess_about_case_has_a_fix():
    for cells, count in ((["AA", "Aa", "aa", "b"], 2), (["NO", "No", "no", "b"], 4)):
        (notice,) = prepare(source(cells)).notices
        assert notice.columns == ("x",) and len(categories(cells, **notice.fix.changes({}))) == count


def test_a_new_spelling_is_unknown_where_case_counts():
    schema = prepare(source(["AA", "Aa", "aa"])).schema
    assert encoded(schema, "aa", "Aa.", "aA").tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("name", "cells", "is_label"),
    [
        ("x", ["EU", "APAC", "NA"], True),
        ("x", ["K", "Mg", "Na"], True),
        ("continent", ["Europe", "Asia", "NA"], True),
        ("x", ["MALE", "FEMALE", "NA"], False),
        ("x", ["M", "F", "NA"], False),
        ("x", ["YES", "NO", "NA"], False),
    ],
)
def test_na_is_a_label_among_codes(name, cells, is_label):
    assert (cells[-1] in categories(cells, name)) == is_label


def test_na_is_a_blank_where_the_numbers_have_it_too():
    found = api.data(write_csv("t.csv", "state,n", [("TX", 1), ("NA", 2), ("CA", "NA"), ("TX", 3)]), head=2)
    assert found["head"][1] == [None, 2]


def test_na_can_be_set_either_way_and_stays_so_for_new_rows():
    data = prepare(source(["EU", "NA"]))
    assert encoded(data.schema, "NA").tolist() == [[0, 1]]
    assert categories(["EU", "NA"], **data.notices[0].fix.changes({})) == ["EU"]
    assert categories(["M", "NA"], labels={"x": "exact"}) == ["M", "NA"]
    assert encoded(prepare(source(["Europe", "NA"])).schema, "EU", "NA").tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("settings", [{"missing": "-200"}, {"missing": "-200,0"}, {"missing_in": {"X": ["-200.0"]}}])
def test_a_missing_code_matches_by_value(settings):
    for cells in (["1,5", "-200", "-200,0", "-200,00"], ["1.5", "-200", "-200.0", "-2e2"]):
        assert [row[1] for row in seen(cells, separator=";", **settings)["head"]] == [1.5, None, None, None]
    assert [row[1] for row in seen(["a", "b", "-200,0"], separator=";", **settings)["head"]] == ["a", "b", None]


def test_a_columns_code_leaves_the_others_alone():
    assert seen([0, 1], missing_in={"x": 0})["head"] == [[0, None], [1, 1]]


def logger(code, columns=2, last=None):
    rows = [
        [code if (place + 3 * side) % 11 == 0 and side < columns else row[side] for side in range(3)]
        for place, row in enumerate(NOISE)
    ]
    return write_csv(
        "log.csv", "a,b,y,z", [[*row, last[place] if last else place % 7] for place, row in enumerate(rows)]
    )


@pytest.mark.parametrize(
    ("code", "columns", "last", "settings"),
    [
        (-200, 2, None, {"missing": ["-200"]}),
        (-9999, 1, None, {"missing": ["-9999"]}),
        (999.9, 2, None, {"missing_in": {"a": ["999.9"], "b": ["999.9"]}}),
        (-200, 2, list(range(-300, 300, 10))[::-1], {"missing_in": {"a": ["-200"], "b": ["-200"]}}),
    ],
)
def test_a_sentinel_is_proposed_and_a_new_graph_takes_it(code, columns, last, settings):
    path = logger(code, columns, last)
    (notice,) = api.data(path)["notices"]
    assert (notice.columns, notice.fix.changes({})) == (("a", "b")[:columns], settings)
    starter = make_starter(data=path, settings={"target": "y"})
    (decision,) = (one for one in starter.decisions if one.kind == "missing")
    stored = starter.graph.nodes["table_1"].settings
    assert stored.items() >= settings.items() and decision.holds_in(stored)
    assert decision.revert(stored).keys().isdisjoint(settings)
    assert prepare(TableNode.parse(stored).source()).schema.step_for("a").mean == pytest.approx(20, abs=2)
    kept = make_starter(data=path, settings={"target": "y"}, keep=decision.columns)
    assert kept.graph.nodes["table_1"].settings.keys().isdisjoint(settings)


@pytest.mark.parametrize("levels", [(-1, 0, 1), (-10, 0, 10), (0, 1, 255), range(-100, 101, 10), range(80, 100)])
def test_the_end_of_a_scale_is_no_sentinel(levels):
    assert api.data(write_csv("t.csv", "a,b,c", [(level, level, level) for level in levels] * 3))["notices"] == []


@pytest.mark.parametrize(
    ("cells", "separator", "kind"),
    [
        (["1,2", "3", "2,4", "1"], ",", "category"),
        (["1,2", "3", "2", "1", "1,3,4"], ";", "category"),
        (["1,2", "1,3", "1,4", "2,3", "2,4", "3,4", "1"], ";", "category"),
        (["1,2", "3", "2,4", "1"], ";", "number"),
        (["1,5", "2", "2,5"], ",", "number"),
        (["1,2", "7,3", "2,4"], ",", "number"),
        (["1,234", "2,345", "12,345,678"], ",", "number"),
        ([*map(str, range(500, 520)), "C511", "C517"], ",", "category"),
        ([*map(str, range(500, 520)), "250.8", "V45.8", "E878"], ",", "category"),
        (["0", "1", "2", "3+"] * 4, ",", "category"),
        (["01234", "10115", "20095", "30159", "SW1A"], ",", "category"),
        (["0", "1", "2", "3", "unknown"] * 4, ",", "number"),
        ([*map(str, range(500, 520)), "12 kg", "5O3", "oops"], ",", "number"),
        (["1.5", "2.5", "3.5", "4.5", "<0.5"] * 4, ",", "number"),
        (["1.5", "2.5", "3,5", "4,5"], ";", "category"),
    ],
)
def test_choices_and_codes_are_told_from_numbers(cells, separator, kind):
    assert seen(cells, separator=separator)["columns"][1]["type"] == kind


def test_choices_that_may_be_decimals_are_said_to():
    (notice,) = seen(["1,2", "3"])["notices"]
    assert seen(["1,2", "3"], **notice.fix.changes({}))["head"][0][1] == 1.2


def test_text_among_typed_values_follows_the_other_columns_mark():
    records = [{"kg": "2,5", "price": "1.200", "typed": 1.5}, {"kg": "3,75", "price": "4.351", "typed": 2.125}]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)))
    for settings in ({}, {"decimal": "comma"}):
        assert api.data("t.jsonl", head=2, settings=settings)["head"] == [[2.5, 1200, 1.5], [3.75, 4351, 2.125]]


def test_labels_between_spaces_are_several_and_names_with_spaces_are_not():
    def prepared(cells):
        return prepare(source(cells, target="x", task="multilabel"))

    schema = prepared(["wet", "wet cold", "dry cold"]).schema
    assert schema.targets[0].first.classes == ("cold", "dry", "wet")
    new = read_samples(write_csv("new.csv", "x,y", [("dry wet", 1)]), schema).samples
    assert everything(new)["target"].tolist() == [[0, 1, 1]]
    assert "more than one label" in prepared(["New York", "Los Angeles", "Rome", "Oslo"]).notices[0]


PEOPLE = [
    (1, "Paris", 17, "2024-03-01 09:00"),
    (2, "paris", 18, "2024-03-02 09:00"),
    (3, "Rome, Lazio", "", "2024-03-03 09:00"),
    (4, "", 40.5, ""),
]


def filtered(*conditions):
    path = write_csv("p.csv", "n,city,age in years,day", PEOPLE)
    return [row[0] for row in api.data(path, head=9, settings={"filter": conditions})["head"]]


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        (["age in years >= 18"], [2, 4]),
        (["age in years>17", "n<4"], [2]),
        (["age in years is blank"], [3]),
        (['"age in years" in 17, 40.50'], [1, 4]),
        (["CITY = Paris"], [1, 2]),
        (["city != Paris"], [3, 4]),
        (['city not in ("Rome, Lazio", Oslo)'], [1, 2, 4]),
        (["city contains rome"], [3]),
        (["city is not blank"], [1, 2, 3]),
        (["day <= 2024-03-02"], [1, 2]),
        (["day > 2024-03-02 08:00"], [2, 3]),
    ],
)
def test_the_filter_keeps_the_rows_that_meet_every_condition(conditions, rows):
    assert filtered(*conditions) == rows


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("city", "not a condition"),
        ("n >", "not a condition"),
        ("n > 1 and n < 3", "more than one comparison"),
        ("n > len('ab')", "not a number"),
        ("day > 03/02/2024", "not a plain date"),
        ("town = Paris", 'no column "town"'),
        ("n > 9", "No row"),
    ],
)
def test_a_wrong_filter_gets_its_cause(condition, words):
    with pytest.raises(GradwireError, match=words):
        filtered(condition)


def test_a_forecast_reads_only_the_rows_of_its_filter():
    rows = [(np.datetime64("2024-01-01") + day, site, day % 7) for day in range(60) for site in "ab"]
    node = Series(path=write_csv("s.csv", "t,site,y", rows), target="y", time="t", ignore="site", horizon=1)
    schema = prepare(node.model_copy(update={"filter": ("site = a", "y >= 0")}).source()).schema
    new = write_csv("new.csv", "t,site,y", [*rows, ("2024-03-01", "b", 1), ("2024-03-01", "a", "")])
    assert read_samples(new, schema, ["past"]).given() == {"t": ["2024-03-01"]}


def test_a_notice_and_its_fix_cross_processes_and_add_to_the_settings():
    fix = Fix("Do", {"ignore": ["b"], "missing_in": {"a": ["9"]}, "dates": "day_first"})
    notice = pickle.loads(pickle.dumps(Notice("Text", "a", fix)))
    before = {"ignore": ["a"], "missing_in": {"a": ["1"], "c": ["2"]}}
    after = {"ignore": ["a", "b"], "missing_in": {"a": ["1", "9"], "c": ["2"]}, "dates": "day_first"}
    assert (notice, notice.columns, notice.fix.changes(before), fix.undone(after)) == ("Text", ("a",), after, before)


def test_a_model_and_a_run_from_before_these_rules_read_as_they_did():
    now = source(["AA", "Aa", "aa", "EU", "NA"])
    then = prepare(replace(now, reading=replace(now.reading, rules=1)))
    assert len(then.schema.step_for("x").categories) == 2
    stored = json.loads(json.dumps(asdict(then.schema)))
    for name in ("rules", "styles", "missing_in", "date_formats", "latest_year", "filter", "unpivot"):
        del stored["layout"][name]
    for schema in (parse_schema(stored), schema_from_json(stored)):
        assert encoded(schema, "AA", "aa", "NA").argmax(axis=1).tolist()[2] == 2
        assert schema == then.schema
    assert run_data(now, "float32", None, then.fingerprint) is not None


@pytest.mark.slow
def test_the_settings_hold_in_predict_evaluate_a_bundle_and_the_exports():
    import onnxruntime

    def rows(count):
        for place, (a, b, _) in enumerate(NOISE[:count]):
            gene, region = ["AA", "Aa", "aa"][place % 3], ["EU", "NA"][place % 2]
            yield f"{place % 12 + 1}{place % 28 + 1:02}24", gene, region, 0 if place % 5 == 0 else a, place % 4, b

    header = "day,gene,region,size,batch,y"
    settings = {"date_formats": {"day": "%m%d%y"}, "missing_in": {"size": ["0"]}, "filter": ["batch > 0"]}
    settings |= {"target": "y", "ignore": "batch"}
    api.new("g.gradwire", data=write_csv("d.csv", header, rows(60)), settings=settings)
    api.train("g.gradwire", "m.gwmodel", epochs=1)
    new = write_csv("new.csv", header, rows(8))
    assert api.evaluate("m.gwmodel", new)["rows"] == 6

    api.predict("m.gwmodel", new, "p.csv")
    lines = Path("p.csv").read_text().splitlines()[1:]
    assert ["filter" in line for line in lines] == [True, False, False, False] * 2
    wanted = [float(line.split(",")[6]) for line in lines]
    outside = api.predict("m.gwmodel", write_csv("outside.csv", header, rows(1)), "o.csv")
    assert outside["rows"] == 1

    api.export("m.gwmodel", "bundle", "b.gwpack", with_data=True)
    with zipfile.ZipFile("b.gwpack") as bundle:
        (copy,) = (bundle.read(name).decode() for name in bundle.namelist() if name.endswith(".csv"))
    assert "batch" not in copy and len(copy.splitlines()) == 1 + 45
    assert api.train("b.gwpack", epochs=1)["validation"]["loss"] > 0

    api.export("m.gwmodel", "numpy", "folder")
    subprocess.run([sys.executable, "folder/predict.py", new, "-o", "n.csv"], check=True, capture_output=True)
    found = [float(line.split(",")[6]) for line in Path("n.csv").read_text().splitlines()[1:]]
    assert found == pytest.approx(wanted, rel=1e-4)

    api.export("m.gwmodel", "onnx", "m.onnx")
    day = np.datetime64("2024-02-02", "s").astype(float)
    feeds = {"day": np.array([day]), "size": np.array([NOISE[1][0]])}
    feeds |= {"gene": np.array(["Aa"], object), "region": np.array(["NA"], object)}
    assert onnxruntime.InferenceSession("m.onnx").run(None, feeds)[0].item() == pytest.approx(wanted[1], rel=1e-4)


@pytest.mark.slow
def test_na_stays_a_blank_in_a_bundle_that_lacks_the_column_which_showed_it():
    rows = [(["TX", "CA", "NA"][place % 3], "NA" if place % 2 else b, a) for place, (a, b, _) in enumerate(NOISE)]
    graph = api.new(data=write_csv("d.csv", "x,private,y", rows), settings={"target": "y", "ignore": "private"})
    api.export(graph, "bundle", "b.gwpack", untrained=True)
    api.train("b.gwpack", "m.gwmodel", epochs=1)
    assert open_model("m.gwmodel").schema.step_for("x").categories == ("CA", "TX")


@pytest.mark.parametrize("other", ["None", "Other", "-"])
def test_na_is_a_code_beside_a_label_for_the_rest(other):
    assert set(categories(["EU", "NA", other])) == {"EU", "NA", other}


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ["1.2", "1.10", "2.1", "1.3", "1.2.3"] * 2, "category"),
        ("app_version", [*(f"1.{minor}" for minor in range(40)), "1.2.3"], "category"),
        ("depth", [*(f"1.{minor}" for minor in range(40)), "1.2.3"], "number"),
    ],
)
def test_versions_are_told_from_a_mistyped_number(name, cells, kind):
    assert seen(cells, name)["columns"][1]["type"] == kind


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["44.4 kg", "", "51 kg", "1,200.5 kg"], [44.4, None, 51, 1200.5]),
        (["-3,5°C", "12,25°C", "7 °C", "0"], [-3.5, 12.25, 7, 0]),
        (["36 months", "60 months", "12 months", "unknown"], [36, 60, 12, None]),
        (["80\xa0m²", "95\xa0m²"], [80, 95]),
        (["12A", "14C", "3F"], ["12A", "14C", "3F"]),
        (["4th", "5th", "6th"], ["4th", "5th", "6th"]),
    ],
)
def test_numbers_with_one_unit_are_numbers(cells, values):
    assert [row[1] for row in seen(cells, separator=";")["head"]] == values


def test_numbers_with_several_units_are_categories_with_a_notice():
    found = seen([f"{number} {unit}" for number in range(10) for unit in ("kg", "lb")])
    assert found["columns"][1]["type"] == "category" and "several units: kg, lb" in found["notices"][0]


def test_new_rows_may_have_the_unit_of_training_and_no_other():
    schema = prepare(source([f"{number}.5 kg" for number in range(40, 60)])).schema
    schema = parse_schema(json.loads(json.dumps(asdict(schema))))
    with_unit, bare, other, blank = encoded(schema, "44 kg", "44", "44 lb", "NA")[:, 0]
    assert with_unit == bare != other == blank


@pytest.mark.parametrize(
    ("ends", "about"), [([1121.87, 63770.4], "1,121.87 to 63,770.4"), ([1990.0, 2024.0], "1990 to 2024")]
)
def test_both_ends_of_a_range_have_thousands_marks_or_neither(ends, about):
    assert summarize_numbers("x", "number", np.array(ends)).about == about


def test_an_array_file_is_refused_as_a_table_by_name():
    schema = prepare(source([1.5, 2.5])).schema
    np.save("rows.npy", np.ones((3, 1)))
    with pytest.raises(GradwireError, match="is a NumPy array"):
        read_samples("rows.npy", schema, ["features"])
