"""The forms in which people and programs save a table."""

import datetime
import gzip
import json
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradwire.app import api

NAMES = ["when", "size", "colour", "kind"]
ROWS = [[f"2024-03-{day + 10}", 1000.5 + day, ["red", "grün"][day % 3 % 2], "ab"[day % 2]] for day in range(10)]


def text(rows=ROWS, separator=",", names=NAMES, **spell):
    spelled = [[str(spell.get(name, str)(cell)) for name, cell in zip(NAMES, row, strict=True)] for row in rows]
    return "".join(separator.join(row) + "\n" for row in [names, *spelled] if row)


CLEAN = text()


def read(content, **chosen):
    Path("t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return api.data("t.csv", head=100, settings=chosen)


def column(*cells, **chosen):
    found = read("id;x\n" + "".join(f"{place};{cell}\n" for place, cell in enumerate(cells)), **chosen)
    return [row[1] for row in found["head"]]


def dated(form):
    return lambda iso: datetime.date.fromisoformat(iso).strftime(form)


def parquet():
    sink = pa.BufferOutputStream()
    columns = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))
    pyarrow.parquet.write_table(
        pa.table(columns | {"when": list(map(datetime.date.fromisoformat, columns["when"]))}), sink
    )
    return sink.getvalue().to_pybytes()


def ods(**sheets):
    def cell(value):
        if isinstance(value, float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        + "</table:table>"
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile("book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content><office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body></office:document-content>",
        )
    return Path("book.ods").read_bytes()


SAME = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "spaces": text(separator="   "),
    "padded": text(separator=" , "),
    "decimal comma": text(separator=";").replace(".", ","),
    "thousands comma": text(size=lambda size: f'"{size:,}"'),
    "thousands point": text(separator=";", size=lambda size: f"{size:_}".replace(".", ",").replace("_", ".")),
    "thousands apostrophe": text(size=lambda size: f"{size:_}".replace("_", "'")),
    "currency": text(size=lambda size: f"${size}"),
    "day first": text(when=dated("%d/%m/%Y")),
    "month first": text(when=dated("%m/%d/%y")),
    "dotted dates": text(when=dated("%d.%m.%Y")),
    "month names": text(when=dated('"%B %d, %Y"')),
    "quoted": CLEAN.replace("red", '"red"').rstrip(),
    "empty column": CLEAN.replace("\n", ",\n"),
    "data rows end in a separator": text(kind=lambda kind: f"{kind},"),
    "empty rows": "\n" + CLEAN.replace("\n2024-03-13", "\n\n2024-03-13") + ",,,\n  \n",
    "Excel's hint": "sep=;\n" + text(separator=";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "a JSON list": json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS], indent=2),
    "JSON Lines with commas": "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + ",\n" for row in ROWS),
    "JSON Lines": "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in ROWS),
    "Parquet": parquet(),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_files_result(form):
    found = read(SAME[form])
    assert [(column["name"], column["type"]) for column in found["columns"]] == list(
        zip(NAMES, ["date", "number", "category", "category"], strict=True)
    )
    assert (found["head"], found["skipped"], found["notices"]) == (ROWS, [], [])


def test_a_western_file_gives_the_clean_files_result_and_names_its_encoding():
    found = read(CLEAN.encode("cp1252"))
    assert (found["head"], found["skipped"], len(found["notices"])) == (ROWS, [], 1)
    assert "is read as cp1252" in found["notices"][0]


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        ("Sales report\n\n" + CLEAN + "\nSource: us\nAs of today\n", {1: "above", 15: "below", 16: "below"}),
        (
            "Sales report,,,\nMade on,2024-01-01,,\n" + CLEAN + "See the annex,,,\n",
            {1: "above", 2: "above", 14: "below"},
        ),
        (CLEAN + "Total,10050,,\nAverage,1005,,\n", {12: "below", 13: "below"}),
        (text(ROWS[:5]) + "Subtotal,5012.5,,\n" + text(ROWS[5:], names=[]), {7: "subtotal"}),
        (CLEAN.replace("kind\n", "kind\n,$,-,\nlocal,mean,,\n"), {2: "second header", 3: "second header"}),
        (CLEAN.replace("kind\n", "kind\nday,cm,name,code\n"), {2: "second header"}),
        (text(ROWS[:5]) + text(ROWS[5:]), {7: "repeats the header"}),
        (text(ROWS[:5]) + "2024-01-01,3,red,a,extra\n" + text(ROWS[5:], names=[]), {7: "5 cells, not 4"}),
        (CLEAN + "2024-03-20,1010.5,re", {12: "3 cells, not 4"}),
        (SAME["JSON Lines"] + '{"when": "2024', {11: "not a JSON object"}),
    ],
    ids=range(10),
)
def test_what_is_no_row_is_skipped_and_listed(content, skipped):
    found = read(content)
    assert found["head"] == ROWS
    assert [entry["where"] for entry in found["skipped"]] == [f"line {line}" for line in skipped]
    assert all(words in entry["why"] for words, entry in zip(skipped.values(), found["skipped"], strict=True))


