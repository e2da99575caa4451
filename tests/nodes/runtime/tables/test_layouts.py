"""Where the table is in a file: under comments and metadata, and with a header of several rows."""

from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.nodes.data import prepare, read_samples
from gradwire.nodes.data.readers.arrow_parser import ArrowParser
from gradwire.nodes.library.sources import TableNode
from gradwire.nodes.lowering import source_of
from gradwire.nodes.runtime.tables.new_table import NewTable
from gradwire.nodes.runtime.tables.options import ReadOptions
from gradwire.nodes.runtime.tables.parser import TableParser
from gradwire.nodes.runtime.tables.table import Table

NAMES = ["depth", "flow", "silt"]
ROWS = [[row + 0.5, 40.0 - 3 * row, float(row % 3)] for row in range(6)]
BODY = "".join(f"{depth},{flow:g},{silt:g}\n" for depth, flow, silt in ROWS)
CLEAN = "depth,flow,silt\n" + BODY
PROSE = "".join(f"# Remark {'abc'[line % 3]}, made at the weir\n" for line in range(250))


def read(content, **settings):
    Path("t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return api.data("t.csv", head=100, settings=settings)


def names(found):
    return [column["name"] for column in found["columns"]]


def schema_of(content, **settings):
    Path("train.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return prepare(TableNode(path=str(Path("train.csv").absolute()), **settings).source()).schema


ABOVE = {
    "comments": PROSE + CLEAN,
    "comments with percent signs": PROSE.replace("#", "%") + "\n" + CLEAN,
    "comments with slashes": '// by the 5" gauge\n//\n' + CLEAN,
    "comments as wide as the table": "# river,weir,year\n# Ouse,Naburn,1998\n" + CLEAN,
    "comments that a spreadsheet has padded": '"# Ouse, at Naburn",,\n# daily,,\n' + CLEAN,
    "a header in the last comment": PROSE + "# " + CLEAN,
    "a header in a comment, with semicolons": PROSE + "#" + CLEAN.replace(",", ";"),
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "names and units in comments": "#depth flow silt\n#m l/s g\n" + BODY.replace(",", " "),
    "a rule under the names": "# Weir\n# depth,flow,silt\n# -----\n" + BODY,
    "names and values": "River,Gauge,Height\nOuse,12,4.5\n" + CLEAN,
    "names and numbers": "Latitude,Longitude,Height\n53.9,-1.1,4.5\n" + CLEAN,
    "wider metadata": "a,b,c,d,e,f,g\nx,1,y,2,z,3,4\n" + CLEAN,
    "wider metadata, padded": "a,b,c,d,e,f,g\nx,1,y,2,z,3,4\n" + CLEAN.replace("\n", ",,,,\n"),
    "many settings": "".join(f"Setting {key},{'on' if key % 2 else key}\n" for key in range(30)) + CLEAN,
    "many settings, padded": "".join(f"Setting {key},{'on' if key % 2 else key},\n" for key in range(90)) + CLEAN,
    "many lines of prose": "The gauge was moved in spring\n" * 25 + CLEAN,
    "metadata and units": "River,Gauge,Height\nOuse,12,4.5\n" + CLEAN.replace("silt\n", "silt\nm,l/s,g\n"),
    "comments between rows": CLEAN.replace("\n2.5", "\n# moved\n# again\n# and again\n#9.5,1,1\n2.5"),
    "lines of spaces": CLEAN.replace("\n", "\n \t\xa0\n"),
}


@pytest.mark.parametrize("form", ABOVE)
def test_the_table_is_found_under_whatever_stands_above_it(form):
    found = read(ABOVE[form])
    assert (names(found), found["head"], found["notices"]) == (NAMES, ROWS, [])


@pytest.mark.parametrize("parser", [ArrowParser, TableParser])
@pytest.mark.parametrize("form", [form for form in ABOVE if form != "comments between rows"])
def test_a_model_reads_new_files_of_its_training_files_kind(form, parser):
    schema = schema_of(ABOVE[form], target="flow")
    table = NewTable(Path("train.csv"), parser(), schema)
    assert [table.values(name, "number").tolist() for name in NAMES] == list(map(list, zip(*ROWS, strict=True)))
    assert not table.odd.broken and not table.odd.remarks


@pytest.mark.parametrize(
    ("content", "expected", "rows"),
    [
        ("#,name,size\n1,a,2.5\n2,b,3.5\n", ["#", "name", "size"], 2),
        ("# of rooms,rent\n1,200\n2,350\n", ["# of rooms", "rent"], 2),
        ("%fat,mass\n1,200\n2,350\n", ["%fat", "mass"], 2),
        ("#word,meaning\ncat,Katze\ndog,Hund\n", ["word", "meaning"], 2),
        ("#ff0000,1,0\n#00ff00,0,1\nblack,0,0\n", ["c1", "c2", "c3"], 3),
        ("tag,size\n#1,2\n#2,3\n#3,5\n", ["tag", "size"], 3),
        ("# Taken from Hale, who measured it twice\n1,2.5\n2,3.5\n", ["c1", "c2"], 2),
        ("name,age\nBo,3\nAl,unknown\nCy,5\nDi,7\nEd,8\n", ["name", "age"], 5),
        ("Station,Naburn\nKeeper,Hale\ndepth,flow\n1,2\n3,4\n", ["depth", "flow"], 2),
        ("Station,12\ndate,town\n2024-01-01,Ulm\n2024-01-02,Ulm\n", ["date", "town"], 2),
        ("shop,3/13/24,3/14/24\nnorth,4,6\nsouth,7,9\n", ["shop", "3/13/24", "3/14/24"], 2),
        ("n,a,b\n,rare,x\n" + "1,p,x\n2,q,y\n" * 3, ["n", "a", "b"], 7),
        ("island,year\nDream,unknown\nOrkney,2007\nSkye,2008\nSkye,2007\n", ["island", "year"], 4),
        ("lead,zinc\n0.1,12\nn.d.,<0.5\n0.2,9\n0.3,7\n0.4,8\n", ["lead", "zinc"], 5),
        ("lead,zinc\nn.d.,n.d.\n0.2,9\n0.3,7\n0.4,8\n", ["lead", "zinc"], 4),
    ],
    ids=range(15),
)
def test_what_only_looks_like_a_comment_or_a_header_is_not_one(content, expected, rows):
    found = read(content)
    assert (names(found), found["rows"]) == (expected, rows)


ANSWERS = "".join(f"{700 + 3 * row},{'yes' if row % 2 else 'no'},{'no' if row % 3 else 'yes'}\n" for row in range(8))
DAYS = "".join(f"2024-05-{row + 13},{row}.5,{row * row}.25\n" for row in range(8))
HEADERS = {
    "levels of a frame": ("Kind,Bid,Bid\nMarket,Oslo,Riga\nDay,,\n" + DAYS, ["Day", "Bid Oslo", "Bid Riga"], 3),
    "levels that add nothing": ("Kind,Bid,Ask\nMarket,Oslo,Oslo\nDay,,\n" + DAYS, ["Day", "Bid", "Ask"], 3),
    "merged cells": ("day,Heat,\n,low,high\n" + DAYS, ["day", "Heat low", "Heat high"], 2),
    "groups over names": (",Oslo,Riga\nday,heat,heat\n" + DAYS, ["day", "Oslo heat", "Riga heat"], 2),
    "units": ("day,heat,heat\n,°C,°F\n" + DAYS, ["day", "heat °C", "heat °F"], 2),
    "years": ("day,sold,sold\n,2023,2024\n" + DAYS, ["day", "sold 2023", "sold 2024"], 2),
    "a survey": ("Who,Tea?,Cake?\n,Response,Response\n" + ANSWERS, ["Who", "Tea?", "Cake?"], 2),
    "a survey's choices": ("Who,Likes,\n,Tea,Cake\n" + ANSWERS, ["Who", "Likes Tea", "Likes Cake"], 2),
    "questions and their ids": (
        'Who,Q1,Q2\nYour number,Tea?,Cake?\n"{""id"":""a""}","{""id"":""b""}","{""id"":""c""}"\n' + ANSWERS,
        ["Who", "Q1", "Q2"],
        3,
    ),
}


@pytest.mark.parametrize("form", HEADERS)
def test_a_header_of_several_rows_is_no_data_and_names_each_column(form):
    content, expected, count = HEADERS[form]
    found = read(content)
    assert (names(found), found["rows"], found["read_as"]["header_rows"]) == (expected, 8, str(count))
    chosen = read("A title\n" + content, first_line=2, header_rows=count)
    assert (names(chosen), chosen["head"]) == (expected, found["head"])
    assert names(read(content, header_rows=count)) == expected


@pytest.mark.parametrize("form", HEADERS)
def test_new_rows_may_have_such_a_header_or_a_plain_one_and_lack_the_target(form):
    content, expected, count = HEADERS[form]
    schema = schema_of(content, target=expected[2])
    row = content.splitlines()[count]
    lacking = [line.rpartition(',"' if line.endswith('"') else ",")[0] for line in content.splitlines()[: count + 1]]
    for lines in (content.splitlines()[: count + 1], lacking, [",".join(expected), row]):
        Path("new.csv").write_text("\n".join(lines), encoding="utf-8")
        given = read_samples("new.csv", schema, ["features"]).given()
        assert [given[name] for name in expected[:2]] == [[cell] for cell in row.split(",")[:2]]


def test_the_number_of_header_rows_overrides_the_guess():
    content = "pet,call\nname,sound\ncat,meow\ndog,woof\n"
    assert (read(content)["rows"], read(content, header_rows=2)["rows"]) == (3, 2)
    assert read(HEADERS["a survey"][0], header_rows=1)["rows"] == 9
    assert read(ABOVE["comments"])["read_as"]["first_line"] == "251"
    assert names(read(ABOVE["a header in the last comment"], first_line=251)) == NAMES


def test_repeated_names_are_numbered():
    found = read("size,size,size_2,size\n1,2,3,4\n5,7,9,6\n")
    assert names(found) == ["size", "size_3", "size_2", "size_4"]
    assert found["notices"] == ['t.csv has 3 columns named "size". They are read as size, size_3, size_4.']


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_a_starter_leaves_out_the_shuffled_index_of_a_frame(name):
    rows = "".join(f"{row * 7 % 41},{row % 9}.5,{'ab'[row * row % 3]}\n" for row in range(40))
    Path("t.csv").write_text(f"{name},size,kind\n{rows}")
    assert source_of(api.new(data="t.csv", settings={"target": "kind"})).ignore == (name or "c1",)


def test_rows_between_two_stray_quotes_stay_rows():
    lines = [f"{row},{'ab'[row % 2]},pipe" for row in range(12)]
    lines[3], lines[7] = '3,b,"pipe', '7,b,pipe 5"'
    found = read("n,kind,part\n" + "\n".join(lines))
    assert [row[0] for row in found["head"]] == list(range(12))
    assert "lines 5, 9 enclose whole rows" in found["notices"][0]


def test_a_model_of_the_first_edition_finds_its_table_as_it_did():
    Path("t.csv").write_text("# depth,flow,silt\n" + BODY)
    assert list(Table(Path("t.csv"), ArrowParser(), ReadOptions(rules=1)).cells) == ["# depth", "flow", "silt"]


@pytest.mark.parametrize(
    ("words", "encoding", "taken"),
    [
        (["Größe", "Käse", "süß"], "cp1252", "cp1252"),
        (["town", "Köln", "Orléans"], "cp1252", "cp1252"),
        (["town", "Montréal", "España"], "cp1252", "cp1252"),
        (["品目", "りんご", "みかん"], "shift_jis", "cp932"),
        (["城市名称", "北京市", "上海市"], "gbk", "gb18030"),
        (["도시", "서울특별시", "부산광역시"], "euc-kr", "cp949"),
        (["Größe", "Käse", "süß"], "utf-16-le", None),
        (["Größe", "Käse", "süß"], "utf-32", None),
    ],
)
def test_an_encoding_is_detected_and_named_unless_it_is_unicode(words, encoding, taken):
    found = read(f"{words[0]},n\n{words[1]},1\n{words[2]},2\n".encode(encoding))
    assert [names(found)[0], *(row[0] for row in found["head"])] == words
    assert [f"is read as {taken}" in notice for notice in found["notices"]] == ([True] if taken else [])


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("Air °C,Soil °F", "cp1252"), ("日付,重量", "cp932"), ("날짜,가격", "cp949"), ("日期,价格", "gbk")],
)
def test_a_header_is_enough_to_tell_the_encoding_of_a_long_table(header, encoding):
    rows = "".join(f"{row}.5,{['north', 'south'][row % 2]}\n" for row in range(600))
    assert names(read(f"{header}\n{rows}".encode(encoding))) == header.split(",")


