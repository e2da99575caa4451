"""Which systems are supported, and what the others are told."""

import platform
import sys
import sysconfig

import pytest
from typer.testing import CliRunner

from gradwire.app import api, platforms
from gradwire.app.cli.commands import app
from gradwire.app.platforms import System, platform_of

PYTHON = tuple(sys.version_info[:2])


@pytest.mark.parametrize(
    ("name", "machine", "release", "libc", "expected"),
    [
        ("Linux", "aarch64", "6.1.0-13-arm64", ("glibc", "2.36"), ("Linux", "ARM64", (2, 36))),
        ("Linux", "x86_64", "6.6.1", ("musl", "1.2.5"), ("Linux", "x86-64", ())),
        ("Darwin", "x86_64", "19.6.0", ("", ""), ("macOS", "x86-64", (10, 15))),
        ("Darwin", "arm64", "22.6.0", ("", ""), ("macOS", "ARM64", (13,))),
        ("Darwin", "arm64", "25.0.0", ("", ""), ("macOS", "ARM64", (26,))),
        ("Windows", "ARM64", "11", ("", ""), ("Windows", "x86-64", (10,))),  # An emulated Python.
        ("FreeBSD", "amd64", "14.1-RELEASE", ("libc", "7"), ("FreeBSD", "x86-64", ())),
    ],
)
def test_a_system_is_recognised(monkeypatch, name, machine, release, libc, expected):
    answers = {"system": name, "machine": machine, "release": release, "libc_ver": libc, "version": "10.0.22631"}
    for function, answer in answers.items():
        monkeypatch.setattr(platform, function, lambda answer=answer: answer)
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "win-amd64")
    assert platforms.this_system() == System(*expected, PYTHON)


def test_the_system_that_runs_the_tests_is_supported():
    assert platform_of(platforms.this_system()) is not None


@pytest.mark.parametrize(
    ("system", "named", "remedy"),
    [
        (System("Linux", "x86-64", (2, 17), (3, 11)), "Linux with glibc 2.17 on x86-64", "glibc 2.28 or later"),
        (System("Linux", "x86-64", (), (3, 12)), "Linux without glibc", "glibc 2.28 or later"),
        (System("Linux", "armv7l (32-bit)", (2, 36), (3, 11)), "armv7l", "64-bit"),
        (System("macOS", "x86-64", (11,), (3, 12)), "macOS 11", "macOS 12 or later"),
        (System("macOS", "x86-64", (15,), (3, 14)), "CPython 3.14", "Python 3.11 to 3.13"),
        (System("Windows", "ARM64", (10,), (3, 13)), "on ARM64", "Python for x86"),
        (System("Windows", "x86-64", (10,), (3, 99)), "CPython 3.99", "Python 3.11 to 3.14"),
        (System("Linux", "x86-64", (2, 39), (3, 11), "PyPy"), "PyPy 3.11", "standard build"),
    ],
)
def test_an_unsupported_system_is_named_with_what_would_work(system, named, remedy):
    assert platform_of(system) is None
    assert named in platforms.why_unsupported(system) and remedy in platforms.why_unsupported(system)


@pytest.fixture
def no_qt(monkeypatch):
    monkeypatch.setitem(sys.modules, "PySide6", None)


@pytest.mark.parametrize("command", ["edit", "shortcut"])
@pytest.mark.parametrize(
    ("system", "remedy"),
    [
        (System("Linux", "x86-64", (2, 36), (3, 11)), "run.py install"),
        (System("Linux", "ARM64", (2, 28), (3, 11)), "needs glibc 2.31 or later"),
        (System("Linux", "ARM64", (2, 36), (3, 14)), "needs Python 3.13 or older"),
    ],
)
def test_without_qt_the_editor_says_how_to_get_it(no_qt, monkeypatch, command, system, remedy):
    monkeypatch.setattr(platforms, "this_system", lambda: system)
    done = CliRunner().invoke(app, [command], catch_exceptions=False)
    assert done.exit_code == 1 and "installed without Qt" in done.stderr and remedy in done.stderr


def test_without_qt_a_figure_can_be_svg(no_qt):
    graph = api.new(template="spirals")
    with pytest.raises(api.GradwireError, match=r"installed without it\. Export SVG"):
        api.export(graph, "pdf", "a.pdf")
    assert api.export(graph, "svg", "a.svg")["files"]
