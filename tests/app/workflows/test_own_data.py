"""From a file to a starter network to predictions."""

import json
from pathlib import Path

import numpy as np
import pytest

from gradwire import resources
from gradwire.app import api
from gradwire.nodes.runtime.tasks.classes import Classification
from support.samples import same_weights, write_houses, written


def types_of(graph):
    return [node.type for node in graph.nodes.values()]


def warnings_of(path, target):
    return " ".join(api.data(path, settings={"target": target})["notices"])


def test_a_starter_finds_the_target_ignores_ids_and_learns():
    lines = (resources.SAMPLES / "penguins.csv").read_text().replace("species", "Label").splitlines()
    Path("birds.csv").write_text(
        "".join(f"{f'ring {place}' if place else 'ring'},{line}\n" for place, line in enumerate(lines))
    )
    graph = api.new("birds.gradwire", data="birds.csv")
    assert {name: graph.nodes["table_1"].settings[name] for name in ("target", "ignore")} == {
        "target": ["Label"],
        "ignore": ["ring"],
    }
    assert api.check("birds.gradwire")["problems"] == []
    assert api.train("birds.gradwire")["validation"]["accuracy"] > 0.95


def test_a_starter_for_images_is_convolutional_and_learns():
    graph = api.new(data="sample:digits")
    assert "conv_block" in types_of(graph)
    assert api.train(graph, "m.gwmodel")["validation"]["accuracy"] > 0.96
    assert api.predict("m.gwmodel", "sample:digits", "out.csv")["rows"] == 1797
    assert [(row["image"], row["prediction"]) for row in written("out.csv")[:3]] == [("0", "0"), ("1", "1"), ("2", "2")]


def test_several_targets_each_get_a_head_and_a_column():
    graph = api.new(data=write_houses(), settings={"target": ["price", "area"]})
    assert types_of(graph)[-6:] == ["dense", "squared_error", "output", "dense", "cross_entropy", "output"]
    api.train(graph, "m.gwmodel", epochs=30)
    Path("new.csv").write_text("rent,size\n50,100\n")
    api.predict("m.gwmodel", "new.csv", "out.csv")
    (row,) = written("out.csv")
    assert list(row) == [
        "rent",
        "size",
        "prediction_price",
        "prediction_area",
        "confidence_area",
        "probability_area_north",
        "probability_area_south",
    ]
    assert float(row["prediction_price"]) == pytest.approx(110_000, rel=0.1)


def test_a_template_is_refitted_or_says_why_not():
    graph = api.new(template="spirals", data=write_houses(), settings={"target": "price", "ignore": "rent"})
    assert types_of(graph) == ["table", "dense", "dense", "dense", "squared_error"]
    assert api.train(graph)["validation"]["r2"] > 0.99
    with pytest.raises(api.GradwireError, match="takes images"):
        api.new(template="digits", data="houses.csv")
    with pytest.raises(api.GradwireError, match="is data that the network reads"):
        api.new("houses.csv", data="houses.csv", overwrite=True)


def test_a_date_tells_the_day_of_the_week():
    days = np.arange("2023-01-01", "2024-06-01", dtype="datetime64[D]")
    Path("days.csv").write_text(
        "day,class\n" + "".join(f"{day},{'work' if np.is_busday(day) else 'rest'}\n" for day in days)
    )
    api.train(api.new(data="days.csv"), "m.gwmodel")
    Path("new.csv").write_text("day\n24.02.2024\n27.02.2024\n")
    api.predict("m.gwmodel", "new.csv", "out.csv")
    assert [row["prediction"] for row in written("out.csv")] == ["rest", "work"]