def test_sparse_rows_at_either_end_are_data():
    rows = [["2024-03-01", None, None, None], *ROWS, [None, 5.0, None, None], [None, None, "red", "a"]]
    found = read(text([["" if cell is None else cell for cell in row] for row in rows]))
    assert (found["head"], found["skipped"]) == (rows, [])


LOG = "".join(f"{second},20.{second}\n" for second in range(10))


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("Survey 2024,\n,\ncolour,answer\nred,y\nred,n\nblue,y\n", ["colour", "answer"], 3),
        ("colour,answer\n\ngreen,maybe\nred,n\nblue,y\n", ["colour", "answer"], 3),
        ("Device,TC-08\nSerial,A123\nRate,10\n\ntime,temp\n" + LOG, ["time", "temp"], 10),
        ("5.1,n.d.\n" + LOG, ["c1", "c2"], 11),
        ("site,ph,lead\nA,n.d.,n.d.\n" + "A,7.0,0.5\n" * 9, ["site", "ph", "lead"], 10),
        ("country,2019,2020,2021\nFR,1.5,2.5,3.1\nDE,1,2,4\n", ["country", "2019", "2020", "2021"], 2),
        ("1,2,3\n4,5,6\n", ["c1", "c2", "c3"], 2),
        (",temp,p\ns,°C,bar\n0,21.5,1.1\n", ["c1", "temp", "p"], 1),
        ("# logger v1\n# t x y\n" + "0 1.5 2\n" * 9, ["t", "x", "y"], 9),
        ("temp\n21,5\n22,4\n23\n", ["temp"], 3),
        ("a,b,g,y\n1,2,A\n2,2,B\n", ["a", "b", "g"], 2),
        ("a,b,g,y\n1,2,B,3\n,,B,\n", ["a", "b", "g", "y"], 2),
    ],
    ids=range(12),
)
def test_the_header_is_told_from_titles_units_and_data(content, names, rows):
    found = read(content)
    assert ([column["name"] for column in found["columns"]], found["rows"]) == (names, rows)


def test_a_header_of_numbers_is_said_to_be_one():
    assert "read as column names" in read("400,410,420\n0.1,0.5,0.2\n")["notices"][0]


def test_points_that_may_mark_thousands_are_said_to():
    assert "set decimal to comma" in read("a\tb\n1.234\t5\n980\t6\n")["notices"][0]


