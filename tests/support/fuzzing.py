"""Giving our readers spoiled files, and going on with whatever they accept as a user would.

Each fuzzer takes a seeded generator and the folder of valid files. It returns if all went through, and may raise a
GradwireError. Anything else is a fault.
"""

import csv
import gzip
import io
import json
import os
import pickle
import re
import shutil
import signal
import sys
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import onnx
import pyarrow.csv
import pyarrow.parquet
import safetensors.numpy

from gradwire import resources
from gradwire.app import api
from gradwire.app.api.steering.run_folder import RunFolder
from gradwire.app.api.sweeping.ledger import load_standings
from gradwire.app.cli.reports import REPORTS
from gradwire.nodes.data import describe
from gradwire.nodes.declaration import DataNode, LossNode, TrainingSettings
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.lowering import analyze
from support import onnx_files, oversized, samples
from support.mutations import (
    CANARY,
    CODE,
    NUMBERS,
    PICKLE,
    TEXTS,
    odd_value,
    spoil_bytes,
    spoil_message,
    spoil_structure,
)
from support.onnx_files import node, noise
from support.samples import HEAD, chain

_SECONDS = 20
"""Of processor time for one input, where the usual one takes a few hundredths."""
_FORBIDDEN = ("os.system", "os.exec", "os.posix_spawn", "subprocess.Popen", "pickle.find_class", "socket.connect")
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
_QUICK = {"device": "numpy", "threads": 1}

# Valid files


