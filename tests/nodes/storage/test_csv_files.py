"""The one way in which tables are written for the user."""

import csv
from pathlib import Path

import pytest

from gradwire.nodes.storage.csv_files import escape_text, write_csv


@pytest.mark.parametrize("text", ["=1+1", "-2+3", "+cmd", "@é", " =1", "\t=1"])
def test_a_formula_gets_an_apostrophe(text):
    assert escape_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1e5", "-", "+1,5", " -3%", "a=b", ""])
def test_numbers_and_other_text_stay_as_they_are(text):
    assert escape_text(text) == text


def test_an_ascii_table_has_no_byte_order_mark():
    write_csv(Path("t.csv"), [["name", "=x", "blank"], [-1.5, 2, None]])
    assert Path("t.csv").read_bytes() == b"name,'=x,blank\n-1.5,2,\n"


def test_one_other_character_in_the_last_row_brings_the_mark():
    write_csv(Path("t.csv"), [*[["plain"]] * 50_000, ["naïve"]])
    assert Path("t.csv").read_bytes() == ("plain\n" * 50_000 + "naïve\n").encode("utf-8-sig")


def test_no_cell_starts_a_row_or_stops_the_writing():
    write_csv(Path("t.csv"), [["a\r=1", "caf\udce9"]])
    with Path("t.csv").open(encoding="ascii", newline="") as file:
        assert list(csv.reader(file)) == [["a\n=1", r"caf\xe9"]]


def test_a_failure_among_the_rows_leaves_the_earlier_file():
    Path("t.csv").write_bytes(b"earlier")
    with pytest.raises(ZeroDivisionError):
        write_csv(Path("t.csv"), ([1 / number] for number in (1, 0)))
    assert Path("t.csv").read_bytes() == b"earlier"
