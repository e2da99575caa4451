"""The manual's examples run, and its generated pages are current."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from gradwire import resources
from gradwire.app import api
from gradwire.app.api import nodes
from gradwire.app.cli.commands import app
from support import onnx_files
from support.samples import write_photos, write_sales, written

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in (ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def page_named(name):
    (page,) = (page for page in PAGES if page.endswith(f"/{name}"))
    return page


def example(language, words):
    """The first block of code with these words, on whichever page it stands."""
    return next(block for page in PAGES for block in blocks(page, language) if words in block)


@pytest.mark.parametrize("name", ["nodes.md", "commands.md", "python.md"])
def test_the_generated_reference_is_current(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    script = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    is_current = (script["FOLDER"] / name).read_text(encoding="utf-8") == script["renewed"](name)
    assert is_current, "Run scripts/reference.py"


def test_the_architecture_page_names_only_paths_that_exist_and_every_package():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`((?:app|nodes|engine|resources|scripts|tests)/[\w/.]+)`", page))
    assert [path for path in named if not (ROOT / path).exists()] == []
    tops = ("app", "app/editor", "nodes", "engine")
    packages = {file.parent.relative_to(ROOT).as_posix() for top in tops for file in (ROOT / top).glob("*/__init__.py")}
    assert packages <= named


def commands(page):
    """Those on a GPU are left to the tests marked gpu, and those that download weights have a test of their own."""
    offline = (block for block in blocks(page, "sh") if not re.search("--template (text-)?transfer", block))
    lines = (line for block in offline for line in block.splitlines() if "cuda" not in line)
    return [shlex.split(line) for line in lines if re.match(r"gradwire |python \w+/predict.py", line)]


USERS_FILES = {
    "photos": write_photos,
    "sales.csv": lambda path: write_sales(path, ahead=14),
    "theirs.onnx": onnx_files.classifier,
    "new.csv": lambda path: shutil.copy(resources.SAMPLES / "penguins.csv", path),
}


def predicting_examples(page):
    """The Python that goes on from a page's commands, and prints the species of one penguin."""
    return [block for block in blocks(page, "python") if "Biscoe" in block or page.endswith("using-a-model.md")]


def marked(page):
    """The guides go through whole jobs, which takes long."""
    return pytest.param(page, marks=[pytest.mark.slow] if "/guides/" in page else [])


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if commands(page)])
def test_the_commands_run(page):
    for name in USERS_FILES.keys() & {word for words in commands(page) for word in words}:
        USERS_FILES[name](name)
    for program, *arguments in commands(page):
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            assert (done := CliRunner().invoke(app, arguments)).exit_code == 0, done.output
    for block in predicting_examples(page):
        assert subprocess.check_output([sys.executable, "-c", block], encoding="utf-8").split()[-1] == "Gentoo"


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if "--template transfer" in "".join(blocks(page, "sh"))])
def test_the_commands_for_a_pretrained_network_run(page, published, own_hub):
    published("resnet18")
    write_photos("photos")
    for line in next(block for block in blocks(page, "sh") if "--template transfer" in block).splitlines():
        subprocess.run([sys.executable, "-m", "gradwire.app.cli", *shlex.split(line)[1:]], env=own_hub, check=True)
    assert api.evaluate("photos.gwmodel", "photos")["accuracy"] > 0.9


def test_the_example_of_pytorch_code_is_what_an_export_writes():
    api.export(api.new(template="unet"), to="pytorch", output="unet")
    assert example("python", "class Down") in Path("unet/model.py").read_text(encoding="utf-8")


def test_the_manual_names_every_command_and_flag():
    page = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8")
    for name, command in get_command(app).commands.items():
        flags = [
            parameter.opts + parameter.secondary_opts
            for parameter in command.params
            if parameter.opts[0].startswith("-")
        ]
        assert command.hidden or name in page
        assert [spellings for spellings in flags if not any(one in page for one in spellings)] == [], name


def test_the_recipe_for_a_forecast_in_onnx_gives_what_predict_does():
    roles = {"task": "forecast", "target": "units", "known": "offer", "horizon": 10}
    api.new("sales.gradwire", data=write_sales(days=120, ahead=10), settings=roles)
    api.train("sales.gradwire", output="sales.gwmodel", epochs=1)
    api.export("sales.gwmodel", to="onnx", output="sales.onnx")
    api.predict("sales.gwmodel", "sales.csv", "next.csv")
    rows, expected = ([row for row in written(file) if row["shop"] == "large"] for file in ("sales.csv", "next.csv"))
    columns = {name: [row[name] or "nan" for row in rows] for name in ("shop", "offer", "units")}
    columns["time"] = np.array([row["day"] for row in rows], "datetime64[s]").astype(float)
    exec(example("python", "def forecast"), names := {})
    bands = [[float(row[name]) for name in ("p10", "p50", "p90")] for row in expected]
    np.testing.assert_allclose(names["forecast"]("sales.onnx", columns, 120), bands, rtol=1e-4)


def test_the_python_example_runs(capsys):
    exec(blocks("docs/reference/python.md", "python")[0], {})
    assert capsys.readouterr().out.split()[-1] == "Adelie"


@pytest.mark.slow
def test_the_example_of_data_in_memory_runs(capsys):
    exec(blocks(page_named("data-in-memory.md"), "python")[0], {})
    accuracy, label = capsys.readouterr().out.split()
    assert float(accuracy) > 0.9 and label == "inside"


def test_the_block_example_is_sound(capsys):
    exec(blocks(page_named("blocks.md"), "python")[0], {})
    assert capsys.readouterr().out == "[]\n"


def test_the_example_node_has_sound_gradients():
    names = {name: getattr(nodes, name) for name in nodes.__all__}
    exec(blocks("docs/architecture.md", "python")[0], names)
    assert nodes.check_node(names["Scale"], [(3,)])["gradient_error"] < 1e-6


def test_the_example_graph_is_sound_and_written_as_shown():
    (text,) = blocks(page_named("files.md"), "json")
    Path("shown.gradwire").write_text(text)
    assert api.check("shown.gradwire")["problems"] == []
    api.save_graph(api.load_graph("shown.gradwire"), "again.gradwire")
    assert Path("again.gradwire").read_text() == text
