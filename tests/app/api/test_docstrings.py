"""The public functions, classes and methods document their arguments and result, and their examples run."""

import doctest
import inspect
import re

import pytest

from gradwire.app import api
from gradwire.app.api import nodes

PUBLIC = {name: getattr(api, name) for name in api.__all__} | {"check_node": nodes.check_node}
for owner in (api.GraphBuilder, api.Model):
    methods = inspect.getmembers(owner, inspect.isfunction)
    PUBLIC |= {f"{owner.__name__}.{name}": method for name, method in methods if not name.startswith("_")}

NOT_CALLED = ("GradwireError", "Graph", "Model")
"""Users get these from the functions, so their constructors are not documented."""
SLOW = ("ablate", "cross_validate", "doctor", "export", "sweep")


def section(docstring, title):
    found = re.search(rf"^{title}:\n((?: {{4}}.*\n?)+)", docstring, re.MULTILINE)
    return found[1] if found else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_and_the_result_are_documented_with_an_example(name):
    docstring = inspect.getdoc(PUBLIC[name])
    assert ">>>" in section(docstring, "Example")
    if name in NOT_CALLED:
        return
    signature = inspect.signature(PUBLIC[name])
    parameters = [one for one in signature.parameters if one != "self" and not one.startswith("_")]
    assert re.findall(r"^ {4}\**(\w+): ", section(docstring, "Args"), re.MULTILINE) == parameters
    assert bool(section(docstring, "Returns")) == (signature.return_annotation not in (None, "None"))


def test_every_parameter_that_a_plug_in_meets_is_documented():
    functions = [nodes.setting]
    for kind in filter(inspect.isclass, (getattr(nodes, name) for name in nodes.__all__)):
        functions += [one for name, one in vars(kind).items() if inspect.isfunction(one) and not name.startswith("_")]
    undocumented = [
        f"{function.__qualname__}: {parameter}"
        for function in functions
        for parameter in inspect.signature(function).parameters
        if parameter not in ("self", "_")
        and not re.search(rf"^ +\**{parameter}: |`{parameter}`", inspect.getdoc(function) or "", re.MULTILINE)
    ]
    assert undocumented == []


def run_examples(name, thing):
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(thing), {"api": api}, name, None, None)
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.slow) if name in SLOW else name for name in PUBLIC]
)
def test_the_example_runs(name):
    run_examples("api", api)
    run_examples(name, PUBLIC[name])
