"""Tables in ARFF, Orange's format, JSON documents, zip archives, Parquet from pandas, and workbooks."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from PIL import Image

from gradwire.app import api
from gradwire.app.jobs.model import open_subject
from gradwire.nodes.data import prepare
from gradwire.nodes.data.locations import locate
from gradwire.nodes.data.readers.sheets import sheet_names
from gradwire.nodes.library.sources import TableNode
from gradwire.nodes.lowering import source_of
from gradwire.nodes.runtime.tables.new_table import NewTable
from gradwire.nodes.runtime.tables.parser import TableParser
from gradwire.nodes.storage import paths

NAMES = ["span", "wood"]
ROWS = [[2.5, "oak"], [4.0, "red pine"], [1.25, "oak"], [7.0, "ash"]]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in NAMES}
CSV = "span,wood\n" + "".join(f"{span},{wood}\n" for span, wood in ROWS)
ARFF = "% Beams\n@RELATION beams\n\n@attribute 'span' REAL\n@attribute wood {oak, 'red pine', ash}\n@DATA\n"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def read(content, name="t.data", **settings):
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return api.data(name, head=100, settings=settings)


def table_of(found):
    return [column["name"] for column in found["columns"]], found["head"]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(sheets, hidden=(), calculation="", merged=()):
    def cell(address, value):
        if isinstance(value, tuple):
            return f'<c r="{address}"><f>{value[0]}</f>{value[1]}</c>'
        if isinstance(value, str):
            return f'<c r="{address}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{address}"><v>{value}</v></c>'

    files, listing, relations = {}, "", ""
    spans = "<mergeCells>" + "".join(f'<mergeCell ref="{span}"/>' for span in merged) + "</mergeCells>"
    for number, (name, rows) in enumerate(sheets.items(), start=1):
        lines = []
        for line, row in enumerate(rows, start=2):
            cells = "".join(cell(f"{letter}{line}", value) for letter, value in zip("BCD", row, strict=False))
            lines.append(f'<row r="{line}">{cells}</row>')
        files[f"xl/worksheets/s{number}.xml"] = (
            f'<worksheet xmlns="{MAIN}"><sheetData>{"".join(lines)}</sheetData>{spans}</worksheet>'
        )
        state = "hidden" if name in hidden else "visible"
        listing += f'<sheet name="{name}" sheetId="{number}" state="{state}" r:id="r{number}"/>'
        relations += f'<Relationship Id="r{number}" Type="{RELATIONS}/worksheet" Target="worksheets/s{number}.xml"/>'
    files["xl/workbook.xml"] = (
        f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}"><sheets>{listing}</sheets>{calculation}</workbook>'
    )
    files["xl/_rels/workbook.xml.rels"] = f"<Relationships>{relations}</Relationships>"
    files["_rels/.rels"] = (
        f'<Relationships><Relationship Id="r" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
        "</Relationships>"
    )
    return zipped(files)


TEXT_FORMS = {
    "ARFF": ARFF + "2.5,oak\n% weighed wet\n4, 'red pine' % knotty\n1.25,\"oak\"\n7\tash\n",
    "sparse ARFF": ARFF + "{0 2.5}\n{0 4, 1 'red pine'}\n{0 1.25}\n{0 7,1 ash}\n",
    "Orange": CSV.replace(",", "\t").replace("wood\n", "wood\ncontinuous\td\n\tclass\n"),
    "Orange with no roles": CSV.replace(",", "\t").replace("wood\n", "wood\nc\td\n\n"),
    "orient columns": {name: dict(zip([7, 2, 5, 0], cells, strict=True)) for name, cells in COLUMNS.items()},
    "orient index": dict(enumerate(RECORDS)),
    "orient split": {"columns": NAMES, "index": [0, 1, 2, 3], "data": ROWS},
    "orient table": {
        "schema": {"fields": [{"name": name} for name in ["index", *NAMES]], "primaryKey": ["index"]},
        "data": [{"index": row} | record for row, record in enumerate(RECORDS)],
    },
    "lists by column": COLUMNS,
    "lists with a header": [NAMES, *ROWS],
    "a list on each line": "\n".join(map(json.dumps, [NAMES, *ROWS])),
    "an envelope": {"status": "ok", "page": {"next": None}, "errors": [], "result": {"items": RECORDS}},
    "an envelope with columns": {"site": 4, "units": {"span": "m"}, "beams": COLUMNS},
    "described columns": {"fields": [{"name": name, "type": "any"} for name in NAMES], "rows": ROWS},
    "a page and its records": [{"page": 1, "pages": 1}, RECORDS],
    "indented JSON in UTF-16": json.dumps({"data": RECORDS}, indent=1).encode("utf-16"),
    "JSON in a code fence": f"```json\n{json.dumps(RECORDS, indent=1)}\n```\n",
    "zip": zipped({"beams/README.txt": "Beams", "beams/b.csv": CSV, "__MACOSX/beams/._b.csv": "\0"}),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_every_format_gives_the_same_table_in_training_and_in_an_exported_predictor(form):
    found = read(TEXT_FORMS[form])
    assert (table_of(found), found["notices"]) == ((NAMES, ROWS), [])
    path = Path("t.data").absolute()
    table = NewTable(path, TableParser(), prepare(TableNode(path=str(path), target="span").source()).schema)
    assert (table.cells["wood"].tolist(), table.odd.broken) == (COLUMNS["wood"], {})


@pytest.mark.parametrize("form", ["ARFF", "Orange", "an envelope", "lists with a header", "zip"])
def test_a_bundle_holds_the_table_and_nothing_round_it(form):
    name = "t.zip" if form == "zip" else "t.data"
    read(TEXT_FORMS[form], name)
    graph = api.new(data=name, settings={"target": "span", "keep": ["wood"]})
    api.export(graph, "bundle", "out.gwpack", untrained=True)
    assert prepare(source_of(open_subject("out.gwpack")[0])).fingerprint == prepare(source_of(graph)).fingerprint
    with zipfile.ZipFile("out.gwpack") as archive:
        (data,) = (archive.read(member) for member in archive.namelist() if member.startswith("data"))
    assert not any(word in data for word in (b"Beams", b"status", b"PK"))


def test_declared_types_and_roles_hold():
    arff = "@relation r\n@attribute 'a b' numeric\n@attribute grade {10,20,35}\n@data\n1,10\n?,35\n3,20\n"
    found = read(arff)
    assert (table_of(found), found["columns"][1]["type"]) == (
        (["a b", "grade"], [[1, "10"], [None, "35"], [3, "20"]]),
        "category",
    )
    rows = "".join(f"{'ab'[row * row % 3]}\t{row % 7}.5\t{'xy'[row % 2]}\t{row % 5}.5\n" for row in range(30))
    Path("t.tab").write_text(f"kind\tsize\tshelf\tprice\nd\tc\td\tc\nclass\t\tmeta\t\n{rows}")
    source = source_of(api.new(data="t.tab"))
    assert (source.targets, source.ignore) == (("kind",), ("shelf",))


def test_letters_that_orange_also_uses_are_data():
    assert read("a\tb\nd\tc\nc\tm\nd\tc\n")["rows"] == 3


@pytest.mark.parametrize(
    ("document", "names", "first"),
    [
        (ROWS, ["c1", "c2"], ROWS[0]),
        ({"x": {"1709596800000": 1, "1709683200000": 2}}, ["index", "x"], ["2024-03-05", 1]),
        ({"a": RECORDS[0], "b": RECORDS[1]}, ["index", *NAMES], ["a", *ROWS[0]]),
        ({"span": {"a": 1, "b": 2}, "wood": {"a": "x", "b": "y"}}, ["index", *NAMES], ["a", 1, "x"]),
        (
            {"about": {"n": 2}, "days": {"2024-03-05": {"x": 1}, "2024-03-06": {"x": 2}}},
            ["index", "x"],
            ["2024-03-05", 1],
        ),
        ([{"n": 1, "at": {"x": 2, "y": {"z": 3}}}, {"n": 2, "at": None}], ["n", "at.x", "at.y.z"], [1, 2, 3]),
        ({"n": 1, "tags": ["a", "b"]}, ["n", "tags"], [1, '["a", "b"]']),
        ([{"tags": ["half an emoji \ud83d"]}] * 2, ["tags"], ['["half an emoji ?"]']),
    ],
    ids=range(8),
)
def test_indices_and_nested_objects_become_columns(document, names, first):
    found = table_of(read(document))
    assert (found[0], found[1][0]) == (names, first)


def test_an_envelope_may_share_a_key_with_its_records_and_one_record_may_have_lists():
    assert read({"span": 4, "items": RECORDS}, target="span")["rows"] == 4
    assert read({"span": 4, "cuts": [1, 2], "tools": ["saw", "axe"]}, ignore="span")["rows"] == 1


def test_of_several_tables_in_a_document_the_largest_is_read_and_the_others_are_named():
    document = {"spare": RECORDS[:2], "used": RECORDS}
    assert read(document)["notices"] == ['In t.data, the table "used" is read, not "spare". Set sheet to read another.']
    assert read(document, sheet="spare")["head"] == ROWS[:2]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("# Steps\n@problemName Steps\n@data\n1,2:a\n", r"\.ts or \.tsf format"),
        (ARFF, "ARFF file with no rows"),
        (ARFF + "1,2,3\n", "rows of the ARFF file .* line 7"),
        ("@relation r\n@attribute bag relational\n@data\n", "holds a table in each row"),
        (json.dumps({"data": RECORDS}, indent=1)[:-9], r"not a table in JSON \(line 17, character"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), r"t\.zip holds several tables \(a.csv, b.csv\).* Unpack"),
        (zipped({"../a.csv": CSV}), "points outside the archive's folder"),
        (zipped({"C:\\a.csv": CSV}), "points outside the archive's folder"),
        (zipped({"a": "1", "a/b.csv": CSV}), "two entries"),
        (zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2), "a method"),
        (zipped({"a.csv": CSV})[:-30], "truncated"),
        (zipped({".hidden": ""}), "with no file"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, words):
    with pytest.raises(api.GradwireError, match=words):
        read(content, "t.zip")


def test_an_archive_that_swells_is_refused_before_anything_is_written(monkeypatch):
    monkeypatch.setattr("gradwire.nodes.storage.size_checks.FREE_DATA_BYTES", 1000)
    before = set(paths.archive_cache().glob("*"))
    with pytest.raises(api.GradwireError, match="over 100 times its size"):
        read(zipped({"a.csv": "1,2\n" * 100_000}), "t.zip")
    assert set(paths.archive_cache().glob("*")) == before


def test_an_archive_is_read_like_its_folder_and_again_when_it_changes():
    rows = "".join(f"{row}.5,{'ab'[row % 2]}\n" for row in range(20))
    files = {"set/train.csv": f"x,y\n{rows}", "set/test.csv": "x,y\n50,a\n51,b\n"}
    assert read(zipped(files), "t.zip", target="y")["parts"]["test"] == 2
    old = locate("t.zip")
    assert read(zipped(files | {"set/test.csv": "x,y\n50,a\n"}), "t.zip", target="y")["parts"]["test"] == 1
    assert not old.exists()


def test_an_archive_may_hold_folders_of_images():
    files = {}
    for number in range(8):
        Image.fromarray(np.full((4, 4), 30 * number, np.uint8)).save(content := io.BytesIO(), "PNG")
        files[f"photos\\{['dark', 'hell'][number // 4]}\\{number}.png"] = content.getvalue()
    found = read(zipped(files), "t.zip")
    assert (found["rows"], found["columns"][-1]["distinct"]) == (8, 2)


def test_json_and_arff_in_a_folder_count_only_where_no_other_table_does():
    Path("set").mkdir()
    Path("set/beams.json").write_text(json.dumps(RECORDS[:3]))
    assert api.data("set")["rows"] == 3
    Path("set/beams.csv").write_text(CSV)
    assert api.data("set")["rows"] == 4


def test_the_row_numbers_that_pandas_stores_in_parquet_are_no_column():
    pyarrow.parquet.write_table(pa.table(COLUMNS | {"__index_level_0__": [9, 4, 7, 1]}), "t.parquet")
    assert table_of(api.data("t.parquet", head=9)) == (NAMES, ROWS)
    assert len(api.data("t.parquet", settings={"ignore": "__index_level_0__"})["columns"]) == 3


@pytest.mark.parametrize(
    "first",
    [
        {"Sheet1": [["Beams of the old mill"], ["Draft"]]},
        {"Sheet1": [["Title", "Beams"], ["Year", 1998]]},
        {"Read me": [["column", "meaning"], ["span", "metres"], ["wood", "species"], *[["spare", "unused"]] * 9]},
        {"Old": [NAMES, *ROWS, *ROWS]},
    ],
    ids=["title", "settings", "dictionary", "hidden"],
)
def test_cover_and_hidden_sheets_are_passed_over(first):
    book = workbook(first | {"Beams": [NAMES, *ROWS]}, hidden=["Old"])
    found = read(book)
    assert table_of(found) == (NAMES, ROWS)
    assert [f'not "{next(iter(first))}"' in notice for notice in found["notices"]] == [True] * ("Old" not in first)
    assert read(book, target="span")["read_as"]["sheet"] == "Beams"
    assert read(book, sheet=next(iter(first)))["read_as"]["sheet"] in first


@pytest.mark.parametrize(
    ("result", "calculation"), [("", ""), ("<v></v>", ""), ("<v/>", ""), ("<v>0</v>", '<calcPr fullCalcOnLoad="1"/>')]
)
def test_formulas_with_no_result_are_refused_unless_their_column_is_ignored(result, calculation):
    book = workbook({"S": [[*NAMES, "load"], *([*row, ("B3*2", result)] for row in ROWS)]}, calculation=calculation)
    with pytest.raises(api.GradwireError, match=r'"load" .* formulas with no stored result, from line 3'):
        read(book)
    with pytest.raises(api.GradwireError, match="formulas with no stored result"):
        api.new(data="t.data")
    assert read(book, ignore="load")["rows"] == 4


def test_the_first_of_several_tables_is_read_though_its_numbers_are_stored_as_text():
    as_text = [[str(cell) for cell in row] for row in ROWS]
    assert read(workbook({"May": [NAMES, *as_text], "June": [NAMES, *ROWS, *ROWS]}))["head"] == ROWS


def test_the_sheets_of_a_workbook_are_listed_even_if_its_table_cannot_be_read():
    Path("t.xlsx").write_bytes(workbook({"One": [["A title"]], "Two": []}))
    Path("t.csv").write_text(CSV)
    assert (sheet_names(Path("t.xlsx")), sheet_names(Path("t.csv"))) == (["One", "Two"], [])


def test_formulas_with_results_and_those_of_a_total_are_no_fault():
    rows = [[*row, ("B3*0", "<v>0</v>")] for row in ROWS]
    found = read(workbook({"S": [[*NAMES, "load"], *rows, [("SUM(B3:B6)", ""), "Total"]]}))
    assert (found["head"], found["notices"]) == ([[*row, 0] for row in ROWS], [])


def open_document(*rows):
    """A text in angle brackets is a cell's attributes and content. The table begins at B3, on a second sheet."""

    def cell(value):
        if str(value).startswith("<"):
            return f"<table:table-cell {value[1:]}</table:table-cell>"
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>' if value else covered

    covered = "<table:covered-table-cell/>"
    gap = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    lines = "".join(f"<table:table-row><table:table-cell/>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    tables = f'<table:table table:name="A">{gap}</table:table><table:table table:name="B">{gap}{lines}</table:table>'
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )


