"""Every input kind has all its parts, and a new one takes at most five source files: a column, or folders of files."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from gradwire.nodes.exchange.onnx_out.input_forms import FORMS, OnnxForm
from gradwire.nodes.runtime.inputs import COLUMN_KINDS, FILE_KINDS
from gradwire.nodes.runtime.inputs.base import InputStep
from gradwire.nodes.runtime.inputs.files import FileStep
from gradwire.nodes.runtime.inputs.series import Calendar
from gradwire.nodes.runtime.new_rows.files import FileReader, reader_of
from support.extended_source import run_python, source_with


def own_methods(kind, base):
    return {name for parent in kind.__mro__[: kind.__mro__.index(base)] for name in vars(parent)}


@pytest.mark.parametrize("kind", [*COLUMN_KINDS.values(), Calendar])
def test_a_kind_has_an_onnx_form(kind):
    assert own_methods(FORMS[kind], OnnxForm) >= {"about", "write", "sample"}


@pytest.mark.parametrize("kind", [kind for kind in COLUMN_KINDS.values() if kind.port])
def test_a_kind_with_a_port_of_its_own_has_a_plot(kind):
    assert "plot" in own_methods(kind, InputStep)


@pytest.mark.parametrize("kind", COLUMN_KINDS.values())
def test_a_kind_defines_what_has_no_default(kind):
    defined = own_methods(kind, InputStep)
    assert defined >= {"step", "recognizes", "fit_to", "starter_branch", "synthetic_cell"}
    assert defined & {"encode", "encoder"}
    assert kind.has_lengths == ("lengths" in defined) == ("write_lengths" in own_methods(FORMS[kind], OnnxForm))


@pytest.mark.parametrize("kind", FILE_KINDS.values())
def test_a_kind_of_files_has_a_whole_reader(kind):
    assert own_methods(kind, FileStep) >= {"port", "port_shape", "suffixes", "preview", "write_synthetic"}
    reader = reader_of(kind)
    assert reader.kind is kind
    assert own_methods(type(reader), FileReader) >= {"holds", "decode", "read_part", "read_all", "read_memory"}


COLORS = '''
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..cards import SamplePlot
from ..row_warnings import warning_on
from ..starter_layers import Branch, dense
from .base import InputStep


def channels(texts):
    return np.array([list(bytes.fromhex(text[4:] or "000000")) for text in texts], float)


@dataclass(frozen=True, kw_only=True)
class Colour(InputStep):
    """Red, green and blue from a cell such as rgb:ff8800, less their training mean."""

    column_type = "colour"
    port = "colours"

    step: Literal["colour"] = "colour"
    mean: float

    @classmethod
    def recognizes(cls, cells):
        return cells.matches("^rgb:[0-9a-f]{6}$").all()

    @classmethod
    def fit_to(cls, column, values, options):
        return cls(column=column, mean=float(channels(values.tolist()).mean()))

    def extend(self, fresh, extension):
        return replace(fresh, mean=self.mean)

    @property
    def port_shape(self):
        return (3,)

    def encode(self, values, dtype):
        return np.asarray((channels(values) - self.mean) / 64, dtype)

    def check(self, values, where):
        return warning_on(values.among(["rgb:ffffff"]), "it is pure white")

    def plot(self, encoded):
        return SamplePlot("image", encoded.reshape(1, 1, 1, 3), 3)

    def starter_branch(self, shape, rows, classifies):
        return Branch([dense(17)], max_epochs=40)

    def synthetic_cell(self, random, row, folder):
        return f"rgb:{random.integers(2**24):06x}"


KINDS = (Colour,)
'''
IMPORT = "\nfrom gradwire.nodes.runtime.inputs.colours import Colour\n"
FORM = """
class ColourForm(OnnxForm):
    dtype = np.float32

    def about(self):
        return "Red, green and blue from 0 to 255."

    def write(self, sheet, x):
        return sheet("Div", sheet("Sub", x, self.step.mean), 64.0)

    def sample(self, shape, random, may_be_blank):
        return random.integers(256, size=shape).astype(np.float32)

    def encoded(self, values):
        return self.step.encode([f"rgb:{bytes(row.astype(np.uint8)).hex()}" for row in values], np.float64)

FORMS[Colour] = ColourForm
"""
JOURNEY = """
import json
from gradwire.app import api
from gradwire.app.inspection.pictures import data_thumbnail
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import analyze

graph = api.new(data="paints.csv")
source = analyze(graph, describe).source
api.train(graph, "first.safetensors", device="numpy")
api.train("first.safetensors", "model.safetensors", data="more.csv", epochs=1, device="numpy")
api.predict("model.safetensors", "new.csv", "product.csv", device="numpy")
for to, output in (("onnx", "model.onnx"), ("numpy", "predictor"), ("pytorch", "code"), ("report", "report.html")):
    api.export("model.safetensors", to, output)
