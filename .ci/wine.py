"""Test Gradwire on Windows' CPython under Wine. It needs Debian 12 on x86-64, micromamba, and root to install Wine.

python3 .ci/wine.py setup               Install what is missing. The other commands do so too, or wait for this one.
python3 .ci/wine.py test [PYTEST ARGS]  Run the part of the tests that CI runs, or those that are named.
python3 .ci/wine.py python ARGS         Run Windows' Python, with Gradwire installed.

All of it is kept in gradwire-ci/wine in the user's cache folder, and works on a copy of the checkout there.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryFile

ROOT = Path(__file__).resolve().parents[1]
FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gradwire-ci" / "wine"
PREFIX, PYTHON, LIBRARIES = FOLDER / "prefix", FOLDER / "python", FOLDER / "libraries"
CHECKOUT = FOLDER / "Zoé's Gradwire"
VENV = CHECKOUT / ".venv"

PYTHON_VERSION = "3.11"
DEBIAN_PACKAGES = ("wine", "wine64", "binutils", "fonts-dejavu-core")
# pip reads a requirement's marker for the system that it runs on, so it would miss the last two.
MORE_LIBRARIES = ("hypothesis", "pytest", "pytest-qt", "pytest-xdist", "colorama", "tzdata")
# Wine 8 lacks these. Libraries written in Rust take random numbers from the first. Qt only has to find the second.
MISSING_DLLS = {"bcryptprimitives": "ProcessPrng = advapi32.SystemFunction036", "icuuc": ""}
# Wine is not to ask for .NET or a browser, make menu entries, debug a crash, or look up the drive of every file.
DISABLED = ("mscoree", "mshtml", "winemenubuilder.exe", "winedbg.exe", "mountmgr.sys")

KERNEL_CASES = "tests/engine/checks/test_cases.py::test_float32_matches_the_unfused_reference"
KILLED_EDITOR = "tests/app/editor/shell/safety/test_killed_editor.py"
# What leans on the system: compiled code, threads, files, processes, the console and Qt.
TESTS = (
    "tests/app/editor/workflows/test_journey.py::test_build_train_watch_save_and_reopen",
    f"{KILLED_EDITOR}::test_two_unsaved_graphs_come_back_after_a_kill_and_the_run_goes_on",
    f"{KILLED_EDITOR}::test_a_killed_editor_leaves_no_process[export]",
    "tests/app/studies/test_sweep.py::test_trials_that_diverge_fail_or_crash_are_recorded_and_the_rest_go_on",
    "tests/app/cli/test_cli.py::test_ctrl_c_keeps_a_checkpoint",
    "tests/app/cli/test_cli.py::test_a_request_to_end_is_taken_as_ctrl_c",
    "tests/app/editor_service/test_worker_process.py",
    "tests/app/jobs/test_child_process.py",
    "tests/app/worker/test_endings.py",
    "tests/app/models/test_bundles.py::test_every_command_takes_a_bundle_with_weights",
    "tests/nodes/storage",
    "tests/nodes/document/test_file_format.py",
    "tests/nodes/data/test_changing_data.py",
    "tests/nodes/data/sources/test_images.py::test_bad_arrays_get_their_cause",
    "tests/nodes/runtime/images/test_rasters.py",
    "--deselect=tests/nodes/runtime/images/test_rasters.py::test_a_table_of_many_band_images",
    "tests/nodes/runtime/tables/test_formats.py",
    "tests/engine/backends/test_cores.py",
    "tests/engine/backends/test_kernel_cache.py",
    "tests/engine/backends/test_resources.py",
    "tests/engine/backends/test_thread_pool.py",
    KERNEL_CASES,
    *(f"--deselect={KERNEL_CASES}[{device}-" for device in ("numpy-1", "cpu-1", "cpu-5")),
    "tests/test_launcher.py",
    "tests/app/test_platforms.py",
    "tests/app/desktop/test_start.py",
    "tests/app/desktop/test_windows.py",
)
TIME_LIMIT = 900
"""Of each program that is started, in seconds."""
STARTED = time.monotonic()


def say(text: str) -> None:
    print(f"== {time.monotonic() - STARTED:4.0f} s  {text}", flush=True)


def windows_path(path: Path | str) -> str:
    return str(PureWindowsPath("Z:", path))


def wine_environment() -> dict[str, str]:
    """Nothing of this machine's Python, pip or display reaches Windows."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(FOLDER),
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
        "WINEDLLOVERRIDES": f"{','.join(DISABLED)}=d;ucrtbase=n,b",  # The C library is Microsoft's own.
        # Wine passes Qt's variables on only under its own prefix.
        "WINEQT_QPA_FONTDIR": windows_path("/usr/share/fonts/truetype/dejavu"),
    }


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    """Run a tool, and show what it printed only if it fails."""
    # Not a pipe, since Wine's services would inherit it and keep it open.
    with TemporaryFile() as log:
        result = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=TIME_LIMIT)
        if result.returncode != 0:
            log.seek(0)
            sys.exit(f"{log.read().decode(errors='replace')}\n{command[0]} failed with status {result.returncode}.")


def run_on_windows(program: Path, *arguments: str, **variables: str) -> int:
    """Run a Windows program in the copy of the checkout, and return its status."""
    # Python under Wine cannot use every kind of standard output, but a pipe always works.
    relay = subprocess.Popen("cat", stdin=subprocess.PIPE)
    with relay.stdin as pipe:
        streams = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe}
        command, environment = ["wine", program, *arguments], wine_environment() | variables
        return subprocess.run(command, cwd=CHECKOUT, env=environment, timeout=TIME_LIMIT, **streams).returncode


