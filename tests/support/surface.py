"""The public surface as a list of facts, each of which a script or a plug-in may rely on.

`python tests/support/surface.py` adds to `released/surface.txt` the new facts whose names the manual shows. It never
removes one.
"""

import enum
import inspect
import json
import os
import re
import tempfile
import typing
from functools import cache
from pathlib import Path

import pydantic
import typer
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.api import nodes as plug_ins
from gradwire.app.cli.commands import app
from gradwire.nodes import declaration
from gradwire.nodes.library import REGISTRY

ROOT = Path(__file__).parents[2]
PINNED = ROOT / "tests" / "released" / "surface.txt"

OPS = (
    *("Add", "Subtract", "Multiply", "Exceeds", "Affine", "Power", "Clamp", "Rectify", "Softmax", "StopGradient"),
    *("Curve", "Project", "MatMul", "Reduce", "Reshape", "Permute", "Slice", "Concatenate", "Pad"),
)
"""Those that the manual offers to plug-ins."""
QUICK_LINES = (
    "templates",
    "new p.gradwire --template penguins",
    "new sex.gradwire --data sample:penguins --target sex",
    "data sample:penguins --head 1",
    "check p.gradwire",
    "check p.gradwire --set dense_1.units=0",
    "train p.gradwire -o p.gwmodel --epochs 1 --test-data sample:penguins --device numpy",
    "train p.gradwire --resume 1 --from-step 0 --epochs 1",
    "train sex.gradwire -o sex.gwmodel --epochs 1 --device numpy",
    "new mass.gradwire --data sample:penguins --target body_mass_g",
    "train mass.gradwire --epochs 1 --device numpy",
    "train absent.gradwire",
    "replay p.runs/0001",
    "runs p.gradwire --diff 1 2",
    "evaluate sex.gwmodel sample:penguins --device numpy",
    "predict p.gwmodel sample:penguins -o p.csv --device numpy",
    "load-weights p.gradwire p.gwmodel --dry-run",
    "find-rate p.gradwire --device numpy",
    "overfit-batch p.gradwire --device numpy",
)
SLOW_LINES = (
    "export p.gwmodel --to onnx -o p.onnx",
    "import theirs.onnx -o imported.gwmodel",
    "sweep p.gradwire --vary dense_1.units=2,3 --set training.epochs=1 --device numpy --workers 1",
    "ablate p.gradwire --instead dense_1.units=2 --seeds 2 --set training.epochs=1 --device numpy --workers 1",
    "doctor --device numpy",
)
"""They go on from the quick ones, and start other processes."""
_VARYING = ("versions", "findings", "failures")
"""What these hold depends on the machine."""


def _text(value):
    return json.dumps(value.value if isinstance(value, enum.Enum) else value, default=lambda _: "…", ensure_ascii=False)


def _choices(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, enum.Enum):
        return [member.value for member in annotation]
    return [choice for part in typing.get_args(annotation) for choice in _choices(part)]


def command_facts(program=app):
    group = typer.main.get_command(program)
    for name, command in {"": group, **group.commands}.items():
        yield f"command {name}".strip() + " exists"
        written = inspect.signature(command.callback).parameters
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        # One fact for all, so that a new one breaks it.
        needed = [one.name if one in arguments else one.opts[0] for one in command.params if one.required]
        yield f"command {name} needs {needed}"
        for one in command.params:
            called = [f"argument {arguments.index(one) + 1}"] if one in arguments else [*one.opts, *one.secondary_opts]
            takes = "nothing" if getattr(one, "is_flag", False) else f"{one.nargs}{', repeatedly' * one.multiple}"
            meaning = one.name if one in arguments else one.opts[0]
            for flag in called:
                yield f"command {name} {flag}: {meaning} takes {takes} = {_text(one.default)}"
                yield from (
                    f"command {name} {flag} may be {choice}" for choice in _choices(written[one.name].annotation)
                )


def signature_facts(name, function):
    """A parameter that may go by place keeps its place. One that is added must have a default."""
    found = [one for one in inspect.signature(function).parameters.values() if not one.name.startswith("_")]
    found = [one for one in found if one.name not in ("self", "cls")]
    starred = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    yield f"python {name} needs {[one.name for one in found if one.default is one.empty and one.kind not in starred]}"
    for place, one in enumerate(found):
        if one.kind not in (one.KEYWORD_ONLY, one.VAR_KEYWORD):
            yield f"python {name} has at place {place + 1} {starred.get(one.kind, '')}{one.name}"
        if one.kind not in (one.POSITIONAL_ONLY, one.VAR_POSITIONAL):
            default = "" if one.default is one.empty else f" = {_text(one.default)}"
            yield f"python {name} takes {starred.get(one.kind, '')}{one.name}{default}"


