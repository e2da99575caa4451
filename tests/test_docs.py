"""The manual's examples run, and its generated page is current."""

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


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_node_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "node_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "Run scripts/node_reference.py"


def test_the_architecture_page_names_only_paths_that_exist_and_every_package():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`((?:app|nodes|engine|resources|scripts|tests)/[\w/.]+)`", page))
    assert [path for path in named if not (ROOT / path).exists()] == []
    tops = ("app", "app/editor", "nodes", "engine")
    packages = {file.parent.relative_to(ROOT).as_posix() for top in tops for file in (ROOT / top).glob("*/__init__.py")}
    assert packages <= named


def commands(page):
    """Those on a GPU are left to the tests marked gpu, and those that download weights have a test of their own."""
    offline = (block for block in blocks(page, "sh") if "--template transfer" not in block)
    lines = (line for block in offline for line in block.splitlines() if "cuda" not in line)
    return [shlex.split(line) for line in lines if re.match(r"gradwire |python \w+/predict.py", line)]


PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted((ROOT / "docs").glob("*.md")))]
USERS_FILES = {
    "photos": write_photos,
    "sales.csv": lambda path: write_sales(path, ahead=14),
    "newer.csv": lambda path: write_sales(path, days=260),
    "theirs.onnx": onnx_files.classifier,
    "new.csv": lambda path: shutil.copy(resources.SAMPLES / "penguins.csv", path),
}
PRINTED = {"docs/export.md": "Gentoo", "docs/numpy.md": "Gentoo"}
"""The pages whose Python goes on from their commands, and the last word that it prints."""


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(page):
    for name in USERS_FILES.keys() & {word for words in commands(page) for word in words}:
        USERS_FILES[name](name)
    for program, *arguments in commands(page):
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            assert (done := CliRunner().invoke(app, arguments)).exit_code == 0, done.output
    if page in PRINTED:
        printed = subprocess.check_output([sys.executable, "-c", blocks(page, "python")[0]], encoding="utf-8")
        assert printed.split()[-1] == PRINTED[page]


@pytest.mark.slow
def test_the_commands_for_a_pretrained_network_run(published, own_hub):
    published("resnet18")
    write_photos("photos")
    for line in blocks("docs/pretrained.md", "sh")[0].splitlines():
        subprocess.run([sys.executable, "-m", "gradwire.app.cli", *shlex.split(line)[1:]], env=own_hub, check=True)
    assert api.evaluate("photos.gwmodel", "photos")["accuracy"] > 0.9


def test_the_example_of_pytorch_code_is_what_an_export_writes():
    api.export(api.new(template="unet"), to="pytorch", output="unet")
    assert blocks("docs/pytorch.md", "python")[0] in Path("unet/model.py").read_text(encoding="utf-8")


def test_the_manual_names_every_command_and_flag():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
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
    exec(blocks("docs/export.md", "python")[1], names := {})
    bands = [[float(row[name]) for name in ("p10", "p50", "p90")] for row in expected]
    np.testing.assert_allclose(names["forecast"]("sales.onnx", columns, 120), bands, rtol=1e-4)


def test_the_python_example_runs(capsys):
    exec(blocks("docs/commands.md", "python")[0], {})
    assert capsys.readouterr().out.split()[-1] == "Adelie"


@pytest.mark.slow
def test_the_example_of_data_in_memory_runs(capsys):
    exec(blocks("docs/data-in-memory.md", "python")[0], {})
    accuracy, label = capsys.readouterr().out.split()
    assert float(accuracy) > 0.9 and label == "inside"


def test_the_block_example_is_sound(capsys):
    exec(blocks("docs/blocks.md", "python")[0], {})
    assert capsys.readouterr().out == "[]\n"


def test_the_example_node_has_sound_gradients():
    names = {name: getattr(nodes, name) for name in nodes.__all__}
    exec(blocks("docs/architecture.md", "python")[0], names)
    assert nodes.check_node(names["Scale"], [(3,)])["gradient_error"] < 1e-6


def test_the_example_graph_is_sound_and_written_as_shown():
    (text,) = blocks("docs/files.md", "json")
    Path("shown.gradwire").write_text(text)
    assert api.check("shown.gradwire")["problems"] == []
    api.save_graph(api.load_graph("shown.gradwire"), "again.gradwire")
    assert Path("again.gradwire").read_text() == text


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
