"""The PyTorch export: a folder with the model's code, its weights, a training script and samples for it."""

from __future__ import annotations

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ...engine.errors import GradwireError
from ...engine.graph import random
from ...nodes.data import prepare
from ...nodes.exchange import Deployment
from ...nodes.exchange.ngram_code import NGRAM_CODE
from ...nodes.exchange.pytorch import TorchCode, generate, readme, training_script
from ...nodes.exchange.pytorch.model import WEIGHTS_FILE
from ...nodes.exchange.pytorch.outputs import output_code
from ...nodes.exchange.pytorch.readme import (
    NGRAM_FILE,
    category_section,
    ngram_section,
    tokenizer_file,
    tokenizer_section,
)
from ...nodes.exchange.pytorch.script import TRAINING_FILE, VALIDATION_FILE
from ...nodes.lowering import analyze_fitted, assemble, source_of
from ...nodes.runtime.inputs.ngrams import NGrams
from ...nodes.runtime.inputs.subwords import Subwords
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.unseen import without_unseen
from ..models.weights.priors import scoring_prior, start_prior
from .request import ExportCheck, ExportRequest
from .torch_verify import check

MAX_DATA_BYTES = 2**28
"""For each file of samples."""

_NO_SAMPLES = "No samples came with this export. `gradwire export --to pytorch --with-data` adds them."


def _preprocessing(deployment: Deployment, code: TorchCode) -> dict[str, Any]:
    assert deployment.schema
    predictions = []
    for result in deployment.results:
        output = output_code(result.task)
        described: dict[str, Any] = {"name": result.name, "kind": output.kind}
        if result.target:
            described |= {"target": result.target.column, **output.facts(result.target)}
        predictions.append(described)
    arguments = {code.inputs[name][0]: name for name in (*code.predict.inputs, *code.losses.inputs)}
    return {"arguments": arguments, "predictions": predictions, **asdict(deployment.schema)}


def _save_samples(path: Path, code: TorchCode, samples: Samples) -> int:
    """Save all samples, or a random choice that keeps within the limit. Returns their number."""
    size = sum(values.nbytes for values in code.arguments(code.losses, samples.take(np.arange(1))).values())
    rows = np.sort(random.permutation(0, "export", len(samples))[: max(1, MAX_DATA_BYTES // max(size, 1))])
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in code.arguments(code.losses, samples.take(rows)).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values)
    return len(rows)


def _write_data(request: ExportRequest, code: TorchCode, folder: Path) -> str:
    """Write the training and validation samples if they are asked for. Returns a notice on what was written."""
    if not code.loss_names:
        return "The graph has no loss, so there is no train.py. Give it data and a loss to get one."
    if not request.with_data:
        return "The folder holds none of your data. For samples that train.py can read, export with data (--with-data)."
    try:
        prior = scoring_prior(request.trained) if request.trained else start_prior(request.graph)
        data = prepare(source_of(request.model.graph, learns=False), prior=prior)
    except GradwireError as error:
        return f"The data could not be read, so train.py needs arrays from you. {error}"
    parts = {TRAINING_FILE: data.train, VALIDATION_FILE: without_unseen(data.validation)}
    counts = {name: (_save_samples(folder / name, code, part), len(part)) for name, part in parts.items() if len(part)}
    held = (
        f"{name} holds {f'a random {count:,} of' if count < whole else 'all'} {whole:,} samples"
        for name, (count, whole) in counts.items()
    )
    return f"Your data is in the folder, encoded for train.py: {' and '.join(held)}."


def write(request: ExportRequest, folder: Path) -> ExportCheck:
    """Write the code, weights and training script into a folder, and compare PyTorch's outputs with the engine's."""
    deployment, model = request.deployment, request.model
    training = analyze_fitted(model.graph, model.schema, training=True, learns=False)
    code = generate(deployment, training, request.name, {name: node.label for name, node in model.graph.nodes.items()})
    judged = [head.name for head in assemble(training).heads if head.falls]
    classes = next((field.port for field in model.schema.targets if field.row_labels), "")
    notice = _write_data(request, code, folder)
    has_data = (folder / TRAINING_FILE).exists()
    texts = {
        "model.py": code.source,
        "preprocessing.json": json.dumps(_preprocessing(deployment, code), indent=1) + "\n",
        "README.md": readme(code, request.title, notice if has_data else _NO_SAMPLES),
    }
    for field in model.schema.inputs:
        if isinstance(field.tokens, Subwords):
            texts[tokenizer_file(field.port)] = field.tokens.standalone_tokenizer()
            texts["README.md"] += tokenizer_section(field.port)
        elif isinstance(field.tokens, NGrams):
            texts[NGRAM_FILE] = NGRAM_CODE
            texts["README.md"] += ngram_section(field.port)
        elif field.category_index:
            texts["README.md"] += category_section(field.port, field.category_index.blank_index)
    if code.loss_names:
        texts["train.py"] = training_script(code, training.training, judged, classes)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    (folder / WEIGHTS_FILE).write_bytes(safetensors.numpy.save(code.state(deployment.weights)))
    verified = check(deployment, code, folder)
    return ExportCheck(verified.difference, verified.unchecked, [notice])
