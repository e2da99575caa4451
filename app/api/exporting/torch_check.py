"""Running the written PyTorch files beside the engine. They run in a child process, so PyTorch never enters ours."""

from __future__ import annotations

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ....engine.compiler import prune
from ....engine.errors import GradwireError
from ....engine.graph import TensorType
from ....nodes.exchange import Deployment, Result
from ....nodes.exchange.deployment import Arrays
from ....nodes.exchange.pytorch import Code
from ....nodes.exchange.pytorch.model import channels_first
from ....nodes.exchange.pytorch.writing import is_image
from ....nodes.lowering import assemble
from .comparing import BATCHES, engine_predictions, largest_difference, made_up_feeds
from .order import Verdict

_SECONDS = 900
_NO_TORCH = 3

# It reads a job from its working directory. The model's draws are answered in turn with the engine's noise.
_RUNNER = f"""
import json, pathlib, sys

try:
    import torch
    from safetensors.torch import load_file, save_file
except Exception as error:
    print(error, file=sys.stderr)
    sys.exit({_NO_TORCH})

sys.path.insert(0, sys.argv[1])
import model as written
import train

job, model = json.loads(pathlib.Path("job.json").read_text()), written.load()
for count in job["batches"]:
    given = load_file(f"given {{count}}")
    noise = (given[f"noise {{place}}"] for place in range(job["draws"]))
    torch.rand = torch.randn = lambda *sizes, **options: next(noise)
    results = model.predict(*[count] * job["counted"], **{{name: given[name] for name in job["inputs"]}})
    results = dict(enumerate(results if isinstance(results, tuple) else [results]))
    results |= {{f"{{place}} decided": getattr(model, name)(results[place]) for place, name in job["deciders"]}}
    save_file({{str(name): values.contiguous().clone() for name, values in results.items()}}, f"found {{count}}")
"""


def with_lengths(deployment: Deployment) -> Deployment:
    """With a further result `NAME:lengths` for each that is a sequence whose padding is undefined."""
    network = assemble(deployment.analysis)
    outputs = {name: value for name, value in network.graph.outputs.items() if name in deployment.tensors.outputs}
    added = []
    for prediction in network.predictions:
        outputs[prediction.name] = prediction.value
        if lengths := network.values[prediction.loss or prediction.name].get("prediction:lengths"):
            added.append(Result(f"{prediction.name}:lengths"))
            outputs[added[-1].name] = lengths
    return replace(deployment, tensors=prune(network.graph.selecting(outputs)), results=[*deployment.results, *added])


def difference_of(found: Mapping[str, NDArray[Any]], expected: Arrays) -> float:
    """`found` is in PyTorch's layout, and `expected` comes from a deployment `with_lengths`."""
    laid, wanted = {}, {}
    for name, values in found.items():
        laid[name], wanted[name] = np.moveaxis(values, 1, -1) if is_image(values.shape) else values, expected[name]
        lengths = expected.get(f"{name}:lengths")
        if lengths is not None and values.ndim > 2 and laid[name].shape == wanted[name].shape:
            real = np.arange(wanted[name].shape[1]) < lengths[:, None]
            laid[name], wanted[name] = laid[name][real], wanted[name][real]
    return largest_difference(laid, wanted)


def _given(code: Code, feeds: Arrays, count: int) -> Arrays:
    """What the engine does not read cannot matter, but the code may still ask for it."""

    def anything(kind: TensorType) -> NDArray[Any]:
        return np.ones(kind.bound(count), np.int32 if kind.dtype == "int" else np.float32)

    given = code.arguments(code.predict, {name: anything(code.inputs[name][1]) for name in code.predict.inputs} | feeds)
    for place, noise in enumerate(code.predict.noise[False]):
        given[f"noise {place}"] = feeds.get(noise.stream, anything(TensorType(noise.shape)))
    return given


def _run(folder: Path, work: Path) -> str:
    """Gives the reason if PyTorch cannot be used here."""
    command = [sys.executable, "-B", "-c", _RUNNER, str(folder.resolve())]
    try:
        done = subprocess.run(command, cwd=work, capture_output=True, text=True, errors="replace", timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return f"PyTorch did not finish within {_SECONDS // 60} minutes, so the code could not be checked."
    why = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
    if done.returncode == _NO_TORCH:
        return f"PyTorch does not start ({why}), so the code could not be checked. Reinstall it, and export again."
    if done.returncode:
        raise GradwireError(
            f"The written PyTorch code failed its check ({why}), so nothing was written. "
            "Use PyTorch 2.4 or later. If you do, the fault is ours: try another format, and send us the graph."
        )
    return ""


def check(deployment: Deployment, code: Code, folder: Path) -> Verdict:
    if find_spec("torch") is None:
        return Verdict(
            unchecked="PyTorch is not installed, so the code could not be checked. `pip install torch` adds it."
        )
    results, extended, worst = deployment.results, with_lengths(deployment), 0.0
    feeds = {count: made_up_feeds(extended, count) for count in BATCHES}
    job = {
        "batches": BATCHES,
        "inputs": [code.inputs[name][0] for name in code.predict.inputs],
        "counted": code.predict.counted,
        "draws": len(code.predict.noise[False]),
        "deciders": [
            (place, code.deciders[one.name]) for place, one in enumerate(results) if one.name in code.deciders
        ],
    }
    with tempfile.TemporaryDirectory(prefix="gradwire-check-") as name:
        work = Path(name)
        (work / "job.json").write_text(json.dumps(job))
        for count in BATCHES:
            safetensors.numpy.save_file(_given(code, feeds[count], count), work / f"given {count}")
        if why := _run(folder, work):
            return Verdict(unchecked=why)
        answers = {count: safetensors.numpy.load((work / f"found {count}").read_bytes()) for count in BATCHES}
    for count, found in answers.items():
        named = {result.name: found[str(place)] for place, result in enumerate(results)}
        worst = max(worst, difference_of(named, engine_predictions(extended, feeds[count], count)))
        for place, result in enumerate(results):
            if result.head and result.name in code.deciders:
                chances = np.moveaxis(values, 1, -1) if is_image((values := named[result.name]).shape) else values
                if not np.array_equal(found[f"{place} decided"], channels_first(result.head.decide(chances))):
                    worst = math.inf
    return Verdict(worst)