def write_originals(folder):
    """Small data of each kind, and for each a graph, its model and a run."""
    os.chdir(folder)
    random = np.random.default_rng(0)
    rows = [
        (
            f"2024-{1 + row % 12:02}-{1 + row % 28:02}",
            ("Zürich", "Porto, Norte")[row % 2],
            row * 37.5,
            1 + row % 3,
            "ab"[row // 2 % 2],
            f"t{row % 3}|t{row % 2}",
        )
        for row in range(30)
    ]
    samples.write_csv("homes.csv", "day,city,price,weight,sold,tags", rows)
    samples.write_reviews(rows=30)
    samples.write_sales(days=50, ahead=3)
    samples.write_shapes(count=8)
    samples.write_photos(count=4, side=6)
    Path("digits").mkdir()
    samples.write_idx("digits/x-images-idx3", random.integers(0, 255, (20, 6, 6), np.uint8))
    samples.write_idx("digits/x-labels-idx1", np.arange(20, dtype=np.uint8) % 2)

    def table(**settings):
        return "table", {"path": "homes.csv"} | settings

    graphs = {
        "classes": chain(table(target="sold", weight="weight"), ("dense", {"units": 4}), "batch_norm", "dropout", HEAD),
        "numbers": chain(table(target="price"), "highway", HEAD, loss="squared_error"),
        "labels": chain(table(target="tags", task="multilabel"), HEAD, loss="binary_cross_entropy"),
        "idx": chain(("images", {"path": "digits"}), ("conv2d", {"filters": 2}), "max_pool", "flatten", HEAD),
        "photos": chain(("images", {"path": "photos"}), ("conv2d", {"filters": 2}), "global_average_pool", HEAD),
        "masks": chain(("images", {"path": "shapes"}), ("conv2d", {"filters": "target"})),
        "texts": api.new(data="reviews.csv", settings={"target": "label", "types": {"review": "text"}}),
        "series": api.new(
            data="sales.csv",
            settings={"target": "units", "time": "day", "series": "shop", "known": "offer", "horizon": 3},
        ),
        "blocks": _with_blocks("2 * size", "a * sigmoid(a)"),
    }
    for name, graph in graphs.items():
        api.save_graph(graph, f"{name}.gradwire")
        api.train(f"{name}.gradwire", f"{name}.gwmodel", epochs=1, **_QUICK)
    api.train("classes.gradwire", resume="last", epochs=2, settings={"dense_1.units": 5}, **_QUICK)
    two = {"workers": 1, "seeds": 2, **_QUICK}
    api.sweep("blocks.gradwire", {"training.learning_rate": [0.1, 0.01]}, settings={"training.epochs": 1}, **two)
    api.export("classes.gwmodel", "bundle", "classes.gwpack")
    api.import_onnx(onnx_files.classifier("image.onnx", side=6), "imported.gwmodel")
    _write_onnx_files()


_DATA = dict.fromkeys(("classes", "numbers", "labels"), "homes.csv")
_DATA |= {"idx": "digits", "photos": "photos", "masks": "shapes", "texts": "reviews.csv", "series": "sales.csv"}
_DATA |= {"imported": "digits", "blocks": "points.csv"}


def _with_blocks(expression, formula):
    builder = api.GraphBuilder()
    block = builder.block("stage", size=2)
    widened = block.add("dense", block.add("block_input", id="input"), units=expression)
    block.add("block_output", block.add("formula", widened, formula=formula), id="output")
    toy = builder.add("toy", points=40)
    builder.add(
        "cross_entropy", builder.add(HEAD[0], builder.add("block:stage", toy, repeat=2), **HEAD[1]), toy["target"]
    )
    Path("points.csv").write_text("x,y,class\n0.5,0.25,A\n-1,0,B\n")
    return builder.graph


def _write_onnx_files():
    def whole(*values):
        return np.array(values, np.int64)

    nodes = [
        node("Gemm", ["x", "w", "b"], ["a"], alpha=0.5),
        node("LayerNormalization", ["a", "b", "b"], ["c"], axis=-1),
        node("Split", ["c", "halves"], ["d", "e"], axis=1),
        node("LeakyRelu", ["d"], ["f"], alpha=0.1),
        node("Clip", ["e", "low"], ["g"]),
        node("Concat", ["f", "g"], ["h"], axis=1),
        node("Shape", ["h"], ["shape"]),
        node("Slice", ["shape", "zero", "one"], ["batch"]),
        node("Concat", ["batch", "halves"], ["sizes"], axis=0),
        node("Reshape", ["h", "sizes"], ["i"]),
        node("Transpose", ["i"], ["j"], perm=[0, 2, 1]),
        node("Constant", [], ["picked"], value=onnx.numpy_helper.from_array(whole(1, 0))),
        node("Gather", ["j", "picked"], ["k"], axis=1),
        node("ReduceMean", ["k"], ["y"], axes=[1], keepdims=0),
    ]
    weights = {"w": noise(3, 4), "b": noise(4), "halves": whole(2, 2), "zero": whole(0), "one": whole(1)}
    onnx_files.save(nodes, ["N", 3], weights | {"low": np.float32(0)}, path="rows.onnx")
    nodes = [
        node("Pad", ["x", "pads"], ["a"], mode="constant"),
        node("Conv", ["a", "w"], ["c"], group=2, strides=[2, 2], dilations=[1, 1]),
        node("BatchNormalization", ["c", "b", "b", "b", "ones"], ["d"], epsilon=1e-3),
        node("Resize", ["d", "", "scales"], ["e"], mode="nearest"),
        node("ConvTranspose", ["e", "up"], ["f"], strides=[2, 2]),
        node("AveragePool", ["f"], ["g"], kernel_shape=[2, 2], pads=[0, 0, 1, 1]),
        node("GlobalAveragePool", ["g"], ["h"]),
        node("Mul", ["g", "h"], ["i"]),
        node("Flatten", ["i"], ["y"]),
    ]
    weights = {"pads": whole(0, 0, 1, 1, 0, 0, 1, 1), "w": noise(2, 1, 3, 3), "b": noise(2), "up": noise(2, 1, 2, 2)}
    weights |= {"ones": np.ones(2, np.float32), "scales": np.float32([1, 1, 2, 2])}
    onnx_files.save(nodes, ["N", 2, 4, 4], weights, path="windows.onnx")


# What a user does next


def _require_sound(subject):
    """Returns the arithmetic of an epoch, with something added for each step."""
    found = api.check(subject)
    json.dumps(found)
    for problem in found["problems"]:
        _require_sentence(problem["message"])
    if errors := [problem["message"] for problem in found["problems"] if problem["severity"] == "error"]:
        raise api.GradwireError(errors[0])
    return found


def _check_and_train(path):
    """A sound graph may well take hours, so only a light one is trained."""
    found = _require_sound(path)
    analysis = analyze(api.load_graph(path), describe)
    rows = analysis.training_rows or 0
    work = rows * (found["flops"] + 3000 * len(analysis.nodes)) + 30 * found["memory_bytes"]
    if work + 2e5 * len(analysis.nodes) * rows / analysis.training.batch_size < 1e8:
        api.train(path, "trained.gwmodel", epochs=1, **_QUICK)
        api.load_model("trained.gwmodel")


def _start_from(data, **settings):
    api.save_graph(api.new(data=data, settings=settings), "starter.gradwire")
    _check_and_train("starter.gradwire")


def _each(*jobs):
    """All are tried, since each has code of its own. It raises only if all refuse."""
    refusals = []
    for job in jobs:
        try:
            job()
        except api.GradwireError as error:
            _require_sentence(str(error))
            refusals.append(error)
    if len(refusals) == len(jobs):
        raise refusals[0]


def _predict(model, data):
    api.predict(model, data, "predicted.csv", **_QUICK)


# Spoiling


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


def _spoiled_json(random, data, spoil=spoil_structure):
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
    return oversized.written("spoiled.gradwire", _spoiled_json(random, data, _spoil_graph))


def graphs(random, originals):
    graph = api.load_graph(path := _spoiled_graph(random, originals))
    api.save_graph(graph, "saved.gradwire")
    try:
        api.load_graph("saved.gradwire")
    except api.GradwireError as error:
        raise AssertionError(f"What was saved cannot be opened: {error}") from None
    _check_and_train(path)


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

    _check_and_train(oversized.graph(*source, "relu", "flatten", HEAD, change=change))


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


def _spoil_model(random, path, output):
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
    name = random.choice(sorted(_DATA))
    path, data = _spoil_model(random, originals / f"{name}.gwmodel", "spoiled.gwmodel"), originals / _DATA[name]
    api.load_model(path)
    if (found := _require_sound(path))["flops"] < 1e7 and found["memory_bytes"] < 1e8:
        _each(
            lambda: _predict(path, data),
            lambda: api.evaluate(path, data, **_QUICK),
            lambda: api.train(
                path, data=None if name == "blocks" else data, epochs=1, settings={"training.batch_size": 64}, **_QUICK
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
    _check_and_train(oversized.written("spoiled.gradwire", json.dumps(data)))


def _odd_arrays(random):
    """Images and labels."""
    count = random.choice((20, 20, 20, 20, 0, 1, 2))
    shape = random.choice(
        ((6, 6), (6, 6), (6, 6), (6, 6, 1), (1, 6, 6), (1, 1), (0, 6), (36,), (3, 5, 7), (2, 2, 2, 2))
    )
    images = np.random.default_rng(0).integers(0, random.choice((1, 100, 100)), (count, *shape)).astype(float)
    labels = random.choice(
        (np.arange(count) % 2,) * 5
        + (
            np.arange(count),
            np.zeros(count),
            np.arange(count + 1) % 2,
            np.eye(2)[np.arange(count) % 2],
            images > 50,
            np.zeros((count, 0)),
            np.array(1),
        )
    ).astype(float)
    for array in (images, labels):
        if array.size and random.random() < 0.25:
            array.flat[:: random.choice((1, 2, 50))] = random.choice(
                (np.nan, np.inf, 1e300, -1e300, 3e38, -1, 1e-320, 2**40, 0.5)
            )
    return images, labels


def _use_images(path, originals, model="idx"):
    model = originals / f"{model}.gwmodel"
    _each(
        lambda: (api.data(path, head=3), _start_from(path)),
        lambda: _predict(model, path),
        lambda: api.evaluate(model, path, **_QUICK),
    )


def idx_files(random, originals):
    Path("set").mkdir()
    ending, spoiled = random.choice(("", ".gz")), random.randrange(6)
    for place, (name, array) in enumerate(zip(("images-idx3", "labels-idx1"), _odd_arrays(random), strict=True)):
        code, kind = random.choice(
            ((8, "u1"), (8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8"))
        )
        with np.errstate(all="ignore"):
            samples.write_idx(path := Path(f"set/x-{name}{ending}"), array.astype(kind), code)
        content = (
            spoil_bytes(random, path.read_bytes(), random.choice((16, None))) if spoiled == place else path.read_bytes()
        )
        content = gzip.compress(content, mtime=0) if ending else content
        path.write_bytes(spoil_bytes(random, content) if spoiled == 2 and not place else content)
    _use_images("set", originals)


class _Canary:
    def __reduce__(self):
        return open, (CANARY, "w")


def numpy_files(random, originals):
    Path("set").mkdir()
    members, spoiled = {}, random.randrange(7)
    for place, (name, array) in enumerate(zip(("x.npy", "y.npy"), _odd_arrays(random), strict=True)):
        kind = random.choice(
            ("u1", "f4", "i8", "f8") * 4 + ("f2", "?", ">u2", "u8", "U4", "S2", "c8", "M8[s]", "u1,u1", "O", "g")
        )
        with np.errstate(all="ignore"):
            array = np.full(array.shape, _Canary()) if kind == "O" else array.astype(kind, order=random.choice("CF"))
        np.save(file := io.BytesIO(), array)
        members[name] = spoil_bytes(random, file.getvalue(), 128) if spoiled == place else file.getvalue()
    if spoiled == 2 or random.random() < 0.5:
        _write_archive(path := Path("set/both.npz"), members)
        path.write_bytes(spoil_bytes(random, path.read_bytes()) if spoiled == 2 else path.read_bytes())
    else:
        for name, content in members.items():
            Path("set", name).write_bytes(content)
    _use_images("set", originals)


def _write_archive(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(
                zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED
            )  # With no date, so that seeds repeat.


_CELLS = (
    *TEXTS,
    *CODE,
    *map(str, NUMBERS),
    '"',
    '""',
    "NA",
    "1,5",
    "1.234,5",
    "5%",
    "$3",
    "(4)",
    "−2",
    "1e",
    "--1",
    "9" * 400,
)
_CELLS += (
    "0000-00-00",
    "9999-12-31",
    "0001-01-01",
    "2024-02-30",
    "31/12/99",
    "1 Jan 2024",
    "2024-01-01T25:61",
    "2024-W54",
    "12:30",
    "2024-01-01 00:00+99:99",
    "2024Q5",
    "#N/A",
    "a.png",
)


def _spoil_rows(random, rows):
    for _ in range(random.choice((0, 1, 1, 2, 4))):
        row = random.choice((rows[0], random.choice(rows), random.choice(rows)))
        column, cell = random.randrange(len(row) or 1), random.choice(_CELLS)
        match random.randrange(9):
            case 0 | 1 | 2:
                row[column : column + 1] = [cell]
            case 3:
                for other in rows[1 :: random.choice((1, 1, 2))]:
                    other[column : column + 1] = [cell]
            case 4:
                row[column:] = random.choice(([], [cell] * 9))
            case 5:
                rows.insert(random.choice((0, 1, len(rows))), random.choice(([], [cell], list(row))))
            case 6:
                del rows[random.choice((1, 2, 3, 6)) :]
            case 7:
                rows[:] = [other[:column] + other[column + 1 :] for other in rows]
            case 8:
                rows[:] = rows[1:] or rows


def _table_bytes(random, rows):
    form = random.choices(("text", "json", "parquet", "xlsx"), (12, 2, 1, 1))[0]
    if form == "json":
        records = [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]
        spoil_structure(random, records)
        return (json.dumps(records) if random.random() < 0.3 else "\n".join(map(json.dumps, records))).encode()
    if form == "xlsx":
        cells = {f"{chr(65 + place)}{line}": cell for line, row in enumerate(rows, 1) for place, cell in enumerate(row)}
        with zipfile.ZipFile(oversized.workbook("book.xlsx", cells)) as book:
            members = {name: book.read(name) for name in book.namelist()}
        if random.random() < 0.5:
            name = random.choice(list(members))
            members[name] = spoil_bytes(random, members[name])
        _write_archive("book.xlsx", members)
        return Path("book.xlsx").read_bytes()
    separator = "," if form == "parquet" else random.choice(",,,;\t| ")
    csv.writer(
        text := io.StringIO(), delimiter=separator, lineterminator=random.choice(("\n", "\r\n", "\r"))
    ).writerows(rows)
    if form == "parquet":
        with suppress(pyarrow.ArrowException):
            pyarrow.parquet.write_table(
                pyarrow.csv.read_csv(io.BytesIO(text.getvalue().encode())), file := io.BytesIO()
            )
            return file.getvalue()
    return text.getvalue().encode(random.choice(("utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252")), "replace")


def tables(random, originals):
    name, settings = random.choice(
        (
            ("classes", {"target": "sold"}),
            ("numbers", {"target": "price"}),
            ("texts", {"target": "label"}),
            ("series", {"target": "units", "time": "day", "series": "shop"}),
        )
    )
    with (originals / _DATA[name]).open(encoding="utf-8", newline="") as file:
        _spoil_rows(random, rows := list(csv.reader(file)))
    content = _table_bytes(random, rows)
    content = gzip.compress(content, mtime=0) if random.random() < 0.05 else content
    path = oversized.written("spoiled.csv", spoil_bytes(random, content) if random.random() < 0.3 else content)
    json.dumps(api.data(path, head=3))
    model = originals / f"{name}.gwmodel"
    _each(
        lambda: _start_from(path, **settings),
        lambda: _predict(model, path),
        lambda: api.evaluate(model, path, **_QUICK),
    )


def onnx_models(random, originals):
    content = random.choice(sorted(originals.glob("*.onnx"))).read_bytes()
    if random.random() < 0.2:
        content = spoil_bytes(random, content)
    else:
        model = onnx.load_model_from_string(content)
        for _ in range(random.choice((1, 1, 2, 3))):
            spoil_message(random, model)
        content = model.SerializeToString()
    api.import_onnx(oversized.written("spoiled.onnx", content), "imported.gwmodel")
    _require_sound("imported.gwmodel")


def _spoil_record(random, file):
    if file.suffix == ".jsonl":
        lines = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line]
        spoil_structure(random, lines)
        content = "".join(json.dumps(line) + "\n" for line in lines).encode()
        file.write_bytes(spoil_bytes(random, content) if random.random() < 0.15 else content)
    else:
        file.write_bytes(_spoiled_json(random, json.loads(file.read_bytes())))


def runs(random, originals):
    for name in ("homes.csv", "classes.gradwire"):
        shutil.copy(originals / name, name)
    folder = Path(shutil.copytree(originals / "classes.runs", "classes.runs"), "0001")
    file = folder / random.choice(
        (
            "run.json",
            "run.json",
            "metrics.jsonl",
            "edits.jsonl",
            "graph.gradwire",
            "checkpoints/last.gwmodel",
            "checkpoints/best.gwmodel",
        )
    )
    if random.random() < 0.05:
        file.unlink()
    elif file.suffix == ".gwmodel":
        _spoil_model(random, file.absolute(), file)
    else:
        _spoil_record(random, file)
    REPORTS["runs"](api.runs("classes.gradwire"))
    with suppress(api.GradwireError):
        RunFolder(folder).history()
        api.save_curves(folder, "curves.csv")
        api.compare_runs(folder, originals / "classes.runs" / "0001")
    if random.random() < 0.2:
        with suppress(api.GradwireError):
            api.replay(folder, **_QUICK)
    api.train("classes.gradwire", "resumed.gwmodel", resume="last", epochs=3, **_QUICK)


def studies(random, originals):
    (folder,) = Path(shutil.copytree(originals / "blocks.runs" / "studies", "blocks.runs/studies")).glob("0*")
    _spoil_record(random, folder / random.choice(("study.json", "trials.jsonl")))
    standings = load_standings(folder)
    standings.ranking()
    standings.comparison()
    standings.save_table(Path("trials.csv"))


def bundles(random, originals):
    with zipfile.ZipFile(originals / "classes.gwpack") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name, way = random.choice(sorted(members)), random.random()
    if way < 0.15:
        members[random.choice(("../", "/", "data/", "")) + random.choice(TEXTS)] = members.pop(name)
    elif way < 0.6 and name.endswith(".gwmodel"):
        Path("within").write_bytes(members[name])
        members[name] = Path(_spoil_model(random, Path("within").absolute(), "within")).read_bytes()
    elif way < 0.6 and not name.endswith(".csv"):
        members[name] = _spoiled_json(random, json.loads(members[name]))
    _write_archive(path := Path("spoiled.gwpack"), members)
    if way >= 0.6:
        content = path.read_bytes()
        directory = content.index(b"PK\1\2") * (way < 0.9)
        path.write_bytes(content[:directory] + spoil_bytes(random, content[directory:]))
    _require_sound(path)
    _predict(path, originals / "homes.csv")


@cache
def _editor():
    from PySide6.QtWidgets import QApplication

    from gradwire.app.editor.window import Window
    from support.user import User

    application, errors = QApplication([]), []
    sys.excepthook = lambda kind, error, trace: errors.append(error)
    Window._warm_up = lambda window: None
    (window := Window()).show()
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


# Faulty readers, which show that the judging works


def reader_that_evaluates(random, originals):
    with suppress(Exception):
        eval(CODE[0])


def reader_that_unpickles(random, originals):
    with suppress(Exception):
        pickle.loads(PICKLE)


def reader_that_crashes(random, originals):
    raise KeyError("nodes")


def reader_that_mumbles(random, originals):
    raise api.GradwireError("bad header")


def reader_that_hangs(random, originals):
    signal.setitimer(signal.ITIMER_PROF, 0.01)
    while True:
        with suppress(Exception):
            random.random()


# Judging


class _Hang(BaseException):
    """No handler in the product may take it for an error of its own."""


def _require_sentence(message):
    assert not message.startswith("The code of") and ": The code of" not in message, message
    assert re.search(r"\w.* .*([.?]|\. .*: gradwire .*)$", message, re.DOTALL), f"No sentence: {message!r}"
    assert "Traceback" not in message, message


@cache
def _watch():
    """The list of forbidden things that have been tried. They are stopped too."""
    seen = []
    api.train(chain(("toy", {"points": 10}), HEAD), epochs=1, **_QUICK)  # The first run asks the system about itself.

    def audit(event, arguments):
        if event in _FORBIDDEN or (event == "open" and str(arguments[0]) == CANARY):
            seen.append(event)
            raise PermissionError(event)

    sys.addaudithook(audit)
    return seen


def _place_of(error):
    frames = [one for one in traceback.extract_tb(error.__traceback__) if "gradwire" in one.filename]
    frames = [one for one in frames if not {"site-packages", "support"} & {*Path(one.filename).parts}][-3:]
    return " < ".join(f"{Path(one.filename).name}:{one.lineno}" for one in reversed(frames))


def campaign(name, originals, first, count):
    """Prints each seed as it starts, so that a crash names it, and at last the outcomes and faults as JSON."""

    def on_alarm(*_):
        raise _Hang

    signal.signal(signal.SIGPROF, on_alarm)
    warnings.simplefilter("ignore")
    outcomes, faults, home, forbidden = Counter(), {}, Path.cwd(), _watch()
    for seed in range(first, first + count):
        print(f"{name} {seed}", flush=True)
        shutil.rmtree(home / "case", ignore_errors=True)
        (home / "case").mkdir()
        os.chdir(home / "case")
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
        try:
            try:
                globals()[name](Random(f"{name} {seed}"), Path(originals))
                outcomes["accepted"] += 1
            except api.GradwireError as error:
                _require_sentence(str(error))
                outcomes["refused"] += 1
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            assert not forbidden and not Path(CANARY).exists(), f"It ran code from a file: {forbidden}"
        except BaseException as error:
            kind = f"{type(error).__name__} at {_place_of(error) or re.sub(r'[0-9]+', '', str(error))[-90:]}"
            faults.setdefault(kind, f"seed {seed}: {str(error)[:240]}")
            forbidden.clear()
        os.chdir(home)
    print(json.dumps({"outcomes": outcomes, "faults": faults}))
