"""A pretrained text encoder of the BERT family, drawn from ordinary nodes."""

from __future__ import annotations

from typing import Literal, TypedDict

from ...engine.errors import GradwireError
from ..data import HUB_PREFIX
from ..data.pretrained.architectures import Architecture, architecture_of
from ..data.pretrained.hub import MINILM
from ..data.pretrained.model_files import model_name
from ..declaration import DataPath, Family, Port, Ports, setting
from ..document import Composite, Given, PortRef, Sketch
from ..runtime.inputs.subwords import Subwords
from ..storage.limits import MAX_REPEATS

DEFAULT_MODEL = f"{HUB_PREFIX}{MINILM}"


def _plan_for_all_layers(model: Architecture) -> str:
    """Lay the layers out in one row, with their means beneath. Wrapped to fit the view, those wires would tangle."""
    layers, means, units = (
        " ".join(f"{name}_{index + 1}" for index in range(model.layers)) for name in ("layer", "mean", "unit")
    )
    embedding = "with_type embedding_norm\n. . token_type" if model.has_token_types else "embedding_norm"
    return f"input words positions {embedding}\n{layers} tokens\n. {means}\n. . {units} means output"


class _Origin(TypedDict):
    """The settings that start a layer from the model's weights."""

    pretrained: str
    pretrained_layer: str
    frozen: bool


class TextEncoder(Composite):
    """A pretrained transformer that turns a text into a vector: BERT, DistilBERT, RoBERTa, XLM-R, MiniLM or E5.

    Wire it to a table's text column, which then uses the model's own tokenizer. The output has one vector for the
    text, and tokens has one for each token. The default model, all-MiniLM-L6-v2, reads English and gives 384 features.
    Its weights, 91 MB, are downloaded once, when it is first trained.
    """

    name = "text_encoder"
    title = "Text encoder"
    aliases = ("pretrained", "BERT", "MiniLM", "RoBERTa", "SentenceTransformer", "AutoModel", "transfer learning")
    family = Family.SEQUENCE
    main_setting = ""

    pretrained: DataPath = setting(
        DEFAULT_MODEL,
        "The model: hub:OWNER/NAME on Hugging Face, with an optional @REVISION, or a folder with its config.json, "
        "tokenizer.json and model.safetensors.",
        title="Model or folder",
    )
    pooling: Literal["model", "mean", "first", "max", "all_layers"] = setting(
        "model",
        "How the tokens become one vector. model pools and normalises as sentence-transformers does, and takes the "
        "mean for other models. all_layers joins the normalised mean of every layer, which also shows a text's form.",
    )
    tuned_layers: int = setting(
        0,
        "Number of top layers that can learn. The others and the embeddings stay frozen, so their output is cached. "
        "0 lets all of them learn.",
        ge=0,
        le=MAX_REPEATS,
    )
    dropout: float = setting(
        0.0, "Dropout rate in the layers that can learn. Above 0, their output cannot be cached.", ge=0, lt=1
    )

    def input_ports(self) -> Ports:
        return (Port("input", takes_tokens=True),)

    def output_ports(self) -> Ports:
        return Port("output"), Port("tokens", "tokens")

    def _step(self, x: Given) -> Subwords:
        step = x.type.field.tokens if x.type.field else None
        if step is None:
            raise GradwireError(f"It needs a text, but gets {x.type} numbers. Wire it to a table's text column.")
        if not self.pretrained:
            raise GradwireError("No model is chosen. Set pretrained to hub:OWNER/NAME or to a model's folder.")
        if not isinstance(step, Subwords):
            raise GradwireError(
                f"The text needs this model's own tokenizer. Set the table's tokenizer to {self.pretrained}."
            )
        if not step.model:
            raise GradwireError(
                "The table's tokenizer came without a config.json. Set both pretrained and the table's tokenizer to "
                "the folder of a whole model, or to hub:OWNER/NAME."
            )
        return step

    def _as(self, layer: str, is_frozen: bool) -> _Origin:
        return {"pretrained": self.pretrained, "pretrained_layer": layer, "frozen": is_frozen}

    def _embedded(self, sketch: Sketch, x: Given, size: int, model: Architecture) -> PortRef:
        is_frozen, first = self.tuned_layers > 0, model.first_position
        words = self._as(f"embeddings.word_embeddings[0:{size}]", is_frozen)
        places = self._as(f"embeddings.position_embeddings[{first}:{first + x.type.shape[0]}]", is_frozen)
        last = sketch.add("embedding", "words", x, size=model.width, **words)
        last = sketch.add("positional_encoding", "positions", last, kind="learned", **places)
        if model.has_token_types:  # All tokens of a single text have the first type.
            first_type = self._as("embeddings.token_type_embeddings[0:1]", is_frozen)
            kind = sketch.add("parameter", "token_type", shape=(1, model.width), **first_type)
            last = sketch.add("formula", "with_type", last, kind, formula="tokens + token_type")
        norm = self._as("embeddings.LayerNorm", is_frozen)
        return sketch.add("layer_norm", "embedding_norm", last, epsilon=model.epsilon, **norm)

    def _pooled(self, sketch: Sketch, layers: list[PortRef], model: Architecture) -> PortRef:
        if self.pooling == "all_layers":
            sketch.plan = _plan_for_all_layers(model) if model.layers > 1 else ""
            means = [
                sketch.add("l2_norm", f"unit_{number}", sketch.add("mean_over_time", f"mean_{number}", layer))
                for number, layer in enumerate(layers, start=1)
            ]
            return sketch.add("concatenate", "means", *means, inputs=len(means)) if len(means) > 1 else means[0]
        pooling = model.pooling if self.pooling == "model" else self.pooling
        if pooling == "first":
            pooled = sketch.add("flatten", "first", sketch.add("slice", "first_token", layers[-1], axis=0, stop=1))
        else:
            pooled = sketch.add(f"{pooling}_over_time", pooling, layers[-1])
        return sketch.add("l2_norm", "unit", pooled) if self.pooling == "model" and model.normalizes else pooled

    def draw(self, sketch: Sketch, x: Given) -> dict[str, PortRef]:
        step = self._step(x)
        model = architecture_of(step.model)
        last, layers = self._embedded(sketch, x, step.size, model), []
        for index in range(model.layers):
            is_frozen = 0 < self.tuned_layers < model.layers - index
            last = sketch.add(
                "transformer_block",
                f"layer_{index + 1}",
                last,
                heads=model.heads,
                hidden=model.hidden,
                activation=model.activation,
                dropout=0.0 if is_frozen else self.dropout,
                norm_first=False,
                epsilon=model.epsilon,
                **self._as(f"encoder.layer.{index}", is_frozen),
            )
            layers.append(last)
        return {"output": self._pooled(sketch, layers, model), "tokens": last}

    def caption(self) -> str:
        return model_name(self.pretrained).rpartition("/")[2] or "no model chosen"


TYPES = (TextEncoder,)
