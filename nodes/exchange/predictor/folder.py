"""Putting the predictor's files together."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ....engine.graph import ops
from ...data import Schema
from ...files import without_nan
from ..deployment import Arrays, Deployment
from . import front
from .gathering import REFERENCE, gather
from .network import can_print, print_network

_RUNTIME = f"{__package__}.runtime"


def _write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def write_network(
    deployment: Deployment, package: Path, more: Iterable[tuple[str, str]] = (), methods: Iterable[str] = ()
) -> Arrays:
    """Write `network.py` with its kernels, and `more` of our definitions. Returns the weights that it takes."""
    deployment.require(can_print, "The NumPy predictor")
    precision = deployment.analysis.training.precision
    printed = print_network(deployment.tensors, precision)
    wanted = [(f"{REFERENCE}.registry", "kernel"), *printed.definitions, *more]
    _write_texts(package, gather(wanted, methods) | {"network.py": printed.text})
    names = (call.op.name for call in deployment.tensors.calls if isinstance(call.op, ops.State))
    return {name: np.asarray(deployment.weights[name], precision) for name in names} | printed.constants


def _described(name: str, deployment: Deployment, schema: Schema) -> str:
    training = deployment.analysis.training
    results = [
        {
            "name": result.name,
            "target": result.target.port if result.target else None,
            "scaling": result.scaling,
            "head": asdict(result.head) if result.head else None,
        }
        for result in deployment.results
    ]
    described = {
        "name": name,
        "precision": training.precision,
        "batch_size": training.batch_size,
        "ports": list(deployment.inputs),
        "results": results,
        "preprocessing": schema.model_dump(mode="json"),
    }
    return json.dumps(without_nan(described), indent=1) + "\n"


def _reader_for(schema: Schema) -> str:
    """Only this one is copied, with what it needs."""
    if front.takes_images(schema):
        return "read_images"
    return "read_series" if schema.timeline else "read_table" if schema.targets else "read_numbers"


def write_predictor(name: str, deployment: Deployment, folder: Path) -> None:
    schema = deployment.schema
    assert schema is not None
    reader = _reader_for(schema)
    runtime = [(f"{_RUNTIME}.command", "main"), (f"{_RUNTIME}.readers", reader)]
    weights = write_network(deployment, folder / front.PACKAGE, runtime, ("rows", "arrays", "write"))
    np.savez(folder / "weights.npz", allow_pickle=False, **weights)
    texts = {
        "predict.py": front.PREDICT,
        "README.md": front.readme(name, deployment, schema),
        "model.json": _described(name, deployment, schema),
        f"{front.PACKAGE}/__init__.py": front.PACKAGE_INIT.format(reader=reader),
    }
    _write_texts(folder, texts)