@contextmanager
def running_wine() -> Iterator[None]:
    """Start Windows, and end it afterwards with every program that is left in it."""
    run("wineserver", "--persistent", env=wine_environment())
    try:
        run("wineboot", env=wine_environment())
        yield
    finally:
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=wine_environment(), timeout=TIME_LIMIT)


def install_wine() -> None:
    listed = subprocess.run(["dpkg-query", "--status", *DEBIAN_PACKAGES], capture_output=True).stdout
    if listed.count(b"Status: install ok installed") == len(DEBIAN_PACKAGES):
        return
    if os.geteuid() != 0:
        sys.exit(f"Install these packages first: {' '.join(DEBIAN_PACKAGES)}")
    # One source that is down need not be the one that has them.
    subprocess.run(["apt-get", "update", "-qq"], stdin=subprocess.DEVNULL, timeout=TIME_LIMIT)
    options = "--yes", "--no-install-recommends", "--option", f"DPkg::Lock::Timeout={TIME_LIMIT}"
    run("apt-get", "install", *options, *DEBIAN_PACKAGES, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


def make_prefix() -> None:
    PREFIX.mkdir()
    with running_wine():
        run("winecfg", "-v", "win10", env=wine_environment())
    for name, exports in MISSING_DLLS.items():
        definition = PREFIX / f"{name}.def"
        definition.write_text(f"LIBRARY {name}\nEXPORTS\n{exports}\n", encoding="utf-8")
        library = PREFIX / "drive_c" / "windows" / "system32" / f"{name}.dll"
        run("ld", "-m", "i386pep", "--shared", "--entry=0", "--output", library, definition)


def fetch_python() -> None:
    if not shutil.which("micromamba"):
        sys.exit("Put micromamba on the path. It fetches Windows' Python from conda-forge.")
    options = "--yes", "--platform", "win-64", "--channel", "conda-forge", "--root-prefix", FOLDER / "conda"
    run("micromamba", "create", *options, "--prefix", PYTHON, f"python={PYTHON_VERSION}")
    shutil.rmtree(FOLDER / "conda")
    shutil.rmtree(PYTHON / "lib")  # It holds only pip, and Wine would mistake it for the standard library in Lib.


def fetch_libraries(requirements: list[str]) -> None:
    """Linux's pip unpacks the wheels, which would take minutes under Wine."""
    pip = sys.executable, "-m", "pip"
    wheels = "--only-binary=:all:", "--platform", "win_amd64", "--python-version", PYTHON_VERSION
    pinned = "--constraint", ROOT / "constraints.txt"
    run(*pip, "install", *wheels, *pinned, "--no-compile", "--target", LIBRARIES, *requirements)
    run(*pip, "download", *wheels, *pinned, "--dest", LIBRARIES / "build-wheels", "setuptools")


def provide(folder: Path, recipe: str, make: Callable[[], None]) -> None:
    """Make a folder anew, unless it was finished by the same recipe."""
    receipt = folder / "recipe.txt"
    if receipt.exists() and receipt.read_text(encoding="utf-8") == recipe:
        return
    shutil.rmtree(folder, ignore_errors=True)
    make()
    receipt.write_text(recipe, encoding="utf-8")
    say(f"Made {folder}")


def set_up() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = [*project["dependencies"], *MORE_LIBRARIES]
    recipe = "\n".join([PYTHON_VERSION, *requirements, (ROOT / "constraints.txt").read_text(encoding="utf-8")])
    with ThreadPoolExecutor() as pool:
        downloads = [
            pool.submit(provide, PYTHON, PYTHON_VERSION, fetch_python),
            pool.submit(provide, LIBRARIES, recipe, lambda: fetch_libraries(requirements)),
        ]
        install_wine()
        provide(PREFIX, str(MISSING_DLLS), make_prefix)
    for download in downloads:
        download.result()


def copy_checkout() -> None:
    """Bring the copy up to date. What Windows has added to it stays: the virtual environment and the bytecode."""
    for name in ("app", "nodes", "engine", "resources", "docs", "scripts", "tests"):
        for file in (CHECKOUT / name).rglob("*"):
            if file.is_file() and file.suffix != ".pyc" and not (ROOT / file.relative_to(CHECKOUT)).exists():
                file.unlink()
        shutil.copytree(ROOT / name, CHECKOUT / name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    for file in ROOT.glob("[!.]*"):
        if file.is_file():
            shutil.copy2(file, CHECKOUT)


def install_gradwire() -> None:
    """Let run.py make its virtual environment and start Gradwire. Its pip finds the libraries already there."""
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": PureWindowsPath("Z:", LIBRARIES / "build-wheels").as_uri()}
    if run_on_windows(PYTHON / "python.exe", "run.py", "--version", PYTHONPATH=windows_path(LIBRARIES), **offline) != 0:
        sys.exit("run.py failed on Windows.")
    packages = VENV / "Lib" / "site-packages"
    (packages / "libraries.pth").write_text(os.path.relpath(LIBRARIES, packages), encoding="utf-8")
    say("run.py has installed and started Gradwire")


def main(command: str, *arguments: str) -> int:
    set_up()
    copy_checkout()
    with running_wine():
        install_gradwire()
        python = VENV / "Scripts" / "python.exe"
        if command == "python":
            return run_on_windows(python, *arguments)
        if command == "test":
            selection = arguments or ("--numprocesses=2", "--dist=worksteal", *TESTS)
            return run_on_windows(python, "-P", "-m", "pytest", "--quiet", *selection)
    return 0


if __name__ == "__main__":
    if sys.argv[1:2] not in (["setup"], ["test"], ["python"]):
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that Wine is ended then, too.
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            sys.exit(main(*sys.argv[1:]))
        except subprocess.TimeoutExpired as error:
            sys.exit(str(error))
