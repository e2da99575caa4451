"""The files that a user of the predictor opens first: `predict.py` and `README.md`."""

from __future__ import annotations

import json
import re

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ...runtime.inputs.categories import OneHot
from ...runtime.inputs.category_index import CategoryIndex
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.predictor.command import main
from ...runtime.predictor.model import Predictor
from ...runtime.sample_kinds.registry import sample_kind
from ...runtime.schema import Schema
from ...runtime.steps import Step
from ...runtime.wording import listed
from ..deployment import Deployment, Result
from .copying import import_statement

PACKAGE = "predictor"

PREDICT = f'''"""Predictions from raw data. README.md says what this model takes and gives.

As a command:  python predict.py DATA -o predictions.csv
From Python:   from predict import predict
"""

from __future__ import annotations

import sys
from typing import Any

if __package__:
    from .{PACKAGE} import MODEL, GradwireError, main
else:
    from {PACKAGE} import MODEL, GradwireError, main

__all__ = ["GradwireError", "predict", "predict_arrays", "write_predictions"]


def predict(data: Any, **options: Any) -> list[dict[str, Any]]:
    """A dict for each row, with its own columns as text and then the predictions.

    `data` is the path of a file or a folder; or a dict, a list of dicts, a dict of columns or a data frame; or a
    list of texts; or one or more images, as arrays, Pillow images, paths or bytes. A forecast has a row for each
    series and future time. `options` override how a table is read, as in `decimal="comma"`.

    Data that cannot be used at all raises GradwireError. If any row has a warning, such as a new category, all rows
    get the key `warnings`. A row that cannot be predicted has None for its predictions. If the model has a minimum
    confidence, a row below it has None as its `prediction`, and a true value as `unsure`.
    """
    return MODEL.rows(data, **options)


def predict_arrays(data: Any, **options: Any) -> dict[str, Any]:
    """For each output, an array with a row for each sample: probabilities, or numbers in the target's units.

    A row that cannot be predicted is NaN.
    """
    return MODEL.arrays(data, **options)


def write_predictions(data: Any, output: Any, **options: Any) -> dict[str, Any]:
    """Write what `predict` gives as a CSV file. Returns the number of `rows`, the `file` and `notices`."""
    return MODEL.write(data, output, **options)


if __name__ == "__main__":
    sys.exit(main(MODEL))
'''

PACKAGE_INIT = f'''"""What predict.py runs. The network is in network.py."""

from pathlib import Path

{import_statement(GradwireError)}
from .network import forward
{import_statement(main)}
{import_statement(Predictor)}

MODEL = Predictor(Path(__file__).resolve().parents[1], forward)

__all__ = ["MODEL", "GradwireError", "main"]
'''

_README = """# {name}

A neural network with its preprocessing, exported from Gradwire. It needs Python 3.11 or later, and {needs}.

```sh
python predict.py {file} -o predictions.csv
```

```python
{imports}from predict import predict

rows = predict({example})
print(rows[0])
```

## Inputs

{takes}

## Outputs

{gives}

## Files

| File | Holds |
|---|---|
| `predict.py` | The command, and the functions `predict`, `predict_arrays` and `write_predictions` |
| `model.json` | The fitted preprocessing, the classes and the threshold |
| `weights.npz` | The weights |
| `predictor/network.py` | The network, one operation per line |
| `predictor/` | The operations, and the readers of data |
"""


def _quoted(text: str) -> str:
    """A user's text, which Markdown will show as it is."""
    return "`" + re.sub(r"[`|\s]+", " ", text).encode(errors="replace").decode() + "`"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable()).replace("`", r"\u0060")


def _takes_numbers(schema: Schema) -> bool:
    return not schema.targets and not schema.file_step


def _takes(schema: Schema) -> str:
    if _takes_numbers(schema):
        shapes = " and ".join(shape_text(field.shape) for field in schema.inputs)
        return (
            f"Samples of {shapes} numbers, with channels last. "
            "In a table, each row holds one sample's values, in order."
        )
    kind = sample_kind(schema)
    table = "| Column | Holds |\n|---|---|\n"
    table += "".join(f"| {_quoted(name)} | {holds} |\n" for name, holds in kind.describe_columns(_quoted).items())
    if rows := kind.describe_rows(_quoted):
        table += f"\n{rows}\n"
    if all(field.files for field in schema.inputs):
        return table.strip()
    return f"{table}\nColumns may be in any order, extra columns are ignored, and cells may be blank."


def _gives(result: Result) -> str:
    task, target = result.task, result.target
    if not (task and target):
        return f"- The values of {_quoted(result.name)}."
    return f"- {listed(_quoted(step.column) for step in target.steps)}{task.output_text(target, _quoted)}"


def _example(schema: Schema) -> tuple[str, str]:
    """A file for the command, and an argument for the function."""
    kind = sample_kind(schema)
    steps = kind.column_steps(schema.inputs)
    if _takes_numbers(schema):
        arrays = {_literal(field.column): f"np.zeros({(1, *field.shape)})" for field in schema.inputs}
        named = ", ".join(f"{name}: {array}" for name, array in arrays.items())
        return "rows.csv", f"{{{named}}}" if len(arrays) > 1 else arrays.popitem()[1]
    if len(steps) == 1 and (usage := schema.input_steps[0].usage):
        return usage
    if not kind.is_one_row or len(steps) > 30 or any(field.files for field in schema.inputs):
        return "rows.csv", '"rows.csv"'

    def value(step: Step) -> str:
        if isinstance(step, OneHot | CategoryIndex) and step.categories:
            return _literal(step.categories[0])
        return f"{step.mean:.4g}" if isinstance(step, ScaledNumber) else "None"

    return "rows.csv", "[{\n" + "".join(f"    {_literal(name)}: {value(steps[name])},\n" for name in steps) + "}]"


def readme(name: str, deployment: Deployment, schema: Schema) -> str:
    """Return the text of the predictor's README."""
    file, example = _example(schema)
    steps = filter(None, (field.files or field.tokens for field in schema.inputs))
    libraries = [library for step in steps for library in step.libraries]
    return _README.format(
        name=_quoted(name or "network"),
        needs="NumPy" if _takes_numbers(schema) else " and ".join(dict.fromkeys(["NumPy", *libraries])),
        file=file,
        imports="import numpy as np\n" if _takes_numbers(schema) else "",
        example=example,
        takes=_takes(schema),
        gives="\n".join(map(_gives, deployment.results)),
    )
