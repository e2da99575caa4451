"""What must not be imported on the way to the help and to the first window. benchmarks/startup.py has the times."""

import subprocess
import sys

import pytest

HEAVY = {
    *("jinja2", "markupsafe"),
    *("cupy", "dask", "distributed", "huggingface_hub", "jax", "llvmlite", "onnx", "onnxruntime", "optuna", "pandas"),
    *("pooch", "pyqtgraph", "python_calamine", "requests", "rich", "scipy", "sqlalchemy", "torch"),
}
COMMAND = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from gradwire.app.cli import main
main()
"""
FIRST_FRAME = """
from PySide6.QtWidgets import QApplication

def first_frame(*_):
    (window,) = [one for one in QApplication.topLevelWidgets() if one.isVisible()]
    window.grab()
    return 0

QApplication.exec = first_frame
"""
VISIBLE_LABELS = """
import time
from PySide6.QtWidgets import QApplication, QLabel

def labels():
    return [one for one in QApplication.allWidgets() if isinstance(one, QLabel)]

def visible_labels(*_):
    for _ in range(600):
        time.sleep(0.05)
        QApplication.processEvents()
        if any("2 rows" in label.text() and label.isVisible() for label in labels()):
            break
    print(*(ascii(label.text())[1:-1] for label in labels() if label.isVisible()), sep=chr(10))
    return 0

QApplication.exec = visible_labels
"""


def run(program, *arguments):
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    *said, modules = done.stdout.decode(errors="replace").splitlines()
    return said, set(modules.split())


def test_the_help_imports_no_library_but_the_one_that_writes_it():
    said, modules = run(COMMAND, "--help")
    assert any("train" in line for line in said)
    assert modules & {*HEAVY, "PIL", "PySide6", "filelock", "numpy", "pyarrow", "pydantic", "safetensors"} == set()
    ours = {name.removeprefix("gradwire.") for name in modules if name.startswith("gradwire.")}
    light = {"app", "engine", "engine.errors", "nodes", "nodes.storage", "nodes.storage.file_names"}
    assert {name for name in ours if not name.startswith("app.cli")} <= light


def test_the_first_window_leaves_compilers_exporters_and_clients_for_later():
    _, modules = run(FIRST_FRAME + COMMAND)
    assert "gradwire.app.editor.shell.window" in modules
    later = {"gradwire.engine.backends.cpu", "gradwire.nodes.exchange.pytorch", "gradwire.nodes.exchange.predictor"}
    assert modules & {*HEAVY, *later, "pyarrow.parquet", "PySide6.QtNetwork", "PySide6.QtOpenGL"} == set()


@pytest.mark.slow
def test_a_table_on_the_command_line_opens_on_its_page(tmp_path):
    (tmp_path / "sizes.csv").write_text("size,kind\n1.5,a\n2.5,b\n", encoding="utf-8")
    said, _ = run(VISIBLE_LABELS + COMMAND, str(tmp_path / "sizes.csv"))
    assert "What do you want to predict?" in said


@pytest.mark.slow
def test_making_a_graph_imports_neither_pandas_nor_what_trains(tmp_path):
    _, modules = run(COMMAND, "new", str(tmp_path / "mine.gradwire"), "--data", "sample:penguins")
    assert (tmp_path / "mine.gradwire").exists()
    assert modules & {"pandas", "llvmlite", "gradwire.app.jobs.train", "gradwire.app.worker"} == set()
