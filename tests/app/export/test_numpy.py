"""The NumPy predictor, from raw data to the same answers as the editor's."""

import ast
import csv
import datetime
import importlib
import io
import subprocess
import sys
import zipfile
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.export import numpy_folder
from gradwire.app.export.request import ExportRequest
from gradwire.app.jobs.model import open_model
from gradwire.engine.backends.reference import KERNELS
from gradwire.engine.graph import ops
from gradwire.nodes.exchange.predictor import write_predictor
from gradwire.nodes.exchange.verify import difference_on_stable_samples, random_feeds
from support.exports import stirred
from support.samples import (
    HEAD,
    chain,
    write_csv,
    write_image,
    write_photos,
    write_reviews,
    write_sales,
    write_shapes,
    written,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROOT = Path(__file__).parents[3]
NUMBERS = count()
ALONE = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
sys.argv.pop(0)
sys.path.insert(0, sys.argv[0].rpartition("/")[0])
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def starter(data, **settings):
    return stirred(api.new(data=data, settings=settings))


def imported(model, folder=None):
    """Its predict.py, as a module of a package that no other test has."""
    folder = (folder or Path.cwd()) / f"exported_{next(NUMBERS)}"
    folder.mkdir()
    write_predictor("test", ExportRequest(model.graph, open_model(model), "test").deployment, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder.parent)
        return importlib.import_module(f"{folder.name}.predict")


def command(folder, *arguments, lacking="gradwire pyarrow pydantic safetensors PIL"):
    line = [sys.executable, "-c", ALONE, lacking, f"{Path(folder).resolve().as_posix()}/predict.py", *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-5 * np.abs(values).max())


def assert_same_file(model, predictor, data):
    ours = api.predict(model, data, "ours.csv", device="numpy")
    theirs = predictor.write_predictions(data, "theirs.csv")
    assert theirs["notices"] == [notice.replace("ours", "theirs") for notice in ours["notices"]]
    assert theirs["rows"] == ours["rows"]
    for row, expected in zip(written("theirs.csv"), written("ours.csv"), strict=True):
        assert list(row) == list(expected)
        for name, cell in expected.items():
            if row[name] != cell.replace("ours masks", "theirs masks"):
                assert name.startswith(("p", "confidence"))
                assert float(row[name]) == pytest.approx(float(cell), rel=1e-4, abs=1e-6)
    return written("theirs.csv")


def assert_passes_ruff(folder):
    """Of the files that are generated. The others are copies of ours."""
    files = [Path(folder, "predict.py"), *Path(folder, "predictor").glob("*.py")]
    for rules in (["--isolated"], ["--config", ROOT / "pyproject.toml"]):
        line = [sys.executable, "-m", "ruff", "check", "--no-cache", "--output-format", "concise", *files, *rules]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    """A model of a German table, and its predictor."""
    folder, random = tmp_path_factory.mktemp("loans"), np.random.default_rng(0)
    lines = [
        f"{random.normal(900, 400):.2f};{row % 28 + 1}/{row % 12 + 1}/2024;{('Köln', 'Bonn', 'Ulm')[row % 3]};"
        f"{row % 5};{('no', 'yes')[row % 2]}".replace(".", ",")
        for row in range(60)
    ]
    (folder / "loans.csv").write_text("\n".join(["amount;when;town;rooms;paid", *lines]), encoding="utf-8")
    graph = api.new(data=folder / "loans.csv", settings={"target": "paid"})
    set_settings(graph, {"cross_entropy_1.threshold": 0.02})
    model = stirred(graph)
    return model, imported(model, folder)


@pytest.mark.parametrize("template", [one["name"] for one in api.templates()["templates"]])
@pytest.mark.slow
def test_every_template_agrees_with_the_engine_from_raw_data(template):
    result = api.export(stirred(template), "numpy", "out")
    assert result["max_difference"] <= 1e-4 and result["notices"] == []


@pytest.mark.parametrize("template", ["highway", "fashion-cnn"])
def test_made_up_images_are_as_bright_as_the_data(template):
    """The pixels of the digits end at 16, so white would lie 40 deviations out."""
    deployment = ExportRequest(api.new(template=template), None, "").deployment
    pixels = numpy_folder._raw_trial(deployment, 7, Path(), 0).feeds["images"]
    assert np.abs(pixels).max() < 5 and pixels.std() > 0.3


def test_a_difference_is_excused_only_on_a_sample_where_the_engine_strays_too():
    model = stirred("highway")
    deployment = ExportRequest(model.graph, open_model(model), "").deployment
    usual = random_feeds(deployment, 200)
    wild = {"images": np.random.default_rng(0).uniform(0, 40, usual["images"].shape).astype(np.float32)}
    assert difference_on_stable_samples(deployment, 200, [(0.5, wild), (0.25, usual), (0, usual)].__getitem__) == 0.25
    assert difference_on_stable_samples(deployment, 200, lambda seed: (0.5, wild)) == 0.5


NEW_LOANS = (
    "note;Rooms;town;when;amount\n=1+1;3;köln ;03/04/2024;1.234,5\n01234;;Paris;;n/a\nx;2;;2024-03-05 08:15;21,4 €\n"
)
FILES = {
    "plain": NEW_LOANS.encode(),
    "windows": NEW_LOANS.replace("\n", "\r\n").encode("cp1252"),
    "excel": NEW_LOANS.replace(";", "\t").encode("utf-16"),
    "title and notes": f"Loans in May\n\n{NEW_LOANS}\nSource: our books\n".encode("utf-8-sig"),
    "quotes": NEW_LOANS.replace("x;", '"two\nlines; ""quoted""";').encode(),
    "stray quote": NEW_LOANS.replace("01234", '"5 inch').encode(),
    "uneven": (NEW_LOANS + "a;b;c;d;e;f\n" + "y;1;Ulm;1/2/2024;7\n").encode(),
    "odd rows": (NEW_LOANS + ';;;;\n\nTotal;9;;;1e40\n;\n"a;b";1;Ulm\n"c;2;Ulm;;5\n"d;e";lots;Ulm;soon;12%\n').encode(),
    "english": b'amount,rooms,town,when\n"1,234.50",1,Ulm,12/25/2023\n(7),2.0,NA,1/2/2024\n12%,1e0,Bonn,\n',
    "one row": b"town;when;rooms;amount\nUlm;1/2/2024;1;1.234\n",
    "json lines": b'{"amount": 1.234, "rooms": null, "town": "Ulm", "when": "5 March 2024"}\n',
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_gives_the_file_that_the_editor_writes(loans, name):
    Path("new.csv").write_bytes(FILES[name])
    rows = assert_same_file(*loans, "new.csv")
    assert rows[0].get("note", "'=1+1") == "'=1+1"


def test_a_folder_of_tables_gives_the_file_that_the_editor_writes(loans):
    Path("new/later").mkdir(parents=True)
    for name, content in {"test.csv": FILES["plain"], "later/a.csv": FILES["english"], "b.csv": b"x,y\n1,2\n"}.items():
        Path("new", name).write_bytes(content)
    assert [row["file"] for row in assert_same_file(*loans, "new")] == [
        "b.csv",
        *["later/a.csv"] * 3,
        *["test.csv"] * 3,
    ]
    with pytest.raises(loans[1].GradwireError, match="is the data itself"):
        loans[1].write_predictions("new", "new/later/a.csv")


def test_a_bad_cell_in_memory_marks_its_own_row(loans):
    usual = {"amount": 900, "town": "Ulm", "when": "1/2/2024", "rooms": 1}
    rows = loans[1].predict([usual | {"amount": "lots"}, usual, usual | {"amount": 1e300}])
    assert [(bool(row["prediction"]), row["warnings"][:22]) for row in rows] == [
        (True, '"amount" is not a numb'),
        (True, ""),
        (False, '"amount" is too large '),
    ]


def test_rows_in_memory_equal_the_same_rows_in_a_file(loans):
    model, predictor = loans
    Path("new.csv").write_text(NEW_LOANS, encoding="utf-8")
    expected, rows = (
        model.predict("new.csv", device="numpy"),
        list(csv.DictReader(io.StringIO(NEW_LOANS), delimiter=";")),
    )
    with pytest.warns(UserWarning, match="categories that the model does not know: Paris"):
        assert_close(predictor.predict_arrays(rows), expected)
    typed = {
        "amount": np.array([1234.5, np.nan, 21.4]),
        "Rooms": [np.int64(3), None, "2"],
        "town": ["Köln", "Paris", float("nan")],
        "when": [datetime.date(2024, 4, 3), np.datetime64("NaT"), np.datetime64("2024-03-05T08:15", "ns")],
    }
    assert_close(predictor.predict_arrays(typed), expected)
    del rows[1]["amount"]
    assert_close(predictor.predict_arrays(iter(rows)), expected)
    assert_close(predictor.predict_arrays(rows[0]), {name: values[:1] for name, values in expected.items()})


def test_a_string_has_the_training_files_decimal_mark_and_a_number_none(loans):
    def chance(amount):
        return loans[1].predict({"amount": amount, "rooms": 1.5, "town": "Ulm", "when": None})[0]["probability_yes"]

    assert chance("1.234") == chance(1234) != chance(1.234) == chance("1,234")


def test_the_threshold_is_part_of_it(loans):
    rows = loans[1].predict(loans[0].graph.nodes["table_1"].settings["path"])
    assert any(0.02 <= row["probability_yes"] < 0.5 for row in rows)
    assert all((row["prediction"] == "yes") == (row["probability_yes"] >= 0.02) for row in rows)


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        ({"amount": 1, "town": "Ulm"}, {}, 'no column "when", "rooms". Their columns are: amount, town'),
        ({"amount": 1e300, "town": "", "when": "", "rooms": 1}, {}, "too large to compute with"),
        ([[1, 2, 3, 4]], {}, "Give each as a dict with the keys"),
        ({"amount": [1, 2], "town": ["Ulm"]}, {}, "columns have 1, 2 values"),
        ([], {}, "no rows"),
        ("absent.csv", {}, "does not exist"),
        ("book.xlsx", {}, "Save the table as CSV"),
        ("book.xlsx", {"decimal": ","}, "It takes auto, point, comma"),
        ("book.xlsx", {"sheet": "A"}, 'no option "sheet"'),
    ],
)
def test_bad_data_gets_a_sentence(loans, data, options, said):
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
    with pytest.raises(loans[1].GradwireError, match=said):
        loans[1].predict(data, **options)