def test_predictions_keep_every_row_and_cell_and_run_no_formula():
    api.train(api.new(template="penguins"), "m.gwmodel")
    header = "postcode,id,=note,prediction,Year,sex,body_mass_g,flipper_length_mm,bill_depth_mm,bill_length_mm,island"
    rows = [
        "01234,1234567890123456789,=1+1,-1.50,2007,MALE,3750,181,18.7,39.1,Torgersen",
        "00001,2,@é,,,,5700,230,16.3,50,Atlantis",
    ]
    Path("new.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    assert "Atlantis" in api.predict("m.gwmodel", "new.csv", "out.csv")["notices"][0]
    first, second = written("out.csv")
    assert list(first)[:4] == ["postcode", "id", "'=note", "input_prediction"]
    assert list(first.values())[:4] == ["01234", "1234567890123456789", "'=1+1", "-1.50"]
    assert (first["prediction"], second["prediction"], second["'=note"]) == ("Adelie", "Gentoo", "'@é")
    assert sum(float(value) for name, value in first.items() if name.startswith("probability_")) == pytest.approx(1)

    before = Path("m.gwmodel").read_bytes()
    for output, words in (("new.csv", "is the data itself"), ("m.gwmodel", "not a CSV file")):
        with pytest.raises(api.GradwireError, match=words):
            api.predict("m.gwmodel", "new.csv", output)
    assert Path("m.gwmodel").read_bytes() == before


def test_other_spellings_of_a_label_are_one_class():
    def table(name, yes):
        Path(name).write_text(
            "x,y\n" + "".join(f"{row * 7 % 40},{yes[row % len(yes)] if row % 2 else 'no'}\n" for row in range(40))
        )
        return name

    for name, yes in (("clean", ["yes"]), ("mixed", ["yes", "Yes ", "yes", "YES.", "yes"])):
        result = api.train(api.new(data=table(f"{name}.csv", yes)), f"{name}.gwmodel", epochs=1)
    assert 'are treated as the same label: "Yes" as "yes"' in result["notices"][0]
    assert same_weights(api.load_model("clean.gwmodel").weights, api.load_model("mixed.gwmodel").weights)
    assert api.evaluate("clean.gwmodel", table("dotted.csv", ["yes."]))["rows"] == 40


def test_leaks_and_constants_are_warned_of():
    random = np.random.default_rng(0)
    rows = [(*random.integers(0, 1000, 3), ["low", "high"][row >= 100]) for row in range(200)]
    # Something honest must be left to predict from, or the exact relation is the thing to learn.
    rows = [(a + 1000 * (kind == "high"), b, noise, kind) for a, b, noise, kind in rows]
    lines = [f"{a},{b},{noise},{a + b},{kind},{kind[0]}{noise % 3},same\n" for a, b, noise, kind in rows]
    Path("t.csv").write_text("a,b,noise,total,kind,code,fixed\n" + "".join(lines))
    assert '"a" and "b" give the target "total" away' in warnings_of("t.csv", "total")
    assert '"code" gives the target "kind" away' in warnings_of("t.csv", "kind")
    assert (
        warnings_of("t.csv", "noise")
        == 'The column "fixed" is the same in every row, so it carries no information. Ignore it.'
    )


def test_real_data_raises_the_leak_that_it_has_and_no_other(shared_data):
    assert '"casual" and "registered" give the target' in warnings_of(shared_data / "bike-sharing/hour.csv", "cnt")
    assert "away" not in warnings_of(shared_data / "adult/adult.data", "c15")
    assert warnings_of(shared_data / "penguins/penguins.csv", "species") == ""


def test_uneven_classes_are_not_judged_by_accuracy():
    headlines = [
        Classification("", shares=shares).headline for shares in ((0.76, 0.24), (0.98, 0.02), (0.9, 0.06, 0.04))
    ]
    assert headlines == ["accuracy", "roc_auc", "balanced_accuracy"]
    random = np.random.default_rng(0)
    lines = [
        f"{random.normal(row < 20):.3f},{random.normal():.3f},{'rare' if row < 20 else 'usual'}\n"
        for row in range(1000)
    ]
    Path("t.csv").write_text("a,b,y\n" + "".join(lines))
    result = api.train(api.new(data="t.csv"), epochs=20, settings={"training.member_holdout": 0})
    logged = (Path(result["run"]) / "metrics.jsonl").read_text().splitlines()
    assert result["validation"]["roc_auc"] == max(
        json.loads(line)["validation"]["roc_auc"] for line in logged if "validation" in line
    )
