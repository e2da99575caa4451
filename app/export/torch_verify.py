"""Running the written PyTorch files beside the engine. They run in a child process, so PyTorch never enters ours."""

from __future__ import annotations

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ...engine.compiler import prune
from ...engine.errors import GradwireError
from ...engine.graph import TensorType
from ...nodes.exchange import Deployment, Result
from ...nodes.exchange.deployment import Arrays
from ...nodes.exchange.pytorch import TorchCode
from ...nodes.exchange.pytorch.methods import is_image
from ...nodes.exchange.pytorch.model import channels_first
from ...nodes.exchange.verify import (
    BATCHES,
    engine_predictions,
    largest_difference,
    largest_on_batches,
    random_feeds,
)
from ...nodes.lowering import assemble
from .request import ExportCheck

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

if pathlib.Path(sys.argv[1], "train.py").exists():
    import train

job, model = json.loads(pathlib.Path("job.json").read_bytes()), written.load()
for count in job["batches"]:
    given = load_file(f"given {{count}}")
    noise = (given[f"noise {{place}}"] for place in range(job["draws"]))
    torch.rand = torch.randn = lambda *sizes, **options: next(noise)
    results = model.predict(*[count] * job["counted"], **{{name: given[name] for name in job["inputs"]}})
    results = dict(enumerate(results if isinstance(results, tuple) else [results]))
    results |= {{f"{{place}} decided": getattr(model, name)(results[place]) for place, name in job["deciders"]}}
    results |= {{f"{{place}} unsure": getattr(model, name)(results[place]) for place, name in job["unsure"]}}
    save_file({{str(name): values.contiguous().clone() for name, values in results.items()}}, f"found {{count}}")
"""


def with_lengths(deployment: Deployment) -> Deployment:
    """Add a result `NAME:lengths` for each result that is a sequence whose padding is undefined."""
    network = assemble(deployment.analysis)
    outputs = {name: value for name, value in network.graph.outputs.items() if name in deployment.tensors.outputs}
    added = []
    for prediction in network.predictions:
        outputs[prediction.name] = prediction.value
        if lengths := network.values[prediction.loss or prediction.name].get("prediction:lengths"):
            added.append(Result(f"{prediction.name}:lengths"))
            outputs[added[-1].name] = lengths
    return replace(
        deployment, tensors=prune(network.graph.with_outputs(outputs)), results=[*deployment.results, *added]
    )


def _channels_last(values: NDArray[Any]) -> NDArray[Any]:
    return np.moveaxis(values, 1, -1) if is_image(values.shape) else values


def difference_of(found: Mapping[str, NDArray[Any]], expected: Arrays) -> float:
    """Return the largest difference, padding aside.

    `found` is in PyTorch's layout, and `expected` comes from a deployment `with_lengths`.
    """
    laid, wanted = {}, {}
    for name, values in found.items():
        laid[name], wanted[name] = _channels_last(values), expected[name]
        lengths = expected.get(f"{name}:lengths")
        if lengths is not None and values.ndim > 2 and laid[name].shape == wanted[name].shape:
            real = np.arange(wanted[name].shape[1]) < lengths[:, None]
            laid[name], wanted[name] = laid[name][real], wanted[name][real]
    return largest_difference(laid, wanted)


def _given(code: TorchCode, feeds: Arrays, count: int) -> Arrays:
    """What the engine does not read cannot matter, but the code may still ask for it."""

    def anything(kind: TensorType) -> NDArray[Any]:
        return np.ones(kind.bound(count), np.int32 if kind.dtype == "int" else np.float32)

    given = code.arguments(code.predict, {name: anything(code.inputs[name][1]) for name in code.predict.inputs} | feeds)
    for place, noise in enumerate(code.predict.noise[False]):
        given[f"noise {place}"] = feeds.get(noise.stream, anything(TensorType(noise.shape)))
    return given


class _Unusable(Exception):
    """PyTorch cannot be used here, which says nothing about the export."""


def _run(folder: Path, work: Path) -> None:
    command = [sys.executable, "-B", "-c", _RUNNER, str(folder.resolve())]
    try:
        done = subprocess.run(
            command, cwd=work, capture_output=True, encoding="locale", errors="replace", timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise _Unusable(f"PyTorch took over {_SECONDS // 60} minutes, so the code could not be checked.") from None
    why = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
    if done.returncode == _NO_TORCH:
        raise _Unusable(f"PyTorch does not start ({why}), so the code could not be checked. Reinstall it.")
    if done.returncode:
        raise GradwireError(
            f"The written PyTorch code failed its check ({why}), so nothing was written. Use PyTorch 2.4 or later. If "
            "you already do, this is a bug in Gradwire: try another format, and report it with the graph."
        )


def _answers(results: list[Result], code: TorchCode, folder: Path, feeds: Mapping[int, Arrays]) -> dict[int, Arrays]:
    """What the written files give for each size of batch, by the result's place."""
    deciders = [(place, code.deciders[one.name]) for place, one in enumerate(results) if one.name in code.deciders]
    job = {
        "batches": list(feeds),
        "inputs": [code.inputs[name][0] for name in code.predict.inputs],
        "counted": code.predict.counted,
        "draws": len(code.predict.noise[False]),
        "deciders": deciders,
        "unsure": [(place, code.unsure[one.name]) for place, one in enumerate(results) if one.name in code.unsure],
    }
    with tempfile.TemporaryDirectory(prefix="gradwire-check-") as name:
        work = Path(name)
        (work / "job.json").write_bytes(json.dumps(job).encode())
        for count, given in feeds.items():
            safetensors.numpy.save_file(_given(code, given, count), work / f"given {count}")
        _run(folder, work)
        return {count: safetensors.numpy.load((work / f"found {count}").read_bytes()) for count in feeds}


def _decides_alike(result: Result, chances: NDArray[Any], found: Arrays, place: int) -> bool:
    if result.task is None or (decided := found.get(f"{place} decided")) is None:
        return True
    if (unsure := result.task.unsure(chances)) is not None and not np.array_equal(found[f"{place} unsure"], unsure):
        return False
    return np.array_equal(decided, channels_first(result.task.decide(_channels_last(chances))))


def check(deployment: Deployment, code: TorchCode, folder: Path) -> ExportCheck:
    """Run the code in `folder` on random samples, and compare its outputs and decisions with the engine's."""
    if find_spec("torch") is None:
        return ExportCheck(
            unchecked="PyTorch is not installed, so the code could not be checked. Run pip install torch."
        )
    results, extended = deployment.results, with_lengths(deployment)

    @cache
    def run(seed: int) -> tuple[dict[int, Arrays], dict[int, Arrays]]:
        feeds = {count: random_feeds(extended, count, seed) for count in BATCHES}
        return feeds, _answers(results, code, folder, feeds)

    def trial(count: int, seed: int) -> tuple[float, Arrays]:
        feeds, found = (by_count[count] for by_count in run(seed))
        named = {result.name: found[str(place)] for place, result in enumerate(results)}
        alike = (_decides_alike(one, named[one.name], found, at) for at, one in enumerate(results))
        return difference_of(named, engine_predictions(extended, feeds, count)) if all(alike) else math.inf, feeds

    try:
        return ExportCheck(largest_on_batches(extended, trial))
    except _Unusable as reason:
        return ExportCheck(unchecked=str(reason))
