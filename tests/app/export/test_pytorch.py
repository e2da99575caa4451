"""The PyTorch export as a user gets it: templates, names, the training script and the check."""

import ast
import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings, template_names
from gradwire.app.cli.commands import app
from gradwire.app.export import torch_folder, torch_verify
from gradwire.app.jobs.model import open_model
from gradwire.app.runs.launcher import Launcher
from gradwire.nodes import document
from gradwire.nodes.exchange.pytorch import names
from support.exports import stirred
from support.samples import HEAD, PENGUINS, chain, write_csv, write_houses, write_rare
from support.torch_code import Twin, ruff_complaints, torch

pytestmark = pytest.mark.slow

FILES = [
    "README.md",
    "gradwire.sha256",
    "model.py",
    "preprocessing.json",
    "train.py",
    "weights.safetensors",
]
HIDDEN = "dense", {"units": 4, "activation": "tanh"}


@pytest.fixture
def unchecked(monkeypatch):
    """As where PyTorch is absent, which spares the seconds that a child takes to import it."""
    monkeypatch.setattr(torch_verify, "find_spec", lambda name: None)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Whatever is exported here must pass ruff, which runs once for all."""
    folder = tmp_path_factory.mktemp("folders")
    yield folder
    assert ruff_complaints(folder) == ""


@pytest.fixture
def export(folders, unchecked):
    def run(subject, with_data=True, **options):
        folder = folders / f"export_{len(list(folders.iterdir()))}"
        api.export(subject, "pytorch", folder, with_data=with_data, **options)
        return folder

    return run


@pytest.fixture
def run_file(monkeypatch):
    def run(path, *arguments):
        with monkeypatch.context() as patch:
            patch.syspath_prepend(path.parent)
            patch.setattr(sys, "argv", [path.name, *arguments])
            patch.setattr(sys, "dont_write_bytecode", True)
            try:
                return runpy.run_path(str(path), run_name="__main__")
            finally:
                sys.modules.pop("model", None)

    return run


def small(name):
    """RedNets keep all their layers, and get narrower."""
    graph = api.new(template=name)
    if name.startswith("rednet"):
        stages = [node for node in graph.nodes.values() if node.type == "block:stage"]
        set_settings(graph, {f"{node.id}.base": 16 * (1 + place) for place, node in enumerate(stages)})
    return graph


@pytest.mark.parametrize("name", template_names())
def test_every_template_agrees_in_values_and_gradients(export, name):
    model = stirred(small(name))
    twin = Twin.of(model)
    twin.assert_agrees()
    assert (export(model, name="test", with_data=False) / "model.py").read_text() == twin.source
    imported = {line.split()[1].partition(".")[0] for line in re.findall(r"(?m)^(?:import|from) .*", twin.source)}
    assert imported <= {"math", "pathlib", "torch", "safetensors"}
    if name in ("resnet", "unet", "rednet-26", "transfer"):
        assert "nn.Conv2d(" in twin.source and not re.search(r"permute|movedim|transpose\(", twin.source)


def test_the_command_checks_a_trained_model_and_its_threshold_without_importing_pytorch(run_file):
    write_rare()
    target = Path("rare.csv").read_text().partition("\n")[0].split(",")[-1]
    graph = chain(("table", {"path": "rare.csv", "target": target}), HIDDEN, HEAD, epochs=2)
    set_settings(graph, {"cross_entropy_1.threshold": 0.2})
    api.train(graph, output="rare.gwmodel", device="numpy")
    script = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules, file=sys.stderr))\n"
    script += "import runpy; runpy.run_module('gradwire.app.cli', run_name='__main__')"
    command = [sys.executable, "-c", script, "export", "rare.gwmodel", "--to", "pytorch", "-o", "out", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr.split()[-1]) == (0, "False")
    result = json.loads(done.stdout)
    assert 0 < result["max_difference"] < 1e-5
    assert [Path(name).name for name in result["files"]] == FILES == sorted(path.name for path in Path("out").iterdir())
    (described,) = json.loads(Path("out/preprocessing.json").read_text())["predictions"]
    assert described["threshold"] == 0.2 and len(described["classes"]) == 2
    model, positive = run_file(Path("out/model.py"))["load"](), described["positive"]
    chances = torch.tensor([[0.19, 0.81], [0.21, 0.79]])
    assert model.decide(chances.flip(1) if positive else chances).tolist() == [1 - positive, positive]


def test_the_check_gives_both_sides_the_same_noise():
    assert 0 < api.export(stirred("gan"), "pytorch", "out", with_data=False)["max_difference"] < 1e-5


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [("torch.tanh", "torch.sigmoid", "differ from Gradwire's"), ("nn.Linear", "nn.Liner", "failed its check.*Liner")],
)
def test_a_faulty_writer_is_caught_and_leaves_nothing(monkeypatch, right, wrong, message):
    def faulty(*arguments, generate=torch_folder.generate):
        code = generate(*arguments)
        return replace(code, source=code.source.replace(right, wrong))

    monkeypatch.setattr(torch_folder, "generate", faulty)
    with pytest.raises(api.GradwireError, match=message):
        api.export(chain(PENGUINS, HIDDEN, HEAD), "pytorch", "out")
    assert list(Path().iterdir()) == []


def test_without_pytorch_it_says_that_it_could_not_check(unchecked):
    api.save_graph(chain(PENGUINS, HEAD), "plain.gradwire")
    done = CliRunner().invoke(app, ["export", "plain.gradwire", "--to", "pytorch", "-o", "out", "--json", "--no-data"])
    result = json.loads(done.stdout)
    assert result["max_difference"] is None and "PyTorch is not installed" in result["unchecked"]
    assert not list(Path("out").glob("*.npz"))


def test_a_pytorch_that_does_not_start_is_no_fault_of_the_export(monkeypatch):
    Path("broken").mkdir()
    Path("broken/torch.py").write_text("raise OSError('a library is missing')")
    monkeypatch.setenv("PYTHONPATH", str(Path("broken").resolve()))
    assert "a library is missing" in api.export(chain(PENGUINS, HEAD), "pytorch", "out")["unchecked"]


def test_a_graph_of_two_nodes_has_no_loss_and_so_no_script(export, run_file):
    builder = api.GraphBuilder()
    builder.add("output", builder.add("input"))
    folder, x = export(builder.graph), torch.randn(2, 8)
    assert torch.equal(run_file(folder / "model.py")["load"]().predict(x), x)
    assert not (folder / "train.py").exists() and "train.py" not in (folder / "README.md").read_text()


def test_predictions_are_in_the_targets_units(export, run_file):
    write_houses()
    graph = chain(("table", {"path": "houses.csv", "target": "price"}), HIDDEN, HEAD, loss="quantile_loss")
    model = stirred(graph)
    folder = export(model)
    rows = np.concatenate([np.load(folder / name)["features"] for name in ("training.npz", "validation.npz")])
    found = run_file(folder / "model.py")["load"]().predict(torch.tensor(rows)).numpy()
    (expected,) = model.predict("houses.csv", device="numpy").values()
    np.testing.assert_allclose(np.sort(found, 0), np.sort(expected, 0), rtol=1e-4)


def test_the_readmes_example_runs(export, run_file):
    folder = export(stirred("lstm"), with_data=False)
    Path(folder, "example.py").write_text(re.search(r"(?s)```python\n(.*?)```", (folder / "README.md").read_text())[1])
    assert float(run_file(folder / "example.py")["result"].sum()) == pytest.approx(1)
    Path(folder, "example.py").unlink()


HOSTILE = [
    *("class", "forward", "training", "self", "torch", "nn", "F", "x", "l", "len", "predict", "None", "Model", "_v0"),
    *("1st", "a-b", "a_b", "A b", "模型", "naïve", "\uff43lass", "step_mask", "z" * 300),
    '"""\nraise SystemExit("escaped")\n"""',
    "'); raise SystemExit('escaped') # \\",
    "{0} {constants} \r\x00\u2028 <script>escaped</script>",
]


def test_no_text_of_the_users_becomes_code(export, run_file):
    rows = [[row % 5, f"some words {row % 3}", HOSTILE[-2] if row % 2 else "None"] for row in range(40)]
    write_csv("odd.csv", "import os,lambda,__class__", rows)
    builder = api.GraphBuilder(epochs=1, weight_decay=0.1)
    table = builder.add("table", path="odd.csv", target="__class__", types={"lambda": "text"})
    ports = [port.name for port in builder.graph.ports(builder.graph.nodes[table.id])[1]]
    words = builder.add("mean_over_time", builder.add("embedding", table[ports[1]], id="import", size=2), id="for")
    x = builder.add("concatenate", table, words, id="2-b")
    for place, text in enumerate(HOSTILE):
        inner = builder.block(f"b{place}")
        name = text if re.fullmatch(r"[\w-]{1,100}", text) and text != "training" else "模"
        given = inner.add("block_input", id=name)
        last = inner.add("dense", given, id="forward-", units=3, activation="tanh", rate_factor=2)
        inner.graph.nodes[last.id] = replace(inner.graph.nodes[last.id], label=text)
        inner.add("block_output", last, id="return")
        block = replace(builder.graph.registry.blocks[f"b{place}"], title=text, description=text)
        builder.graph.apply(document.DefineBlock(f"b{place}", block))
        # Each result is read twice, so that it needs a variable of its own.
        y = builder.add(f"block:b{place}", x)
        builder.graph.nodes[y.id] = replace(builder.graph.nodes[y.id], label=text)
        x = builder.add("add", builder.add("tanh", y), y)
    loss = builder.add("cross_entropy", builder.add("dense", x, id="try", units="target"), table["target"], id="else")
    builder.graph.nodes[loss.id] = replace(builder.graph.nodes[loss.id], label=HOSTILE[-2])
    model = stirred(builder.graph)
    Twin.of(model).assert_agrees()
    folder = export(model, name=" ".join(HOSTILE[-3:]))
    run_file(folder / "train.py")
    tree = ast.parse((folder / "model.py").read_text(encoding="ascii"))
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(tree))
    assert "<script>" not in (folder / "README.md").read_text()
    assert HOSTILE[-2] in json.loads((folder / "preprocessing.json").read_text())["predictions"][0]["classes"]


def test_labels_become_attributes_and_never_hide_a_modules_own():
    graph = chain(PENGUINS, HIDDEN, HEAD)
    graph.nodes["dense_1"] = replace(graph.nodes["dense_1"], label="Hidden Layer (größer)")
    assert "self.hidden_layer_groer = nn.Linear(" in Twin.of(stirred(graph)).source
    own = {name for name in dir(torch.nn.Module()) if names.identifier(name) == name}
    assert own <= names.ATTRIBUTES


@pytest.mark.parametrize("fresh", [[], ["--fresh"]])
def test_the_script_learns(export, run_file, capsys, fresh):
    folder = export(chain(PENGUINS, HIDDEN, ("batch_norm", {}), ("dropout", {}), HEAD, epochs=6, learning_rate=0.03))
    run_file(folder / "train.py", *fresh)
    losses = [float(loss) for loss in re.findall(r"epoch \d+: loss ([\d.]+)", capsys.readouterr().out)]
    assert len(losses) == 6 and losses[-1] < losses[0] / 2
    model, held = (
        run_file(folder / "model.py")["load"](folder / "trained.safetensors"),
        np.load(folder / "validation.npz"),
    )
    assert np.mean(model.decide(model.predict(torch.tensor(held["features"]))).numpy() == held["target"]) > 0.9


STAGES = [{"nodes": ["dense_2"]}, {"share": 2}]
RECIPES = [
    {"optimizer": "adam", "schedule": "cosine", "warm_up": 3, "weight_decay": 0.1},
    {"optimizer": "adamw", "weight_decay": 0.5, "clip_norm": 0.05, "beta2": 0.9},
    {"optimizer": "adamw", "patience": 9, "schedule": "plateau"},
    {"optimizer": "sgd", "schedule": "step", "drop_every": 2, "drop_factor": 0.5, "l1": 0.01},
    {"optimizer": "nesterov", "clip_value": 0.02, "momentum": 0.5},
    {"optimizer": "adagrad"},
    {"optimizer": "adam", "schedule": "one_cycle", "ema_decay": 0.6},
    {"optimizer": "adam", "schedule": "cyclic", "cycles": 1},
    {"optimizer": "adadelta", "epsilon": 0.001},
    {"optimizer": "rmsprop", "rho": 0.8},
    {"optimizer": "sgd", "momentum": 0, "schedule": "cosine", "stages": STAGES, "patience": 2},
    {"optimizer": "sgd", "momentum": 0, "schedule": "plateau", "stages": STAGES, "stage_order": "in_turn"},
]


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_the_script_takes_the_engines_steps(export, run_file, monkeypatch, recipe):
    """With all rows in one batch, their order does not matter."""
    layers = ("dense", {"units": 4, "activation": "tanh", "rate_factor": 0.5}), HEAD
    graph = chain(PENGUINS, *layers, epochs=6, batch_size=1000, learning_rate=0.02, **recipe)
    folder = export(graph)
    saved = []
    monkeypatch.setattr("safetensors.torch.save_file", lambda state, path: saved.append(state))
    run_file(folder / "train.py")
    run = Launcher("numpy", 1, lambda event: None).begin(graph, Path("runs"))
    while not run.loop.finished:
        run.advance(6)
    twin = Twin.of(run.model(best="ema_decay" in recipe))
    for key, values in twin.code.state(twin.weights).items():
        np.testing.assert_allclose(saved[-1][key], values, atol=2e-5, err_msg=key)


@pytest.mark.parametrize("name", ["gan", "dbn", "seq2seq-attention", "unet"])
def test_the_script_runs_on_every_kind_of_data_and_with_stages(export, run_file, monkeypatch, capsys, name):
    monkeypatch.setattr(torch_folder, "MAX_DATA_BYTES", 60_000)
    folder = export(api.new(template=name), settings={"training.sampling": "balanced"} if name == "dbn" else None)
    assert "a random" in (folder / "README.md").read_text() and (folder / "training.npz").stat().st_size < 62_000
    run_file(folder / "train.py", "--epochs", "2")
    before, after = (
        run_file(folder / "model.py")["load"](folder / f"{one}.safetensors") for one in ("weights", "trained")
    )
    pairs = zip(before.parameters(), after.parameters(), strict=True)
    assert all(new.isfinite().all() and not torch.equal(old, new) for old, new in pairs)


def test_a_model_whose_data_is_gone_exports_and_its_script_says_what_it_needs(unchecked, run_file):
    write_houses()
    model = stirred(chain(("table", {"path": "houses.csv", "target": "price"}), HEAD, loss="squared_error"))
    Path("houses.csv").unlink()
    assert "could not be read" in api.export(model, "pytorch", "out", with_data=True)["notices"][0]
    with pytest.raises(SystemExit, match=r"There is no .*training\.npz"):
        run_file(Path("out/train.py"))
    np.savez("own.npz", features=np.zeros((9, len(open_model(model).schema.inputs[0].feature_names))))
    with pytest.raises(SystemExit, match="lacks target"):
        run_file(Path("out/train.py"), "--data", "own.npz")
    np.savez("own.npz", features=np.load("own.npz")["features"], target=np.ones((9, 1)))
    run_file(Path("out/train.py"), "--data", "own.npz")
    assert Path("out/trained.safetensors").exists()