@pytest.mark.parametrize("parser", [ArrowParser, TableParser])
@pytest.mark.parametrize(
    ("towns", "encoding", "setting"), [(["東京", "大阪"], "cp932", ""), (["Łódź", "Płock"], "cp1250", "cp1250")]
)
def test_a_model_reads_its_training_tables_encoding_and_unicode(towns, encoding, setting, parser):
    rows = "".join(f"{towns[row % 2]},{row}.5\n" for row in range(20))
    schema = schema_of(f"town,y\n{rows}".encode(encoding), target="y", encoding=setting)
    for written in (encoding, "utf-8", "utf-16"):
        Path("new.csv").write_bytes(f"town\n{towns[1]}\n".encode(written))
        assert NewTable(Path("new.csv"), parser(), schema).cells["town"].tolist() == towns[1:]


@pytest.mark.parametrize("title", ["", "Statistics\n", "Statistics,,\n"])
def test_a_small_table_under_the_data_is_listed_and_left_out(title):
    found = read(f"{CLEAN}\n{title}column,least,most\ndepth,0.5,5.5\nflow,25,40\n")
    assert found["head"] == ROWS and len(found["skipped"]) == 3 + len(title.splitlines())


def test_rows_after_a_blank_line_and_a_line_of_words_stay_if_they_fit():
    assert read(f"{CLEAN}\ngauge,was,moved\n9.5,1,2\n")["head"][-1] == [9.5, 1, 2]


def test_a_row_of_types_does_not_name_the_columns():
    found = read("when,flow,silt\ndate,float,float\n" + "".join(f"2024-03-1{day},{day}.5,2\n" for day in range(6)))
    assert names(found) == ["when", "flow", "silt"] and found["rows"] == 6


def test_short_names_count_before_questions_that_alone_name_the_date():
    rows = "".join(f"2024-03-{day},{day + 20},{day % 5}\n" for day in range(13, 25))
    found = read("V1,Q1,Q2\nStart Date,How old are you?,Please rate our new service\n" + rows)
    assert names(found) == ["V1", "Q1", "Q2"] and len(found["head"]) == 12