def test_the_command_needs_numpy_alone(loans):
    folder = Path(loans[1].__file__).parent
    Path("new.csv").write_text(NEW_LOANS, encoding="utf-8")
    done = command(folder, "new.csv", "-o", "out.csv", "--dates", "day_first")
    assert (done.returncode, done.stdout) == (0, "Wrote 3 rows to out.csv\n") and "Paris" in done.stderr
    assert [row["note"] for row in written("out.csv")] == ["'=1+1", "01234", "x"]
    done = command(folder, write_csv("few.csv", "amount,town", [(1, "Ulm")]), "-o", "none.csv")
    assert done.returncode == 1 and done.stderr.startswith('few.csv has no column "when", "rooms".')
    assert not Path("none.csv").exists()
    assert_passes_ruff(folder)


def copied_files(predictor):
    package = Path(predictor.__file__).with_name("predictor")
    return {file.relative_to(package): file for file in package.glob("*/**/*.py")}


def test_the_copied_files_are_ours_byte_for_byte(loans):
    copies = copied_files(loans[1])
    assert {file.relative_to(ROOT) for file in (ROOT / "nodes/runtime").rglob("*.py")} <= copies.keys()
    differing = {name for name, file in copies.items() if file.read_bytes() != (ROOT / name).read_bytes()}
    partly_copied = "engine", "engine/backends", "nodes", "nodes/storage"
    assert differing == {Path(package, "__init__.py") for package in partly_copied}
    assert not any(copies[name].read_bytes() for name in differing)


