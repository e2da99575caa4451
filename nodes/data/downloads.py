"""Public data sets that are fetched when the user asks, and never before."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ...engine.errors import GradwireError
from ..runtime.files.stamps import record_stamp
from ..runtime.progress import report_progress
from ..storage import paths
from ..storage.files import writing

DOWNLOAD_PREFIX = "download:"
MIRROR_VARIABLE = "GRADWIRE_MIRROR"

_IDX_FILES = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]


@dataclass(frozen=True)
class PublicSet:
    """A data set that can be downloaded, and where it is published."""

    summary: str
    address: str
    checksums: dict[str, str]
    """By file, as its publisher gives it."""
    class_names: tuple[str, ...] = ()


def _md5(*digests: str) -> dict[str, str]:
    return {name: f"md5:{digest}" for name, digest in zip(_IDX_FILES, digests, strict=True)}


PUBLIC_SETS = {
    "mnist": PublicSet(
        "70,000 handwritten digits, by LeCun, Cortes and Burges",
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        _md5(
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
    ),
    "fashion-mnist": PublicSet(
        "70,000 pictures of clothes, by Xiao, Rasul and Vollgraf of Zalando",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        _md5(
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
        ("T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"),
    ),
    "trec": PublicSet(
        "5,952 questions by the kind of answer, labelled by Li and Roth",
        "https://cogcomp.seas.upenn.edu/Data/QA/QC/",
        {
            "train_5500.label": "sha256:9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3",
            "TREC_10.label": "sha256:033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e",
        },
    ),
}
_KEPT_AS = {"TREC_10.label": "test_500.label"}
"""So that the folder reads as a pair of training and test data."""


def _files(name: str) -> dict[str, Path]:
    if name not in PUBLIC_SETS:
        raise GradwireError(f'There is no download "{name}". Choose one of {", ".join(PUBLIC_SETS)}.')
    return {file: paths.downloads() / name / _KEPT_AS.get(file, file) for file in PUBLIC_SETS[name].checksums}


def downloaded(name: str) -> Path:
    """Return the folder of a set that has been downloaded. Raises GradwireError if a file is absent."""
    if any(record_stamp(file).size < 0 for file in _files(name).values()):
        raise GradwireError(
            f"{name} has not been downloaded. Run `gradwire download {name}`, or choose Download data in the File menu."
        )
    return paths.downloads() / name


@dataclass
class _Meter:
    """What pooch wants of a progress bar."""

    stage: str
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        report_progress(self.stage, self.done, self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def fetch(name: str) -> Path:
    """Get the files that are absent or damaged. One takes its name only when it is whole and has its checksum."""
    import pooch
    import requests

    pooch.get_logger().setLevel("ERROR")
    files, mirror = _files(name), os.environ.get(MIRROR_VARIABLE)
    address = f"{mirror.rstrip('/')}/{name}/" if mirror else PUBLIC_SETS[name].address
    for file, path in files.items():
        downloader = pooch.HTTPDownloader(progressbar=_Meter(f"Downloading {file}"), chunk_size=2**16, timeout=20)
        with writing(path):
            try:
                pooch.retrieve(
                    address + file, PUBLIC_SETS[name].checksums[file], path.name, path.parent, None, downloader
                )
            except requests.RequestException as error:
                answer = error.response
                cause = "the connection failed" if answer is None else f"the server answered {answer.status_code}"
                raise GradwireError(
                    f"{address + file} could not be fetched: {cause}. "
                    f"Check the network and try again, or set {MIRROR_VARIABLE} to a server that has a copy."
                ) from None
            except ValueError:
                raise GradwireError(
                    f"{address + file} does not match its published checksum, and was discarded. "
                    "Try again, or on another network."
                ) from None
    return paths.downloads() / name
