"""The NumPy predictor, and its check: the written files run in a process that can import none of our libraries."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ....engine.backends.reference import KERNELS
from ....engine.errors import GradwireError
from ....engine.graph import draws
from ....nodes.data import ReadOptions, read_samples
from ....nodes.exchange import Deployment
from ....nodes.exchange.deployment import Arrays
from ....nodes.exchange.predictor import write_predictor
from .comparing import BATCHES, engine_predictions, largest_difference, made_up_feeds
from .made_up_files import OPTIONS, made_up_data
from .order import Order, Verdict

_CHILD = """
import json, sys
sys.modules.update(dict.fromkeys(["gradwire", "pyarrow", "pydantic", "safetensors"]))
folder, options, trials = json.load(sys.stdin)
sys.path.insert(0, folder)
import numpy as np
import predict
for trial in trials:
    if "data" in trial:
        found = predict.predict_arrays(trial["data"], **options)
    else:
        found = predict.MODEL.outputs(dict(np.load(trial["inputs"])), trial["count"])
    np.savez(trial["results"], *(found[name] for name in trial["names"]))
"""


def keyed_noise(deployment: Deployment, count: int, start: int = 0) -> Arrays:
    """What the predictor draws for the batch that begins at this row."""
    key = draws.key_for(0, -1 - start)
    return {stream: KERNELS[type(call.op)](call.op.bound(count), np, key) for stream, call in deployment.draws.items()}


def _encoded_trial(deployment: Deployment, count: int, folder: Path) -> tuple[dict[str, Any], Arrays]:
    feeds, precision = made_up_feeds(deployment, count), deployment.analysis.training.precision
    inputs = {
        name: feeds[name].astype(precision if kind.dtype == "float" else np.int32)
        for name, kind in deployment.inputs.items()
    }
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
    expected = engine_predictions(deployment, inputs | keyed_noise(deployment, count), count)
    return {"inputs": str(folder / "inputs.npz"), "count": count}, expected


def _raw_trial(deployment: Deployment, count: int, folder: Path) -> tuple[dict[str, Any], Arrays]:
    schema, training, options = deployment.schema, deployment.analysis.training, dict[str, Any](OPTIONS)
    assert schema is not None
    data = made_up_data(schema, count, folder)
    samples = read_samples(data, schema, deployment.inputs, training.precision, ReadOptions(**options)).samples
    parts = []
    for start in range(0, len(samples), training.batch_size):
        rows = np.arange(start, min(start + training.batch_size, len(samples)))
        feeds = samples.take(rows) | keyed_noise(deployment, len(rows), start)
        parts.append(engine_predictions(deployment, feeds, len(rows)))
    return {"data": str(data)}, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _check(deployment: Deployment, folder: Path, scratch: Path) -> Verdict:
    trials, expected, notices = list[dict[str, Any]](), [], []
    for count in BATCHES:
        (place := scratch / str(count)).mkdir()
        try:
            found = [_raw_trial(deployment, count, place)]
        except GradwireError:
            found, notices = [], ["No raw data could be made up for it, so the network is checked without its reader."]
        # A lone series gives one sample, however many rows it has.
        if not found or len(next(iter(found[0][1].values()))) != count:
            found.append(_encoded_trial(deployment, count, place))
        for trial, wanted in found:
            trials.append(trial | {"names": list(wanted), "results": str(scratch / f"{len(trials)}.npz")})
            expected.append(wanted)
    command, job = [sys.executable, "-B", "-W", "ignore", "-c", _CHILD], [str(folder.resolve()), OPTIONS, trials]
    try:
        done = subprocess.run(command, input=json.dumps(job).encode(), capture_output=True, cwd=scratch, check=False)
    except OSError as error:
        return Verdict(unchecked=f"Python could not be started ({error.strerror}).")
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise GradwireError(
            f"The NumPy predictor failed its check ({said}), so nothing was written. Unless memory ran out, it is a "
            "fault of ours: try another format, and send us the graph."
        )
    differences = []
    for trial, wanted in zip(trials, expected, strict=True):
        with np.load(trial["results"]) as results:
            differences.append(largest_difference(dict(zip(wanted, results.values(), strict=True)), wanted))
    return Verdict(max(differences), notices=notices)


def write(order: Order, folder: Path) -> Verdict:
    write_predictor(order.name, order.deployment, folder)
    with tempfile.TemporaryDirectory(prefix="gradwire-") as scratch:
        return _check(order.deployment, folder, Path(scratch))
