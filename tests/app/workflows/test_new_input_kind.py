"""Every input kind has all its parts, and a new one takes five source files."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gradwire import nodes
from gradwire.app.authoring.starters.branches import BRANCHES
from gradwire.app.inspection.pictures import INPUT_PICTURES
from gradwire.nodes.exchange.onnx_out.input_forms import FORMS, OnnxForm
from gradwire.nodes.runtime.inputs import COLUMN_KINDS
from gradwire.nodes.runtime.inputs.base import InputStep
from gradwire.nodes.runtime.inputs.series import Calendar, Timeline

KINDS = [*COLUMN_KINDS.values(), Timeline]


def own_methods(kind, base):
    return {name for parent in kind.__mro__[: kind.__mro__.index(base)] for name in vars(parent)}


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_has_a_starter_branch_a_picture_and_an_onnx_form(kind):
    assert kind in BRANCHES
    assert kind in INPUT_PICTURES
    form = FORMS[Calendar if kind is Timeline else kind]
    assert own_methods(form, OnnxForm) >= {"about", "write", "sample"}


@pytest.mark.parametrize("kind", COLUMN_KINDS.values())
def test_a_kind_defines_what_has_no_default(kind):
    defined = own_methods(kind, InputStep)
    assert defined >= {"step", "recognizes", "fit_to", "synthetic_cell"}
    assert defined & {"encode", "encoder"}
    assert kind.has_lengths == ("lengths" in defined) == ("write_lengths" in own_methods(FORMS[kind], OnnxForm))


COLORS = '''
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..row_warnings import warning_on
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

    def synthetic_cell(self, random, row, folder):
        return f"rgb:{random.integers(2**24):06x}"
'''
IMPORT = "\nfrom gradwire.nodes.runtime.inputs.colours import Colour\n"
BRANCH = "BRANCHES[Colour] = lambda field, schema, rows: Branch([dense(17)], most_epochs=40)\n"
PICTURE = 'INPUT_PICTURES[Colour] = lambda field, values: Picture("image", values.reshape(1, 1, 1, 3), 3)\n'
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


def source_with_colours(folder):
    """Copy the source, and add the kind. The NumPy export copies files, so patching objects would prove too little."""
    ours, root = Path(nodes.__file__).parents[1], folder / "gradwire"
    for package in ("app", "nodes", "engine", "resources"):
        shutil.copytree(ours / package, root / package, ignore=shutil.ignore_patterns("samples", "previews"))
    (root / "nodes/runtime/inputs/colours.py").write_text(COLORS, encoding="utf-8")
    listing = root / "nodes/runtime/inputs/__init__.py"
    text = listing.read_text(encoding="utf-8").replace("from .base", "from .colours import Colour\nfrom .base")
    listing.write_text(text.replace("Pixels)", "Pixels, Colour)"), encoding="utf-8")
    for name, addition in {
        "app/authoring/starters/branches.py": BRANCH,
        "app/inspection/pictures.py": PICTURE,
        "nodes/exchange/onnx_out/input_forms.py": FORM,
    }.items():
        with (root / name).open("a", encoding="utf-8") as file:
            file.write(IMPORT + addition)


def write_paints(name, seed):
    colors = np.random.default_rng(seed).integers(256, size=(300, 3), dtype=np.uint8)
    rows = [f"rgb:{bytes(colour).hex()},{'warm' if colour[0] > colour[2] else 'cold'}\n" for colour in colors]
    Path(name).write_text("paint,mood\n" + "".join(rows), encoding="utf-8")


def run_python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, encoding="utf-8", check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_kind_added_in_five_files_goes_through_new_train_predict_and_export(tmp_path):
    source_with_colours(tmp_path / "source")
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
