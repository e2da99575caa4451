"""Files as PyTorch's dynamo exporter, skl2onnx and Keras write them, each against onnxruntime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from gradwire.app import api
from gradwire.app.models.onnx_import.importing import import_model
from gradwire.nodes.exchange.onnx_in import Unsupported
from gradwire.nodes.exchange.onnx_session import open_session
from support.onnx_files import assert_close, engine, node, noise, run, save

FLOAT, INT, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
NUMBERS = {"zero": np.float32(0), "half": np.float32(0.5), "one": np.float32(1), "twenty": np.float32(20)}


def lines(text):
    """Nodes from lines of the form `outputs = Operator inputs name=integer`."""
    nodes = []
    for line in filter(str.strip, text.replace(";", "\n").splitlines()):
        outputs, _, rest = line.partition(" = ")
        kind, *words = rest.split()
        attributes = {word.partition("=")[0]: int(word.partition("=")[2]) for word in words if "=" in word}
        nodes.append(node(kind, [word for word in words if "=" not in word], outputs.split(), **attributes))
    return nodes


def layers(found):
    graph = found.model.graph
    return [graph.nodes[name].type for name in graph.ordered()][1:-1]


def imported(path, x):
    found = import_model(path)
    assert found.difference < 1e-5
    assert_close(engine(found, x), run(path, x), 1e-5)
    return found


CHOICES = {
    "softplus with a low threshold": "a = Softplus x; c = Greater x half; y = Where c x a",
    "softshrink": "a = Abs x; c = Greater a half; s = Sign x; h = Mul s half; d = Sub x h; y = Where c d zero",
    "threshold": "c = LessOrEqual x half; y = Where c twenty x",
    "a band": "c = GreaterOrEqual x zero; d = Less x one; e = And c d; y = Where e x row",
    "outside a band": "c = Greater row x; d = Equal x one; e = Or c d; f = Not e; y = Cast f to=1",
    "two wires": "a = Tanh x; c = Greater x a; b = CastLike half x; d = Mul x b; y = Where c a d",
    "a number as a truth": "a = Relu x; c = Cast a to=9; y = Where c one row",
    "masked attention": "a = Where mask far x; s = Softmax a; c = IsNaN s; y = Where c zero s",
    "scattered columns": "y = Gather x scattered axis=1",
}


@pytest.mark.parametrize("text", CHOICES.values(), ids=CHOICES)
def test_comparisons_and_choices(text):
    constants = {
        "row": noise(6),
        "mask": np.arange(6) > 3,
        "far": np.float32("-inf"),
        "scattered": np.arange(40) * 5 % 6,
    }
    x = np.concatenate([noise(3, 6), np.array([[0, 0.5, 1, -0.5, 30, -30]], np.float32)])
    found = imported(save(lines(text), ["N", 6], NUMBERS | constants), x)
    assert all(one.settings["frozen"] for one in found.model.graph.nodes.values() if one.type == "parameter")


def test_pytorchs_softplus_joins_its_layer():
    nodes = lines("a = Gemm x matrix; b = Softplus a; c = Greater a twenty; y = Where c a b")
    found = imported(save(nodes, ["N", 2], NUMBERS | {"matrix": noise(2, 3)}), 30 * noise(4, 2))
    assert layers(found) == ["dense"]


def test_pooling_across_channels_and_over_uneven_parts():
    nodes = [
        node("Reshape", ["x", "deep"], ["a"]),
        node("AveragePool", ["a"], ["b"], kernel_shape=[3, 1, 1]),
        node("Transpose", ["b"], ["c"], perm=[3, 4, 0, 1, 2]),
        node("GatherND", ["c", "places"], ["d"]),
        node("Transpose", ["d"], ["y"], perm=[2, 3, 4, 0, 1]),
    ]
    places = np.random.default_rng(0).integers(-3, 3, (5, 6, 2))
    imported(save(nodes, ["N", 4, 3, 5], {"deep": np.array([-1, 1, 4, 3, 5]), "places": places}), noise(2, 4, 3, 5))


def ml(kind, inputs, outputs, **attributes):
    return node(kind, inputs.split(), outputs.split(), domain="ai.onnx.ml", **attributes)


def pipeline(nodes, weights=None, *, label=False, mapped=False):
    """Its input is four numbers. Its outputs are y, as a row or a map, and perhaps a label before that."""
    value = helper.make_tensor_value_info
    outputs = [value("y", FLOAT, None)]
    if mapped:
        scores = helper.make_map_type_proto(TensorProto.STRING, helper.make_tensor_type_proto(FLOAT, []))
        outputs = [helper.make_value_info("y", helper.make_sequence_type_proto(scores))]
    if label:
        outputs.insert(0, value("label", TensorProto.STRING, [None]))
    initializers = [numpy_helper.from_array(np.asarray(values), name) for name, values in (weights or {}).items()]
    inputs = [value("x", FLOAT, [None, 4]), *([] if label else [value("unread", FLOAT, [None, 1])])]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    graph = helper.make_graph(nodes, "pipeline", inputs, outputs, initializers)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="skl2onnx"), "net.onnx")
    return Path("net.onnx")


def floats(*shape, seed=0):
    return noise(*shape, seed=seed).reshape(-1).tolist()


CLASSES = ["wasp", "moth", "bee"]
SCALER = ml("Scaler", "x", "a", offset=[1000.0, 0.0, -5.0, 2.0], scale=[0.001, 2.0, 0.5, 1.0])
STEPS = {
    "scaler": [SCALER],
    **{f"{norm} norm": [ml("Normalizer", "x", "a", norm=norm)] for norm in ("L1", "L2", "MAX")},
    "binarizer": [ml("Binarizer", "x", "a", threshold=0.2)],
    "imputer of zeros": [ml("Imputer", "x", "a", imputed_value_floats=floats(4), replaced_value_float=0.0)],
    "products": [
        ml("ArrayFeatureExtractor", "x columns", "b"),
        node("ReduceProd", ["b"], ["c"], axes=[1]),
        node("Concat", ["b", "c"], ["a"], axis=1),
    ],
}


@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
def test_preprocessing_before_a_linear_model(steps):
    last = ml("LinearRegressor", "a", "y", coefficients=floats(2, 4), intercepts=floats(2), targets=2)
    path, x = pipeline([*steps, last], {"columns": np.array([3, 0, 0])}), noise(4, 4) * np.float32([[1], [1], [0], [9]])
    found = import_model(path)
    assert found.difference < 1e-5
    assert_close(engine(found, x), open_session(path).run(None, {"x": x, "unread": x[:, :1]})[0], 1e-5)


def perceptron():
    nodes = [
        SCALER,
        *lines("b = MatMul a first; c = Relu b; d = MatMul c second; p = Softmax d; i = ArgMax p axis=1"),
        ml("ZipMap", "p", "y", classlabels_strings=CLASSES),
        ml("ArrayFeatureExtractor", "classes i", "named"),
        node("Reshape", ["named", "flat"], ["label"]),
    ]
    weights = {"first": noise(4, 16), "second": noise(16, 3) / 9, "classes": np.array(CLASSES, object), "flat": [-1]}
    return pipeline(nodes, weights, label=True, mapped=True)


def logistic():
    weights = {"coefficients": floats(3, 4), "intercepts": floats(3)}
    nodes = [
        ml("LinearClassifier", "x", "label s", classlabels_strings=CLASSES, post_transform="SOFTMAX", **weights),
        ml("Normalizer", "s", "p", norm="L1"),
        ml("ZipMap", "p", "y", classlabels_strings=CLASSES),
    ]
    return pipeline(nodes, label=True, mapped=True)


@pytest.mark.parametrize("write", [perceptron, logistic])
def test_a_classifier_is_imported_up_to_its_probabilities(write):
    found, x = import_model(path := write()), noise(5, 4)
    maps = open_session(path).run(["y"], {"x": x})[0]
    assert_close(engine(found, x), np.array([[row[name] for name in CLASSES] for row in maps]), 1e-5)
    assert layers(found)[-2:] == ["dense", "softmax"]
    assert "in this order: wasp, moth, bee." in found.notices[-1]


@pytest.mark.slow
def test_training_on_a_table_does_not_scale_it_twice():
    x = noise(200, 4) * [1000, 1, 1, 1] + [1000, 0, 0, 0]
    np.savetxt("rows.csv", np.column_stack([x, x[:, 0] > 1000]), delimiter=",", header="a,b,c,d,y", comments="")
    api.import_onnx(perceptron(), "net.gwmodel")
    settings = {"training.learning_rate": 0.01, "data.target": "y", "data.keep": "a"}
    result = api.train("net.gwmodel", "tuned.gwmodel", data="rows.csv", device="numpy", settings=settings)
    assert result["validation"]["accuracy"] > 0.9
    assert {one.type for one in api.load_model("tuned.gwmodel").graph.nodes.values()}.isdisjoint({"arithmetic"})


@pytest.mark.slow
def test_the_head_of_a_classifier_of_two_classes_is_replaced_whole():
    nodes = [ml("ArrayFeatureExtractor", "x columns", "picked"), ml("Scaler", "picked", "a", offset=[1.0, 2.0])]
    nodes += lines("h = MatMul a v; b = MatMul h w; p = Sigmoid b; q = Sub one p; probabilities = Concat q p axis=1")
    model = onnx.load(pipeline(nodes, NUMBERS | {"v": noise(2, 5), "w": noise(5, 1), "columns": [0, 1]}))
    model.graph.output[0].name = "probabilities"
    onnx.save(model, "net.onnx")
    api.import_onnx("net.onnx", "net.gwmodel")
    np.savetxt("rows.csv", np.column_stack([noise(40, 4), np.arange(40) % 3]), delimiter=",")
    api.train("net.gwmodel", "tuned.gwmodel", data="rows.csv", device="numpy", epochs=1, settings={"data.target": "c5"})
    graph = api.load_model("tuned.gwmodel").graph
    assert [graph.nodes[name].type for name in graph.ordered()] == ["table", "slice", "dense", "dense", "cross_entropy"]


def test_an_imputer_of_blanks_is_told():
    nodes = [ml("Imputer", "x", "y", imputed_value_floats=floats(4), replaced_value_float=float("nan"))]
    assert "a row with a missing value gets no prediction" in import_model(pipeline(nodes)).notices[0]


def test_several_targets_that_are_put_end_to_end_stay_a_row():
    found = import_model(pipeline(lines("a = MatMul x w; y = Reshape a column"), {"w": noise(4, 2), "column": [-1, 1]}))
    assert found.difference < 1e-5
    assert_close(engine(found, noise(3, 4)), noise(3, 4) @ noise(4, 2))


@pytest.mark.parametrize(
    ("kind", "words"), [("TreeEnsembleRegressor", "decision trees"), ("SVMRegressor", "a support vector machine")]
)
def test_what_is_no_network_is_refused_as_such(kind, words):
    with pytest.raises(Unsupported, match=f"holds {words}.*, not a neural network"):
        import_model(pipeline([SCALER, ml(kind, "a", "y")]))


UNITS = 3
CELLS = {
    "rnn": (1, "s = Add xw hu; h2 = Tanh s"),
    "gru": (
        3,
        """xz xr xn = Split xw axis=-1; hb = Add hu inner; hz hr hn = Split hb axis=1
        zs = Add xz hz; z = Sigmoid zs; rs = Add xr hr; r = Sigmoid rs; rh = Mul r hn; ns = Add xn rh; n = Tanh ns
        rest = Sub one z; fresh = Mul rest n; kept = Mul z h; h2 = Add kept fresh""",
    ),
    "lstm": (
        4,
        """s = Add xw hu; si sf sg so = Split s axis=1; i = Sigmoid si; f = Sigmoid sf; g = Tanh sg; o = Sigmoid so
        kept = Mul f c; fresh = Mul i g; c2 = Add kept fresh; shown = Tanh c2; h2 = Mul o shown""",
    ),
}


def keras_loop(cell, source, result, *, activation="Tanh", stride="unit", start="zeros"):
    """A Loop that carries a counter, the states and a matrix, and reads its sequence from outside its body."""
    gates, text = CELLS[cell]
    body = lines(f"t2 = Add t {stride}; more = Less t2 steps; step = Gather {source} t; xm = MatMul step carried")
    body += lines(f"xw = Add xm bias; hu = MatMul h u; {text.replace('Tanh', activation)}; scanned = Identity h2")
    states = ["h", "c"] if cell == "lstm" else ["h"]
    value = helper.make_tensor_value_info
    inputs = [
        value("number", TensorProto.INT64, []),
        value("go", TensorProto.BOOL, []),
        value("t", TensorProto.INT64, []),
    ]
    outputs = [value("more", TensorProto.BOOL, []), value("t2", TensorProto.INT64, [])]
    inputs += [value(name, FLOAT, None) for name in (*states, "carried")]
    outputs += [value(name, FLOAT, None) for name in (*(f"{state}2" for state in states), "carried", "scanned")]
    own = {
        "u": noise(UNITS, gates * UNITS, seed=len(result)) / 2,
        "bias": noise(gates * UNITS),
        "inner": noise(9, seed=1),
    }
    graph = helper.make_graph(
        body, result, inputs, outputs, [numpy_helper.from_array(values, name) for name, values in own.items()]
    )
    finals = [f"{result}_{name}" for name in ("t", *states, "w")]
    return node("Loop", ["steps", "true", "first", *[start] * len(states), "w"], [*finals, result], body=graph)


def keras_file(cell, middle, steps=5):
    """`middle` leads from the time-major sequence `xt` to y."""
    before = [
        node("Transpose", ["x"], ["xt"], perm=[1, 0, 2]),
        *lines("shape = Shape x; batch = Gather shape front; size = Concat batch units axis=0"),
        *lines("zeros = Expand zero size; halves = Expand half size; lengths = Expand steps batch"),
    ]
    counts = {"steps": steps, "first": 0, "unit": 1, "two": 2, "last": -1, "front": [0], "units": [UNITS], "true": True}
    weights = {"w": noise(2, CELLS[cell][0] * UNITS), "head": noise(UNITS, 2)}
    return save([*before, *middle], ["N", steps, 2], NUMBERS | counts | weights)


@pytest.mark.parametrize("cell", CELLS)
def test_a_loop_over_a_cell_is_one_recurrent_node(cell):
    path = keras_file(cell, [keras_loop(cell, "xt", "all"), *lines("a = Gather all last; y = MatMul a head")])
    found = imported(path, noise(3, 5, 2))
    assert (layers(found), found.notices) == ([cell, "dense"], [])


@pytest.mark.parametrize("cell", CELLS)
def test_a_first_state_and_a_last_one(cell):
    loop = keras_loop(cell, "xt", "all", start="halves")
    path = keras_file(cell, [loop, *lines(f"y = Identity all_{'c' if cell == 'lstm' else 'h'}")])
    assert cell in layers(imported(path, noise(3, 5, 2)))


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("a = Gather forth last; b = Gather reverse last; y = Concat a b axis=1", ["concatenate", "gru", "gru"]),
        ("b = ReverseSequence reverse lengths; c = Add forth b; y = ReduceSum c front keepdims=0", None),
        ("c = Mul forth reverse; y = ReduceSum c front keepdims=0", None),
    ],
)
def test_both_directions(ending, expected):
    loops = [keras_loop("gru", "xt", "forth"), keras_loop("gru", "tx", "reverse")]
    path = keras_file("gru", [*lines("tx = ReverseSequence xt lengths"), *loops, *lines(ending)], steps=20)
    found = imported(path, noise(3, 20, 2))
    directions = [one.settings.get("direction") for one in found.model.graph.nodes.values() if one.type == "gru"]
    assert set(directions) == {None, "backward"}
    assert expected in (None, sorted(layers(found)))


@pytest.mark.parametrize(("cell", "change"), [("lstm", {"activation": "Relu"}), ("rnn", {"stride": "two"})])
def test_any_other_loop_is_unrolled(cell, change):
    path = keras_file(
        cell, [keras_loop(cell, "xt", "all", **change), node("Transpose", ["all"], ["y"], perm=[1, 0, 2])]
    )
    found = imported(path, noise(3, 5, 2))
    assert cell not in layers(found)
    assert "steps are unrolled" in found.notices[0]


def test_an_operator_within_a_loop_is_refused_by_name():
    path = keras_file("rnn", [keras_loop("rnn", "xt", "all", activation="Atan"), *lines("y = Gather all last")])
    with pytest.raises(Unsupported, match="no node for Atan"):
        import_model(path)


def test_a_branch_is_taken_unless_it_depends_on_the_data():
    branches = {
        f"{name}_branch": helper.make_graph(lines(text), name, [], [helper.make_tensor_value_info(name, FLOAT, None)])
        for name, text in (("then", "then = Tanh x"), ("else", "else = Neg x"))
    }
    choice = node("If", ["c"], ["y"], **branches)
    assert layers(imported(save([*lines("c = Less half one"), choice], ["N", 1], NUMBERS), noise(3, 1))) == ["tanh"]
    with pytest.raises(Unsupported, match="a condition that depends on the data"):
        import_model(save([*lines("c = Less x one"), choice], [1, 1], NUMBERS))


def test_a_vector_is_repeated_for_many_steps():
    nodes = lines("a = Unsqueeze x middle; y = Tile a repeats")
    imported(save(nodes, ["N", 3], {"middle": [1], "repeats": [1, 40, 1]}), noise(2, 3))


@pytest.mark.slow
def test_a_classifiers_columns_are_named_after_its_classes():
    api.import_onnx(perceptron(), "net.gwmodel")
    np.savetxt("rows.csv", noise(3, 4), delimiter=",", header="a,b,c,d", comments="")
    api.predict("net.gwmodel", "rows.csv", "ours.csv", device="numpy")
    api.export("net.gwmodel", "numpy", "folder")
    subprocess.run([sys.executable, "folder/predict.py", "rows.csv", "-o", "theirs.csv"], check=True)
    for name in ("ours.csv", "theirs.csv"):
        assert "prediction_wasp,prediction_moth,prediction_bee" in Path(name).read_text().splitlines()[0]
