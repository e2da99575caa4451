"""The manual's example package is installed, and used by another process."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.api.nodes import NodeType, check_node, ops
from gradwire.nodes.library import REGISTRY

PAGE = (Path(__file__).parents[3] / "docs" / "reference" / "plugins.md").read_text(encoding="utf-8")
PROJECT, MODULE, USE = re.findall(r"```(?:toml|python)\n(.*?)```", PAGE, re.DOTALL)


def describe_package(site, name, entries):
    (folder := site / f"{name}-1.0.dist-info").mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = ["[gradwire.nodes]", *(f"{key} = {value}" for key, value in entries.items())]
    (folder / "entry_points.txt").write_text("\n".join(lines))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    built = find_spec("pip") and find_spec("setuptools")
    ((source if built else site) / "gradwire_snake.py").write_text(MODULE, encoding="utf-8")
    if built:
        (source / "pyproject.toml").write_text(PROJECT)
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
        subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, source], check=True)
    else:
        describe_package(site, "gradwire_snake", tomllib.loads(PROJECT)["project"]["entry-points"]["gradwire.nodes"])
    return site


def run(code, *sites):
    path = os.pathsep.join(filter(None, [*map(str, sites), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_the_example_trains_and_its_model_needs_it(site):
    report = "import json; m = api.load_model('snake.gwmodel'); api.save_graph(m.graph, 'snake.gradwire')\n"
    learned = run(USE + report + "print(json.dumps(m.weights['snake_layer_1/wave/frequency'].tolist()))", site)
    assert len(learned) == 16
    assert 1 not in learned
    assert 'no node type "snake_layer"' in str(api.check("snake.gradwire")["problems"])


@pytest.mark.parametrize("first", ["gradwire.app.api", "gradwire.nodes.library"])
def test_a_plug_in_loads_whatever_is_imported_first_and_faulty_ones_are_reported(site, tmp_path, first):
    entries = {"absent": "nowhere:TYPES", "odd": "json:dumps", "taken": "gradwire.nodes.library.dense:Dense"}
    describe_package(tmp_path / "faulty", "faulty", entries)
    code = f"""import {first}, json
from gradwire.nodes.library import REGISTRY, BUILT_IN
print(json.dumps([[name for name in REGISTRY if name not in BUILT_IN], REGISTRY.faults()]))"""
    added, faults = run(code, site, tmp_path / "faulty")
    assert added == ["snake", "snake_layer"]
    for fault, cause in zip(faults, ["No module named", "not a subclass of NodeType", '"dense" is taken'], strict=True):
        assert cause in fault


def test_the_checker_tells_a_true_gradient_from_a_false_one():
    assert check_node(REGISTRY["dense"], [(3, 4)], units=2, activation="tanh")["gradient_error"] < 1e-6

    class Cut(NodeType):
        name = "cut"

        def build(self, builder, x):
            return x.becomes(ops.Multiply()(x.value, ops.StopGradient()(x.value)))

    assert check_node(Cut, [(4,)])["gradient_error"] > 0.1


@pytest.mark.parametrize(
    ("name", "shapes", "cause"), [("add", [(3,)], "2 input ports"), ("highway", [(3,)], "composed of other nodes")]
)
def test_what_the_checker_cannot_check(name, shapes, cause):
    with pytest.raises(api.GradwireError, match=cause):
        check_node(REGISTRY[name], shapes)