api.export(graph, "bundle", "paints.gwpack", with_data=True)
print(json.dumps({
    "types": dict(source.types),
    "units": [node.settings.get("units") for node in graph.nodes.values()],
    "picture": data_thumbnail(describe(source)).kind,
}))
"""


def write_paints(name, seed):
    colors = np.random.default_rng(seed).integers(256, size=(300, 3), dtype=np.uint8)
    rows = [f"rgb:{bytes(colour).hex()},{'warm' if colour[0] > colour[2] else 'cold'}\n" for colour in colors]
    Path(name).write_text("paint,mood\n" + "".join(rows), encoding="utf-8")


@pytest.mark.slow
def test_a_kind_of_column_goes_through_new_train_predict_and_export(tmp_path):
    source_with(
        tmp_path / "source",
        {
            "nodes/runtime/inputs/colours.py": COLORS,
            "nodes/exchange/onnx_out/input_forms.py": IMPORT + FORM,
        },
    )
    write_paints("paints.csv", 0)
    write_paints("more.csv", 1)
    Path("new.csv").write_text("paint\nrgb:f01010\nrgb:1010f0\nrgb:ffffff\n", encoding="utf-8")

    found = json.loads(run_python("-c", JOURNEY, PYTHONPATH=str(tmp_path / "source")))
    assert found["types"] == {"paint": "colour"}
    assert 17 in found["units"]
    assert found["picture"] == "image"

    run_python("predictor/predict.py", "new.csv", "-o", "exported.csv")
    for name in ("product.csv", "exported.csv"):
        _, red, blue, white = Path(name).read_text(encoding="utf-8").splitlines()
        assert red.startswith("rgb:f01010,warm")
        assert blue.startswith("rgb:1010f0,cold")
        assert white.endswith("it is pure white")


VECTORS = """
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..starter_layers import Branch, dense
from .files import FileStep


@dataclass(frozen=True, kw_only=True)
class Vector(FileStep):
    column_type = "vector"
    port = "vectors"
    suffixes = (".vec",)

    step: Literal["vector"] = "vector"
    size: int
    mean: float

    @classmethod
    def fit_to(cls, column, values, options):
        return cls(column=column, size=values.shape[0], mean=float(values.read().mean()))

    @property
    def port_shape(self):
        return (self.size,)

    def encode(self, values, dtype):
        return np.asarray(values - self.mean, dtype)

    def preview(self, values, row):
        return values.name(row)

    def starter_branch(self, shape, rows, classifies):
        return Branch([dense(19)], max_epochs=40)

    def write_synthetic(self, stem, number, random):
        np.savetxt(stem.with_suffix(".vec"), random.normal(self.mean, 1, self.size))
        return stem.with_suffix(".vec")


KINDS = (Vector,)
"""
VECTOR_READER = """
import numpy as np

from ..columns import Categorical
from ..file_samples import FileSamples
from ..files.class_folders import sort_into_sets
from ..files.listing import walk
from ..image_stack import ImageStack
from ..inputs.vectors import Vector
from ..tables.folders import tables_in
from .files import FileReader


class VectorReader(FileReader):
    kind = Vector

    def names(self, path):
        return list(filter(Vector.is_file, walk(path)))

    def holds(self, path):
        return path.is_dir() and not tables_in(path) and bool(self.names(path))

    def decode(self, files, names, identity, fitted):
        rows = [np.loadtxt(file) for file in files]
        size = fitted.size if fitted else len(rows[0])
        faults = {place: f"it has {len(row)} numbers" for place, row in enumerate(rows) if len(row) != size}
        places = np.array([-1 if place in faults else place for place in range(len(rows))])
        return ImageStack(np.stack([np.resize(row, size) for row in rows]), places, names), faults

    def read(self, path, names, step, labels=None):
        stack, faults = self.decode([path / name for name in names], names, str(path), step)
        columns = {step.column if step else "vector": stack} | ({"label": Categorical.of(labels)} if labels else {})
        return FileSamples(columns, {"file": names}, faults=faults)

    def read_part(self, path, schema, scored, part):
        sets = sort_into_sets(path, self.names(path))
        found = sets.get(part) or sets["training"]
        return self.read(path, found.names, schema.file_step, found.labels if scored else None)

    def read_all(self, path, schema):
        return [self.read(path, self.names(path), schema.file_step)]

    def read_memory(self, data, step):
        return FileSamples({step.column: ImageStack.of(np.array(data))}, {"place": list(map(str, range(len(data))))})


READER = VectorReader
"""
VECTOR_NODE = """
from dataclasses import dataclass

from ..data.locations import locate
from ..data.sources.files import FileSource
from ..runtime.files.class_folders import sort_into_sets
from ..runtime.inputs.vectors import Vector
from ..runtime.new_rows.vectors import VectorReader


@dataclass(frozen=True, kw_only=True)
class VectorSource(FileSource):
    kind = Vector

    def read(self, preview, schema):
        path, reader = locate(self.path), VectorReader()
        sets = sort_into_sets(path, reader.names(path))
        found = sets["training"]
        return reader.read(path, found.names, schema and schema.file_step, found.labels).columns, sets


