"""What lies beyond a limit is refused in a sentence, by a process that has little memory and time."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet
import pytest
from onnx import helper

from gradwire.app import api
from gradwire.nodes.document import AddNode, InvalidEdit, Node
from gradwire.nodes.storage import limits
from support import onnx_files
from support import oversized as make
from support.capped import MEMORY, capped_server, command, needs_caps
from support.onnx_files import node
from support.samples import DIGITS, HEAD, chain, write_photos

PENGUINS, DIGITS_MODEL = (str(make.RELEASED / name) for name in ("penguins.gwmodel", "digits.gwmodel"))
WIDE = "dense", {"units": 1_000_000}


@pytest.fixture(scope="module")
def capped():
    with capped_server() as call:
        yield call


def assert_refused(capped, words, *arguments):
    ending = capped(command, *arguments)
    said = ending.errors + ending.output
    assert ending.status == 1, said[-2000:]
    assert re.search(words, said), said[-2000:]
    assert "Traceback" not in said
    assert "not enough memory" not in said, "It ran into the cap, and did not see it coming."
    assert len(said) < 20_000
    assert ending.peak_bytes < MEMORY * 0.6


def test_the_page_of_limits_has_each_with_its_value():
    page = (Path(__file__).parents[1] / "docs" / "reference" / "limits.md").read_text(encoding="utf-8")
    listed = {name: int(value.replace(",", "")) for value, name in re.findall(r"\| ([\d,]+) \| `(\w+)` \|", page)}
    assert listed == {name: value for name, value in vars(limits).items() if name.isupper()}


def with_nodes(count):
    nodes = [{"id": f"n{number}", "type": "relu"} for number in range(count)]
    return make.written("net.gradwire", json.dumps({"format": 1, "nodes": nodes}))


def with_blocks(count, settings=0):
    exposed = {"settings": [{"name": f"s{number}", "default": 1} for number in range(settings)]}
    blocks = [make.block(f"b{number}", "relu", {}) | exposed for number in range(count)]
    return make.graph("toy", HEAD, change=lambda data: data | {"blocks": blocks})


def with_formula(text):
    return make.graph(
        "toy",
        ("formula", {"formula": "input"}),
        HEAD,
        change=lambda data: data["nodes"][1]["settings"].update(formula=text),
    )


def with_units(text):
    return make.nested(1, innermost=("dense", {"units": text}))


GRAPHS = {
    "long file": (lambda: make.written("net.gradwire", '{"format": 1', 10**11), "larger than 32 MB"),
    "deep lists": (lambda: make.written("net.gradwire", "[" * 10**6), "nested too deeply"),
    "deep setting": (lambda: with_units(json.loads("[" * 101 + "]" * 101)), "nested too deeply"),
    "many values": (lambda: make.written("net.gradwire", "[" + "[]," * 10**7 + "1]"), "over 10,000,000 values"),
    "long number": (lambda: make.written("net.gradwire", '{"format": ' + "9" * 10**6 + "}"), "1,000,000 digits"),
    "many nodes": (lambda: with_nodes(limits.MAX_NODES + 1), "100,001 nodes, but a graph may have at most 100,000"),
    "many blocks": (lambda: with_blocks(limits.MAX_BLOCKS + 1), "1,001 blocks, but a graph may have at most 1,000"),
    "many settings": (lambda: with_blocks(1, 50_000), "may have at most 100 settings"),
    "deep blocks": (lambda: make.nested(60), "over 50 deep"),
    "repeats in repeats": (lambda: make.nested(8, repeat=1000), "over 20,000 nodes. Use fewer repeats"),
    "doubling blocks": (lambda: make.nested(45, repeat=2), "over 20,000 nodes. Use fewer repeats"),
    "repeated wires": (lambda: make.nested(1, repeat=1000, stray_wires=20_000), "over 200,000 wires"),
    "many repeats": (lambda: make.nested(1, repeat=10**9), "at most 1,000"),
    "block within itself": (lambda: make.nested(1, innermost=("block:b0", {})), "contains itself"),
    "many units": (lambda: with_units(10**12), "from 1 to 1,000,000"),
    "large weights": (lambda: make.graph("toy", WIDE, WIDE, HEAD), "1,000,000,000,000 weights, but an array may"),
    "large result": (
        lambda: make.graph(DIGITS, *["upsample"] * 20, "global_average_pool", HEAD),
        "for each sample, but an array may",
    ),
    "long expression": (lambda: with_units("1+" * 10**6 + "1"), "over 300 characters"),
    "tower of powers": (lambda: with_units("9**9**9**9**9"), "cannot be evaluated|too large"),
    "repeated text": (lambda: with_units("'a' * 10**14"), "needs numbers"),
    "long formula": (lambda: with_formula("input+" * 10**6 + "input"), "over 300 characters"),
    "pipe": (lambda: make.pipe("net.gradwire"), "is a device or a pipe"),
    "device": (lambda: make.device("net.gradwire"), "is a device or a pipe"),
    "pipe for data": (lambda: make.graph_on("table", make.pipe("rows.csv"), target="y"), "is a device or a pipe"),
}


def set_pixels(described):
    described["preprocessing"]["fields"][0]["steps"][0]["shape"] = [10**5, 10**5, 1]


MODELS = {
    "declared array": (lambda: make.declaring_model(10**12, whole=False), "truncated"),
    "long file": (lambda: make.declaring_model(10**10, whole=True), "takes 40,000 MB, which is over half of the 1,500"),
    "declared header": (lambda: make.written("net.gwmodel", b"\xff" * 8 + b"{}"), "truncated"),
    "long header": (lambda: make.written("net.gwmodel", b"\0\0\0\x10\0\0\0\0{", 2**29), "take over 100 MB"),
    "deep metadata": (lambda: make.model(lambda described: "[" * 10**6), "nested too deeply"),
    "large sample": (lambda: make.model(set_pixels, "digits.gwmodel"), "over 67,108,864 values"),
    "pipe": (lambda: make.pipe("net.gwmodel"), "is a device or a pipe"),
    "device": (lambda: make.device("net.gwmodel"), "is a device or a pipe"),
    "pipe for a bundle": (lambda: make.pipe("net.gwpack"), "is a device or a pipe"),
}


def parquet_of_blanks():
    with pyarrow.parquet.ParquetWriter("rows.parquet", pa.schema({"x": pa.null()})) as writer:
        for _ in range(4):
            writer.write_table(pa.table({"x": pa.nulls(2**25)}), row_group_size=2**25)
    return "rows.parquet"


TABLES = {
    "long file": (lambda: make.written("rows.csv", "x,y\n1,2\n", 10**11), "takes 100,000 MB"),
    "gzip": (lambda: make.gzip_bomb("rows.csv.gz", b"x,y\n", b"1,2\n"), "unpacks to over 100 times"),
    "many columns": (lambda: make.written("rows.csv", ("1," * 10**5 + "1\n") * 9), "over 100,000 columns"),
    "many keys": (
        lambda: make.written("rows.jsonl", "".join(f'{{"k{key}": 1}}\n' for key in range(50_000))),
        "50,000 rows and 50,000 columns",
    ),
    "far cell": (lambda: make.workbook("rows.xlsx", {"A1": "x", "XFD1048576": "y"}), "1,048,576 rows and 16,384 col"),
    "workbook": (lambda: make.workbook("rows.xlsx", {"A1": "x"}, declared=10**9), "unpacks to over 100 times"),
    "parquet": (parquet_of_blanks, "over half of the 1,500 MB"),
    "pipe": (lambda: make.pipe("rows.csv"), "is a device or a pipe"),
    "device": (lambda: make.device("rows.csv"), "is a device or a pipe"),
}

MANY = 10**9, 28, 28
IMAGES = {
    "declared npy": (lambda: make.written("x.npy", make.npy_header(MANY)), "truncated"),
    "large sample": (lambda: make.written("x.npy", make.npy_header((1, 10**5, 10**5)), 10**10 + 128), "67,108,864"),
    "declared npz": (lambda: make.archive("x.npz", {"x.npy": make.npy_header(MANY)}), "truncated"),
    "packed npz": (lambda: make.archive("x.npz", {"x.npy": make.npy_header(MANY)}, 10**12), "takes 784,000 MB"),
    "declared idx": (lambda: make.written("x-images-idx3", make.idx_header(*MANY)), "truncated"),
    "long idx": (lambda: make.written("x-images-idx3", make.idx_header(*MANY), 10**11), "takes 784,000 MB"),
    "packed idx": (lambda: make.gzip_bomb("x-images-idx3.gz", make.idx_header(*MANY), b"\0"), "takes 784,000 MB"),
    "idx that swells": (
        lambda: make.gzip_bomb("x-images-idx3.gz", make.idx_header(10, 28, 28), b"\0"),
        "is too long",
    ),
    "many pixels": (lambda: make.png("x.png", 13_100), "too many pixels|no readable"),
    "far too many pixels": (lambda: make.png("x.png", 10**6), "too many pixels|no readable"),
    **{
        f"{maker.__name__} for {name}": (lambda maker=maker, name=name: maker(name), words)
        for maker in (make.pipe, make.device)
        for name, words in {
            "x.npy": "or a pipe",
            "x.npz": "or a pipe",
            "x-images-idx3": "or a pipe",
            "x.png": "not an image|no readable",
        }.items()
    },
}


def changed_onnx(change):
    change(model := onnx.load(path := onnx_files.save([node("Relu", ["x"], ["y"])], [1, 4])))
    return make.written(path.name, model.SerializeToString())


def with_functions(model, depth=60, last="Relu"):
    """Each calls the next twice."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    for level in range(depth):
        inner = f"f{level + 1}" if level + 1 < depth else last
        domain = "" if inner == "Relu" else "own"
        body = [node(inner, ["a"], ["b"], domain=domain), node(inner, ["b"], ["c"], domain=domain)]
        model.functions.append(helper.make_function("own", f"f{level}", ["a"], ["c"], body, opsets))
    model.opset_import.append(opsets[1])
    model.graph.node[0].CopyFrom(node("f0", ["x"], ["y"], domain="own"))


