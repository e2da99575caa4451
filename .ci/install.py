"""Install Gradwire as users do, away from the checkout, and use it: python3 .ci/install.py [wheels] [floors] [pins]

wheels  The pins have wheels on every platform that we claim.
floors  The oldest Python, with the oldest libraries that pyproject.toml allows, gets the wheel.
pins    The newest Python gets `run.py install --no-editor`, and then a git URL, which must bring the editor.

Both Pythons then take a part of the tests. One that is not at hand comes from conda-forge.
"""

import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from wheels import PINS, PLATFORMS, PROJECT, ROOT, check_wheels, fetch_uv, name_of

PACKAGES = ("app", "nodes", "engine", "resources", "docs")
TEST_TOOLS = ("hypothesis", "pytest", "pytest-qt")
# Each has the version that another library's floor asks for.
FOLLOWERS = ("dask", "pydantic-core", "shiboken6")
# What leans on the libraries' versions, beyond a first use.
LIBRARY_TESTS = (
    "tests/nodes/runtime/tables/test_formats.py",
    "tests/nodes/runtime/tables/test_layouts.py",
    "tests/nodes/runtime/images/test_rasters.py",
    "tests/nodes/data/pretrained/test_hub.py",
    "tests/nodes/data/test_downloads.py",
    "tests/app/models/test_bundle_contents.py",
    "tests/app/models/test_onnx_exporters.py",
    "tests/app/studies/test_sampler.py",
    "tests/app/editor/charts",
    "tests/app/editor/workflows/test_journey.py::test_build_train_watch_save_and_reopen",
    "tests/test_released.py",
)
# What leans on the interpreter: annotations, syntax trees and generated code. A first use covers the rest.
INTERPRETER_TESTS = (
    "tests/engine/compiler/test_compiler.py",
    "tests/nodes/document/test_blocks.py",
    "tests/nodes/document/test_document.py",
    "tests/nodes/declaration/test_expressions.py",
    "tests/nodes/lowering/test_lowering.py",
    "tests/nodes/library/test_plugins.py",
)
LEFT_OUT = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "GIT_")
# Python compiles only the modules that are used, and keeps their bytecode.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(LEFT_OUT)}
ENVIRONMENT["PIP_COMPILE"] = "0"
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
    run("git", "clean", "--quiet", "--force", "-dx", cwd=source)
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


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def use(python: Path, source: Path, folder: Path, *parts: str) -> None:
    folder.mkdir(exist_ok=True)
    variables = {"GRADWIRE_HOME": str(folder / "chez moi é"), "QT_QPA_PLATFORM": "offscreen"}
    for part in parts:
        command = [] if part == "editor" else [python.with_name("gradwire")]
        run(python, source / "tests" / "support" / "first_use.py", part, *command, cwd=folder, **variables)


def test(python: Path, source: Path, tests: tuple[str, ...]) -> None:
    installed = "import sys, gradwire.app as app; assert app.__file__.startswith(sys.prefix), app.__file__"
    run(python, "-c", installed, cwd=source.parent)
    run(python, "-P", "-m", "pytest", "-q", *tests, cwd=source)


def floors() -> dict[str, str]:
    """The oldest release that is allowed of each library, as a pin."""
    bounded = {}
    for requirement in (*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["cluster"]):
        if ";" not in requirement:  # The others are upper bounds for one platform.
            bounded[name_of(requirement)] = requirement.replace(">=", "==")
    if unbounded := [name for name, pin in bounded.items() if "==" not in pin]:
        sys.exit(f"pyproject.toml gives no oldest version for {', '.join(unbounded)}.")
    return bounded


def check_floors(uv: list[str | Path], source: Path, scratch: Path) -> None:
    version, oldest = PLATFORMS.dotted(PLATFORMS.OLDEST_PYTHON), floors()
    wheel = build(source, scratch)
    say(f"Python {version}, with the oldest libraries and the wheel")
    run(interpreter(version, scratch), "-m", "venv", place := scratch / f"Zoé's Python {version}", cwd=scratch)
    python = python_of(place)
    others = [line for line in PINS.splitlines() if name_of(line) not in (*oldest, *FOLLOWERS)]
    (pins := scratch / "floors.txt").write_text("\n".join([*oldest.values(), *others]), encoding="utf-8")
    options = "--python", python, "--only-binary=:all:", "--constraint", pins.name
    run(*uv, "pip", "install", *options, *oldest, *TEST_TOOLS, cwd=scratch)
    # With no index, pip fails unless it is content with what is there.
    pip(python, "install", "--no-index", "--constraint", pins, f"{wheel}[cluster]", cwd=scratch)
    use(python, source, scratch / "expérience à Zürich", "commands", "cluster")
    say(f"Tests on Python {version}")
    test(python, source, LIBRARY_TESTS)


def check_pins(source: Path, scratch: Path) -> None:
    version, folder = PLATFORMS.dotted(PLATFORMS.NEWEST_PYTHON), scratch / "expérience à Genève"
    say(f"Python {version}, from run.py without the editor")
    run(interpreter(version, scratch), source / "run.py", "install", "--no-editor", "cluster", cwd=scratch)
    python = python_of(source / ".venv")
    use(python, source, folder, "commands", "cluster")
    refused = subprocess.run([python.with_name("gradwire")], env=ENVIRONMENT, capture_output=True, timeout=1200)
    if refused.returncode != 1 or b"installed without Qt" not in refused.stderr:
        sys.exit(f"Without Qt, the editor ended with the status {refused.returncode} and said {refused.stderr!r}")

    say(f"Python {version}, from a git URL")
    pip(python, "uninstall", "--yes", "gradwire", cwd=scratch)
    pip(python, "install", "--constraint", ROOT / "constraints.txt", f"git+{source.as_uri()}", *TEST_TOOLS, cwd=scratch)
    use(python, source, folder, "editor")
    say(f"Tests on Python {version}")
    test(python, source, INTERPRETER_TESTS)


def main(scratch: Path, parts: list[str]) -> None:
    uv, source = fetch_uv(scratch), snapshot(scratch)
    checks = {
        "wheels": lambda: check_wheels(uv, scratch),
        "floors": lambda: check_floors(uv, source, scratch),
        "pins": lambda: check_pins(source, scratch),
    }
    if not checks.keys() >= set(parts):
        sys.exit(__doc__)
    for part in parts or checks:
        checks[part]()
    say("Gradwire installs and works")


if __name__ == "__main__":
    with TemporaryDirectory(prefix="gradwire-install-") as name:
        try:
            main(Path(name).resolve(), sys.argv[1:])
        except subprocess.SubprocessError as error:
            sys.exit(str(error))
