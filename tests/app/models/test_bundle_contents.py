"""A bundle holds only the sheets, columns and files that its graph reads, and gives the same samples."""

import gzip
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.jobs.model import open_subject
from gradwire.nodes.data import prepare
from gradwire.nodes.lowering import source_of
from support.samples import HEAD, chain, same_weights, write_csv, write_photos

QUICK = {"epochs": 2, "device": "numpy", "threads": 1}
NAMES = ["size", "who", "kind", "label"]
KINDS = ["plain", 'a "quoted", <odd> & long\none', "_x0041_", "007", ""]
ROWS = [[row * 37 % 101 / 8, f"SECRET-{row}", KINDS[row % 5], "ab"[row * 7 % 3 % 2]] for row in range(60)]
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.fixture(autouse=True)
def sender(monkeypatch):
    monkeypatch.setenv("GRADWIRE_HOME", "home")
    Path("sender").mkdir()


def graph_of(path, **settings):
    return chain(("table", {"path": str(path), "target": "label", "ignore": "who"} | settings), HEAD)


def everything_in(content):
    """With the names and contents of all that is packed within it."""
    if content.startswith(b"\x1f\x8b"):
        return everything_in(gzip.decompress(content))
    if content.startswith(b"PAR1"):
        table = pyarrow.parquet.read_table(pa.BufferReader(content))
        return content + repr([table.to_pydict(), table.schema.metadata]).encode()
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(name.encode() + everything_in(archive.read(name)) for name in archive.namelist())


def bundled(graph):
    """Check the bundle of a graph, and give its files."""
    before = prepare(source_of(graph)).fingerprint
    api.export(graph, "bundle", "out.gwpack")
    shutil.rmtree("sender")
    assert prepare(source_of(open_subject("out.gwpack")[0])).fingerprint == before
    assert b"SECRET" not in everything_in(Path("out.gwpack").read_bytes())
    with zipfile.ZipFile("out.gwpack") as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith("data")}


def write_table(path, rows=ROWS):
    return write_csv(path, ",".join(NAMES), rows)


def write_gzip(path):
    Path(path).write_bytes(gzip.compress(Path(write_table("plain.csv")).read_bytes()))


def write_json_lines(path):
    Path(path).write_text("".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in ROWS))


def write_parquet(path):
    table = pa.table(dict(zip(NAMES, zip(*ROWS, strict=True), strict=True)), metadata={"author": "SECRET"})
    pyarrow.parquet.write_table(table, path)


def write_workbook(path):
    """Its table is on the second sheet. The first is hidden, and both keep their texts among the shared strings."""
    strings = []

    def cell(address, value):
        if not isinstance(value, str):
            return f'<c r="{address}"><v>{value}</v></c>'
        strings.append(value.replace("&", "&amp;").replace("<", "&lt;").replace("_x", "_x005F_x"))
        return f'<c r="{address}" t="s"><v>{len(strings) - 1}</v></c>'

    def sheet(rows):
        lines = []
        for line, row in enumerate(rows, start=1):
            cells = "".join(cell(f"{letter}{line}", value) for letter, value in zip("ABCD", row, strict=False))
            lines.append(f'<row r="{line}">{cells}</row>')
        return f'<worksheet xmlns="{MAIN}"><sheetData>{"".join(lines)}</sheetData></worksheet>'

    def relations(*targets):
        listed = (
            f'<Relationship Id="r{at}" Type="{RELATIONS}/{kind}" Target="{to}"/>'
            for at, (kind, to) in enumerate(targets)
        )
        return f"<Relationships>{''.join(listed)}</Relationships>"

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", relations(("officeDocument", "xl/workbook.xml")))
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}"><sheets>'
            '<sheet name="SECRET pay" sheetId="1" state="hidden" r:id="r0"/>'
            '<sheet name="R&amp;D" sheetId="2" r:id="r1"/>'
            '</sheets><definedNames><definedName name="SECRET">1</definedName></definedNames></workbook>',
        )
        sheets = [("worksheet", f"worksheets/sheet{number}.xml") for number in (1, 2)]
        archive.writestr("xl/_rels/workbook.xml.rels", relations(*sheets))
        archive.writestr("xl/worksheets/sheet1.xml", sheet([["SECRET", 99000]]))
        archive.writestr("xl/worksheets/sheet2.xml", sheet([["SECRET title"], [], NAMES, *ROWS]))
        archive.writestr("xl/sharedStrings.xml", f"<sst>{''.join(f'<si><t>{one}</t></si>' for one in strings)}</sst>")
        archive.writestr("xl/comments1.xml", "<comments>SECRET</comments>")
        archive.writestr("docProps/core.xml", "<creator>SECRET</creator>")


