"""The printed network and its copied kernels, against the engine."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gradwire.app.export.numpy_folder import keyed_noise
from gradwire.engine.backends.reference import KERNELS
from gradwire.engine.graph import ops, random
from gradwire.nodes.exchange.predictor.copying import copy_runtime
from gradwire.nodes.exchange.predictor.folder import write_network
from gradwire.nodes.exchange.verify import BATCHES, TOLERANCE, engine_outputs, largest_difference
from support.exports import node_deployment, node_feeds
from support.node_cases import CASES, PICTURE, ROW, STEPS

RAGGED = (STEPS, "ragged")
MORE = [
    *((name, {"units": 2, "direction": "both"}, [RAGGED], False) for name in ("rnn", "gru", "lstm", "mgu")),
    *((name, {}, [RAGGED], False) for name in ("max_over_time", "mean_over_time", "conv1d", "text_convolution")),
    ("lstm", {"returns": "last"}, [RAGGED], False),
    ("attention", {"heads": 3}, [RAGGED], False),
    ("transformer_block", {"heads": 3, "hidden": 4}, [RAGGED], False),
    ("additive_attention", {"units": 4}, [RAGGED, ROW], False),
    # In training these draw, as a generator does in prediction.
    ("dropout", {"rate": 0.5}, [ROW], True),
    *((name, {}, [PICTURE], True) for name in ("random_rotation", "random_colour", "noise")),
    ("random_sample", {"shape": [3]}, [], True),
]


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    """A copy of the runtime, which gets a module for each case."""
    folder = tmp_path_factory.mktemp("networks") / "printed_networks"
    copy_runtime(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder.parent)
        patch.setattr(sys, "dont_write_bytecode", True)
        yield folder
    for name in [name for name in sys.modules if name.startswith("printed_")]:
        del sys.modules[name]


def difference(deployment, inputs, folder):
    file = folder / f"network_{len(list(folder.iterdir()))}.py"
    weights = write_network(deployment, file)
    importlib.invalidate_caches()
    forward, found = importlib.import_module(f"{folder.name}.{file.stem}").forward, []
    for count in BATCHES:
        feeds = node_feeds(deployment, inputs, count) | keyed_noise(deployment, count)
        with np.errstate(all="ignore"):
            outputs = forward(feeds | {ops.STEP_KEY: random.key_for(0, -1)}, weights, count)
        assert all(values.dtype in (np.float32, np.int32) for values in outputs.values())
        found.append(largest_difference(outputs, engine_outputs(deployment, feeds, count)))
    return max(found)


@pytest.mark.parametrize(("name", "settings", "inputs", "training", "expected"), CASES)
def test_every_node_agrees_with_the_engine(networks, name, settings, inputs, training, expected):
    assert difference(node_deployment(name, settings, inputs), inputs, networks) <= TOLERANCE


@pytest.mark.parametrize(("name", "settings", "inputs", "training"), MORE)
def test_ragged_steps_and_draws_agree_with_the_engine(networks, name, settings, inputs, training):
    deployment = node_deployment(name, settings, inputs, training)
    assert deployment.draws if training else "x0:lengths" in deployment.inputs
    assert difference(deployment, inputs, networks) <= TOLERANCE


def test_any_op_can_be_named_and_what_was_printed_passes_ruff(networks):
    assert all(getattr(ops, op_type.__name__, None) is op_type for op_type in KERNELS)
    files = set(networks.glob("*.py")) - {networks / "__init__.py"}  # An export writes its own, which has a test.
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", *files, "--output-format", "concise"]
    for rules in (["--isolated"], ["--config", Path(__file__).parents[3] / "pyproject.toml"]):
        done = subprocess.run([*command, *rules], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout
