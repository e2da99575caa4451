"""A full disk and a read-only folder, as the command line meets them, and runs that were cut off at awkward times."""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.jobs.train import Observer
from gradwire.app.runs import run as run_module
from gradwire.app.runs.launcher import Launcher
from gradwire.app.runs.run_folder import RunFolder
from gradwire.engine.errors import GradwireError
from gradwire.engine.training import Validated
from gradwire.nodes.storage.atomic import TEMPORARY_NAMES
from support.live import Live
from support.samples import HEAD, chain, same_weights

TRAIN = "train work/g.gradwire --device numpy"
FAULTS = {"full": errno.ENOSPC, "read-only": errno.EROFS}


class Disk:
    """Makes writing fail under some folders. Permissions would not do, since tests may run as root."""

    def __init__(self, monkeypatch):
        self.folders, self.fault, real = [], errno.ENOSPC, Path.open
        disk = self

        class Filling:
            """Takes half of what it is given."""

            def __init__(self, file):
                self.file = file

            def __getattr__(self, name):
                return getattr(self.file, name)

            def __enter__(self):
                return self

            def __exit__(self, *_):
                self.file.close()

            def write(self, content):
                self.file.write(content[: len(content) // 2])
                raise disk.error()

        def opened(path, mode="r", *more, **options):
            if not set(mode) & set("wax") or not any(map(path.absolute().is_relative_to, self.folders)):
                return real(path, mode, *more, **options)
            if self.fault == errno.EROFS:
                raise self.error()
            return Filling(real(path, mode, *more, **options))

        monkeypatch.setattr(Path, "open", opened)
        self.monkeypatch = monkeypatch

    def error(self):
        return OSError(self.fault, os.strerror(self.fault))

    def fail(self, *folders):
        self.folders = [Path(folder).absolute() for folder in folders]

    def fail_from(self, step, *folders):
        log = run_module.Run._log

        def logged(run, event):
            if event.step >= step:
                self.fail(*folders)
            log(run, event)

        self.monkeypatch.setattr(run_module.Run, "_log", logged)


@pytest.fixture(params=FAULTS)
def disk(request, monkeypatch, own_folder):
    for folder in ("work", "temporary"):
        Path(folder).mkdir()
    monkeypatch.setenv("GRADWIRE_HOME", "home")
    monkeypatch.setattr(tempfile, "tempdir", str(Path("temporary").absolute()))
    api.save_graph(network(), "work/g.gradwire")
    found = Disk(monkeypatch)
    found.fault = FAULTS[request.param]
    return found


def network():
    return chain(("toy", {"points": 100}), ("dense", {"units": 8}), HEAD, epochs=4, batch_size=16)


def command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def weights(path):
    return api.load_model(path).weights


def unbroken():
    return RunFolder(Path(api.train(network(), "unbroken.gwmodel", device="numpy")["run"]))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "new work/g.gradwire --template digits --overwrite",
        TRAIN,
        "export work/g.gradwire --to svg -o work/g.svg",
    ],
)
def test_a_command_that_cannot_write_says_why_and_changes_nothing(disk, line):
    Path("work/g.svg").write_text("<svg/>")
    before = contents("work")
    disk.fail("work")
    result = command(line)
    assert result.exit_code == 1 and f"cannot be written ({os.strerror(disk.fault)})" in result.stderr
    assert contents("work") == before and not list(Path("work").glob("*.runs/*"))


def test_a_model_that_cannot_be_written_keeps_the_old_one_and_names_the_checkpoint(disk):
    Path("models").mkdir()
    assert command(f"{TRAIN} --epochs 1 -o models/m.gwmodel").exit_code == 0
    before = contents("models")
    disk.fail_from(5, "models")
    result = command(f"{TRAIN} -o models/m.gwmodel")
    assert result.exit_code == 1 and contents("models") == before
    safe = result.stderr.partition("The trained weights are safe in ")[2].strip().rstrip(".")
    assert same_weights(weights(safe), weights(unbroken().checkpoint("best")))


@pytest.mark.parametrize(("failing", "place"), [(["work"], "home/rescued"), (["work", "home"], "temporary")])
def test_weights_that_the_runs_folder_refuses_are_put_elsewhere_and_the_run_resumes_later(disk, failing, place):
    wanted = unbroken()
    with pytest.MonkeyPatch.context() as disk.monkeypatch:
        disk.fail_from(7, *failing)
        result = command(TRAIN)
    disk.fail()
    (folder,) = Path(place).iterdir()
    assert result.exit_code == 1 and f"The best and the last weights are in {folder.absolute()}." in result.stderr
    assert result.stderr.count(f"({os.strerror(disk.fault)}). The run continues") == 1
    for name in ("best", "last"):
        assert same_weights(weights(folder / f"{name}.gwmodel"), weights(wanted.checkpoint(name)))
    assert (
        not list(Path("work").rglob(TEMPORARY_NAMES))
        and api.runs("work/g.gradwire")["runs"][0]["state"] == "interrupted"
    )
    assert command(f"{TRAIN} --resume 1").exit_code == 0
    assert same_weights(weights("work/g.runs/0001/checkpoints/last.gwmodel"), weights(wanted.checkpoint("last")))