def with_constants(values, count):
    nodes = [node("ConstantOfShape", ["size"], [f"c{number}"]) for number in range(count)]
    nodes += [node("Sum", ["x", *(f"c{number}" for number in range(count))], ["y"])]
    return str(onnx_files.save(nodes, [1, 1], {"size": np.array([values])}))


def with_shared_weights():
    nodes = [node("MatMul", ["x" if not place else f"h{place}", "w"], [f"h{place + 1}"]) for place in range(400)]
    return str(onnx_files.save([*nodes, node("Relu", ["h400"], ["y"])], [1, 1000], {"w": np.eye(1000, dtype="f4")}))


DECLARED = onnx.TensorProto(name="w", data_type=1, dims=[10**6, 10**6])
ONNX = {
    "long file": (lambda: make.written("net.onnx", b"", 10**10), "at most 2 GB"),
    "declared weights": (lambda: changed_onnx(lambda model: model.graph.initializer.append(DECLARED)), "it declares"),
    "declared input": (lambda: str(onnx_files.save([node("Relu", ["x"], ["y"])], [1, 10**5, 10**5])), "67,108,864"),
    "many nodes": (
        lambda: changed_onnx(lambda model: model.graph.node.extend([model.graph.node[0]] * 10**5)),
        "over 100,000 nodes",
    ),
    "doubling functions": (lambda: changed_onnx(with_functions), "functions expanded, has over 100,000 nodes"),
    "function within itself": (lambda: changed_onnx(lambda model: with_functions(model, 2, "f0")), "calls itself"),
    "large constant": (lambda: with_constants(10**12, 1), "a constant of 1,000,000,000,000 values"),
    "many constants": (lambda: with_constants(2**22, 500), "Computing the constants"),
    "shared weights": (with_shared_weights, "a copy of its weights for each use"),
    "pipe": (lambda: make.pipe("net.onnx"), "is a device or a pipe"),
    "device": (lambda: make.device("net.onnx"), "is a device or a pipe"),
}