def test_a_spreadsheet_and_its_sheets():
    book = ods(notes=[["first", "second"], [1.0, 2.0]], sales=[["A title"], NAMES, *ROWS])
    assert read(book)["read_as"]["sheet"] == "sales"
    assert read(book, sheet="sales")["head"] == ROWS
    assert read(book, sheet="notes")["head"] == [[1, 2]]
    with pytest.raises(api.GradwireError, match="Its sheets are: notes, sales"):
        read(book, sheet="costs")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["21,4", "3"], [21.4, 3]),
        (["1.5", "n/a", "?", "-", "2"], [1.5, None, None, None, 2]),
        (["(1.5)", "−2.5", "3.5-", "12.5%", "1 234.5", "1e3", "+.5"], [-1.5, -2.5, -3.5, 0.125, 1234.5, 1000, 0.5]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["１２.５", "3"], [12.5, 3]),
        (["192.168.1.0", "1.2.10"], ["192.168.1.0", "1.2.10"]),
        (["02.01.24", "11.03.2024"], ["2024-01-02", "2024-03-11"]),
        (["01234", "12345"], ["01234", "12345"]),
        (["1234567890123456789", "1234567890123456780"], ["1234567890123456789", "1234567890123456780"]),
        (["03/04/2024", "25/04/2024"], ["2024-04-03", "2024-04-25"]),
        (
            ["2024-03-05 08:15", "2024-03-05T20:00:30Z", "5 Mar 2024 12:30 am"],
            ["2024-03-05T08:15:00", "2024-03-05T20:00:30", "2024-03-05T00:30:00"],
        ),
    ],
)
def test_values(cells, values):
    assert column(*cells) == values


def test_another_column_settles_an_ambiguous_mark():
    assert read("a;b\n1,5;1.983\n2,5;900\n")["head"] == [[1.5, 1983], [2.5, 900]]
    assert read('a,b\n1.5,"1,983"\n2.5,900\n')["head"] == [[1.5, 1983], [2.5, 900]]


def test_a_few_unreadable_values_count_as_blank_and_are_listed():
    found = read(CLEAN.replace("\n2024-03-14,1004.5", "\n\n2024-02-31,12 kg"))
    assert found["head"][4] == [None, None, "grün", "a"]
    assert [(entry["where"], entry["why"].split()[0]) for entry in found["skipped"]] == [
        ("line 7", '"12'),
        ("line 7", '"2024-02-31"'),
    ]


def test_dates_that_nothing_settles_are_said_to_be():
    assert "day or the month" in read("x,y\n03/04/2024,1\n05/04/2024,2\n")["notices"][0]


def test_stray_quotes_in_a_tab_separated_file_are_text():
    lines = ['ham\t"Hello there', "spam\tWin", 'ham\tShe said "no', 'spam\t"Yes" indeed', "ham\tBye"]
    assert read("\n".join(lines))["head"] == [line.split("\t") for line in lines]


def test_a_quoted_line_break_keeps_later_lines_numbered():
    found = read(CLEAN.replace("red", '"dark\nred"', 1) + "x,1,2,3,4\n")
    assert (found["rows"], found["head"][0][2], found["skipped"][0]["where"]) == (10, "dark\nred", "line 13")


def test_every_guess_can_be_overridden():
    assert column("1,234", "2,345", decimal="comma") == [1.234, 2.345]
    assert column("1,234", "2,345", decimal="point") == [1234, 2345]
    assert column("03/04/2024", "05/04/2024", dates="month_first") == ["2024-03-04", "2024-05-04"]
    assert column("1", "-999", missing="-999") == [1, None]
    assert column("1", "2", types={"x": "category"}) == ["1", "2"]
    assert column('"a"', '"b"', quotes="no") == ['"a"', '"b"']
    assert read("a,b\n1,Łódź\n".encode("cp1250"), encoding="cp1250")["head"] == [[1, "Łódź"]]
    assert read("a;b,c\n1;2,3\n", separator="comma")["head"] == [["1;2", 3]]
    assert read("2019,2020\n1,2\n", header="yes")["head"] == [[1, 2]]
    assert read("a,b\nc,d\n", header="no")["rows"] == 2
    assert read("x,y\n1,2\n" + CLEAN + CLEAN, first_line=3, last_line=13)["head"] == ROWS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("size,kind\n", "no rows of data"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text table"),
        (b"PK\x03\x04\0\0xl/workbook.xml", "cannot be read as a spreadsheet"),
        (parquet()[:-20], "truncated"),
        (gzip.compress(CLEAN.encode())[:40], "truncated"),
        ('{"a": 1,\n "b": 2', "not a table in JSON"),
        (text(colour=lambda colour: f'"{colour}, dark"').replace(",b\n", ',"b\n', 1), "Line 3 .* quotation mark"),
        (text(colour=lambda colour: colour.replace("grün", "x,y")), "3 rows .* have the wrong number of cells"),
        ("a;b\n1,500;x\n2,250;y\n", '"1,500" could have a decimal mark or a thousands separator'),
        ("a;b\n1.500;x\n2.250;y\n", "Set decimal to point or comma"),
        (CLEAN.replace("red", "red\0", 1), "line 2 has a null character"),
    ],
    ids=range(12),
)
def test_a_bad_or_ambiguous_table_gets_its_cause(content, words):
    with pytest.raises(api.GradwireError, match=words):
        read(content)


