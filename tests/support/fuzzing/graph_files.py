"""Fuzzers of graphs, models and expressions."""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from gradwire import resources
from gradwire.app import api
from gradwire.nodes.declaration import DataNode, LossNode, TrainingSettings
from gradwire.nodes.library import REGISTRY
from support import oversized
from support.fuzzing.originals import DATA_OF, QUICK
from support.fuzzing.using import check_and_train, predict_rows, require_sound, try_each
from support.mutations import (
    CODE,
    NUMBERS,
    PICKLE,
    TEXTS,
    odd_value,
    spoil_bytes,
    spoil_structure,
)
from support.samples import HEAD

_SMALL_TEMPLATES = (
    "spirals",
    "penguins",
    "digits",
    "highway",
    "glu-tabular",
    "text-cnn",
    "lstm",
    "dlinear",
    "vae",
    "gan",
)


def _setting_value(random, info):
    """Mostly of the right kind, and often at the edge of its range."""
    if random.random() < 0.2:
        return odd_value(random)
    if info.choices or info.kind == "flag":
        return random.choice(info.choices or (True, False))
    near = [bound + step for _, bound in info.limits for step in (0, 0, 1, -1)] + [1, 2, 3, 0, -1]
    if info.kind in ("integers", "numbers", "quantiles", "pair"):
        return [random.choice(random.choice((near, near, NUMBERS))) for _ in range(random.choice((0, 1, 2, 2, 3, 40)))]
    if info.kind in ("text", "names", "path"):
        return random.choice(
            (*TEXTS, *CODE, "day", "city", "price", "sold", "shop", "units", "dense_1", "utf-16", "hex")
        )
    if info.kind == "mapping":
        return {
            random.choice(("day", "city", "price", "sold", "dense_1")): random.choice(
                ("number", "category", "text", "date", "image", {"units": odd_value(random)})
            )
        }
    return random.choice(random.choice((near, NUMBERS)))


def _spoil_graph(random, data):
    nodes = [one for part in (data, *data["blocks"]) for one in part["nodes"]]
    for _ in range(random.choice((0, 1, 1, 1, 2, 3))):
        one, way = random.choice(nodes), random.random()
        if way < 0.3 and one is not nodes[0]:
            one |= {"type": random.choice(sorted(REGISTRY)), "settings": {}}
        kind, settings = (
            (TrainingSettings, data["training"]) if way > 0.85 else (REGISTRY.get(one["type"]), one["settings"])
        )
        if kind and kind.declared():
            info = random.choice(list(kind.declared().values()))
            settings[info.name] = _setting_value(random, info)
    for _ in range(random.choice((0, 0, 0, 1, 1, 2))):
        spoil_structure(random, data)


def spoiled_json(random, data, spoil=spoil_structure):
    if random.random() < 0.15:
        return spoil_bytes(random, json.dumps(data).encode())
    spoil(random, data)
    return json.dumps(data).encode()


def _spoiled_graph(random, originals):
    files = [
        *sorted(originals.glob("*.gradwire")) * 3,
        *(resources.TEMPLATES / f"{name}.gradwire" for name in _SMALL_TEMPLATES),
    ]
    data = json.loads(random.choice(files).read_text(encoding="utf-8"))
    if not (settings := data["nodes"][0]["settings"]).get("path", "sample:").startswith("sample:"):
        settings["path"] = str(originals / settings["path"])
    data["notes"] += [{"id": "n", "kind": "note", "text": "A note", "position": [0, 0], "size": [90, 40]}]
    data["wires"][0]["points"], data["nodes"][1]["label"] = [[5, 5]], "Mine"
    return oversized.written("spoiled.gradwire", spoiled_json(random, data, _spoil_graph))


def graphs(random, originals):
    graph = api.load_graph(path := _spoiled_graph(random, originals))
    api.save_graph(graph, "saved.gradwire")
    try:
        api.load_graph("saved.gradwire")
    except api.GradwireError as error:
        raise AssertionError(f"What was saved cannot be opened: {error}") from None
    check_and_train(path)


def layers(random, originals):
    """Any node type with settings at their edges, between data of some kind and a head."""
    source = random.choice(
        (
            [("table", {"path": str(originals / "homes.csv"), "target": "sold"})],
            [("images", {"path": str(originals / "digits")})],
            [("images", {"path": str(originals / "photos")})],
            [("images", {"path": str(originals / "digits")}), ("reshape", {"shape": [9, 4]})],
        )
    )
    kind = random.choice([kind for kind in REGISTRY.values() if not issubclass(kind, DataNode)])
    infos = [info for info in kind.declared().values() if info.name != "pretrained"]
    own = [info for info in infos if not info.section] or infos
    chosen = [random.choice(random.choice((own, own, infos))) for _ in range(random.choice((1, 1, 2)))]
    settings = {info.name: _setting_value(random, info) for info in chosen}
    configured = kind.parse_leniently(settings)

    def change(data):
        before, tried = data["nodes"][len(source) - 1]["id"], data["nodes"][len(source)]
        tried |= {"type": kind.name, "settings": settings}
        (feed,) = (wire for wire in data["wires"] if wire["source"] == before and wire["target"] == tried["id"])
        (onward,) = (wire for wire in data["wires"] if wire["source"] == tried["id"])
        data["wires"].remove(feed)
        data["wires"] += [feed | {"target_port": port.name} for port in configured.input_ports()]
        if ports := configured.output_ports():
            onward["source_port"] = random.choice(ports).name
        if issubclass(kind, LossNode) or not ports:
            onward |= {key: feed[key] for key in ("source", "source_port")}

    check_and_train(oversized.graph(*source, "relu", "flatten", HEAD, change=change))


