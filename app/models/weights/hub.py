"""Getting a model's weights from Hugging Face, by way of the client's own cache."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from ....nodes.runtime.progress import report_progress

DOWNLOADING = "Downloading"
"""How the reports of a download begin."""
_FILE = "model.safetensors"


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


def fetch(name: str) -> Path:
    """Return the file of the model OWNER/NAME, and download it unless it is in the cache."""
    # The client reads these as it is imported. Its other transport reports from threads that cannot be cancelled.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
    from huggingface_hub import errors, hf_hub_download

    by_hand = (
        f"Or fetch https://huggingface.co/{name}/resolve/main/{_FILE} elsewhere, "
        "and give its path as the setting pretrained."
    )
    try:
        with suppress(errors.LocalEntryNotFoundError):
            return Path(hf_hub_download(name, _FILE, local_files_only=True))
        report_progress(f"{DOWNLOADING} {name}")
        return Path(hf_hub_download(name, _FILE, tqdm_class=_bar(name)))
    except GradwireError:
        raise
    except errors.HFValidationError:
        raise GradwireError(f'"{name}" is not a Hugging Face model name. Write hub:OWNER/NAME.') from None
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        raise GradwireError(f"Hugging Face has no public model {name} with a {_FILE}. Check the name.") from None
    except Exception as error:  # The client hands on the errors of whichever HTTP library it uses.
        if isinstance(error, OSError) and error.filename:
            raise GradwireError(
                f"The weights {name} cannot be kept in {error.filename}: {error.strerror}. "
                "Make room there, or set HF_HOME to another folder."
            ) from None
        unset = ", unset HF_HUB_OFFLINE," if "HF_HUB_OFFLINE" in os.environ else ""
        raise GradwireError(
            f"The weights {name} are not on this computer yet, and Hugging Face cannot be reached. "
            f"Go online{unset} and try again. {by_hand}"
        ) from None