def test_a_merged_cell_counts_in_all_its_rows_and_a_blank_stays_blank():
    rows = [["oak", 1, 2], ["", 3, 4], ["", 5, 6], ["ash", 7, 8], ["", 9, 10]]
    filled = [["oak", 1, 2], ["oak", 3, 4], ["oak", 5, 6], ["ash", 7, 8], [None, 9, 10]]
    book = workbook({"S": [["wood", "size", ""], ["", "span", "load"], *rows]}, merged=["B2:B3", "C2:D2", "B4:B6"])
    assert table_of(read(book)) == (["wood", "size span", "size load"], filled)
    oak = '<table:number-rows-spanned="3" office:value-type="string"><text:p>oak</text:p>'
    book = open_document(["wood", "span", "load"], [oak, 1, 2], [None, 3, 4], [None, 5, 6], *rows[3:])
    assert read(book)["head"] == filled


def test_an_ods_formula_with_no_result_is_refused_and_one_with_an_empty_result_is_a_blank():
    formula = '<table:formula="of:=[.C4]*2"'
    rows = [[*NAMES, "load"], [*ROWS[0], f'{formula} office:value-type="float" office:value="3">']]
    rows.append([*ROWS[1], f"{formula}><text:p/>"])
    assert [row[2] for row in read(open_document(*rows))["head"]] == [3, None]
    with pytest.raises(api.GradwireError, match=r'"load" .* formulas with no stored result, from line 6'):
        read(open_document(*rows, [*ROWS[2], f"{formula}>"]))