HEAVY = {
    "doubling blocks",
    "repeats in repeats",
    "many nodes",
    "many constants",
    "shared weights",
    "many columns",
    "gzip",
    "parquet",
}


def jobs(cases, *names, quick=()):
    """Each case with each job. The default run has the first job, and the others with the `quick` cases."""
    return pytest.mark.parametrize(
        ("case", "job"),
        [
            pytest.param(
                case, job, marks=[pytest.mark.slow] * (case in HEAVY or (job != names[0] and case not in quick))
            )
            for case in cases
            for job in names
        ],
    )


@needs_caps
@jobs(GRAPHS, "check", "train", quick=("long file", "large weights", "pipe"))
def test_graphs(capped, case, job):
    write, words = GRAPHS[case]
    assert_refused(capped, words, job, write())


@needs_caps
@jobs(MODELS, "predict", "check", "train", quick=("long file",))
def test_models(capped, case, job):
    write, words = MODELS[case]
    assert_refused(capped, words, job, write(), *["sample:penguins", "-o", "out.csv"] * (job == "predict"))


@needs_caps
@jobs(TABLES, "data", "predict", "train", quick=("long file", "pipe"))
def test_tables(capped, case, job):
    write, words = TABLES[case]
    path = write()
    before = {"data": [path], "predict": [PENGUINS, path, "-o", "out.csv"]}
    assert_refused(capped, words, job, *before.get(job) or [make.graph_on("table", path, target="y")])