@pytest.mark.parametrize(
    ("name", "write", "settings", "packed"),
    [
        ("d.csv", write_table, {}, "d.csv"),
        ("d.csv.gz", write_gzip, {}, "d.csv.gz"),
        ("d.jsonl", write_json_lines, {}, "d.jsonl"),
        ("d.parquet", write_parquet, {"last_line": 50}, "d.parquet"),
        ("d.xlsm", write_workbook, {"sheet": "R&D"}, "d.xlsx"),
    ],
)
def test_a_table_goes_in_without_what_the_graph_does_not_read(name, write, settings, packed):
    write(f"sender/{name}")
    files = bundled(graph_of(f"sender/{name}", **settings))
    assert list(files) == [f"data/{packed}"] and b"who" not in everything_in(files[f"data/{packed}"])


def test_training_from_a_bundle_gives_the_same_weights_and_scores():
    graph = graph_of(write_table("sender/d.csv"))
    wanted = api.train(graph, "own.gwmodel", **QUICK)["validation"]
    api.export(graph, "bundle", "out.gwpack", untrained=True)
    api.export("own.gwmodel", "bundle", "trained.gwpack")
    further = api.train("own.gwmodel", **QUICK)["validation"]
    shutil.rmtree("sender")
    assert api.train("out.gwpack", "theirs.gwmodel", **QUICK)["validation"] == wanted
    assert same_weights(api.load_model("theirs.gwmodel").weights, api.load_model("own.gwmodel").weights)
    assert api.train("trained.gwpack", **QUICK)["validation"] == further


def test_validation_and_test_files_lose_the_same_columns_and_other_tables_stay_behind():
    Path("sender/set").mkdir()
    write_table("sender/set/train.csv", ROWS[40:])
    write_table("sender/set/validation.csv", [*ROWS[:9], [1, 2, "SECRET", "a", "cell too many"], *ROWS[9:20]])
    write_csv("sender/set/test.csv", "size,kind", [[1, "SECRET"], [2, "SECRET"]])
    write_csv("sender/set/payroll.csv", "who,pay", [["SECRET", 1]])
    graph = graph_of("sender/set", test_path=str(write_table("sender/final.csv", ROWS[20:40])))
    assert sorted(bundled(graph)) == ["data/final.csv", "data/set/train.csv", "data/set/validation.csv"]


def test_columns_that_are_left_out_unasked_and_lines_outside_the_table_stay_behind():
    rows = [f"{row % 9},SECRET remark number {row} with a good many words in it,{'ab'[row % 2]}" for row in range(70)]
    Path("sender/d.csv").write_text("\n".join(["SECRET title", "", "size,remark,label", *rows[:60], "9,x,SECRET"]))
    files = bundled(graph_of("sender/d.csv", ignore=[], last_line=63))
    assert files["data/d.csv"].startswith(b"size,label\n")


def test_an_ignored_column_stays_out_when_the_recipient_has_it_in_a_table():
    write_table("sender/d.csv")
    assert b"who" not in bundled(graph_of("sender/d.csv"))["data/d.csv"]
    graph = open_subject("out.gwpack")[0]
    set_settings(graph, {"data.path": write_table("theirs.csv")})
    assert prepare(source_of(graph)).schema.step_for("who") is None


def test_a_bundle_says_when_its_data_is_not_what_its_weights_learned():
    api.train(graph_of(write_table("sender/d.csv", ROWS[:50])), "m.gwmodel", **QUICK)
    assert not api.export("m.gwmodel", "bundle", "out.gwpack")["notices"]
    write_table("sender/d.csv")
    assert "The data has changed" in api.export("m.gwmodel", "bundle", "out.gwpack")["notices"][0]


