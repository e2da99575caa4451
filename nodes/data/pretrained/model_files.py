"""The files of a pretrained model, which is named by `hub:OWNER/NAME` or by the path of its folder."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from ...runtime.files.stamps import record_stamp
from ...storage.files import reading
from ...storage.limits import MAX_METADATA_BYTES
from ...storage.size_checks import megabytes
from ...storage.strict_json import parse_json
from ..locations import HUB_PREFIX
from . import hub

CONFIG, TOKENIZER, TOKENIZER_CONFIG, WORD_LIST = "config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt"
MODULES, POOLING, SENTENCE_CONFIG = "modules.json", "1_Pooling/config.json", "sentence_bert_config.json"
_READ = (hub.WEIGHTS_FILE, CONFIG, TOKENIZER, TOKENIZER_CONFIG, WORD_LIST, MODULES, POOLING, SENTENCE_CONFIG)


def is_whole_model(source: str) -> bool:
    """Whether a source names a model with all its files, and not one file."""
    return source.startswith(HUB_PREFIX) or os.path.isdir(source)  # noqa: PTH112 (it never raises)


def model_name(source: str) -> str:
    """Return what messages call a model."""
    return source.removeprefix(HUB_PREFIX) if source.startswith(HUB_PREFIX) else Path(source).name


def files_read_in(folder: Path) -> list[Path]:
    """List the files of a model's folder that are ever read. Beside them it may hold logs, data and other formats."""
    return [folder / name for name in _READ if (folder / name).is_file()]


def model_file(source: str, name: str) -> Path:
    """Return one of a model's files, or raise `NoSuchFile`."""
    if source.startswith(HUB_PREFIX):
        return hub.fetch(source.removeprefix(HUB_PREFIX), name)
    if not is_whole_model(source):
        raise GradwireError(
            f"{source} is not a folder. Choose a model's folder or, for one on Hugging Face, write hub:OWNER/NAME."
        )
    if record_stamp(Path(source, name)).size < 0:
        remedy = "Choose a folder that `save_pretrained` has written."
        if name == hub.WEIGHTS_FILE and any(Path(source).glob("*.bin")):
            remedy = "Files in .bin are not read, since they can run code. Save the model again with `save_pretrained`."
        raise hub.NoSuchFile(f"{source} has no {name}. {remedy}")
    return Path(source, name)


def read_text(path: Path) -> str:
    """Read one of a model's text files."""
    record_stamp(path)
    with reading(path):
        if path.stat().st_size > MAX_METADATA_BYTES // 2:
            raise GradwireError(f"{path} has over {megabytes(MAX_METADATA_BYTES // 2)}. Choose another model.")
        return path.read_text(encoding="utf-8-sig", errors="replace")


def read_json(path: Path, kind: type[Any] = dict) -> Any:
    """Read a JSON file that holds an object, or another `kind` of value."""
    try:
        found = parse_json(read_text(path))
    except ValueError:
        found = None
    if not isinstance(found, kind):
        raise GradwireError(f"{path} is damaged: it is not the JSON that a model has there. Download it again.")
    return found


def optional_json(source: str, name: str, kind: type[Any] = dict) -> Any:
    """Read a JSON file that not all models have, or return an empty value.

    Offline, a file that is not in the cache counts as one that the model lacks. So fetch these before the files that
    must be there: then a download that breaks off is always noticed.
    """
    try:
        return read_json(model_file(source, name), kind)
    except (hub.NoSuchFile, hub.Unreachable):
        return kind()
