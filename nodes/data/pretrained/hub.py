"""Getting a model's files from Hugging Face, by way of the client's own cache."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from ...runtime.progress import report_progress

DOWNLOADING = "Downloading"
"""How the reports of a download begin."""
WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class BuiltInModel:
    """A model that a node names by default. Its commit is pinned, so that a graph starts from the same weights."""

    revision: str
    megabytes: int


RESNET_18, RESNET_50 = "timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BUILT_IN_MODELS = {
    RESNET_18: BuiltInModel("491b427b45c94c7fb0e78b5474cc919aff584bbf", 47),
    RESNET_50: BuiltInModel("767268603ca0cb0bfe326fa87277f19c419566ef", 102),
    MINILM: BuiltInModel("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 91),
}


class NoSuchFile(GradwireError):
    """Raised when a model lacks a file."""


class Unreachable(GradwireError):
    """Raised when a file is not in the cache, and Hugging Face does not answer."""


def _bar(name: str) -> Any:
    """A progress bar for the client, which draws nothing and tells our listener."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            self.done, self.size = options.get("initial") or 0, options.get("total") or 0
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.done += n or 0
            report_progress(f"{DOWNLOADING} {name}", self.done, self.size)

    return Bar


def _refusal(error: Exception, name: str, revision: str, file: str) -> GradwireError:
    """Put an error of the client into words. It wraps some answers of the server as if none had come."""
    from huggingface_hub import errors

    answer = next((one for one in (error, error.__cause__) if isinstance(one, errors.HfHubHTTPError)), None)
    status = answer.response.status_code if answer else None
    if isinstance(error, errors.HFValidationError):
        return GradwireError(f'"{name}" is not a Hugging Face model name. Write hub:OWNER/NAME.')
    if isinstance(answer, errors.GatedRepoError):
        return GradwireError(
            f"{name} is a gated model. Ask for access at https://huggingface.co/{name}, "
            "log in with `hf auth login`, and try again."
        )
    if answer and status == 401 and "authorization" in answer.response.request.headers:
        remedy = (
            "Correct or unset HF_TOKEN" if os.environ.get("HF_TOKEN") else "Run `hf auth login` or `hf auth logout`"
        )
        return GradwireError(f"Hugging Face has refused your access token, which is stale or revoked. {remedy}.")
    if isinstance(answer, errors.RevisionNotFoundError):
        return GradwireError(f"{name} has no revision {revision} on Hugging Face. Check what follows the @.")
    if isinstance(answer, errors.RepositoryNotFoundError) or status in (401, 403):
        return GradwireError(
            f"Hugging Face has no public model {name}. Check the name. For a private model, run `hf auth login`."
        )
    if status == 404:
        return NoSuchFile(f"Hugging Face has no model {name} with a {file}. Check the name, or choose another model.")
    if isinstance(error, OSError) and error.filename:
        return GradwireError(
            f"The model {name} cannot be kept in {error.filename}: {error.strerror}. "
            "Free some space, or set HF_HOME to another folder."
        )
    unset = ", unset HF_HUB_OFFLINE," if "HF_HUB_OFFLINE" in os.environ else ""
    cause = f"answers with the error {status}. Wait," if status else f"cannot be reached. Go online{unset}"
    return Unreachable(
        f"The model {name} is not on this computer yet, and Hugging Face {cause} and try again. Or download "
        f"https://huggingface.co/{name}/tree/{revision} elsewhere, and give its folder as the setting pretrained."
    )


def fetch(model: str, file: str = WEIGHTS_FILE) -> Path:
    """Return a file of the model OWNER/NAME or OWNER/NAME@REVISION, and download it unless it is in the cache."""
    # The client reads these as it is imported. Its other transport reports from threads that cannot be cancelled.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
    from huggingface_hub import errors, hf_hub_download

    name, _, revision = model.partition("@")
    revision = revision or (BUILT_IN_MODELS[name].revision if name in BUILT_IN_MODELS else "main")
    try:
        with suppress(errors.LocalEntryNotFoundError):
            return Path(hf_hub_download(name, file, revision=revision, local_files_only=True))
        report_progress(f"{DOWNLOADING} {name}")
        return Path(hf_hub_download(name, file, revision=revision, tqdm_class=_bar(name)))
    except GradwireError:
        raise
    except Exception as error:  # The client hands on the errors of whichever HTTP library it uses.
        raise _refusal(error, name, revision, file) from None
