"""IDX files, the format of MNIST: one file of images and one of labels."""

from __future__ import annotations

import math
import os
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...storage.files import open_data
from ...storage.size_checks import check_unpacked_so_far, require_memory
from ..files.stamps import record_stamp
from .arrays import ArraySet

_PIECE = 2**22
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_IMAGES_NAME = re.compile(r"images[-._]idx[34]", re.IGNORECASE)
_TEST_NAME = re.compile(r"(^|[-._])(t10k|test)", re.IGNORECASE)


def read_idx(path: Path) -> NDArray[Any]:
    """Read an IDX file, which may be gzipped, as an array."""
    record_stamp(path)
    with open_data(path) as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 1 <= magic[3] <= 4:
            raise GradwireError(
                f"{path} is not an IDX file. Choose one such as train-images-idx3-ubyte.gz, or its folder."
            )
        sizes = file.read(4 * magic[3])
        if len(sizes) < 4 * magic[3]:
            raise EOFError
        shape, dtype = struct.unpack(f">{magic[3]}I", sizes), np.dtype(_TYPES[magic[2]])
        # Read in pieces: the declared size may be absurd, so memory follows what is really there.
        wanted, content = math.prod(shape) * dtype.itemsize, bytearray()
        while len(content) <= wanted and (piece := file.read(_PIECE)):
            content += piece
            check_unpacked_so_far(path, file, len(content))
            if len(piece) == _PIECE:  # A short file is better reported as truncated.
                require_memory(wanted, f"By its header, {path}", "Use fewer or smaller images, or a .npy file.")
    if len(content) != wanted:
        fault = "is truncated" if len(content) < wanted else "is too long"
        raise GradwireError(f"{path} {fault}: its header declares {wanted:,} bytes of data. Copy or download it again.")
    if not wanted:
        raise GradwireError(f"{path} holds no data. Choose another file.")
    return np.frombuffer(content, dtype).reshape(shape)


def is_idx(name: str) -> bool:
    """Whether a file is named like an IDX file."""
    return re.search(r"[-._]idx\d", name, re.IGNORECASE) is not None


def _labels_for(images: Path) -> Path | None:
    name = _IMAGES_NAME.sub(lambda found: f"labels{found[0][6]}idx1", images.name)
    files = [images.with_name(one) for one in (name, name.removesuffix(".gz"), f"{name}.gz")]
    return next((file for file in files if name != images.name and record_stamp(file).size >= 0), None)


def _set(images: Path) -> ArraySet:
    labels = _labels_for(images)
    return ArraySet(images.name, lambda loader: read_idx(images), (lambda loader: read_idx(labels)) if labels else None)


def _image_files(path: Path) -> dict[str, Path]:
    if not os.path.isdir(path):  # noqa: PTH112  Unlike pathlib's, it raises nothing for an impossible name.
        return {"training": path}
    found = sorted(file for file in path.glob("[!.]*") if _IMAGES_NAME.search(file.name))
    found = [file for file in found if not (file.suffix == ".gz" and file.with_suffix("") in found)]
    tests = [file for file in found if _TEST_NAME.search(file.name)]
    trains = [file for file in found if file not in tests]
    if not found:
        raise GradwireError(
            f"{path} holds no IDX images. "
            "It needs files named like train-images-idx3-ubyte and train-labels-idx1-ubyte."
        )
    if len(trains) > 1 or len(tests) > 1:
        raise GradwireError(
            f"{path} holds several sets of images ({', '.join(file.name for file in found)}). Choose one file."
        )
    return {part: files[0] for part, files in (("training", trains), ("test", tests)) if files}


def find_idx(path: Path) -> dict[str, ArraySet]:
    """Find the IDX files of each part in a folder. A file on its own is for training."""
    return {part: _set(file) for part, file in _image_files(path).items()}


def idx_files(path: Path) -> list[Path]:
    """List the files of images and labels that `find_idx` reads."""
    return [file for images in _image_files(path).values() for file in (images, _labels_for(images)) if file]
