"""The commands' text, JSON, exit codes and response to Ctrl+C."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire import resources
from gradwire.app import api
from gradwire.app.cli.application import terminable
from gradwire.app.cli.commands import app
from gradwire.app.process import STOP_SIGNAL
from gradwire.engine.backends.cpu.context import TUNED_KERNELS
from gradwire.engine.graph import ops
from support.consoles import OWN_CONSOLE, needs_stop_signal, send_signal
from support.samples import branching

COMMAND = [sys.executable, "-m", "gradwire.app.cli"]


def gradwire(line):
    return CliRunner().invoke(app, line, catch_exceptions=False)


def as_json(line, status=0):
    result = gradwire(f"{line} --json")
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(autouse=True)
def penguins(own_folder):
    api.new("p.gradwire", template="penguins")


@pytest.mark.slow
def test_the_json_keys_of_every_command():
    names = [template["name"] for template in as_json("templates")["templates"]]
    assert names[:4] == ["spirals", "penguins", "digits", "fashion-cnn"]
    assert sorted(names) == sorted(path.stem for path in resources.TEMPLATES.iterdir())
    assert as_json("new s.gradwire --template spirals") == {"graph": "s.gradwire", "template": "spirals"}

    checked = as_json("check p.gradwire --set dense_1.units=4")
    assert checked.keys() == {"problems", "parameters", "flops", "memory_bytes", "nodes"}
    assert checked["nodes"][1] == {
        "id": "dense_1",
        "type": "dense",
        "shapes": {"output": [4]},
        "parameters": 64,
        "flops": 128,
        "memory_bytes": {
            "training": {"lasting": 1024, "temporary": 1536},
            "inference": {"lasting": 256, "temporary": 768},
        },
    }

    trained = as_json(
        "train p.gradwire -o p.gwmodel --epochs 2 --test-data sample:penguins --set training.batch_size=100"
    )
    assert trained.keys() >= {"run", "device", "steps", "seconds", "validation", "test"}
    assert trained["steps"] == 6
    metrics = {"loss", "accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision"}
    assert (
        trained["validation"].keys() - {"baseline", "estimate"} == trained["validation"]["baseline"].keys() == metrics
    )

    scored = as_json("evaluate p.gwmodel sample:penguins")
    # The test file is the training file, so the run has scored only the rows that it has not learned.
    assert (scored["rows"], scored["learned"], scored["unlearned"]) == (344, 275, trained["test"])
    assert scored["checkpoint"]["step"] == trained["best_step"]
    assert [sum(row) for row in scored["confusion"]["counts"]] == [152, 68, 124]
    assert scored["baseline"]["accuracy"] == 152 / 344
    assert as_json("check p.gwmodel")["parameters"] == 307

    seen = as_json("data sample:penguins --head 4 --type year=category")
    assert (seen["rows"], seen["skipped"], seen["head"][3]) == (344, [], ["Adelie", "Torgersen", *[None] * 5, "2007"])
    assert seen["columns"][1:3] == [
        {"name": "island", "type": "category", "missing": 0, "distinct": 3},
        {"name": "bill_length_mm", "type": "number", "missing": 2, "mean": pytest.approx(43.92, abs=0.01)},
    ]
    assert as_json("new d.gradwire --data sample:penguins --target year --task regress --ignore sex")["ignore"] == [
        "sex"
    ]
    assert as_json("check d.gradwire")["nodes"][-1]["type"] == "squared_error"
    predicted = as_json("predict p.gwmodel sample:penguins -o p.csv")
    assert predicted.pop("scores") | {"notices": scored["notices"]} == as_json("evaluate p.gwmodel sample:penguins")
    assert predicted == {"rows": 344, "file": "p.csv", "notices": scored["notices"]}

    devices = {device["name"]: device for device in as_json("doctor")["devices"]}
    assert devices.keys() == {"cpu", "numpy", "cuda"}
    assert devices["cpu"]["usable"]
    assert devices["cpu"]["self_test"]["failures"] == {}
    assert devices["cuda"]["why"]


def test_the_text_of_every_command():
    api.save_graph(branching(), "b.gradwire")
    for line, words in {
        "--version": "gradwire 0.",
        "templates": "fashion-cnn",
        "new e.gradwire": "Wrote e.gradwire",
        "check p.gradwire": "307 parameters",
        "train b.gradwire -o b.gwmodel --epochs 1": "side alone",
        "evaluate b.gwmodel sample:digits": "1,797 rows",
        "data sample:penguins --head 2": "Torgersen",
        "data sample:digits": "1,797 rows",
        "new d.gradwire --data sample:penguins --target species": "Target: species",
        "predict b.gwmodel sample:digits -o out.csv": "1,797 rows",
        "doctor --device numpy": "cases pass",
    }.items():
        result = gradwire(line)
        assert (result.exit_code, words in result.stdout) == (0, True), line


def test_check_lists_errors_and_exits_with_1():
    problems = as_json("check p.gradwire --set dense_1.units=-1", status=1)["problems"]
    assert [(problem["node"], problem["severity"]) for problem in problems] == [("dense_1", "error")]


@pytest.mark.slow
def test_doctor_fails_on_a_wrong_kernel(monkeypatch):
    monkeypatch.setitem(TUNED_KERNELS, ops.Softmax, lambda op, site, x, out: lambda: out.fill(0))
    found = as_json("doctor --device cpu", status=1)["devices"][0]
    assert (found["usable"], list(found["self_test"]["failures"])) == (False, ["softmax", "softmax in lanes, large"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check absent.gradwire", "does not exist"),
        ("check .", "is a folder"),
        ("check cut.gradwire", "ends too early"),
        ("train cut.gradwire", "ends too early"),
        ("evaluate p.gradwire sample:penguins", "has to be trained first"),
        ("new p.gradwire --template spirals", "already exists"),
        ("data absent.csv", "does not exist"),
        ("data sample:penguins --type sex=colour", "category, embedding, text, date and image"),
        ("new x.gradwire --data sample:penguins --target kind", "has no column"),
        ("new x.gradwire --template cats", "Choose one of spirals"),
        ("train p.gradwire --data absent.csv", "does not exist"),
        ("train p.gradwire --data sample:cats", "no sample data"),
        ("train p.gradwire -o absent/m.gwmodel", "cannot be written"),
        ("train p.gradwire -o p.gradwire", "name of a graph"),
        ("train p.gradwire --set dense_9.units=3", "The nodes are"),
        ("train p.gradwire --set training.learnin_rate=3", "Did you mean learning_rate"),
        ("train p.gradwire --set training.learning_rate=NaN", "must be a number"),
        ("train p.gradwire --set dense_1.units=true", "must be a whole number"),
        (f"train p.gradwire --data {'x' * 300}", "cannot be read"),
        ("train p.gradwire --device cpu --set training.precision=float64", "float32 only"),
    ],
)
def test_bad_input_gets_a_sentence_and_exit_1(line, words):
    before = Path("p.gradwire").read_bytes()
    Path("cut.gradwire").write_bytes(before[:200])
    result = gradwire(line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert words in result.stderr
    assert words in as_json(line, status=1)["error"]
    assert Path("p.gradwire").read_bytes() == before
    assert not Path("p.runs").exists()


@pytest.mark.parametrize("line", ["trian p", "train", "train p.gradwire --set units", "train p.gradwire --device tpu"])
def test_wrong_usage_exits_with_2(line):
    assert gradwire(line).exit_code == 2


@pytest.mark.parametrize("device", ["cpu", "numpy"])
@pytest.mark.slow
def test_the_same_seed_gives_the_same_file_in_another_process(device):
    api.save_graph(branching(epochs=1), "b.gradwire")
    for name, seed in (("first", "5"), ("again", "5"), ("other", "6")):
        subprocess.run(
            [*COMMAND, "train", "b.gradwire", "-o", name, "--seed", seed, "--device", device],
            check=True,
            capture_output=True,
        )
    assert Path("first").read_bytes() == Path("again").read_bytes()
    assert (
        api.load_model("first").weights["dense_1/weight"] != api.load_model("other").weights["dense_1/weight"]
    ).all()


def imported_by(line):
    program = (
        "import sys, atexit; from gradwire.app.cli import main; atexit.register(lambda: print(*sys.modules)); main()"
    )
    result = subprocess.run([sys.executable, "-c", program, *line.split()], check=True, capture_output=True, text=True)
    return set(result.stdout.splitlines()[-1].split())


def test_commands_import_only_what_they_need():
    assert imported_by("--help").isdisjoint({"numpy", "pydantic"})
    trained = imported_by("train p.gradwire -o m.gwmodel --epochs 1 --device numpy --set training.precision=float64")
    assert "numpy" in trained
    assert trained.isdisjoint({"llvmlite", "PySide6"})
    assert api.load_model("m.gwmodel").weights["dense_1/weight"].dtype == "float64"


@pytest.mark.parametrize("interrupt", [signal.SIGINT, pytest.param(STOP_SIGNAL, marks=needs_stop_signal)])
def test_ctrl_c_keeps_a_checkpoint(interrupt):
    command = [*COMMAND, "train", "p.gradwire", "--epochs", "1000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, creationflags=OWN_CONSOLE) as process:
        try:
            assert process.stderr.readline().startswith("Training on")
            send_signal(process, interrupt)
        except BaseException:
            process.kill()
            raise
        said = process.stderr.read()
    assert process.returncode == 130
    assert said.startswith("Stopped at step")
    assert json.loads(Path("p.runs/0001/run.json").read_text())["state"] == "stopped"
    assert api.evaluate("p.runs/0001/checkpoints/last.gwmodel", "sample:penguins")["rows"] == 344


def test_a_request_to_end_is_taken_as_ctrl_c():
    with pytest.raises(KeyboardInterrupt), terminable():
        signal.raise_signal(STOP_SIGNAL)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_editor_says_so_when_it_cannot_open():
    bare = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    for arguments, environment, words in (
        ([], bare, "no display"),
        (["absent.gradwire"], bare | {"QT_QPA_PLATFORM": "offscreen"}, "does not exist"),
    ):
        result = subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True, timeout=60)
        assert (result.returncode, words in result.stderr, "Traceback" in result.stderr) == (1, True, False)


@pytest.mark.slow
def test_the_tests_for_a_gpu_need_no_qt():
    program = "import sys, pytest; sys.modules['PySide6'] = None; sys.exit(pytest.main(sys.argv[1:]))"
    line = [sys.executable, "-c", program, "-m", "gpu", "--collect-only", "-q", "-p", "no:cacheprovider"]
    result = subprocess.run(line, check=False, capture_output=True, text=True, cwd=Path(__file__).parents[3])
    assert result.returncode == 0, result.stdout[-2000:]