PIECES = st.sampled_from(
    [
        *',,,;\t|"\n\n\n 1',
        "2.5",
        "1,234",
        "a",
        "kind",
        "2024-01-31",
        "1/2/24",
        "NA",
        "Total",
        "é",
        "-",
        "%",
        "{",
        "1e999",
    ]
)


@settings(max_examples=600, deadline=None, derandomize=True, database=None)
@given(st.lists(PIECES, max_size=40))
@pytest.mark.slow
def test_any_text_is_read_or_refused_and_never_crashes(pieces):
    try:
        found = read("".join(pieces))
    except api.GradwireError as error:
        assert "t.csv" in str(error)
    else:
        assert len(found["head"]) == found["rows"] > 0


@pytest.mark.parametrize(
    ("path", "sheet", "rows"),
    [
        ("penguins/penguins.csv", "", 344),
        ("penguins/penguins_raw.csv", "", 344),
        ("adult/adult.data", "", 32_561),
        ("adult/adult.test", "", 16_281),
        ("bank-marketing/bank.csv", "", 4_521),
        ("auto-mpg/auto-mpg.data", "", 398),
        ("sms-spam/SMSSpamCollection", "", 5_574),
        ("bike-sharing/hour.csv", "", 17_379),
        ("etth1/ETTh1.csv", "", 17_420),
        ("spreadsheets/deaths.xlsx", "arts", 10),
        ("spreadsheets/deaths.xlsx", "other", 10),
        ("spreadsheets/datasets.xlsx", "mtcars", 32),
        ("spreadsheets/datasets.xlsx", "chickwts", 71),
        ("spreadsheets/datasets.xlsx", "quakes", 1_000),
    ],
)
def test_real_tables_load_whole(shared_data, path, sheet, rows):
    assert api.data(shared_data / path, settings={"sheet": sheet})["rows"] == rows


def test_a_row_of_sums_without_a_label_is_no_data():
    rows = "a,1,5\nb,2,5\na,4,5\nb,8,5\n"
    assert read(f"k,x,y\n{rows},15,20\n")["skipped"] == [
        {"where": "line 6", "why": "it holds the sums of the rows above"}
    ]
    assert read(f"k,x,y\n{rows},15,5\n")["rows"] == 5


def test_a_spreadsheets_day_numbers_are_noticed_and_can_be_dates():
    content = "date,x\n45356,1\n45357.5,2\n"
    assert "set its type to date" in read(content)["notices"][0]
    assert [row[0] for row in read(content, types={"date": "date"})["head"]] == ["2024-03-05", "2024-03-06T12:00:00"]


def test_a_row_of_dashes_under_the_header_is_no_data():
    assert read(CLEAN.replace("\n", "\n-,---,,\n", 1))["skipped"] == [
        {"where": "line 2", "why": "it is a second header"}
    ]


def test_a_table_whose_lines_are_longer_than_the_usual_sample_is_read():
    names = [f"{'gene ' * 60}{place}" for place in range(400)]
    found = read(",".join(names) + "\n" + (",".join(["1.5"] * 400) + "\n") * 8)
    assert ([one["name"] for one in found["columns"]], found["rows"]) == (names, 8)


@pytest.mark.parametrize("remark", ["# Exported today", "```json"])
def test_json_lines_may_follow_a_remark(remark):
    found = read(f"{remark}\n{SAME['JSON Lines']}")
    assert found["head"] == read(CLEAN)["head"]
    assert found["skipped"] == [{"where": "line 1", "why": "it is not a JSON object"}]
