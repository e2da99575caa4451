"""Putting the predictor's files together."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ....engine.graph import ops
from ...runtime.schema import Schema
from ...runtime.tasks.task import Task
from ...storage.strict_json import without_nan
from ..deployment import Arrays, Deployment
from . import front
from .copying import copy_runtime
from .network import can_print, print_network

_HEAD_DEFAULTS = {
    **dict.fromkeys(("shares", "class_weights", "quantiles", "columns", "floors"), ()),
    "scale": None,
    "centre": 0.0,
    "positive": 1,
    "threshold": 0.5,
}
"""Every "head" in model.json has these keys, whichever its task uses."""


def _head_data(task: Task) -> dict[str, Any]:
    flags = {"several": task.key == "labels", "pixels": task.unit == "pixel"}
    return {"task": task.key, **_HEAD_DEFAULTS, **flags, **asdict(task)}


def _write_text(file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8", newline="\n")


def write_network(deployment: Deployment, file: Path) -> Arrays:
    """Write the network as a module at the top of a copied runtime, and return the weights that it takes."""
    deployment.require(can_print, "The NumPy predictor")
    precision = deployment.analysis.training.precision
    printed = print_network(deployment.tensors, precision)
    _write_text(file, printed.text)
    names = (call.op.name for call in deployment.tensors.calls if isinstance(call.op, ops.State))
    return {name: np.asarray(deployment.weights[name], precision) for name in names} | printed.constants


def _described(name: str, deployment: Deployment, schema: Schema) -> str:
    training = deployment.analysis.training
    results = [
        {
            "name": result.name,
            "target": result.target.port if result.target else None,
            "scaling": result.scaling,
            "classes": result.classes,
            "head": _head_data(result.task) if result.task else None,
        }
        for result in deployment.results
    ]
    described = {
        "name": name,
        "precision": training.precision,
        "batch_size": training.batch_size,
        "ports": list(deployment.inputs),
        "results": results,
        "preprocessing": asdict(schema),
    }
    return json.dumps(without_nan(described), indent=1) + "\n"


def write_predictor(name: str, deployment: Deployment, folder: Path) -> None:
    """Write all files of the predictor into a folder. `name` heads its README."""
    schema, package = deployment.schema, folder / front.PACKAGE
    assert schema is not None
    copy_runtime(package)
    weights = write_network(deployment, package / "network.py")
    np.savez(folder / "weights.npz", allow_pickle=False, **weights)
    _write_text(package / "__init__.py", front.PACKAGE_INIT)
    _write_text(folder / "predict.py", front.PREDICT)
    _write_text(folder / "README.md", front.readme(name, deployment, schema))
    _write_text(folder / "model.json", _described(name, deployment, schema))
