"""A wide table's columns are read and sifted together, which must give what going through them one by one gives."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gradwire.nodes.data.checks import screening
from gradwire.nodes.data.checks.leakage import exact_relations
from gradwire.nodes.data.readers import large_table
from gradwire.nodes.data.readers.arrow_parser import ArrowParser
from gradwire.nodes.runtime.columns import Categorical
from gradwire.nodes.runtime.tables import plain_numbers
from gradwire.nodes.runtime.tables.options import ReadOptions
from gradwire.nodes.runtime.tables.table import Table

COLUMNS = [
    ["1.5", "-2.25", "3"],
    ["1", "2", "7"],
    ["4", "4", "4"],
    ["1.234", "2.345", "9"],
    ["0.123", "1.5e-05", "-200.0"],
    ["1", "", "NA"],
    ["", "", "NA"],
    ["01", "2", "3"],
    ["a", "2", "c"],
    ["1.0e+99", "2", "5"],
]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("more", [[], [['"1,5"', '"7,25"', "3"]]])
@pytest.mark.parametrize("options", [{}, {"missing": ("-200",)}, {"filter": ("n1 > 1",)}])
def test_reading_columns_together_changes_nothing(monkeypatch, separator, more, options):
    rows = [[f"n{place}" for place in range(len(COLUMNS + more))], *list(zip(*COLUMNS, *more, strict=True)) * 3]
    Path("t.csv").write_text("\n".join(map(separator.join, rows)))

    def seen():
        table = Table(Path("t.csv"), ArrowParser(), ReadOptions(**options))
        columns = [replace(one, mean=one.mean and float(f"{one.mean:.12g}")) for one in table.columns({})]
        return columns, table.head(columns, 9), table.notices, table.skipped, table.layout

    singly = seen()
    monkeypatch.setattr(plain_numbers, "_MIN_COLUMNS", 2)
    assert seen() == singly


@pytest.mark.parametrize("is_number", [True, False])
def test_sifting_keeps_every_leak(monkeypatch, is_number):
    random = np.random.default_rng(0)
    amount = random.normal(size=400)
    classes = (amount > 0.8).astype(np.int32)
    target = amount if is_number else Categorical(classes, ["no", "yes"])
    noise = {f"n{place}": random.normal(size=400).round(place % 3) for place in range(20)}
    inputs = noise | {
        "log": -np.exp(amount),
        "band": np.digitize(amount, [-1, 0, 1.3]).astype(float),
        "code": 7.0 - classes,
        "blank": np.where(classes, np.nan, noise["n2"]),
        "days": np.where(classes, 999, noise["n5"]),
        "since": np.where(classes, np.abs(noise["n8"]), -1),
    }
    singly = exact_relations(inputs, "y", target)
    monkeypatch.setattr(screening, "_MIN_COLUMNS", 2)
    assert len(singly) >= 3 and exact_relations(inputs, "y", target) == singly
    assert len(noise.keys() & set(screening.worth_testing(inputs, target))) <= 2


def test_a_wide_table_is_parsed_once_until_it_or_its_settings_change(monkeypatch):
    parsed, parse = [], ArrowParser.parse_delimited
    monkeypatch.setattr(ArrowParser, "parse_delimited", lambda *given: parsed.append(given) or parse(*given))
    monkeypatch.setattr(large_table, "_MIN_KEPT_COLUMNS", 2)
    path, text = Path("t.csv").absolute(), "a,b\n" + "1,2\n3,4\n" * 5 + "5,odd\n6,7\n"

    def opened(content, **options):
        path.write_text(content)
        return large_table.LargeTable(path, ReadOptions(**options))

    for wanted in ((), ("a",), ("b",)):
        table = opened(text, wanted=wanted)
        assert (len(parsed), table.remarks(), table.values("a", "number")[0]) == (1, [], 1)
        table.skip(0, "of no concern to the next")
    assert opened(text.replace("1", "9")).values("a", "number")[0] == 9
    assert len(opened(text.replace("1", "9"), last_line=4).lines) == 3
