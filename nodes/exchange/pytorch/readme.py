"""The written file `README.md`."""

from __future__ import annotations

from .model import TorchCode, shape_words
from .names import prose
from .script import TRAINING_FILE, VALIDATION_FILE
from .wrapping import wrapped

_EXTRAS = {
    "lengths": "Each sample's length without padding, at least 1",
    "level": "What was subtracted from each window's targets",
    "spread": "What each window's targets were then divided by",
    "weights": "Each value's weight in the loss",
}

_TEXT = """# {title}

A network from Gradwire as plain PyTorch. It needs `pip install torch safetensors numpy`.

```python
import torch

from model import load

model = load()
{example}```

| File | Holds |
|---|---|
| `model.py` | `Model`. A call returns raw scores, and `predict` probabilities or the target's units{decide} |
| `weights.safetensors` | Its state dict |
| `preprocessing.json` | The fitted steps from raw columns to each input, the classes in order, and any threshold |

## Inputs

The model takes encoded samples. Images have their channels first. Numbers and pixels are `(value - mean) / scale`, a
category is one-hot, and tokens are 0 for padding, 1 if unknown, and otherwise 2 + their index in the vocabulary.

| Name | Shape | Taken by | Holds |
|---|---|---|---|
{inputs}
"""

_TRAINING = """
## Training

`python train.py` trains with the graph's settings, and its first lines say what is not carried over. It resumes from
the weights here, and `--fresh` trains from scratch. It writes `trained.safetensors`, which
`load("trained.safetensors")` reads.

It reads `{training}` and, if it is there, `{validation}`. Each has an array for every input that `losses` takes, as
`numpy.savez` writes them.

{data}
"""


_TOKENIZER = """
## The tokenizer of `{port}`

That input takes the ids of a pretrained tokenizer instead. It needs `pip install "tokenizers>=1.0"`.

```python
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file("{file}").compile()
encoded = tokenizer.encode_batch(["One text", "Another"])
{port} = torch.tensor([one.ids for one in encoded])
{port}_lengths = torch.tensor([max(sum(one.attention_mask), 1) for one in encoded])
```
"""


NGRAM_FILE = "ngrams.py"

_NGRAMS = """
## The n-grams of `{port}`

That input takes the ids of a text's n-grams, which `{file}` finds.

```python
import json

from ngrams import encode

with open("preprocessing.json") as file:
    steps = {{field["port"]: field["steps"][0] for field in json.load(file)["fields"]}}
{port} = torch.tensor(encode(["One text", "Another"], steps["{port}"]))
{port}_lengths = ({port} > 0).sum(1).clamp(min=1)
```
"""

_CATEGORY_INDEX = """
## The index of `{port}`

That input is 2 + the category's index among the `categories` in `preprocessing.json`, 0 for any other category, and
{blank} for a missing value.
"""


def ngram_section(port: str) -> str:
    """Return the README's section on an input of n-grams."""
    return _NGRAMS.format(port=port, file=NGRAM_FILE)


def category_section(port: str, blank: int) -> str:
    """Return the README's section on an input that is a category's index. `blank` is that of a missing value."""
    return _CATEGORY_INDEX.format(port=port, blank=blank)


def tokenizer_file(port: str) -> str:
    """Name the file of the pretrained tokenizer that makes an input."""
    return f"{port}_tokenizer.json"


def tokenizer_section(port: str) -> str:
    """Return the README's section on that file."""
    return _TOKENIZER.format(port=port, file=tokenizer_file(port))


def readme(code: TorchCode, title: str, data: str) -> str:
    """Return the text of the README. `data` is the paragraph that says which samples came with the export."""
    rows = []
    example = ["8"] if code.predict.counted else []
    for key, (name, kind) in code.inputs.items():
        methods = [f"`{one}`" for one in ("predict", "losses") if key in getattr(code, one).inputs]
        holds = _EXTRAS.get(key.partition(":")[2], f"The field `{prose(key)}` of `preprocessing.json`")
        if methods:
            rows.append(f"| `{name}` | {shape_words(kind)} | {', '.join(methods)} | {holds} |")
        if key in code.predict.inputs:
            sizes = shape_words(kind).removesuffix(" (int64)").replace("batch", "1").replace(" x", ",")
            example.append(f"{name}=torch.ones({sizes}{', dtype=torch.int64' if kind.dtype == 'int' else ''})")
    return (_TEXT + _TRAINING if code.loss_names else _TEXT).format(
        title=prose(title) or "Model",
        example=wrapped([f"result = model.predict({', '.join(example)})"]),
        decide="".join(f", and `{name}` the classes" for name in code.deciders.values())
        + "".join(f". `{name}` marks the rows that are too unsure to answer" for name in code.unsure.values()),
        inputs="\n".join(rows),
        training=TRAINING_FILE,
        validation=VALIDATION_FILE,
        data=data,
    )
