"""Nothing leans on UTF-8 as the default, on fork, or on names that only POSIX allows. `.ci/lint` adds mypy's view."""

import ast
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from gradwire import resources
from gradwire.app import api
from gradwire.app.api import GradwireError
from gradwire.app.authoring import block_library
from gradwire.nodes.document import Block, Graph
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.storage.file_names import portable_name
from support.samples import write_image, write_photos, write_shapes, written

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-P", "-m", "gradwire.app.cli"]
WESTERN = "en_US.CP1252"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's locales and names of any bytes")


def called(node):
    return getattr(node, "attr", None) or getattr(node, "id", None)


def leans_on_the_locale(call):
    name, options = called(call.func), {one.arg: one.value for one in call.keywords}
    if "encoding" in options:
        return False
    if name in ("run", "Popen", "check_output"):
        return bool(options.keys() & {"text", "universal_newlines", "errors"})
    if name in ("read_text", "write_text", "TextIOWrapper", "FileHandler", "RotatingFileHandler"):
        return len(call.args) <= (name != "read_text")
    if name not in ("open", "fdopen", "TemporaryFile", "NamedTemporaryFile"):
        return False
    words = [one.value for one in (*call.args, options.get("mode")) if isinstance(one, ast.Constant)]
    if modes := [word for word in words if isinstance(word, str) and set(word) <= set("rwxabt+")]:
        return "b" not in modes[0] and called(getattr(call.func, "value", None)) != "archive"
    return name == "fdopen" or (name == "open" and (isinstance(call.func, ast.Name) or not call.args))


def faults_in(source):
    nodes = list(ast.walk(ast.parse(source)))
    # A dialog's open() has no result, and a file's has.
    unused = {one.value for one in nodes if isinstance(one, ast.Expr)}
    unused |= {one.body for one in nodes if isinstance(one, ast.Lambda)}
    for node in nodes:
        if isinstance(node, ast.Call) and not (node in unused and called(node.func) == "open"):
            if leans_on_the_locale(node) or any(one.arg == "preexec_fn" for one in node.keywords):
                yield node.lineno
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = {getattr(node, "module", None) or "", *(one.name for one in node.names)}
            if any(name.startswith(("multiprocessing", "ProcessPoolExecutor")) for name in names):
                yield node.lineno


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("text = (folder / name).read_text()", "text = (folder / name).read_text(encoding='utf-8')"),
        ("file = path.open()", "dialog.open()"),
        ("file = path.open('a')", "file = path.open('ab')"),
        ("file = open(path)", "file = open(path, mode='rb')"),
        ("subprocess.run(command, text=True)", "subprocess.run(command, encoding='locale')"),
        ("subprocess.Popen(command, preexec_fn=lower)", "subprocess.Popen(command)"),
        ("from multiprocessing import Pool", "from threading import Thread"),
    ],
)
def test_the_search_for_assumptions_finds_them(wrong, right):
    assert (list(faults_in(wrong)), list(faults_in(right))) == ([1], [])


def test_the_source_names_every_encoding_and_never_forks():
    folders = "app", "nodes", "engine", "resources", "scripts", ".ci"
    files = [ROOT / "run.py", *(file for folder in folders for file in (ROOT / folder).rglob("*.py"))]
    assert len(files) > 500
    assert [f"{file.relative_to(ROOT)}:{line}" for file in files for line in faults_in(file.read_bytes())] == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("résumé 2", "résumé 2"),
        ('a/b\\c:d*e?"f"<g>|\n', "a_b_c_d_e__f__g___"),
        ("AUX", "AUX_"),
        ("com1.tar", "com1_.tar"),
        ("auxiliary", "auxiliary"),
        ("the end. ", "the end"),
        ("..", "_"),
        ("猫" * 100, "猫" * 33),
    ],
)
def test_names_that_we_make_up_suit_windows(text, name):
    assert portable_name(text) == name