def test_the_column_that_splits_the_rows_goes_along_though_it_is_ignored():
    rows = [[*row, f"2024-01-{1 + place * 11 % 28:02}"] for place, row in enumerate(ROWS)]
    write_csv("sender/d.csv", ",".join([*NAMES, "day"]), rows)
    assert bundled(graph_of("sender/d.csv", time="day", ignore=["who", "day"]))["data/d.csv"].startswith(
        b"size,kind,label,day"
    )


def test_columns_with_no_names_keep_their_places():
    Path("sender/d.data").write_text("".join(f"{size} {who} {label}\n" for size, who, _, label in ROWS))
    graph = graph_of("sender/d.data", target="c3", ignore="c2", header="no")
    assert bundled(graph)["data/d.data"].startswith(b"0.0\tNA\ta\n")


def test_what_only_a_dropped_column_told_about_dates_and_decimals_is_kept():
    rows = [
        f"12/{13 + row % 9}/2024;1,{row:03};0{1 + row % 9}/0{1 + row % 7}/2024;{row},5;{'ab'[row % 2]}"
        for row in range(40)
    ]
    Path("sender/d.csv").write_text("\n".join(["born;size;day;who;label", *rows]))
    assert bundled(graph_of("sender/d.csv", ignore=["who", "born"]))["data/d.csv"].startswith(b"size;day;label\n")


def test_a_table_that_is_read_whole_goes_in_as_it_is():
    content = Path(write_csv("sender/d.csv", "size,label", [[row[0], row[3]] for row in ROWS])).read_bytes()
    assert bundled(graph_of("sender/d.csv", ignore=[])) == {"data/d.csv": content}


def test_the_folders_that_a_table_names_above_itself_lose_their_names():
    photos = sorted(Path(write_photos("sender/SECRET photos", side=8)).rglob("*.png"))
    Path("sender/SECRET lists").mkdir()
    rows = [[f"../{photo.relative_to('sender').as_posix()}", photo.parent.name] for photo in photos]
    table = write_csv("sender/SECRET lists/d.csv", "file,label", rows)
    graph = api.new(data=table, settings={"target": "label", "types": {"file": "image"}})
    assert len(bundled(graph)) == 1 + len(photos)


def test_arrays_and_images_that_are_not_read_stay_behind():
    images, labels = np.random.default_rng(0).random((20, 8, 8)), np.arange(20) % 2
    np.savez("sender/set.npz", x=images, y=labels, SECRET=labels)
    assert list(bundled(api.new(data="sender/set.npz"))) == ["data/set.npz"]
    Path("sender").mkdir()
    for name, array in {"x": images, "y": labels, "SECRET": labels}.items():
        np.save(f"sender/{name}.npy", array)
    assert sorted(bundled(api.new(data="sender"))) == ["data/sender/x.npy", "data/sender/y.npy"]
    for part in ("train", "test", "SECRET"):
        write_photos(f"sender/{part}", side=8)
    bundled(api.new(data="sender"))


def test_a_table_that_cannot_be_read_is_not_packed_unseen():
    graph = graph_of(write_table("sender/d.csv"))
    set_settings(graph, {"data.encoding": "no such"})
    with pytest.raises(api.GradwireError, match=r"no encoding.*--no-data"):
        api.export(graph, "bundle", "out.gwpack")


def test_a_bundle_of_a_model_lacks_the_columns_that_the_model_left_out():
    write_csv("sender/first.csv", "size,label", [[size, label] for size, _, _, label in ROWS])
    api.train(graph_of("sender/first.csv", ignore=[]), "first.gwmodel", **QUICK)
    more = [[100 + row, f"SECRET{row % 2}", 9000 + row, "ab"[row % 2]] for row in range(60)]
    write_csv("sender/more.csv", "size,diagnosis,salary,label", more)
    api.train("first.gwmodel", "more.gwmodel", data="sender/more.csv", **QUICK)
    api.export("more.gwmodel", "bundle", "out.gwpack")
    content = everything_in(Path("out.gwpack").read_bytes())
    assert not [word for word in (b"SECRET", b"diagnosis", b"salary") if word in content]
    with zipfile.ZipFile("out.gwpack") as archive:
        assert archive.read("data/more.csv").split()[0] == b"size,label"
    api.train("out.gwpack", "theirs.gwmodel", **QUICK)
    api.train("more.gwmodel", "ours.gwmodel", **QUICK)
    assert same_weights(api.load_model("theirs.gwmodel").weights, api.load_model("ours.gwmodel").weights)
