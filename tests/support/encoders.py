"""Tiny random text encoders in the publishers' layouts, and the same networks in PyTorch."""

import csv
import json
import re
import string
from pathlib import Path

import numpy as np
import safetensors.numpy

from gradwire import resources
from gradwire.nodes.data.pretrained.hub import BUILT_IN_MODELS, MINILM

TOPICS = {
    "weather": ("rain", "snow", "sun", "wind", "storm", "fog"),
    "money": ("bank", "card", "loan", "bill", "cash", "tax"),
    "travel": ("train", "plane", "hotel", "ticket", "road", "ship"),
}
_FILLERS = ("what", "about", "the", "is", "there", "my", "a", "today", "please", "tell", "me", "and", "was", "it")
WORDS = (*_FILLERS, *(word for words in TOPICS.values() for word in words))
POSITIONS = 40

_BERT_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "join": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "second_norm": "output.LayerNorm",
}
_DISTILBERT_PARTS = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "join": "attention.out_lin",
    "first_norm": "sa_layer_norm",
    "widen": "ffn.lin1",
    "narrow": "ffn.lin2",
    "second_norm": "output_layer_norm",
}


def _part(family, layer, part):
    if family == "distilbert":
        return f"transformer.layer.{layer}.{_DISTILBERT_PARTS[part]}"
    return f"encoder.layer.{layer}.{_BERT_PARTS[part]}"


def _special(tokens):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return [{"id": place, "content": token, "special": True, **flags} for place, token in enumerate(tokens)]


def word_piece(words=WORDS):
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    letters = string.ascii_lowercase
    tokens = dict.fromkeys([*special, *words, *letters, *(f"##{letter}" for letter in letters), *".,?!"])
    return {
        "version": "1.0",
        # As in MiniLM's file, which pads and cuts to a length of its own.
        "truncation": {"max_length": 7, "strategy": "LongestFirst", "stride": 0},
        "padding": None,
        "added_tokens": _special(special),
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: place for place, token in enumerate(tokens)},
        },
    }


def byte_pairs(markers=True):
    """A tokenizer like RoBERTa's, whose padding is not 0. Without `markers` it is like GPT-2's, and has none."""
    special = ["<s>", "<pad>", "</s>", "<unk>"] if markers else []
    merges = [[f"Ġ{word}"[:end], f"Ġ{word}"[end]] for word in WORDS for end in range(1, len(word) + 1)]
    merges = [list(pair) for pair in dict.fromkeys(map(tuple, merges))]
    alphabet = [*range(33, 127), *range(161, 173), *range(174, 324)]
    tokens = dict.fromkeys([*special, *map(chr, alphabet), *map("".join, merges)])
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    ends = level | {"type": "RobertaProcessing", "sep": ["</s>", 2], "cls": ["<s>", 0]}
    added = _special(special) or [_special(["<|endoftext|>"])[0] | {"id": len(tokens)}]
    return {
        "version": "1.0",
        "added_tokens": added,
        "normalizer": None,
        "pre_tokenizer": level,
        "post_processor": ends if markers else level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": {token: place for place, token in enumerate(tokens)}, "merges": merges},
    }


def write_json(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content), encoding="utf-8")


