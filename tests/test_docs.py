"""The manual's examples run, and its generated page is current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_node_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "node_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "Run scripts/node_reference.py"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/commands.md",
        "docs/data.md",
        "docs/steering.md",
        "docs/sweeps.md",
        "docs/sharing.md",
        "docs/pretrained.md",
    ],
)
def test_the_commands_run(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("gradwire ")]
    assert lines
    for line in lines:
        assert CliRunner().invoke(app, shlex.split(line)[1:]).exit_code == 0, line


def test_the_export_example_runs(capsys):
    test_the_commands_run("docs/export.md")
    exec(blocks("docs/export.md", "python")[0], {})
    assert capsys.readouterr().out.split()[-1] == "Gentoo"


def test_the_python_example_runs(capsys):
    exec(blocks("docs/commands.md", "python")[0], {})
    assert capsys.readouterr().out.split()[-1] == "Adelie"


def test_the_block_example_is_sound(capsys):
    exec(blocks("docs/blocks.md", "python")[0], {})
    assert capsys.readouterr().out == "[]\n"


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