def test_the_copied_files_import_only_each_other_numpy_and_pillow(loans):
    """Only the step for a pretrained model's tokenizer may need that library too. psutil is used if it is there."""
    by_file, copies = {}, copied_files(loans[1])
    for name, file in copies.items():
        libraries = by_file[name.as_posix()] = set()
        package = ".".join([loans[1].__package__, "predictor", *name.parent.parts])
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                libraries |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                libraries.add(node.module.partition(".")[0])
            elif isinstance(node, ast.ImportFrom):
                exec(ast.unparse(node), {"__package__": package, "__name__": f"{package}.{name.stem}"})
    by_file["nodes/runtime/inputs/subwords.py"].remove("tokenizers")
    by_file["engine/backends/resources.py"].remove("psutil")
    assert set().union(*by_file.values()) - sys.stdlib_module_names == {"numpy", "PIL"}


def test_a_damaged_folder_says_so(loans):
    predictor = imported(loans[0])
    weights = Path(predictor.__file__).with_name("weights.npz")
    weights.write_bytes(weights.read_bytes()[:300])
    with pytest.raises(predictor.GradwireError, match=r"weights\.npz is damaged"):
        predictor.predict({"amount": 1, "town": "Ulm", "when": None, "rooms": 1})


def test_several_numbers_come_in_their_own_units_from_a_file_with_no_header():
    rows = [(row / 7, row % 3 + 0.5, 5e5 + 900.5 * row, -row - 0.25) for row in range(40)]
    Path("bare.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    model = starter("bare.csv", target=["c3", "c4"])
    Path("new.csv").write_text("1.5,2.5\n")
    (row,) = assert_same_file(model, imported(model), "new.csv")
    assert 4e5 < float(row["prediction_c3"]) < 6e5 and "prediction_c4" in row
    assert api.export(model, "numpy", "out")["notices"] == []


def test_texts():
    model = starter(write_reviews(rows=60))
    predictor, texts = imported(model), ["Well, it was GREAT, really", 'unheard "of and awful! 日本語 12345']
    Path("new.txt").write_text("\n".join(texts), encoding="utf-8")
    assert len(assert_same_file(model, predictor, "new.txt")) == 2
    assert_close(predictor.predict_arrays(texts), model.predict("new.txt", device="numpy"))
    assert predictor.predict([""])[0]["prediction"] in ("good", "bad")
    with pytest.raises(predictor.GradwireError, match="for a text, put it in a list"):
        predictor.predict("It was great " * 100)


def test_a_grey_png_is_the_same_as_a_file_an_image_an_array_and_bytes():
    model = starter(write_photos(count=4, side=16))
    predictor, grey = imported(model), np.random.default_rng(0).integers(256, size=(30, 21), dtype=np.uint8)
    path = write_image("new/grey.png", grey)
    expected = model.predict(path, device="numpy")
    with Image.open(path) as image:
        for given in (path, [path], image, grey, grey[..., None], [grey], grey[None], Path(path).read_bytes()):
            assert_close(predictor.predict_arrays(given), expected)
    assert_close(predictor.predict_arrays({"image": path}), expected)
    with Image.open("photos/red/0.png") as image:
        red, expected = np.asarray(image), model.predict("photos/red/0.png", device="numpy")
    for given in (red, red.astype(float), red.transpose(2, 0, 1), [red.tolist()]):
        assert_close(predictor.predict_arrays(given), expected)
    with pytest.raises(predictor.GradwireError, match="30×21×1 of float64, but the network takes 16×16×3"):
        predictor.predict(grey / 255)
    with pytest.raises(predictor.GradwireError, match="it is not an image"):
        predictor.predict(b"nothing")

    turned = Image.Exif()
    turned[0x0112] = 6
    write_image("new/sub/turned.jpg", np.repeat(red, 3, axis=0), exif=turned)
    Path("new/broken.png").write_text("x")
    assert [bool(row["prediction"]) for row in assert_same_file(model, predictor, "new")] == [False, True, True]
    folder = Path(predictor.__file__).parent
    assert command(folder, "new", "-o", "out.csv", lacking="gradwire pyarrow pydantic").returncode == 0
    assert_passes_ruff(folder)


def test_a_table_of_images_and_numbers():
    write_photos(count=6, side=8)
    rows = [(f"photos/{name}/{number}.png", number / 3, name) for name in ("red", "blue") for number in range(6)]
    model = starter(write_csv("list.csv", "photo,size,colour", rows))
    assert len(open_model(model).schema.inputs) == 2
    assert len(assert_same_file(model, imported(model), "list.csv")) == 12
    assert api.export(model, "numpy", "out")["notices"] == []


def test_masks_are_files_or_arrays():
    model = starter(write_shapes(count=6))
    predictor = imported(model)
    (row,) = assert_same_file(model, predictor, "shapes/images/0.png")
    with Image.open(row["prediction"]) as mask:
        assert np.array_equal(mask, predictor.predict("shapes/images/0.png")[0]["prediction"])


def test_a_forecast_from_raw_rows_with_a_gap():
    settings = {"task": "forecast", "known": "offer", "horizon": 3, "past": 14}
    graph = api.new(template="tft", data=write_sales(days=90), settings=settings)
    model = stirred(graph)
    predictor, lines = imported(model), Path(write_sales("new.csv", days=40, ahead=3)).read_text().splitlines()
    Path("new.csv").write_text("\n".join([*lines[:35], *lines[:36:-1]]))
    rows = assert_same_file(model, predictor, "new.csv")
    assert [(row["shop"], row["day"]) for row in rows[:2]] == [("large", "2023-02-11"), ("large", "2023-02-12")]
    assert all(float(row["p10"]) <= float(row["prediction"]) <= float(row["p90"]) for row in rows)
    assert_close(predictor.predict_arrays(written("new.csv")), model.predict("new.csv", device="numpy"))
    with pytest.raises(predictor.GradwireError, match="no series with 14 steps"):
        predictor.predict(written("new.csv")[:5])
    assert_passes_ruff(Path(predictor.__file__).parent)


def test_a_generator_draws_what_the_editor_draws():
    model, images = stirred("gan"), np.random.default_rng(0).integers(256, size=(3, 8, 8), dtype=np.uint8)
    np.save("x.npy", images)
    assert_close(imported(model).predict_arrays("x.npy"), model.predict("x.npy", device="numpy"))


def test_the_smallest_graph_and_exporting_over_another_network():
    assert api.export(chain("toy", HEAD), "numpy", "out")["max_difference"] <= 1e-4
    assert_passes_ruff("out")
    assert api.export(api.new(template="spirals"), "numpy", "out")["max_difference"] <= 1e-4


@pytest.mark.parametrize(("shape", "sample"), [("N×3", (3,)), ("N×2×3", (2, 3))])
def test_a_graph_of_two_nodes_takes_plain_arrays(shape, sample):
    graph = chain(("input", {"shapes": [shape]}), "output", loss=None)
    assert api.export(graph, "numpy", "out")["max_difference"] <= 1e-4
    predictor, values = imported(stirred(graph)), np.random.default_rng(0).normal(size=(4, *sample))
    assert_close(predictor.predict_arrays(values), {"output_1": values})
    assert_close(predictor.predict_arrays(values[0].tolist()), {"output_1": values[:1]})
    with pytest.raises(predictor.GradwireError, match="was given 5 of float64"):
        predictor.predict(np.zeros(5))


def test_names_never_become_code():
    attack = "\"'''\"\"\"); open('hacked', 'w') # \\ ``` {0} é"
    with Path("odd.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(row / 3, (attack, "b")[row % 3 > 0], (attack, "=c")[row % 2]) for row in range(30)]
        csv.writer(file).writerows([(f"x{attack}", "__import__('os')", f"y{attack}"), *rows])
    builder = api.GraphBuilder()
    table = builder.add("table", path="odd.csv", target=f"y{attack}")
    value = table["features"]
    for name in ("import", "np", "ops", "run", "x", "weights", "1-2", "float", "l", "noqa", "_", "a" * 60):
        value = builder.add("add", value, builder.add("dense", value, id=name, units=3))
    builder.add("cross_entropy", builder.add("dense", value, units="target"), table["target"], id="class")
    assert api.export(stirred(builder.graph), "numpy", "out", name=f"{attack}\nimport os")["max_difference"] <= 1e-4
    assert not any("hacked" in file.read_text(encoding="utf-8") for file in Path("out").rglob("*.py"))
    assert command("out", "odd.csv", "-o", "out.csv").returncode == 0
    assert {row["prediction"] for row in written("out.csv")} <= {attack, "'=c"}
    assert_passes_ruff("out")
    # The README's example is code too.
    example = Path("out/README.md").read_text(encoding="utf-8").split("```")[3].removeprefix("python")
    assert subprocess.run([sys.executable, "-c", example], cwd="out", capture_output=True, check=False).returncode == 0
    assert not list(Path().rglob("hacked"))


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("predictor/network.py", " + weights", " - weights", "differ from Gradwire's"),
        (
            "predictor/nodes/runtime/inputs/numbers.py",
            "scaled[np.isnan(scaled)] = 0",
            "scaled[np.isnan(scaled)] = 1",
            "differ from Gradwire's",
        ),
        ("predictor/nodes/runtime/inputs/numbers.py", "import numpy as np", "import pyarrow", "failed its check"),
    ],
)
def test_a_corrupted_writer_is_caught(monkeypatch, file, old, new, said):
    def corrupted(name, deployment, folder):
        write_predictor(name, deployment, folder)
        text = (folder / file).read_text(encoding="utf-8")
        assert old in text
        (folder / file).write_text(text.replace(old, new), encoding="utf-8")

    monkeypatch.setattr(numpy_folder, "write_predictor", corrupted)
    with pytest.raises(api.GradwireError, match=said):
        api.export(stirred("penguins"), "numpy", "out")
    assert list(Path().iterdir()) == []


def test_nodes_with_no_kernel_of_ours_are_named(monkeypatch):
    monkeypatch.setitem(KERNELS, ops.Project, lambda op, xp, x, matrix: x @ matrix)
    with pytest.raises(api.GradwireError, match=r"does not support dense_1 \(Project\), dense_2"):
        api.export(api.new(template="penguins"), "numpy", "out")
    assert list(Path().iterdir()) == []
