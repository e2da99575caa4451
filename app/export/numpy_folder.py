"""The NumPy predictor, and its check: the written files run in a process that can import none of our libraries."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...engine.backends.reference import KERNELS
from ...engine.errors import GradwireError
from ...engine.graph import random
from ...nodes.data import read_samples
from ...nodes.exchange import Deployment
from ...nodes.exchange.deployment import Arrays
from ...nodes.exchange.predictor import write_predictor
from ...nodes.exchange.verify import (
    BATCHES,
    difference_on_stable_samples,
    engine_predictions,
    largest_difference,
    random_feeds,
)
from ...nodes.runtime.tables.options import ReadOptions
from .request import ExportCheck, ExportRequest
from .synthetic_data import OPTIONS, write_synthetic_data

_CHILD = """
import json, sys
sys.modules.update(dict.fromkeys(["gradwire", "chardet", "pyarrow", "pydantic", "safetensors"]))
folder, options, names, trials = json.load(sys.stdin)
sys.path.insert(0, folder)
import numpy as np
import predict
for trial in trials:
    if "data" in trial:
        found = predict.predict_arrays(trial["data"], **options)
    else:
        found = predict.MODEL.outputs(dict(np.load(trial["inputs"])), trial["count"])
    np.savez(trial["results"], *(found[name] for name in names))
"""


def keyed_noise(deployment: Deployment, count: int, start: int = 0) -> Arrays:
    """Return the noise that the predictor draws for the batch that begins at the row `start`, by stream."""
    key = random.key_for(0, -1 - start)
    return {stream: KERNELS[type(call.op)](call.op.bound(count), np, key) for stream, call in deployment.draws.items()}


@dataclass(frozen=True)
class _Trial:
    given: dict[str, Any]
    """What the predictor is told to read."""
    feeds: Arrays
    """The same samples for the engine, with their noise."""
    count: int


def _encoded_trial(deployment: Deployment, count: int, scratch: Path, seed: int) -> _Trial:
    feeds, precision = random_feeds(deployment, count, seed), deployment.analysis.training.precision
    inputs = {
        name: feeds[name].astype(precision if kind.dtype == "float" else np.int32)
        for name, kind in deployment.inputs.items()
    }
    file = scratch / f"inputs {count} {seed}.npz"
    np.savez(file, allow_pickle=False, **inputs)
    return _Trial({"inputs": str(file), "count": count}, inputs | keyed_noise(deployment, count), count)


def _raw_trial(deployment: Deployment, count: int, scratch: Path, seed: int) -> _Trial:
    schema, training, options = deployment.schema, deployment.analysis.training, dict[str, Any](OPTIONS)
    assert schema is not None
    data = write_synthetic_data(schema, count, Path(tempfile.mkdtemp(dir=scratch)), seed)
    samples = read_samples(data, schema, deployment.inputs, training.precision, ReadOptions(**options)).samples
    count, size = len(samples), training.batch_size
    batches = [keyed_noise(deployment, min(size, count - start), start) for start in range(0, count, size)]
    noise = {stream: np.concatenate([batch[stream] for batch in batches]) for stream in deployment.draws}
    return _Trial({"data": str(data)}, samples.take(np.arange(count)) | noise, count)


def _differences(deployment: Deployment, trials: list[_Trial], folder: Path, scratch: Path) -> list[float]:
    names = [result.name for result in deployment.results]
    files = [scratch / f"results {place}.npz" for place in range(len(trials))]
    jobs = [trial.given | {"results": str(file)} for trial, file in zip(trials, files, strict=True)]
    request = json.dumps([str(folder.resolve()), OPTIONS, names, jobs]).encode()
    command = [sys.executable, "-B", "-W", "ignore", "-c", _CHILD]
    done = subprocess.run(command, input=request, capture_output=True, cwd=scratch, check=False)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise GradwireError(
            f"The NumPy predictor failed its check ({reason}), so nothing was written. Unless memory ran out, this is "
            "a bug in Gradwire: try another format, and report it with the graph."
        )
    differences = []
    for trial, file in zip(trials, files, strict=True):
        with np.load(file) as results:
            found = dict(zip(names, results.values(), strict=True))
        differences.append(largest_difference(found, engine_predictions(deployment, trial.feeds, trial.count)))
    return differences


def _check(deployment: Deployment, folder: Path, scratch: Path) -> ExportCheck:
    makers, firsts, notices = list[Callable[[int], _Trial]](), list[_Trial](), []
    for count in BATCHES:
        try:
            firsts.append(_raw_trial(deployment, count, scratch, 0))
            makers.append(partial(_raw_trial, deployment, count, scratch))
        except GradwireError:
            notices = ["No synthetic input file could be generated, so the network is checked without its data reader."]
        # A lone series gives one sample, however many rows it has.
        if not firsts or firsts[-1].count != count:
            makers.append(partial(_encoded_trial, deployment, count, scratch))
            firsts.append(makers[-1](0))
    differences = _differences(deployment, firsts, folder, scratch)

    def attempt(place: int, seed: int) -> tuple[float, Arrays]:
        if seed == 0:
            return differences[place], firsts[place].feeds
        trial = makers[place](seed)
        return _differences(deployment, [trial], folder, scratch)[0], trial.feeds

    steady = (
        difference_on_stable_samples(deployment, first.count, partial(attempt, place))
        for place, first in enumerate(firsts)
    )
    return ExportCheck(max(steady), notices=notices)


def write(request: ExportRequest, folder: Path) -> ExportCheck:
    """Write the predictor into a folder, and compare its outputs with the engine's."""
    write_predictor(request.title, request.deployment, folder)
    with tempfile.TemporaryDirectory(prefix="gradwire-") as scratch:
        return _check(request.deployment, folder, Path(scratch))
