"""Every job has its name in Python, its command and its text, and its result is of the type that it declares."""

import inspect
import pkgutil
import sys
import types
import typing
from importlib import import_module

import pytest
import typer

from gradwire.app import api, jobs
from gradwire.app.cli.commands import app
from gradwire.app.jobs.runner import JOBS
from gradwire.engine.metrics.table import METRICS, MetricValues
from gradwire.nodes.runtime.progress import Cancelled, listening
from support.onnx_files import classifier
from support.samples import branching

for module in pkgutil.iter_modules(jobs.__path__):
    import_module(f"{jobs.__name__}.{module.name}")

NO_JOBS = {"load_graph", "save_graph", "load_model", "compare_runs", "name_run", "delete_run", "save_curves"}
"""Quick functions of the facade that have no command of their own."""


@pytest.mark.parametrize("name", JOBS)
def test_a_job_has_its_python_name_its_command_and_its_text(name):
    assert name in api.__all__ and getattr(api, name) is JOBS[name], "Re-export it from app/api."
    commands = {one.callback.__name__: one.callback for one in typer.main.get_command(app).commands.values()}
    assert name in commands, "Add its command to a module of app/cli/commands."
    assert hasattr(sys.modules[commands[name].__module__], f"{name}_text"), "Add its text beside its command."


def test_every_function_of_the_facade_is_declared_as_a_job():
    assert {name for name in api.__all__ if inspect.isfunction(getattr(api, name))} - NO_JOBS == JOBS.keys()


@pytest.mark.parametrize("name", JOBS)
def test_a_job_reports_that_it_starts_and_can_be_cancelled_there(name):
    def cancel(stage, share):
        assert stage and share == 0
        raise Cancelled

    with listening(cancel), pytest.raises(Cancelled):
        JOBS[name]()


def test_training_reports_its_steps_and_keeps_a_checkpoint_when_it_is_cancelled():
    def cancel(stage, share):
        if stage == "Training":
            raise Cancelled

    api.new("g.gradwire", template="penguins")
    with listening(cancel), pytest.raises(Cancelled):
        api.train("g.gradwire", epochs=10**6, device="numpy")
    (run,) = api.runs("g.gradwire")["runs"]
    assert run["state"] == "stopped" and run["checkpoints"][-1] == run["steps"] > 0


def test_the_type_of_scores_has_every_metric():
    assert MetricValues.__annotations__.keys() == METRICS.keys()


def misfits(value, kind, place):
    """Yield the places in a value that are not of the declared type."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        yield from min((list(misfits(value, part, place)) for part in parts), key=len)
    elif typing.is_typeddict(kind) and isinstance(value, dict):
        declared = typing.get_type_hints(kind)
        marked = typing.get_type_hints(kind, include_extras=True)
        required = {key for key in kind.__required_keys__ if typing.get_origin(marked[key]) is not typing.NotRequired}
        yield from (f"{place}.{key} is missing" for key in required - value.keys())
        yield from (f"{place}.{key} is not declared" for key in value.keys() - declared.keys())
        for key in value.keys() & declared.keys():
            yield from misfits(value[key], declared[key], f"{place}.{key}")
    elif origin in (list, dict) and isinstance(value, origin):
        for item in value.values() if origin is dict else value:
            yield from misfits(item, parts[-1], f"{place}[]")
    elif origin is typing.Literal:
        if value not in parts:
            yield f"{place} is {value!r}"
    elif kind is float and isinstance(value, int):
        return
    elif kind is not typing.Any and (typing.is_typeddict(kind) or not isinstance(value, origin or kind)):
        yield f"{place} is {value!r}"


def checked(job, *args, **kwargs):
    result, kind = job(*args, **kwargs), typing.get_type_hints(job)["return"]
    assert typing.is_typeddict(kind)
    assert list(misfits(result, kind, job.__name__)) == []
    return result


def test_results_are_of_their_declared_types():
    cheap = {"device": "numpy"}
    checked(api.templates)
    checked(api.data, "sample:penguins", head=2, settings={"target": "sex"})
    for target in ("sex", "body_mass_g"):
        api.new("g.gradwire", data="sample:penguins", settings={"target": target}, overwrite=True)
        trained = checked(api.train, "g.gradwire", "m.gwmodel", epochs=1, test_data="sample:penguins", **cheap)
        checked(api.evaluate, "m.gwmodel", "sample:penguins", **cheap)
        checked(api.predict, "m.gwmodel", "sample:penguins", "out.csv", **cheap)
    checked(api.check, "g.gradwire", settings={"dense_1.units": 0})
    checked(api.load_weights, "g.gradwire", "m.gwmodel")
    checked(api.train, "g.gradwire", epochs=1, **cheap)
    checked(api.train, "g.gradwire", resume="1", from_step=0, epochs=1, **cheap)
    checked(api.train, branching(), epochs=1, **cheap)
    again = checked(api.replay, trained["run"], **cheap)
    checked(api.runs, "g.gradwire")
    checked(api.compare_runs, trained["run"], again["run"])
    checked(api.find_rate, "g.gradwire", **cheap)
    checked(api.overfit_batch, "g.gradwire", **cheap)


@pytest.mark.slow
def test_results_of_exchange_and_studies_are_of_their_declared_types():
    api.new("g.gradwire", template="penguins")
    cheap = {"settings": {"training.epochs": 1}, "device": "numpy", "workers": 1}
    checked(api.sweep, "g.gradwire", {"dense_1.units": [2, 3]}, **cheap)
    checked(api.ablate, "g.gradwire", ["dense_1"], seeds=2, **cheap)
    checked(api.cross_validate, "g.gradwire", folds=2, **cheap)
    checked(api.export, "g.gradwire", "onnx", "g.onnx", untrained=True)
    checked(api.import_onnx, classifier())
    checked(api.doctor, "numpy")