def _spoil_arrays(random, arrays):
    name = random.choice(sorted(arrays))
    match random.randrange(6):
        case 0:
            del arrays[name]
        case 1:
            arrays[name] = arrays[name].astype(random.choice(("f2", "f8", "i1", "u8", "?", "c8")))
        case 2:
            arrays[name] = random.choice(
                (arrays[name].T.copy(), arrays[name][:0], arrays[name][None], np.ones((), "f4"))
            )
        case 3:
            arrays[name] = np.full(arrays[name].shape, random.choice((np.nan, np.inf, 3e38, -1, 0, 1e300)))
        case 4:
            arrays[f"{name}:{random.choice(('mean', 'square', 'first', 'second', ''))}"] = np.ones(
                random.randrange(4), "f4"
            )
        case 5:
            arrays[random.choice(TEXTS)] = np.frombuffer(PICKLE, np.uint8)


def spoil_model(random, path, output):
    described, arrays = oversized.described_model(path)
    part = random.choices(
        ("preprocessing", "graph", "position", "whole", "arrays", "header", "types"), (9, 3, 1, 1, 2, 2, 1)
    )[0]
    if part == "graph":
        _spoil_graph(random, described["graph"])
    elif part == "arrays":
        _spoil_arrays(random, arrays)
    elif part not in ("header", "types"):
        for _ in range(random.choice((1, 1, 2))):
            spoil_structure(random, described.get(part, described))
    content = safetensors.numpy.save(arrays, {"gradwire": json.dumps(described)})
    if part == "header":
        content = spoil_bytes(random, content, 8 + int.from_bytes(content[:8], "little"))
    elif part == "types":
        kind = random.choice((b"BF16", b"F8_E4M3", b"F8_E5M2", b"I32", b"F4"))
        size = 8 // {b"BF16": 2, b"I32": 4, b"F4": 0.5}.get(kind, 1)
        content = safetensors.numpy.save(arrays | {"more": np.zeros(8, np.uint8)}, {"gradwire": json.dumps(described)})
        end = 8 + int.from_bytes(content[:8], "little")
        header = content[8:end].replace(b'"U8","shape":[8]', b'"%s","shape":[%d]' % (kind, size))
        content = len(header).to_bytes(8, "little") + header + content[end:]
    return oversized.written(output, content)


def models(random, originals):
    name = random.choice(sorted(DATA_OF))
    path, data = spoil_model(random, originals / f"{name}.gwmodel", "spoiled.gwmodel"), originals / DATA_OF[name]
    api.load_model(path)
    if (found := require_sound(path))["flops"] < 1e7 and found["memory_bytes"] < 1e8:
        try_each(
            lambda: predict_rows(path, data),
            lambda: api.evaluate(path, data, **QUICK),
            lambda: api.train(
                path, data=None if name == "blocks" else data, epochs=1, settings={"training.batch_size": 64}, **QUICK
            ),
        )


def _expression(random, names, functions, depth=3):
    def inner():
        return _expression(random, names, functions, depth - 1)

    way = random.random()
    if way < 0.02:
        return random.choice(
            (*CODE, *TEXTS, *map(repr, NUMBERS), "1j", "None", "...", "b'a'", "True", "'a'", "f'{1}'", "1_0")
        )
    if not depth or way < 0.3:
        return random.choice((*names, *names, "1", "2", "0.5", "0"))
    if way < 0.7:
        signs = (
            ("+", "+", "*", "*", "-", "/", "**", ">")
            if way < 0.64
            else ("//", "%", "==", "<<", "@", "and", "in", ",", "<=")
        )
        return f"({inner()} {random.choice(signs)} {inner()})"
    if way < 0.93:
        return f"{random.choice(functions)}({', '.join(inner() for _ in range(random.choice((0, *[1] * 12, 2, 3))))})"
    forms = (
        "-{}",
        "not {}",
        "{}[0]",
        "{}[-1]",
        "{}.real",
        "({} if {} else {})",
        "[{}]",
        "(z := {})",
        "-" * 280 + "{}",
        "(" * 120 + "{}" + ")" * 120,
        "[{} for _ in {}]",
        "*{}",
    )
    return random.choice(forms).format(inner(), inner(), inner())


def expressions(random, originals):
    """In a block's setting, or as a Formula."""
    data = json.loads((originals / "blocks.gradwire").read_text(encoding="utf-8"))
    dense, formula = (one["settings"] for one in data["blocks"][0]["nodes"][1:3])
    if random.random() < 0.5:
        text = _expression(
            random, ("size", "index", "features", "input.features"), ("min", "max", "round", "ceil", "sqrt")
        )
        holder, key = dense, random.choice(("units", "units", "units", "bias", "activation", "rate_factor"))
    else:
        text = _expression(random, ("a",), ("relu", "exp", "log", "sqrt", "softmax", "sin", "abs", "max", "eval"))
        holder, key = formula, "formula"
    holder[key] = text if random.random() < 0.85 else spoil_bytes(random, text.encode()).decode(errors="replace")
    check_and_train(oversized.written("spoiled.gradwire", json.dumps(data)))


@cache
def _editor():
    from PySide6.QtWidgets import QApplication

    from gradwire.app.editor.shell.window import MainWindow
    from support.user import User

    application, errors = QApplication([]), []
    sys.excepthook = lambda kind, error, trace: errors.append(error)
    MainWindow._warm_up = lambda window: None
    (window := MainWindow()).show()
    return application, User(window), errors


def editor(random, originals):
    """The window shows a spoiled graph, and then each of a few nodes in the inspector."""
    _, user, errors = _editor()
    errors.clear()
    user.window.files.load(Path(_spoiled_graph(random, originals)))
    user.settle()
    for name in list(user.window.document.graph.nodes)[:6]:
        user.window.document.select([name])
        user.settle()
    user.window.grab()
    if errors:
        raise errors[0]