def write_encoder(folder="model", family="bert", *, pooling=None, layers=3, width=16, seed=0, words=WORDS, **config):
    """Write a model as `save_pretrained` does. With a `pooling`, it is one of sentence-transformers that normalises."""
    folder, random, arrays = Path(folder).absolute(), np.random.default_rng(seed), {}
    tokenizer = byte_pairs() if family == "roberta" else word_piece(words)
    sizes = {"hidden_size": width, "intermediate_size": 2 * width, "num_attention_heads": 4}
    sizes |= {"num_hidden_layers": layers, "layer_norm_eps": 1e-3, "pad_token_id": 1 if family == "roberta" else 0}
    if family == "distilbert":
        sizes = {"dim": width, "hidden_dim": 2 * width, "n_heads": 4, "n_layers": layers}
    about = {"model_type": family, "max_position_embeddings": POSITIONS, "_name_or_path": "/home/secret/model"}
    write_json(folder / "config.json", about | sizes | config)
    write_json(folder / "tokenizer.json", tokenizer)
    if pooling:
        kinds = ("Transformer", "Pooling", "Normalize")
        write_json(folder / "modules.json", [{"type": f"sentence_transformers.models.{kind}"} for kind in kinds])
        modes = dict.fromkeys(("pooling_mode_cls_token", "pooling_mode_mean_tokens"), False)
        write_json(folder / "1_Pooling/config.json", modes | {f"pooling_mode_{pooling}": True})

    def norm(name):
        arrays[f"{name}.weight"], arrays[f"{name}.bias"] = random.uniform(0.7, 1.3, width), random.normal(0, 0.1, width)

    def dense(name, into, out):
        arrays[f"{name}.weight"], arrays[f"{name}.bias"] = (
            random.normal(0, into**-0.5, (out, into)),
            random.normal(0, 0.1, out),
        )

    # The table of words is often rounded up past the vocabulary.
    tables = {"word": len(tokenizer["model"]["vocab"]) + 3, "position": POSITIONS}
    for name, rows in (tables if family == "distilbert" else tables | {"token_type": 2}).items():
        arrays[f"embeddings.{name}_embeddings.weight"] = random.normal(0, 1 if name == "word" else 0.2, (rows, width))
    norm("embeddings.LayerNorm")
    for layer in range(layers):
        for part in ("query", "key", "value", "join"):
            dense(_part(family, layer, part), width, width)
        dense(_part(family, layer, "widen"), width, 2 * width)
        dense(_part(family, layer, "narrow"), 2 * width, width)
        norm(_part(family, layer, "first_norm"))
        norm(_part(family, layer, "second_norm"))
    prefix = "" if pooling else f"{family}."
    stored = {prefix + name: values.astype(np.float32) for name, values in arrays.items()}
    safetensors.numpy.save_file(stored, folder / "model.safetensors")
    return str(folder)


def cache_tiny_encoder(cache):
    """Put a tiny model where the client of Hugging Face keeps the default one."""
    snapshot = cache / f"models--{MINILM.replace('/', '--')}" / "snapshots" / BUILT_IN_MODELS[MINILM].revision
    reviews = (resources.SAMPLES / "reviews.csv").read_text(encoding="utf-8").lower()
    write_encoder(snapshot, pooling="mean_tokens", words=(*WORDS, *sorted(set(re.findall(r"\w+|\S", reviews)))))
    write_json(snapshot / "sentence_bert_config.json", {"max_seq_length": 36})


def messages(count, seed=0):
    """Short texts, each with the topic of two of its words."""
    random, rows = np.random.default_rng(seed), []
    for row in range(count):
        topic = list(TOPICS)[row % len(TOPICS)]
        words = [*random.choice(_FILLERS, random.integers(3, 7)), *random.choice(TOPICS[topic], 2)]
        rows.append({"text": " ".join(random.permutation(words)).capitalize() + "?", "topic": topic})
    return rows


def write_rows(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def torch_layers(folder, text):
    """Each layer's output for one whole text, with no padding. It goes by the model's files alone."""
    import torch
    from tokenizers import Tokenizer
    from torch.nn import functional as F

    config = json.loads(Path(folder, "config.json").read_text())
    family, stored = config["model_type"], safetensors.numpy.load_file(Path(folder, "model.safetensors"))
    held = {name.removeprefix(f"{family}."): torch.from_numpy(values).double() for name, values in stored.items()}
    ids = Tokenizer.from_file(Path(folder, "tokenizer.json")).compile().encode(text, truncation=None, padding=None).ids

    def norm(x, name):
        return F.layer_norm(
            x, x.shape[-1:], held[f"{name}.weight"], held[f"{name}.bias"], config.get("layer_norm_eps", 1e-12)
        )

    def dense(x, name):
        return F.linear(x, held[f"{name}.weight"], held[f"{name}.bias"])

    positions = torch.arange(len(ids)) + (config["pad_token_id"] + 1 if family == "roberta" else 0)
    x = held["embeddings.word_embeddings.weight"][ids] + held["embeddings.position_embeddings.weight"][positions]
    if family != "distilbert":
        x = x + held["embeddings.token_type_embeddings.weight"][0]
    x, outputs = norm(x, "embeddings.LayerNorm"), []
    count = config.get("n_heads") or config["num_attention_heads"]
    for layer in range(config.get("n_layers") or config["num_hidden_layers"]):
        name = {part: _part(family, layer, part) for part in _BERT_PARTS}
        heads = (dense(x, name[part]).unflatten(1, (count, -1)).transpose(0, 1) for part in ("query", "key", "value"))
        mixed = F.scaled_dot_product_attention(*heads).transpose(0, 1).flatten(1)
        x = norm(x + dense(mixed, name["join"]), name["first_norm"])
        x = norm(x + dense(F.gelu(dense(x, name["widen"])), name["narrow"]), name["second_norm"])
        outputs.append(x.numpy())
    return outputs
