"""The part of `install.py` that checks that the pins have wheels on every platform of `app/platforms.py`.

pip reads markers for the machine that it runs on, so uv works out what each platform and Python needs, and finds
its wheels. Where the pins hold as they are, `pip download --platform` then fetches them for the newest Python.
"""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[1]
PLATFORMS = SimpleNamespace(**runpy.run_path(str(ROOT / "app" / "platforms.py")))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PINS = (ROOT / "constraints.txt").read_text(encoding="utf-8")
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
RECENT_PIP = "pip@26.3.1"
"""It reads the index faster than the pip that comes with our oldest Python."""


def output_of(*command: str | Path, **variables: str) -> str:
    environment = os.environ | variables
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=1200)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))}\n{done.stderr}")
    return done.stdout


def name_of(requirement: str) -> str:
    """The normalised name in a requirement, or in the name of a wheel with its version cut off."""
    return re.split("[^a-z0-9-]", re.sub("[_.]", "-", requirement.lower()))[0]


def fetch_uv(scratch: Path) -> list[str | Path]:
    output_of(*PIP, "install", "--constraint", ROOT / "constraints.txt", "--target", scratch / "uv", "uv")
    return [scratch / "uv" / "bin" / "uv", "--quiet", "--no-config", "--cache-dir", scratch / "uv-cache"]


def target_of(row) -> str:
    """uv's name for a platform."""
    machine = "x86_64" if row.machine == "x86-64" else "aarch64"
    if row.name == "Linux":
        return f"{machine}-manylinux_2_{row.since[1]}"
    return f"{machine}-apple-darwin" if row.name == "macOS" else f"{machine}-pc-windows-msvc"


def tags_of(row) -> list[str]:
    """pip's names for a platform. It adds the older versions of macOS itself, but not those of glibc."""
    if row.name == "Windows":
        return ["win_amd64" if row.machine == "x86-64" else "win_arm64"]
    if row.name == "macOS":
        return [f"macosx_{row.since[0]}_0_{'x86_64' if row.machine == 'x86-64' else 'arm64'}"]
    machine = "x86_64" if row.machine == "x86-64" else "aarch64"
    return [*(f"manylinux_2_{minor}_{machine}" for minor in range(row.since[1], 4, -1)), f"manylinux2014_{machine}"]


def systems_of(row) -> list:
    """The oldest system of a row, with each Python that falls under it."""
    minors = range(PLATFORMS.OLDEST_PYTHON[1], PLATFORMS.NEWEST_PYTHON[1] + 1)
    systems = [PLATFORMS.System(row.name, row.machine, row.since, (3, minor)) for minor in minors]
    return [system for system in systems if PLATFORMS.platform_of(system) == row]


def resolve(uv: list[str | Path], row, system, scratch: Path) -> list[str]:
    """Every library that a system installs, with its version."""
    wanted = PROJECT["dependencies"] if row.editor else PLATFORMS.without_editor(PROJECT["dependencies"])
    wanted = [*wanted, *PROJECT["optional-dependencies"]["cluster"]]
    (scratch / "wanted.txt").write_text("\n".join(wanted), encoding="utf-8")
    (scratch / "pins.txt").write_text(PLATFORMS.constraints_for(PINS, row), encoding="utf-8")
    options = "--no-header", "--no-annotate", "--only-binary=:all:", "--constraint", scratch / "pins.txt"
    where = "--python", sys.executable, "--python-platform", target_of(row)
    where += "--python-version", PLATFORMS.dotted(system.python)
    found = output_of(
        *uv, "pip", "compile", *options, *where, scratch / "wanted.txt", MACOSX_DEPLOYMENT_TARGET=f"{row.since[0]}.0"
    ).split()
    if unpinned := set(map(name_of, found)) - set(map(name_of, PINS.splitlines())):
        sys.exit(f"constraints.txt lacks what {system} needs: {', '.join(sorted(unpinned))}")
    return found


def download(uv: list[str | Path], row, system, libraries: list[str], folder: Path) -> None:
    """A wheel that suits every platform is fetched only once."""
    pure = {tuple(wheel.name.split("-")[:2]) for wheel in folder.glob("*-none-any.whl")}
    fetched = {f"{name_of(name)}=={version}" for name, version in pure}
    where = [f"--python-version={PLATFORMS.dotted(system.python)}", *(f"--platform={tag}" for tag in tags_of(row))]
    needed = [library for library in libraries if library not in fetched]
    pip = *uv, "tool", "run", "--python", sys.executable, RECENT_PIP, "--quiet", "--disable-pip-version-check"
    output_of(*pip, "download", "--no-deps", "--only-binary=:all:", "--dest", folder, *where, *needed)


def check_wheels(uv: list[str | Path], scratch: Path) -> None:
    pinned = {f"{name_of(line)}=={line.partition('==')[2]}" for line in PINS.splitlines()}
    for row in PLATFORMS.PLATFORMS:
        systems = systems_of(row)
        *_, libraries = [resolve(uv, row, system, scratch) for system in systems]
        older = [library for library in libraries if library not in pinned]
        if row.pinned:
            download(uv, row, systems[-1], libraries, scratch / "downloads")
        editor = "" if row.editor else ", without the editor"
        print(f"{systems[-1]}: {', '.join(older) or 'as pinned'}{editor}", flush=True)