def test_a_block_may_be_called_like_a_device_of_windows(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADWIRE_HOME", str(tmp_path))
    assert block_library.save_block(Block("aux", "Aux", Graph(Graph(REGISTRY).registry))).name == "aux_.gradwire"
    assert [block.title for block in block_library.saved_blocks()] == ["Aux"]


@linux_only
def test_masks_get_names_that_windows_allows():
    api.train(api.new(data=write_shapes(count=12)), "a.gwmodel", epochs=1, device="numpy")
    write_image("new/12:30?.png", np.zeros((32, 32), np.uint8))
    api.predict("a.gwmodel", "new", "found.csv", device="numpy")
    assert [file.name for file in Path("found masks").iterdir()] == ["0001 12_30_.png"]


@linux_only
def test_photos_whose_names_are_in_another_encoding_train_and_are_predicted():
    first, second, *_ = sorted(Path(write_photos(side=8)).iterdir())
    next(first.iterdir()).rename(first / os.fsdecode(b"\xe9t\xe9.png"))
    second.rename(second.with_name(os.fsdecode(b"caf\xe9")))
    api.train(api.new(data="photos"), "a.gwmodel", epochs=1, device="numpy")
    api.predict("a.gwmodel", "photos", "found.csv", device="numpy")
    rows = written("found.csv")
    assert "probability_caf\\xe9" in rows[0]
    assert sum(row["image"].endswith("\\xe9t\\xe9.png") for row in rows) == 1


@linux_only
def test_data_whose_own_path_is_in_another_encoding_is_refused_with_the_remedy():
    table = os.fsdecode(b"caf\xe9.csv")
    shutil.copy(resources.SAMPLES / "penguins.csv", table)
    with pytest.raises(GradwireError, match=r"caf\\xe9\.csv.*Rename"):
        api.new("a.gradwire", data=table, settings={"target": "species"})
    with pytest.raises(GradwireError, match=r"caf\\xe9\.csv.*Rename"):
        api.train(api.new(template="penguins"), data=table)
    assert not Path("a.gradwire").exists()


@pytest.mark.parametrize(
    ("encoding", "shape", "name"),
    [("ascii", r"8\xd78\xd71", r"\xe9\u2192\u732b"), ("cp1252", "8×8×1", r"é\u2192\u732b")],
)
def test_a_console_that_lacks_a_sign_gets_its_code(encoding, shape, name):
    api.save_graph(api.new(template="digits"), "a.gradwire")
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    shown = subprocess.run([*COMMAND, "check", "a.gradwire"], env=environment, capture_output=True, check=True)
    assert shape in shown.stdout.decode(encoding)
    refused = subprocess.run([*COMMAND, "check", "é→猫"], env=environment, capture_output=True, check=False)
    assert name in refused.stderr.decode(encoding)


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_first_use_without_utf8_and_without_fork(tmp_path, encoding):
    log, support = tmp_path / "log", ROOT / "tests" / "support"
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG", "PYTHONIO"))
    }
    environment |= {
        "LC_ALL": "C",
        "PYTHONUTF8": "",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONWARNDEFAULTENCODING": "1",
        "PYTHONPATH": os.pathsep.join([str(support / "no_fork"), *filter(None, [os.environ.get("PYTHONPATH")])]),
        "NO_FORK_LOG": str(log),
    }
    if encoding == "cp1252":
        making = ["localedef", "--inputfile=C", "--charmap=CP1252", "--force", tmp_path / WESTERN]
        if shutil.which("localedef"):
            subprocess.run(making, capture_output=True, check=False)
        if not (tmp_path / WESTERN / "LC_CTYPE").exists():
            pytest.skip("no locale can be made here: Debian has the sources in its package locales")
        environment |= {"LOCPATH": str(tmp_path), "LC_ALL": WESTERN, "PYTHONUTF8": "0"}
    (folder := Path(os.fsdecode("mes réseaux à moi".encode("utf-8" if encoding == "ascii" else encoding)))).mkdir()
    environment["GRADWIRE_HOME"] = str(folder.absolute() / "home")
    del environment["GRADWIRE_KERNEL_CACHE"]  # Kernels too are to be written and read under that name.

    def run(*arguments):
        line = [sys.executable, *arguments]
        done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, check=False, timeout=550)
        assert done.returncode == 0, done.stderr.decode(errors="replace")

    run(support / "first_use.py", "commands", *COMMAND)
    run(support / "first_use.py", "editor")
    if find_spec("torch"):
        (script,) = folder.glob("* torch/train.py")
        run(script.absolute(), "--epochs=1")
    lines = set(log.read_text(encoding="utf-8").splitlines())
    # Under the C locale, Python turns its UTF-8 mode on.
    assert lines == {"started in cp1252" if encoding == "cp1252" else "started in utf-8"}

    run("-c", "import os; assert not hasattr(os, 'fork'); open(os.devnull).close()")
    assert "no encoding at <string>:1" in log.read_text(encoding="utf-8")
