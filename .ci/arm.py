"""Check the compiled kernels on ARM64, emulated by QEMU. It needs Debian 12, pip, and root if QEMU is missing.

python3 .ci/arm.py setup         Install QEMU, Debian's Python for ARM64 and the engine's libraries, if need be.
python3 .ci/arm.py check         Set up, and compare the kernels with the reference on the cases that CI runs.
python3 .ci/arm.py check --all   The same on every case. With words instead, on the cases that have one in their name.

All but QEMU is kept in gradwire-ci/arm in the user's cache folder.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gradwire-ci" / "arm"
SYSTEM, LIBRARIES, STAMP = FOLDER / "system", FOLDER / "libraries", FOLDER / "installed.txt"

PYTHON_VERSION, GLIBC_MINOR = "3.11", 36
# Python, and the shared libraries that it and the wheels below load. Its other dependencies serve unused modules.
DEBIAN_PACKAGES = (
    f"python{PYTHON_VERSION}-minimal",
    f"libpython{PYTHON_VERSION}-minimal",
    f"libpython{PYTHON_VERSION}-stdlib",
    "libc6",
    "libexpat1",
    "libffi8",
    "libgcc-s1",
    "libssl3",
    "libstdc++6",
    "zlib1g",
)
WHEELS = ("llvmlite", "numpy", "psutil", "threadpoolctl")

PROCESSOR = "cortex-a76"
# LLVM learns the processor from /proc/cpuinfo. QEMU looks for that in SYSTEM first, and otherwise gives the host's.
CPUINFO = "processor\t: 0\nFeatures\t: fp asimd atomics crc32\nCPU implementer\t: 0x41\nCPU part\t: 0xd0b\n"

TIME_LIMIT = 2400
"""Of each program that is started, in seconds. CI gives the check only the time that the tests leave."""


def run(*command: str | Path, cwd: Path | None = None, **variables: str) -> None:
    environment = os.environ | variables
    subprocess.run(command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, check=True, timeout=TIME_LIMIT)


def apt(*arguments: str, cwd: Path | None = None) -> None:
    patience = "--option=Acquire::Retries=3", f"--option=DPkg::Lock::Timeout={TIME_LIMIT // 2}"
    run("apt-get", "-qq", *patience, *arguments, cwd=cwd, DEBIAN_FRONTEND="noninteractive")


def update_lists(*options: str) -> None:
    try:
        apt(*options, "update")
    except subprocess.CalledProcessError:
        print("A source of packages failed. The others may be enough.", file=sys.stderr)


def unpack_python() -> None:
    """apt gets a folder of its own for ARM's package lists, so this machine's packages stay as they are."""
    with TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "lists" / "partial").mkdir(parents=True)
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Dir::Cache": scratch,
            "Dir::State": scratch,
            "Dir::State::status": os.devnull,
        }
        options = [f"--option={key}={value}" for key, value in settings.items()]
        update_lists(*options)
        apt(*options, "download", *DEBIAN_PACKAGES, cwd=scratch)
        for package in scratch.glob("*.deb"):
            run("dpkg-deb", "--extract", package, SYSTEM)
    (SYSTEM / "proc").mkdir()
    (SYSTEM / "proc" / "cpuinfo").write_text(CPUINFO, encoding="utf-8")


def install_wheels(pins: list[str]) -> None:
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, GLIBC_MINOR + 1))]
    target = [f"--python-version={PYTHON_VERSION}", *(f"--platform={tag}_aarch64" for tag in tags)]
    options = "--quiet", "--disable-pip-version-check", "--no-compile", "--no-deps", "--only-binary=:all:"
    run(sys.executable, "-m", "pip", "install", *options, *target, f"--target={LIBRARIES}", *pins)


def set_up() -> None:
    if not shutil.which("qemu-aarch64"):
        update_lists()
        apt("install", "--yes", "--no-install-recommends", "qemu-user")
    constraints = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [line for line in constraints if line.partition("==")[0] in WHEELS]
    wanted = "\n".join([*DEBIAN_PACKAGES, *pins, CPUINFO])
    if STAMP.exists() and STAMP.read_text(encoding="utf-8") == wanted:
        return
    STAMP.unlink(missing_ok=True)
    for folder in (SYSTEM, LIBRARIES):
        shutil.rmtree(folder, ignore_errors=True)
    unpack_python()
    install_wheels(pins)
    STAMP.write_text(wanted, encoding="utf-8")


def check(words: list[str]) -> int:
    with TemporaryDirectory() as scratch:
        Path(scratch, "gradwire").symlink_to(ROOT)
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONHOME": str(SYSTEM / "usr"),
            "PYTHONPATH": f"{scratch}:{LIBRARIES}",
            "PYTHONPYCACHEPREFIX": str(Path(scratch, "bytecode")),
            "PYTHONUTF8": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        python = SYSTEM / "usr" / "bin" / f"python{PYTHON_VERSION}"
        emulated = "qemu-aarch64", "-cpu", PROCESSOR, "-L", SYSTEM, python, "-P", "-s", "-u"
        command = *emulated, ROOT / ".ci" / "arm_check.py", *words
        return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, timeout=TIME_LIMIT).returncode


def main(command: str, *words: str) -> int:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # A check waits for a set-up that was started ahead of it.
        set_up()
    return check(list(words)) if command == "check" else 0


if __name__ == "__main__":
    if sys.argv[1:2] not in (["setup"], ["check"]):
        sys.exit(__doc__)
    try:
        sys.exit(main(*sys.argv[1:]))
    except subprocess.SubprocessError as error:
        sys.exit(str(error))
