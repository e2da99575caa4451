"""The configuration of a text model: read from its files, stored with its tokenizer, and understood as an encoder."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pydantic

from ....engine.errors import GradwireError
from ...storage.limits import MAX_REPEATS, MAX_UNITS
from .model_files import CONFIG, MODULES, POOLING, SENTENCE_CONFIG, optional_json

Pooling = Literal["mean", "first", "max"]

_FROM_POSITION_AFTER_PADDING = ("roberta", "xlm-roberta", "camembert")
_FAMILIES = ("bert", "distilbert", *_FROM_POSITION_AFTER_PADDING)
_ACTIVATIONS = {"gelu": "gelu", "gelu_python": "gelu", "relu": "relu", "silu": "silu", "swish": "silu"}
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "first",
    "cls_token": "first",
    "max": "max",
    "max_tokens": "max",
}
_ABOUT_THE_FILE = ("_", "name_or_path", "transformers_version", "dtype", "torch_dtype", "finetuning_task")
"""How the keys begin that say where and how a model was saved. They can name the user's folders."""

_Size = Annotated[int, pydantic.Field(ge=1, le=MAX_UNITS)]


def _either(bert: str, distilbert: str, **options: Any) -> Any:
    return pydantic.Field(validation_alias=pydantic.AliasChoices(bert, distilbert), **options)


class _Config(pydantic.BaseModel):
    """What is read of `config.json`, and of the files of sentence-transformers. The defaults are the publishers'."""

    model_config = pydantic.ConfigDict(defer_build=True, allow_inf_nan=False, protected_namespaces=())

    width: _Size = _either("hidden_size", "dim", default=768)
    hidden: _Size = _either("intermediate_size", "hidden_dim", default=3072)
    heads: _Size = _either("num_attention_heads", "n_heads", default=12)
    layers: int = _either("num_hidden_layers", "n_layers", ge=1, le=MAX_REPEATS)
    activation: str = _either("hidden_act", "activation", default="gelu")
    layer_norm_eps: float = pydantic.Field(1e-12, gt=0)
    type_vocab_size: int = 2
    position_embedding_type: str = "absolute"
    is_decoder: bool = False
    modules: tuple[str, ...] = ()
    pooling: tuple[str, ...] = ()


@dataclass(frozen=True)
class Architecture:
    """The sizes and the choices of a BERT-family encoder."""

    width: int
    hidden: int
    heads: int
    layers: int
    activation: str
    epsilon: float
    first_position: int
    """The row of the table of positions that a text's first token gets."""
    has_token_types: bool
    pooling: Pooling
    normalizes: bool


def read_description(source: str) -> str:
    """Gather a model's configuration as one JSON object, or return "" if it has none."""
    modules = optional_json(source, MODULES, list)
    pooling: dict[str, Any] = optional_json(source, POOLING) if modules else {}
    sentence: dict[str, Any] = optional_json(source, SENTENCE_CONFIG) if modules else {}
    config = optional_json(source, CONFIG)
    described: dict[str, Any] = {
        key: value
        for key, value in config.items()
        if isinstance(value, str | int | float) and not key.startswith(_ABOUT_THE_FILE)
    }
    modes = [key.removeprefix("pooling_mode_") for key, value in pooling.items() if key.startswith("pooling_mode_")]
    modes = [mode for mode in modes if pooling[f"pooling_mode_{mode}"]]
    named = pooling.get("pooling_mode") or modes
    described["pooling"] = [named] if isinstance(named, str) else named
    described["modules"] = [str(one.get("type")).rpartition(".")[2] for one in modules if isinstance(one, dict)]
    described |= {key: sentence[key] for key in ("max_seq_length", "do_lower_case") if sentence.get(key)}
    return json.dumps(described, sort_keys=True) if config else ""


def _first_position(config: Mapping[str, Any]) -> int:
    padding = config.get("pad_token_id")
    if config.get("model_type") not in _FROM_POSITION_AFTER_PADDING:
        return 0
    return (padding if isinstance(padding, int) else 1) + 1


def longest_text(description: str) -> int | None:
    """Return the most tokens that a model has positions for, if its configuration says so."""
    config = json.loads(description or "{}")
    positions = config.get("max_position_embeddings", config.get("n_positions"))
    return max(positions - _first_position(config), 1) if isinstance(positions, int) else None


def _unsupported(what: str) -> GradwireError:
    return GradwireError(
        f"This model {what}, which Text encoder does not support. "
        "Choose a BERT, DistilBERT, RoBERTa or XLM-RoBERTa model, such as MiniLM or E5."
    )


def architecture_of(description: str) -> Architecture:
    """Understand a description as an encoder. Raises GradwireError if its outputs could not be the publisher's."""
    try:
        raw = dict(json.loads(description))
        if (family := raw.get("model_type")) not in _FAMILIES:
            raise _unsupported(f'has the architecture "{str(family)[:40]}"')
        config = _Config.model_validate({"num_hidden_layers": raw.get("n_layers", 12)} | raw)
    except pydantic.ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise GradwireError(f"The model's {CONFIG} has an impossible {key}. Download it again.") from None
    except (TypeError, ValueError):
        raise GradwireError("The model's configuration is damaged. Restore the model from a copy.") from None
    if config.position_embedding_type != "absolute":
        raise _unsupported(f"has positions of the type {config.position_embedding_type[:40]}")
    if config.is_decoder:
        raise _unsupported("is a decoder")
    if config.activation not in _ACTIVATIONS:
        raise _unsupported(f"has the activation {config.activation[:40]}")
    if others := [name for name in config.modules if name not in ("Transformer", "Pooling", "Normalize")]:
        raise _unsupported(f"has the sentence-transformers module {others[0][:40]}")
    mode, *further = config.pooling or ("mean",)
    if further or mode not in _POOLINGS:
        raise _unsupported(f"pools by {' and '.join(config.pooling)[:80]}")
    return Architecture(
        config.width,
        config.hidden,
        config.heads,
        config.layers,
        _ACTIVATIONS[config.activation],
        config.layer_norm_eps,
        _first_position(raw),
        has_token_types=family != "distilbert" and config.type_vocab_size > 0,
        pooling=_POOLINGS[mode],
        normalizes="Normalize" in config.modules,
    )