class Vectors(FileNode):
    "Files of numbers, in a folder for each class."

    name = "vectors"
    title = "Vectors"

    validation: float = setting(0.2, _VALIDATION, "Splitting", gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, "Splitting", ge=0)

    @classmethod
    def recognizes(cls, path):
        return VectorReader().holds(path)

    def output_ports(self):
        return Port("vectors", "vectors"), Port("target", "label")

    def source(self):
        return self._source(VectorSource)


TYPES = (*TYPES, Vectors)
"""
VECTOR_FORM = """
from ...runtime.inputs.vectors import Vector


class VectorForm(OnnxForm):
    dtype = np.float32

    def about(self):
        return "The numbers of a file."

    def write(self, graph, x):
        return graph("Sub", x, self.step.mean)

    def sample(self, shape, random, may_be_blank):
        return random.normal(self.step.mean, 1, shape).astype(np.float32)


FORMS[Vector] = VectorForm
"""
VECTOR_JOURNEY = """
import json
from gradwire.app import api
from gradwire.app.data_paths.overwrite_check import protect_data
from gradwire.app.inspection.pictures import data_thumbnail
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import analyze

found = {"data": api.data("signals")}
for name, data in (("folders", "signals"), ("listed", "signals.csv")):
    graph = api.new(data=data)
    api.train(graph, f"{name}-first.safetensors", device="numpy")
    model = f"{name}.safetensors"
    api.train(f"{name}-first.safetensors", model, epochs=1, device="numpy")
    api.predict(model, "new", f"{name}.csv", device="numpy")
    found[name] = {
        "types": [node.type for node in graph.nodes.values()],
        "units": [node.settings.get("units") for node in graph.nodes.values()],
        "picture": data_thumbnail(describe(analyze(graph, describe).source)).kind,
        "numpy": api.export(model, "numpy", f"{name}-predictor"),
    }
    api.export(model, "bundle", f"{name}.gwpack", with_data=True)
for to, output in (("onnx", "model.onnx"), ("pytorch", "code"), ("report", "report.html")):
    api.export("folders.safetensors", to, output)
try:
    protect_data("signals/train/low/0.vec", api.new(data="signals"))
except GradwireError as error:
    found["refusal"] = str(error)
print(json.dumps(found, default=str))
"""
WITHOUT_PILLOW = """
import sys
sys.modules.update(PIL=None, gradwire=None)
sys.path.insert(0, "folders-predictor")
import predict
predict.write_predictions("new", "exported.csv")
print(predict.predict([[6.0] * 5])[0]["prediction"])
"""


def write_vector(name, values):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(name, values)


@pytest.mark.slow
def test_a_kind_in_class_folders_goes_through_new_train_predict_and_export(tmp_path):
    source_with(
        tmp_path / "source",
        {
            "nodes/runtime/inputs/vectors.py": VECTORS,
            "nodes/runtime/new_rows/vectors.py": VECTOR_READER,
            "nodes/library/sources.py": VECTOR_NODE,
            "nodes/exchange/onnx_out/input_forms.py": VECTOR_FORM,
        },
    )
    random, listing = np.random.default_rng(0), "file,label\n"
    for part, count in (("train", 50), ("test", 5)):
        for label, level in (("low", 2), ("high", 6)):
            for number in range(count):
                write_vector(name := f"signals/{part}/{label}/{number}.vec", random.normal(level, 1, 5))
                listing += f"{name},{label}\n"
    Path("signals.csv").write_text(listing, encoding="utf-8")
    for name, values in {"a": [2] * 5, "b": [6] * 5, "c": [1, 2]}.items():
        write_vector(f"new/{name}.vec", values)

    found = json.loads(run_python("-c", VECTOR_JOURNEY, PYTHONPATH=str(tmp_path / "source")))
    assert found["data"]["parts"] == {"training": 80, "validation": 20, "test": 10}
    assert found["data"]["columns"][0] == {
        "name": "vector",
        "type": "vector",
        "missing": 0,
        "distinct": 100,
        "shape": [5],
    }
    assert "is data that the network reads" in found["refusal"]
    for name, node in (("folders", "vectors"), ("listed", "table")):
        assert found[name]["types"][0] == node
        assert 19 in found[name]["units"]
        assert found[name]["picture"] == "bars"
        assert not found[name]["numpy"].get("notices")  # One would say that the reader was not checked.
        with zipfile.ZipFile(f"{name}.gwpack") as bundle:
            assert sum(member.endswith(".vec") for member in bundle.namelist()) == 110
    assert ".vec" not in Path("report.html").read_text(encoding="utf-8")

    assert run_python("-c", WITHOUT_PILLOW).strip() == "high"
    for name in ("folders.csv", "listed.csv", "exported.csv"):
        _, low, high, short = Path(name).read_text(encoding="utf-8").splitlines()
        assert low.startswith("a.vec,low")
        assert high.startswith("b.vec,high")
        assert short.endswith("it has 2 numbers")