def test_the_model_is_saved_though_the_checkpoint_is_not(disk):
    unbroken()
    disk.fail_from(7, "work")
    result = command(f"{TRAIN} -o m.gwmodel --json")
    assert result.exit_code == 0 and "The model m.gwmodel is saved." in result.stderr
    assert json.loads(result.stdout).keys() >= {"unsaved", "rescued"}
    assert same_weights(weights("m.gwmodel"), weights("unbroken.gwmodel"))


def test_weights_that_no_place_takes_are_not_lost_in_silence(disk):
    disk.fail_from(7, ".")
    result = command(TRAIN)
    assert result.exit_code == 1 and "The weights could not be saved anywhere else." in result.stderr


def test_a_run_makes_up_for_all_once_there_is_room_again(disk):
    class Tidying(Observer):
        def event(self, event):
            if isinstance(event, Validated):
                disk.fail(*["work"] * (event.step < 15))

    with pytest.warns(UserWarning, match="tries again at each checkpoint"):
        result = api.train("work/g.gradwire", device="numpy", _observer=Tidying())
    folders = RunFolder(Path(result["run"])), unbroken()
    assert "unsaved" not in result and folders[0].state == "finished"
    assert len({one.checkpoint("last").read_bytes() for one in folders}) == 1
    assert len({one.history().training["loss"].values.tobytes() for one in folders}) == 1
    assert all(map(json.loads, (folders[0].path / "metrics.jsonl").read_text().splitlines()))


def test_an_edit_that_would_replace_unsaved_weights_is_refused(disk):
    live = Live(network())
    before = live.state.weights
    disk.fail("g.runs")
    with pytest.raises(GradwireError, match="The edit cannot be applied until a checkpoint has been saved"):
        live.set({"dense_1.units": 4})
    assert same_weights(live.state.weights, before)
    disk.fail()
    assert live.sync() == "dense_1 units 8 → 4"


def test_a_run_that_was_killed_after_its_last_checkpoint_can_be_finished():
    api.save_graph(network(), "g.gradwire")
    live = Live(network(), 1000)
    live.run.save_checkpoints()
    live.run.folder.release()
    assert command("train g.gradwire --resume 1").exit_code == 0
    assert api.runs("g.gradwire")["runs"][0]["state"] == "finished"


@pytest.mark.skipif(sys.platform != "linux", reason="needs the limit on the size of files")
def test_the_systems_own_refusal_in_the_middle_of_a_file():
    """No stand-in: the system lets no file grow past 5,000 bytes, which the log passes while the checkpoints do not."""
    api.save_graph(chain(("toy", {"points": 20}), HEAD, epochs=40, batch_size=4), "g.gradwire")
    shutil.copy("g.gradwire", "old.gradwire")
    program = """if True:
        import resource
        from typer.testing import CliRunner
        from gradwire.app.cli import progress
        from gradwire.app.cli.commands import app
        progress.QUIET_SECONDS = float("inf")  # On a busy machine, a line of progress would come first.
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        for line in ("new old.gradwire --template unet --overwrite", "train g.gradwire --device numpy -o m.gwmodel"):
            result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
            print(result.exit_code, " ".join(result.stderr.split()))
    """
    ended = subprocess.run([sys.executable, "-Bc", program], capture_output=True, text=True, timeout=120, check=True)
    new, train = ended.stdout.splitlines()
    assert new.startswith("1 old.gradwire cannot be written (File too large)")
    assert Path("old.gradwire").read_bytes() == Path("g.gradwire").read_bytes()
    assert train.startswith("0 ") and "metrics.jsonl cannot be written (File too large). The run continues" in train
    api.train("g.gradwire", "unbroken.gwmodel", device="numpy")
    assert same_weights(weights("m.gwmodel"), weights("unbroken.gwmodel")) and not list(Path().rglob(TEMPORARY_NAMES))


def test_an_edit_that_a_kill_undoes_gives_the_best_weights_back():
    live = Live(network(), 8)
    best = live.run.loop.best
    live.set({"dense_1.units": 4})
    assert not live.run.folder.checkpoint("best").exists()
    live.run.folder.release()
    resumed = Launcher("numpy").resume(RunFolder(live.run.folder.path))
    resumed.close()
    assert resumed.folder.edits() == [] and best.position.step < resumed.loop.step
    assert same_weights(weights(resumed.folder.checkpoint("best")), best.weights)