@needs_caps
@jobs(IMAGES, "data", "predict", "train", quick=("declared idx",))
def test_images(capped, case, job):
    write, words = IMAGES[case]
    path = write()
    if job == "train" and Path(path).suffix == ".png":  # Without a label, it would not be read at all.
        for label in ("cat", "dog"):
            Path("photos", label).mkdir(parents=True)
            os.link(path, f"photos/{label}/x.png", follow_symlinks=False)
        path = "photos"
    before = {"data": [path], "predict": [DIGITS_MODEL, path, "-o", "out.csv"]}
    assert_refused(capped, words, job, *before.get(job) or [make.graph_on("images", path)])


@needs_caps
@jobs(ONNX, "import")
def test_onnx_files(capped, case, job):
    write, words = ONNX[case]
    assert_refused(capped, words, job, write(), "-o", "net.gwmodel")


@needs_caps
def test_a_network_within_the_limits_that_outgrows_the_memory_is_not_started(capped):
    path = make.graph("toy", ("dense", {"units": 30_000}), ("dense", {"units": 30_000}), HEAD)
    assert_refused(capped, "Training needs .* GB of memory, and the device has 1.5 GB", "train", path)


@needs_caps
def test_a_small_model_whose_results_outgrow_the_memory_does_not_predict(capped):
    graph = chain(DIGITS, "upsample", "global_average_pool", HEAD, epochs=1, batch_size=2000)
    api.train(graph, "small.gwmodel", device="numpy")
    path = make.model(
        lambda described: described["graph"]["nodes"][1]["settings"].update(factor=64), Path("small.gwmodel").absolute()
    )
    assert_refused(
        capped, "A batch of .* needs", "predict", path, "sample:digits", "-o", "out.csv", "--device", "numpy"
    )


@needs_caps
def test_a_pipe_or_a_vast_image_among_photos_is_skipped(capped):
    write_photos(count=3)
    make.pipe("photos/red/pipe.png")
    make.png("photos/red/vast.png", 13_100)
    ending = capped(command, "data", "photos", "--json")
    assert ending.status == 0
    assert "Warning" not in ending.errors
    found = json.loads(ending.output)
    assert (found["rows"], [one["where"] for one in found["skipped"]]) == (6, ["red/pipe.png", "red/vast.png"])


@needs_caps
@pytest.mark.parametrize(
    "cases",
    [
        [GRAPHS["long file"], GRAPHS["pipe"], GRAPHS["large weights"], MODELS["long file"]],
        pytest.param([*GRAPHS.values(), *MODELS.values()], marks=pytest.mark.slow),
    ],
    ids=["some", "all"],
)
def test_the_editor_says_the_same_on_opening(capped, cases):
    pytest.importorskip("PySide6.QtWidgets")
    names = [shutil.move(name := write(), f"{place} {name}") for place, (write, _) in enumerate(cases)]
    ending = capped(make.open_in_editor, *names, seconds=120)
    assert ending.status == 0, ending.errors
    for (_, words), line in zip(cases, ending.output.splitlines(), strict=True):
        assert re.search(words, " ".join(json.loads(line)))


def test_no_edit_or_save_makes_a_graph_that_cannot_be_opened(monkeypatch):
    graph = chain("toy", HEAD)
    api.save_graph(graph, "net.gradwire")
    graph.description = "a" * limits.MAX_GRAPH_BYTES
    with pytest.raises(api.GradwireError, match="cannot be opened again"):
        api.save_graph(graph, "net.gradwire")
    assert api.load_graph("net.gradwire").description == ""
    monkeypatch.setattr("gradwire.nodes.document.edits.MAX_NODES", 3)
    with pytest.raises(InvalidEdit, match="may have at most 3 nodes"):
        graph.apply(AddNode(Node("more", "relu")))


@needs_caps
@pytest.mark.slow
def test_real_use_lies_well_within_the_limits(capped):
    api.save_graph(api.new(template="rednet-50"), "rednet.gradwire")
    assert capped(command, "check", "rednet.gradwire").status == 0

    def lengthen(data):
        names = [f"relu_{number}" for number in range(2, 10_000)]
        data["nodes"] += [{"id": name, "type": "relu"} for name in names]
        last = next(wire for wire in data["wires"] if wire["source"] == "relu_1")
        data["wires"] += [
            last | {"source": one, "target": other} for one, other in zip(["relu_1", *names], names, strict=False)
        ]
        last["source"] = names[-1]

    path = make.graph("toy", "relu", HEAD, change=lengthen)
    api.save_graph(api.load_graph(path), path)
    assert Path(path).stat().st_size < limits.MAX_GRAPH_BYTES / 10
    assert capped(command, "check", path).status == 0
