"""Nothing that the manual shows goes, or changes its name, place or default. Additions are free."""

import pytest
import typer

from gradwire.nodes.declaration import setting
from gradwire.nodes.library import REGISTRY
from support import surface


def broken(before, now):
    assert before
    return sorted({*before} - {*now})


def json_of(lines):
    return surface.pinned(*(f"json {line.split()[0]} " for line in lines))


def test_only_what_the_manual_shows_is_pinned():
    assert [fact for fact in surface.pinned("") if not surface.is_shown(fact)] == []
    assert not surface.is_shown("python api.nodes.Layer.parse_leniently exists")


def test_the_commands_their_arguments_and_their_flags():
    assert broken(surface.pinned("command "), surface.command_facts()) == []


def test_the_python_api_and_what_plug_ins_import():
    assert broken(surface.pinned("python "), surface.python_facts()) == []


def test_the_node_types_their_ports_and_their_defaults():
    assert broken(surface.pinned("node "), surface.node_facts()) == []


def test_the_json_keys_and_exit_statuses():
    assert broken(json_of(surface.QUICK_LINES), surface.json_facts(surface.QUICK_LINES)) == []


@pytest.mark.slow
def test_the_json_keys_of_the_commands_that_take_longer():
    assert broken(surface.pinned("json "), surface.json_facts(surface.QUICK_LINES + surface.SLOW_LINES)) == []


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda graph, output=None, more=0, *, seed=0, other=1: None, False),
        (lambda graph, output=None, seed=0: None, False),
        (lambda graph, more=0, output=None, *, seed=0: None, True),
        (lambda graph, output=None, *, seed=0, needed: None, True),
        (lambda graph, *, output=None, seed=0: None, True),
        (lambda subject, output=None, *, seed=0: None, True),
        (lambda graph, output=None, *, seed=1: None, True),
        (lambda graph, output=None: None, True),
    ],
)
def test_a_signature_may_only_grow(later, breaks):
    before = list(surface.signature_facts("job", lambda graph, output=None, *, seed=0: None))
    assert bool(broken(before, surface.signature_facts("job", later))) == breaks


def test_a_command_may_only_grow():
    def first(model: str, data: str, head: int = 0): ...
    def grown(model: str, data: str, tail: int = 0, head: int = 0): ...
    def reordered(data: str, model: str, head: int = 0): ...
    def renamed(model: str, data: str, top: int = 0): ...
    def other_default(model: str, data: str, head: int = 5): ...

    def facts(function):
        (program := typer.Typer(add_completion=False)).callback()(lambda: None)
        program.command("job")(function)
        return list(surface.command_facts(program))

    verdicts = [bool(broken(facts(first), facts(later))) for later in (grown, reordered, renamed, other_default)]
    assert verdicts == [False, True, True, True]


def test_a_node_type_may_only_grow():
    class Grown(REGISTRY["dropout"]):
        more: int = setting(0, "A new setting.")

    class Changed(REGISTRY["dropout"]):
        rate: float = setting(0.3, "Another default.")

    before = surface.pinned("node dropout ", "node dropout.")
    assert broken(before, surface.node_facts({"dropout": Grown})) == []
    assert broken(before, surface.node_facts({"dropout": Changed})) == ["node dropout.rate = 0.25"]
