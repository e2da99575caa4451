"""Importing ONNX: real and exported networks, what becomes of them, and files that are not sound."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.models.onnx_import.importing import import_model
from gradwire.nodes.document.cards import box_of
from gradwire.nodes.exchange.onnx_session import open_session
from support.exports import public_model
from support.onnx_files import assert_close, classifier, engine, from_torch, node, noise, run, run_each, save

SHUFFLING = {"permute", "reshape"}


def types(found):
    return [one.type for one in found.model.graph.nodes.values()]


def ends(path):
    session = open_session(Path(path))
    return [(one.name, one.type, one.shape[1:]) for one in (*session.get_inputs(), *session.get_outputs())]


def photos(side=16, count=12):
    """Reddish and bluish ones."""
    random = np.random.default_rng(0)
    for place, name in enumerate(("red", "blue")):
        (folder := Path("photos", name)).mkdir(parents=True)
        for number in range(count):
            pixels = random.integers(100, size=(side, side, 3)) + 150 * (np.arange(3) == 2 * place)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    return "photos"


def masks():
    random = np.random.default_rng(0)
    for part in ("images", "masks"):
        Path("masked", part).mkdir(parents=True)
    for number in range(16):
        mask = np.kron(random.integers(2, size=(4, 4)), np.ones((4, 4)))
        pixels = random.integers(80, size=(16, 16, 3)) + 150 * mask[..., None]
        Image.fromarray(pixels.astype(np.uint8)).save(f"masked/images/{number}.png")
        Image.fromarray((255 * mask).astype(np.uint8)).save(f"masked/masks/{number}.png")
    return "masked"


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "tolerance"),
    [
        ("cifar10-cnn-pytorch", (3, 32, 32), np.float32, 1e-4),
        ("mnist-ort-examples", (1, 28, 28), np.float32, 1e-4),
        ("squeezenet-fp16", (3, 224, 224), np.float16, 1e-2),
    ],
)
def test_published_models_import_tidily_and_export_as_they_came(shared_data, name, shape, dtype, tolerance):
    path, x = shared_data / "onnx" / f"{name}.onnx", noise(2, *shape).astype(dtype)
    found, expected = import_model(path), run_each(path, x)
    assert found.difference < tolerance
    assert_close(engine(found, x), expected, tolerance)
    assert not {"relu", "add", "arithmetic", "parameter", *SHUFFLING} & set(types(found))
    found.model.save("model.gwmodel")
    assert api.check("model.gwmodel")["problems"] == []
    assert api.export("model.gwmodel", "onnx", "again.onnx")["max_difference"] < tolerance
    assert ends("again.onnx") == ends(path)
    assert_close(run("again.onnx", x), expected, tolerance)


def networks(torch):
    nn = torch.nn

    class Around(nn.Module):
        def __init__(self, join, *parts):
            super().__init__()
            self.join, self.parts = join, nn.ModuleList(parts)

        def forward(self, x):
            return self.join(x, *self.parts)

    def conv(before, after, kernel=3, stride=1, then=nn.ReLU, groups=1):
        layer = nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups, bias=False)
        return nn.Sequential(layer, nn.BatchNorm2d(after), then())

    def residual(before, after, stride):
        short = nn.Identity() if stride == 1 else conv(before, after, 1, stride, nn.Identity)
        branch = nn.Sequential(conv(before, after, 3, stride), conv(after, after, then=nn.Identity))
        return Around(lambda x, branch, short: (branch(x) + short(x)).relu(), branch, short)

    def excited(width):
        gate = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(width, 4, 1), nn.ReLU(), nn.Conv2d(4, width, 1), nn.Hardsigmoid()]
        return Around(lambda x, gate: x * gate(x), nn.Sequential(*gate))

    def u(x, first, second, third, up, fourth, last):
        low = second(nn.functional.max_pool2d(top := first(x), 2))
        lowest = nn.functional.interpolate(third(nn.functional.avg_pool2d(low, 2)), low.shape[2:], mode="bilinear")
        return last(fourth(torch.cat([top, up(low + lowest)], 1)))

    viewed = Around(lambda x: x.view(x.size(0), -1))
    inverted = [
        conv(8, 16, 1, then=nn.ReLU6),
        conv(16, 16, groups=16, then=nn.SiLU),
        excited(16),
        conv(16, 8, 1, 1, nn.Identity),
    ]
    return {
        "resnet": lambda: nn.Sequential(
            *(conv(3, 8, 7, 2), nn.MaxPool2d(3, 2, 1), residual(8, 8, 1), residual(8, 16, 2)),
            *(nn.AdaptiveAvgPool2d(1), viewed, nn.Linear(16, 5)),
        ),
        "mobile": lambda: nn.Sequential(
            *(conv(3, 8, 3, 2, nn.Hardswish), Around(lambda x, branch: x + branch(x), nn.Sequential(*inverted))),
            *(Around(lambda x: x.mean((2, 3))), nn.Dropout(), nn.Linear(8, 5), nn.LogSoftmax(1)),
        ),
        "unet": lambda: Around(
            u, conv(3, 4), conv(4, 8), conv(8, 8), nn.ConvTranspose2d(8, 4, 2, 2), conv(8, 4), nn.Conv2d(4, 3, 1)
        ),
        "transformer": lambda: nn.Sequential(
            *(nn.Conv2d(3, 8, 4, 4), Around(lambda x: x.flatten(2).transpose(1, 2))),
            nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True),
            Around(lambda x: x[:, 0]),
        ),
        "recurrent": lambda: Around(
            lambda x, lstm, gru, last: last(gru(lstm(x.flatten(1, 2))[0])[0][:, -1]),
            *(nn.LSTM(16, 3, batch_first=True, bidirectional=True), nn.GRU(6, 4, batch_first=True), nn.Linear(4, 2)),
        ),
        "odd": lambda: nn.Sequential(
            *(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 2, 2, 1, 2), nn.GroupNorm(2, 8), nn.PReLU(8), nn.PixelShuffle(2)),
            *(nn.MaxPool2d(3, 2, ceil_mode=True), nn.AvgPool2d(3, 2, 1, count_include_pad=False)),
            *(nn.ConvTranspose2d(2, 2, 3, 2), nn.Upsample(scale_factor=2), nn.Flatten(2), nn.Conv1d(2, 3, 5, 4, 1)),
        ),
    }


@pytest.mark.parametrize("name", ["resnet", "mobile", "unet"])
def test_networks_from_pytorch_import_match_and_train(torch, name):
    torch.manual_seed(0)
    keep_norms = {"do_constant_folding": False} if name == "resnet" else {}
    path, x = from_torch(torch, networks(torch)[name](), (3, 16, 16), **keep_norms), noise(3, 3, 16, 16)
    found = import_model(path)
    assert_close(engine(found, x), run(path, x))
    assert not SHUFFLING & set(types(found))
    assert Counter(types(found))["batch_norm"] == (6 if name == "resnet" else 0)

    settings = {"training.learning_rate": 0.01, "training.batch_size": 8, "training.warm_up": 0}
    data = masks() if name == "unet" else photos()
    result = api.train(
        public_model(found.model), "tuned.gwmodel", data=data, epochs=20, device="numpy", settings=settings
    )
    assert result["validation"]["accuracy"] > 0.9
    start = api.load_model(Path(result["run"], "checkpoints", "start.gwmodel"))
    lost = [key for key, values in found.model.weights.items() if not np.array_equal(start.weights[key], values)]
    assert len({key.partition("/")[0] for key in lost}) == 1, "only the head starts afresh"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("transformer", {}),
        ("transformer", {"opset_version": 14, "free": False}),
        ("recurrent", {}),
        ("odd", {}),
        ("mobile", {"opset_version": 9, "free": False}),
        ("resnet", {"free": False, "batch": 4}),
    ],
)
def test_other_networks_and_opsets_match_with_a_free_batch_and_export_again(torch, name, options):
    torch.manual_seed(0)
    network, x = networks(torch)[name](), noise(3, 3, 16, 16)
    found = import_model(from_torch(torch, network, (3, 16, 16), **options))
    expected = network(torch.tensor(x)).detach().numpy()
    assert found.difference < 1e-4 and found.notices == []
    assert_close(engine(found, x), expected)
    api.export(public_model(found.model), "onnx", "again.onnx")
    assert_close(run("again.onnx", x), expected)


def test_batch_norm_over_a_flattened_image_has_vectors_in_the_wires_order():
    nodes = [
        node("Conv", ["x", "filters"], ["a"]),
        node("Flatten", ["a"], ["b"]),
        node("BatchNormalization", ["b", "gain", "bias", "mean", "variance"], ["c"], momentum=0.99),
        node("MatMul", ["c", "matrix"], ["d"]),
        node("Add", ["offsets", "d"], ["e"]),
        node("Tanh", ["e"], ["y"]),
    ]
    weights = {name: noise(12, seed=seed) ** 2 for seed, name in enumerate(("gain", "bias", "mean", "variance"))}
    weights |= {"filters": noise(2, 3, 3, 3) / 9, "matrix": noise(12, 4) / 30, "offsets": noise(4)}
    found, x = import_model(path := save(nodes, ["N", 3, 4, 5], weights)), noise(5, 3, 4, 5)
    assert types(found) == ["input", "conv2d", "flatten", "batch_norm", "dense", "output"]
    assert {values.shape for key, values in found.model.weights.items() if "norm" in key} == {(12,)}
    assert found.model.graph.nodes["batch_norm_1"].settings == {"momentum": 0.01}
    assert_close(engine(found, x), run(path, x))


def test_an_old_opset_keeps_its_meaning_in_constants_and_on_the_data():
    nodes = [
        node("Unsqueeze", ["factors"], ["a"], axes=[1, 2]),
        node("Slice", ["a"], ["b"], starts=[1], ends=[4], axes=[0]),
        node("Mul", ["x", "b"], ["c"]),
        node("Clip", ["c"], ["d"], min=-0.5, max=1.5),
        node("Pad", ["d"], ["e"], pads=[0, 0, 1, 0, 0, 0, 0, 2], value=0.25),
        node("Upsample", ["e"], ["f"], scales=[1.0, 1.0, 2.0, 2.0], mode="linear"),
        node("Softmax", ["f"], ["y"], axis=2),
    ]
    path, x = save(nodes, ["N", 3, 4, 5], {"factors": noise(5)}, opset=7), noise(2, 3, 4, 5)
    assert_close(engine(import_model(path), x), run(path, x))


def test_pytorchs_group_norm_is_one_node(torch):
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 6, 1), torch.nn.GroupNorm(2, 6))
    for values in network[1].parameters():
        torch.nn.init.normal_(values)
    found, x = import_model(path := from_torch(torch, network, (3, 4, 5))), noise(2, 3, 4, 5)
    assert types(found) == ["input", "conv2d", "group_norm", "output"]
    assert_close(engine(found, x), run(path, x))


def test_a_network_that_is_channels_last_already_loses_its_transposes():
    nodes = [
        node("Cast", ["x"], ["a"], to=onnx.TensorProto.FLOAT),
        node("Div", ["a", "white"], ["b"]),
        node("Sub", ["b", "half"], ["c"]),
        node("Transpose", ["c"], ["d"], perm=[0, 3, 1, 2]),
        node("Pad", ["d", "pads"], ["e"]),
        node("Conv", ["e", "filters"], ["f"], strides=[2, 2]),
        node("Transpose", ["f"], ["y"], perm=[0, 2, 3, 1]),
    ]
    weights = {"white": np.float32(255), "half": np.float32(0.5), "filters": noise(2, 3, 3, 3)}
    path = save(
        nodes, ["N", 6, 8, 3], weights | {"pads": np.array([0, 0, 0, 1, 0, 0, 1, 2])}, dtype=onnx.TensorProto.UINT8
    )
    found, x = import_model(path), np.abs(50 * noise(2, 6, 8, 3)).astype(np.uint8)
    assert types(found) == ["input", "formula", "conv2d", "output"]
    assert found.model.graph.nodes["formula_1"].settings == {"formula": "x / 255 - 0.5"}
    api.export(public_model(found.model), "onnx", "again.onnx")
    assert_close(run("again.onnx", x), run(path, x))


@pytest.mark.parametrize("seed", range(12))
def test_any_chain_of_transposes_and_reshapes_keeps_its_values(seed):
    random, nodes, weights, shape = np.random.default_rng(seed), [], {}, [4, 6, 3]
    for step in range(6):
        before, after = f"v{step}" if step else "x", f"v{step + 1}"
        if step % 2:
            shape = random.permutation([[2, 4, 9], [6, 12], [3, 8, 3], [2, 2, 3, 6], [1, 9, 8]][random.integers(5)])
            weights[f"s{step}"] = np.array([0, *shape])
            nodes.append(node("Reshape", [before, f"s{step}"], [after]))
        else:
            nodes.append(node("Transpose", [before], [after], perm=[0, *1 + random.permutation(len(shape))]))
    nodes.append(node("Softmax", ["v6"], ["y"], axis=1))
    found, x = import_model(path := save(nodes, ["N", 4, 6, 3], weights)), noise(3, 4, 6, 3)
    assert_close(engine(found, x), run(path, x))


def test_the_command_writes_a_laid_out_model_that_predicts_images():
    path = classifier(channels=3, side=16)
    done = CliRunner().invoke(app, ["import", str(path), "-o", "net.gwmodel", "--pixels", "signed", "--json"])
    result = json.loads(done.stdout)
    assert result["max_difference"] < 1e-5
    assert result["inputs"] == [{"name": "x", "shape": "N×3×16×16", "layout": "channels_first", "type": "float32"}]
    graph = api.load_model("net.gwmodel").graph
    boxes = [box_of(graph, name) for name in graph.nodes]
    assert not any(one.meets(other) for place, one in enumerate(boxes) for other in boxes[:place])

    api.predict("net.gwmodel", photos(count=2), "out.csv", device="numpy")
    rows = rows_of("out.csv")
    x = np.stack([np.asarray(Image.open(Path("photos", row["image"]))) for row in rows]).transpose(0, 3, 1, 2)
    found = np.array([[float(row[f"prediction_{place}"]) for place in (1, 2, 3, 4)] for row in rows])
    assert_close(found, run_each(path, (x / 127.5 - 1).astype(np.float32)))
    assert api.export("net.gwmodel", "numpy", "predictor")["max_difference"] < 1e-4
    with pytest.raises(api.GradwireError, match="no target"):
        api.evaluate("net.gwmodel", "photos")
    with pytest.raises(api.GradwireError, match="give --data"):
        api.train("net.gwmodel")


@pytest.mark.parametrize("shape", [(6,), (2, 3)])
def test_a_network_for_rows_predicts_a_table_and_trains_on_one(shape):
    nodes = [
        node("Flatten", ["x"], ["a"]),
        node("Gemm", ["a", "first"], ["b"]),
        node("Relu", ["b"], ["c"]),
        node("Gemm", ["c", "second"], ["y"]),
    ]
    path, x = save(nodes, ["N", *shape], {"first": noise(6, 16) / 2, "second": noise(16, 2)}), noise(80, 6)
    api.import_onnx(path, "net.gwmodel")
    np.savetxt("rows.csv", x, delimiter=",", header="a,b,c,d,e,f", comments="")
    assert_close(
        api.load_model("net.gwmodel").predict("rows.csv", device="numpy")["output_1"], run(path, x.reshape(80, *shape))
    )
    np.savetxt("more.csv", np.column_stack([x, x[:, 0] - x[:, 1]]), delimiter=",", header="a,b,c,d,e,f,y", comments="")
    with pytest.raises(api.GradwireError, match=r"takes 6 numbers .* has 7 columns"):
        api.predict("net.gwmodel", "more.csv", "out.csv", device="numpy")
    settings = {"training.learning_rate": 0.01}
    assert api.train("net.gwmodel", data="more.csv", device="numpy", settings=settings)["validation"]["r2"] > 0.8


def test_arrays_of_another_size_and_colour_are_resized():
    api.import_onnx(classifier(channels=3, side=12), "net.gwmodel")
    api.train("net.gwmodel", "tuned.gwmodel", data="sample:digits", epochs=1, device="numpy")
    graph = api.load_model("tuned.gwmodel").graph
    found = [graph.nodes[name].type for name in graph.ordered()]
    assert found == ["images", "normalize", "resize", "conv2d", "max_pool", "flatten", "dense", "cross_entropy"]


def test_free_sizes_are_chosen_or_given():
    path = save([node("Conv", ["x", "filters"], ["y"])], ["N", 3, "height", "width"], {"filters": noise(1, 3, 1, 1)})
    assert "assumed to be N×3×224×224" in api.import_onnx(path)["notices"][0]
    done = CliRunner().invoke(app, ["import", str(path), "-o", "net.gwmodel", "--shape", "x=1x3x20x30"])
    assert "N×1×20×30" in done.stdout
    with pytest.raises(api.GradwireError, match="is N×3×height×width"):
        api.import_onnx(path, shapes={"x": (1, 4, 8, 8)})


def test_a_free_batch_that_a_reshape_fixes_is_checked_and_freed():
    nodes = [node("Reshape", ["x", "row"], ["a"]), node("MatMul", ["a", "matrix"], ["y"])]
    found = import_model(path := save(nodes, ["N", 2, 3], {"row": np.array([1, 6]), "matrix": noise(6, 2)}))
    assert found.difference < 1e-6
    assert_close(engine(found, noise(4, 2, 3)), run_each(path, noise(4, 2, 3)))


@pytest.mark.parametrize(
    ("nodes", "shape", "declared"),
    [
        ([node("Softmax", ["x"], ["y"], axis=0)], [3, 4], "3×4"),
        ([node("Neg", ["x"], ["y"])], [5], "5"),
        ([node("RNN", ["x", "w", "r"], ["y"], hidden_size=2)], [5, 3, 4], "5×N×4"),
    ],
)
def test_a_batch_that_is_elsewhere_or_absent_is_exported_so(nodes, shape, declared):
    path = save(nodes, shape, {"w": noise(1, 2, 4), "r": noise(1, 2, 2)})
    assert api.import_onnx(path, "net.gwmodel")["inputs"][0]["shape"] == declared
    api.export("net.gwmodel", "onnx", "again.onnx")
    assert_close(run("again.onnx", noise(*shape)), run(path, noise(*shape)))


def test_all_unsupported_operators_are_named_at_once():
    nodes = [
        node("Floor", ["x"], ["a"]),
        node("Relu", ["a"], ["b"], colour=1),
        node("Floor", ["b"], ["c"]),
        node("Hardmax", ["c"], ["d"]),
        node("Relu", ["d"], ["y"], domain="com.example"),
        node("Tan", ["x"], ["unused"]),
    ]
    done = CliRunner().invoke(app, ["import", str(save(nodes, ["N", 3])), "-o", "net.gwmodel"])
    assert done.exit_code == 1 and not Path("net.gwmodel").exists()
    assert "for Floor (2 times); Hardmax; Relu with colour; com.example.Relu. " in done.stderr


def test_unsupported_attributes_are_named_with_their_nodes():
    nodes = [
        node("MaxPool", ["x"], ["a"], "wide", kernel_shape=[2, 2], dilations=[2, 2]),
        node("Resize", ["x", "", "scales"], ["b"], "smooth", mode="cubic"),
        node("Add", ["a", "b"], ["y"]),
    ]
    with pytest.raises(api.GradwireError, match=r'"wide": dilations = \[2, 2\]; Resize "smooth": mode = cubic'):
        api.import_onnx(save(nodes, ["N", 1, 4, 4], {"scales": np.float32([1, 1, 0.5, 0.5])}))


def test_a_network_that_mixes_its_samples_is_not_kept():
    with pytest.raises(api.GradwireError, match="mixes the samples"):
        api.import_onnx(save([node("Softmax", ["x"], ["y"], axis=0)], ["N", 3]), "net.gwmodel")
    assert not Path("net.gwmodel").exists()


def external(folder, **entries):
    """A model whose matrix is in weights.bin beside it, as far as `entries` leave that so."""
    Path(folder).mkdir(exist_ok=True)
    path = save([node("MatMul", ["x", "matrix"], ["y"])], ["N", 3], {"matrix": noise(3, 2)}, path=f"{folder}/net.onnx")
    model = onnx.load(path)
    Path(folder, "weights.bin").write_bytes((tensor := model.graph.initializer[0]).raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in ({"location": "weights.bin"} | entries).items():
        tensor.external_data.add(key=key, value=value)
    path.write_bytes(model.SerializeToString())
    return path


def test_weights_beside_the_file_are_read():
    np.testing.assert_array_equal(import_model(external("model")).model.weights["dense_1/weight"], noise(3, 2))


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "absent.bin"}, "which is missing"),
        ({"offset": "8"}, "does not hold the 24 bytes"),
        ({"length": str(2**40)}, "does not hold the 24 bytes"),
        ({"length": "many"}, "cannot be read"),
    ],
)
def test_external_weights_are_checked(entries, said):
    path = external("model", **entries)
    Path("outside.bin").write_bytes(bytes(24))
    Path("model/link.bin").symlink_to(Path("outside.bin").absolute())
    with pytest.raises(api.GradwireError, match=said):
        api.import_onnx(path)


def test_bad_files_get_a_sentence():
    whole = classifier().read_bytes()
    huge = onnx.load("net.onnx")
    huge.graph.initializer[0].dims[:] = [2**20, 2**20, 3, 3]
    for content, said in {
        b"": "not an ONNX model",
        b"name,age\nAda,36\n": "not an ONNX model",
        whole[: len(whole) // 2]: "truncated",
        whole.replace(b"Relu", b"R\xff\xffu"): "not UTF-8",
        huge.SerializeToString(): "does not hold the .* values that it declares",
    }.items():
        Path("bad.onnx").write_bytes(content)
        with pytest.raises(api.GradwireError, match=said):
            api.import_onnx("bad.onnx")
    product, filled = node("MatMul", ["x", "w"], ["y"]), node("ConstantOfShape", ["size"], ["w"])
    for nodes, shape, weights, said in [
        ([product], ["N", 3], {}, 'reads "w", which no earlier node produces'),
        ([product], ["N", 3], {"w": noise(4, 2)}, "takes 4 features, but gets 3"),
        ([product], ["N", 3], {"w": noise(3, 2) * np.nan}, "not finite"),
        ([product], ["N", 10**6, 10**6], {"w": noise(3, 2)}, "Choose smaller sizes"),
        ([filled, product], ["N", 3], {"size": np.array([10**6, 10**6])}, "a constant of 1,000,000,000,000 values"),
    ]:
        with pytest.raises(api.GradwireError, match=said):
            api.import_onnx(save(nodes, shape, weights))
    with pytest.raises(api.GradwireError, match="does not exist"):
        api.import_onnx("absent.onnx")
    with pytest.raises(api.GradwireError, match="is not a model, so it is not overwritten"):
        api.import_onnx(classifier(), "net.onnx")
