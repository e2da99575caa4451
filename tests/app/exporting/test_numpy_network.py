"""The printed network and its copied kernels, against the engine."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gradwire.app.api.exporting.comparing import BATCHES, TOLERANCE, engine_outputs, largest_difference
from gradwire.app.api.exporting.numpy_folder import keyed_noise
from gradwire.engine.backends.reference import KERNELS
from gradwire.engine.graph import draws, ops
from gradwire.nodes.exchange.predictor import write_network
from gradwire.nodes.exchange.predictor.gathering import gather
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
    """Holds a package for each case."""
    folder = tmp_path_factory.mktemp("networks")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(sys, "dont_write_bytecode", True)
        yield folder
    for name in [name for name in sys.modules if name.startswith("printed_")]:
        del sys.modules[name]


def difference(deployment, inputs, folder):
    package = folder / f"printed_{len(list(folder.iterdir()))}"
    weights = write_network(deployment, package)
    importlib.invalidate_caches()
    forward, found = importlib.import_module(f"{package.name}.network").forward, []
    for count in BATCHES:
        feeds = node_feeds(deployment, inputs, count) | keyed_noise(deployment, count)
        with np.errstate(all="ignore"):
            outputs = forward(feeds | {ops.STEP_KEY: draws.key_for(0, -1)}, weights, count)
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


def test_any_kernels_can_share_a_file_and_what_was_printed_passes_ruff(networks):
    unfused = [kernel for kernel in KERNELS.values() if not kernel.__module__.endswith((".fused", ".updates"))]
    Path("every").mkdir()
    for name, text in gather((kernel.__module__, kernel.__name__) for kernel in unfused).items():
        Path("every", name).write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", "every", networks, "--output-format", "concise"]
    for rules in (["--isolated"], ["--config", Path(__file__).parents[3] / "pyproject.toml"]):
        done = subprocess.run([*command, *rules], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout


def test_what_needs_another_library_is_not_copied():
    with pytest.raises(ImportError, match="needs pyarrow"):
        gather([("gradwire.nodes.data.tables.quick", "QuickTable")], ["_cells_of"])