def _object_facts(name, thing, members=True):
    yield f"python {name} exists"
    if inspect.isfunction(thing):
        yield from signature_facts(name, thing)
    elif inspect.isclass(thing) and issubclass(thing, enum.Enum):
        yield from (f"python {name}.{member.name} exists" for member in thing)
    elif inspect.isclass(thing) and members:
        if not issubclass(thing, pydantic.BaseModel | Exception):
            yield from signature_facts(name, thing)
        ours = [kind for kind in thing.__mro__ if kind.__module__.startswith("gradwire")]
        own = {key for kind in ours for key in [*vars(kind), *vars(kind).get("__annotations__", ())]}
        for key in sorted(key for key in own if not key.startswith(("_", "model_"))):
            yield f"python {name}.{key} exists"
            if inspect.isroutine(member := getattr(thing, key, None)):
                yield from signature_facts(f"{name}.{key}", member)


def python_facts():
    for name in api.__all__:
        yield from _object_facts(f"api.{name}", getattr(api, name), members=name != "Graph")
    for name in plug_ins.__all__:
        yield from _object_facts(f"api.nodes.{name}", getattr(plug_ins, name))
    for name in OPS:
        yield from signature_facts(f"api.nodes.ops.{name}", getattr(plug_ins.ops, name))


def node_facts(registry=REGISTRY):
    for name, kind in {**registry, "training": declaration.TrainingSettings}.items():
        yield f"node {name} exists"
        for setting, default in (made := kind()).model_dump(mode="json").items():
            yield f"node {name}.{setting} = {_text(default)}"
        for setting, info in kind.declared().items():
            yield from (f"node {name}.{setting} may be {choice}" for choice in info.choices)
        for side in ("input", "output") if name != "training" else ():
            for place, port in enumerate(getattr(made, f"{side}_ports")()):
                yield f"node {name} has as {side} {place + 1} {port.name}"


def _keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from () if key in _VARYING else _keys(item, f"{path}.{key}")


def _write_onnx(path):
    import onnx.parser

    text = '<ir_version: 9, opset_import: ["" : 20]> theirs (float[N, 3] x) => (float[N, 3] y) { y = Tanh(x) }'
    onnx.save(onnx.parser.parse_model(text), path)


def json_facts(lines):
    """It runs the commands, in the working folder."""
    for line in lines:
        if "theirs.onnx" in line:
            _write_onnx("theirs.onnx")
        result = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
        yield f"json {line} exits with {result.exit_code}"
        yield from _keys(json.loads(result.stdout), f"json {line.split()[0]} ")


@cache
def _words_in_code(*patterns):
    """Those of the manual's pages that stand in code blocks or between backticks."""
    pages = [page for name in patterns for page in (ROOT / "docs").rglob(name) if page.name != "architecture.md"]
    code = re.findall(r"```.*?```|`[^`]+`", "\n".join(page.read_text("utf-8") for page in pages), re.DOTALL)
    return set(re.findall(r"-*\w[\w-]*", " ".join(code))) | set(re.findall(r"\w+", " ".join(code)))


def is_shown(fact):
    """Whether the manual shows the names that a fact is about. Its reference shows every node."""
    kind, subject, *rest = fact.split()
    words = _words_in_code("plugins.md", "python.md") if subject.startswith("api.nodes") else _words_in_code("*.md")
    if kind == "python":
        names = subject.split(".")[-1:]
        if rest[0] == "takes":
            names.append(rest[1].lstrip("*"))
    elif kind == "json":
        names = re.findall(r"\w+", rest[0]) if rest and rest[0].startswith(".") else []
    elif kind == "command":
        names = [word.removesuffix(":") for word in (subject, *rest[:1]) if word.startswith("-")]
    else:
        names = []
    return words.issuperset(names)


def pinned(*beginnings):
    return [line for line in PINNED.read_text("utf-8").splitlines() if line.startswith(beginnings)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        facts = {*command_facts(), *python_facts(), *node_facts(), *json_facts(QUICK_LINES + SLOW_LINES)}
        os.chdir(PINNED.parent)
    PINNED.write_text(
        "".join(f"{fact}\n" for fact in sorted({*filter(is_shown, facts), *pinned("")})), "utf-8", newline="\n"
    )
