"""Install Gradwire as users do, away from the checkout, and use it: python3 .ci/install.py

The oldest and the newest Python that pyproject.toml names each get the wheel and a git URL. The newest, which the
rest of CI does not run on, then takes a part of the tests. A Python that is not at hand comes from conda-forge.
"""

import os
import shutil
import subprocess
import sys
import time
import tomllib
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("app", "nodes", "engine", "resources", "docs")
# What leans on the interpreter: annotations, syntax trees, generated code, threads, processes and Qt.
TESTS = (
    "tests/engine/compiler/test_compiler.py",
    "tests/engine/training/test_training.py",
    "tests/nodes/document/test_blocks.py",
    "tests/nodes/document/test_document.py",
    "tests/nodes/declaration/test_expressions.py",
    "tests/nodes/storage/test_atomic.py",
    "tests/nodes/lowering/test_lowering.py",
    "tests/nodes/library/test_plugins.py",
    "tests/nodes/runtime/tables/test_table.py",
    "tests/app/models/test_bundles.py",
    "tests/app/cli/test_cli.py",
    "tests/app/studies/test_ablation.py",
    "tests/app/studies/test_sweep.py",
    "tests/app/editor_service/test_worker_process.py",
    "tests/app/export/test_job.py",
    "tests/app/export/test_numpy_network.py",
    "tests/app/editor/panels/test_inspector.py",
    "tests/app/editor/views/test_problems.py",
    "tests/app/editor/views/test_costs.py",
    "tests/app/editor/workflows/test_journey.py",
    "tests/test_released.py",
)
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
STARTED = time.monotonic()


def say(text: str) -> None:
    print(f"== {time.monotonic() - STARTED:4.0f} s  {text}", flush=True)


def run(*command: str | Path, cwd: Path, **variables: str) -> None:
    subprocess.run(command, cwd=cwd, env=ENVIRONMENT | variables, stdin=subprocess.DEVNULL, check=True, timeout=1200)


def pip(python: Path | str, *arguments: str | Path, cwd: Path) -> None:
    run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments, cwd=cwd)


def snapshot(scratch: Path) -> Path:
    """A repository of the checkout as it stands, committed or not, without what git ignores."""
    (source := scratch / "the source").mkdir()
    run("git", "init", "--quiet", cwd=source)
    run("git", f"--git-dir={source / '.git'}", f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    author = "-c", "user.name=CI", "-c", "user.email=", "-c", "commit.gpgsign=false"
    run("git", *author, "commit", "--quiet", "--message=Snapshot", cwd=source)
    run("git", "reset", "--quiet", "--hard", cwd=source)
    return source


def build(source: Path, scratch: Path) -> Path:
    """The wheel, which must hold every file of the packages and the manual as it is, and nothing else."""
    files = (file for name in PACKAGES for file in (source / name).rglob("*") if file.is_file())
    wanted = {f"gradwire/{file.relative_to(source).as_posix()}": file.read_bytes() for file in files}
    # As in a checkout that has been used.
    for stray in ("app/__pycache__/a.pyc", "resources/samples/__pycache__/a.pyc", "resources/templates/a.runs/a.json"):
        (source / stray).parent.mkdir(exist_ok=True)
        (source / stray).touch()
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", scratch / "wheels", source, cwd=scratch)
    (wheel,) = (scratch / "wheels").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        held = {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}
    if wrong := sorted(name for name in wanted.keys() | held.keys() if wanted.get(name) != held.get(name)):
        sys.exit("The wheel is wrong:" + "".join(f"\n  {'stray' if one in held else 'lacks'} {one}" for one in wrong))
    say(f"{wheel.name} holds the {len(held)} files of the code and the manual, in {wheel.stat().st_size / 1e6:.1f} MB")
    return wheel


def interpreter(version: str, scratch: Path) -> Path | str:
    for found in filter(None, (sys.executable, shutil.which(f"python{version}"))):
        # A version manager's stand-in may be on the path, and not start.
        if subprocess.run([found, "--version"], capture_output=True).stdout.startswith(f"Python {version}.".encode()):
            return found
    if not shutil.which("micromamba"):
        sys.exit(f"This check needs Python {version}. Put python{version} on the path, or micromamba to fetch it.")
    home = scratch / f"python-{version}"
    options = "--quiet", "--yes", "--prefix", home, "--channel", "conda-forge"
    run("micromamba", "create", *options, f"python={version}", cwd=scratch)
    return home / ("python.exe" if os.name == "nt" else "bin/python")


def use(python: Path, source: Path, folder: Path) -> None:
    folder.mkdir()
    variables = {"GRADWIRE_HOME": str(folder / "chez moi é"), "QT_QPA_PLATFORM": "offscreen"}
    installed = "import sys, gradwire.app as app; assert app.__file__.startswith(sys.prefix), app.__file__"
    run(python, "-c", installed, cwd=folder)
    script = source / "tests" / "support" / "first_use.py"
    run(python, script, "commands", python.with_name("gradwire"), cwd=folder, **variables)
    run(python, script, "editor", cwd=folder, **variables)


def main(scratch: Path) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    oldest, *_, newest = (line.rpartition(" ")[2] for line in project["classifiers"] if "Python :: 3." in line)
    source = snapshot(scratch)
    ways = [("the wheel", str(build(source, scratch))), ("a git URL", f"git+{source.as_uri()}")]
    pinned = "--constraint", ROOT / "constraints.txt"
    # Each way has to bring the dependencies once.
    for version, order in ((oldest, ways), (newest, ways[::-1])):
        run(interpreter(version, scratch), "-m", "venv", place := scratch / f"Zoé's Python {version}", cwd=scratch)
        python = place / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        for way, target in order:
            say(f"Python {version}, from {way}")
            if way != order[0][0]:
                pip(python, "uninstall", "--yes", "gradwire", cwd=scratch)
            pip(python, "install", *pinned, target, cwd=scratch)
            use(python, source, scratch / f"expérience à Zürich, {way} on {version}")
    say(f"Tests on Python {newest}")
    pip(python, "install", *pinned, "distributed", "hypothesis", "pytest", "pytest-qt", "pytest-xdist", cwd=scratch)
    run(python, "-P", "-m", "pytest", "-q", "-n=auto", "--maxprocesses=4", "--dist=worksteal", *TESTS, cwd=source)
    say("Gradwire installs and works")


if __name__ == "__main__":
    with TemporaryDirectory(prefix="gradwire-install-") as name:
        try:
            main(Path(name).resolve())
        except subprocess.SubprocessError as error:
            sys.exit(str(error))
