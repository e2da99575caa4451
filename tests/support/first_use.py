"""A newcomer's first minutes with an installed Gradwire, in the working folder. It needs nothing but the product.

python first_use.py commands COMMAND...   make, train, use and export a model
python first_use.py editor                open the window, choose a template, train it, and open the manual
python first_use.py cluster COMMAND...    train on a Dask worker of this install, on the loopback address
"""

import csv
import json
import shutil
import subprocess
import sys
import time
import traceback
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

NAME = "modèle à moi"
SPECIES = {"Adelie": "Adélie", "Gentoo": "Gentoo → Süd", "Chinstrap": "ひげ"}
EXPORTS = {"onnx": ".onnx", "numpy": " numpy", "pytorch": " torch", "svg": ".svg", "pdf": ".pdf", "report": ".html"}


def run(*command):
    done = subprocess.run(command, capture_output=True, timeout=600)
    assert done.returncode == 0 and b"Traceback" not in done.stderr, (command, done.stderr.decode(errors="replace"))
    return done.stdout


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def commands(*gradwire):
    from gradwire import resources

    def ask(*arguments):
        return json.loads(run(*gradwire, *arguments, "--json"))

    assert b"train" in run(*gradwire, "--help")
    assert len(ask("templates")["templates"]) == len(list(resources.TEMPLATES.iterdir())) > 20

    name, table = NAME, "données d'été.csv"
    text = (resources.SAMPLES / "penguins.csv").read_text(encoding="utf-8")
    for plain, own in SPECIES.items():
        text = text.replace(plain, own)
    Path(table).write_text(text, encoding="utf-8")
    graph, model = f"{name}.gradwire", f"{name}.gwmodel"
    ask("new", graph, "--template", "penguins", "--data", table, "--target", "species")
    assert b"?" not in run(*gradwire, "check", graph)
    assert ask("train", graph, "-o", model)["validation"]["accuracy"] > 0.9
    assert [one["state"] for one in ask("runs", graph)["runs"]] == ["finished"]
    assert b"accuracy" in run(*gradwire, "evaluate", model, table)
    run(*gradwire, "predict", model, table, "-o", answers := "prédictions.csv")
    predicted = [row["prediction"] for row in rows_of(answers)]
    assert set(predicted) == set(SPECIES.values())

    for to, ending in EXPORTS.items():
        if to == "pdf" and not find_spec("PySide6"):
            continue
        result = ask("export", model, "--to", to, "-o", name + ending, "--with-data")
        files = [Path(file) for file in result["files"]]
        assert files and all(file.stat().st_size or file.name == "__init__.py" for file in files)
        assert to not in ("onnx", "numpy") or result["max_difference"] < 1e-4
    run(sys.executable, Path(f"{name} numpy", "predict.py"), table, "-o", answers := "à part.csv")
    assert [row["prediction"] for row in rows_of(answers)] == predicted

    ask("export", model, "--to", "bundle", "-o", f"{name}.gwpack")
    shutil.move(table, "elsewhere.csv")
    assert ask("evaluate", f"{name}.gwpack", "elsewhere.csv")["accuracy"] > 0.9
    shutil.move("elsewhere.csv", table)
    print("The commands trained, predicted and exported.")


def cluster(*gradwire):
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:

        def start(role, *options, ready):
            """Return the word that follows `ready` in the log."""
            command, log = [Path(sys.executable).with_name("dask"), role, *options, *local], Path(f"{role}.log")
            process = stack.enter_context(subprocess.Popen(command, stderr=stack.enter_context(log.open("wb"))))
            stack.callback(process.kill)
            deadline = time.monotonic() + 600
            while "\n" not in (rest := log.read_bytes().decode(errors="replace").partition(ready)[2]):
                assert process.poll() is None and time.monotonic() < deadline, log.read_bytes()
                time.sleep(0.1)
            return rest.split()[0]

        address = start("scheduler", "--port", "0", ready="Scheduler at:")
        start("worker", address, "--nthreads", "1", "--no-nanny", ready="Registered to:")
        run(*gradwire, "new", "far.gradwire", "--template", "penguins")
        result = json.loads(run(*gradwire, "train", "far.gradwire", "--scheduler", address, "--json"))
    assert result["validation"]["accuracy"] > 0.9, result
    print("A Dask worker trained a network.")


def read_the_manual(user):
    from PySide6.QtGui import QImage

    user.click(user.node("dense_1"))
    user.press("F1")
    window = user.window.window_manager.manual_window
    assert window.reader.source().fragment() == "node-dense" and "Dense (dense)" in window.reader.toPlainText()
    manual = window.manual
    pictures = {picture for path in manual.paths for picture in manual.page(path).pictures}
    assert len(pictures) > 20 and not any(QImage(str(manual.folder / picture)).isNull() for picture in pictures)
    window.search.setText("how do I cross-validate?")
    user.wait(lambda: window.results.hits, seconds=30)


def use(window):
    from user import User

    from gradwire.app.editor.state.run_state import Phase
    from gradwire.app.runs.run_folder import RunFolder

    user, refusals = User(window), []
    user.wait(window.windowHandle().isExposed)
    user.click(window.welcome.tiles["penguins"])
    user.settle()
    assert window.shows_graph and user.graph.nodes
    user.document.refused.connect(refusals.append)
    user.session.options.set_speed("Full speed")
    user.click(window.toolbar.train)
    user.wait(lambda: refusals or user.session.state.phase is Phase.ENDED)
    assert not refusals, refusals
    assert user.session.state.history.last_step > 0
    record = RunFolder(Path(user.session.state.run.folder)).record
    assert record["state"] == "finished" and record["validation"]["accuracy"] > 0.9, record
    assert "llvmlite" not in sys.modules, "It trained in the window's own process."
    window.document.history.setClean()
    read_the_manual(user)
    print("The editor opened a template, trained it, and showed the manual.")


def editor():
    """Through the command's own entry, with us at the mouse once its event loop runs."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from gradwire.app.cli import main

    def take_over():
        try:
            (window,) = [one for one in QApplication.topLevelWidgets() if one.isVisible()]
            use(window)
        except BaseException:
            traceback.print_exc()
            QApplication.exit(1)
        else:
            window.close_unasked()

    def execute(*_, original=QApplication.exec):
        QTimer.singleShot(0, take_over)
        return original()

    QApplication.exec, sys.argv[1:] = execute, []
    main()


if __name__ == "__main__":
    {"commands": commands, "editor": editor, "cluster": cluster}[sys.argv[1]](*sys.argv[2:])
