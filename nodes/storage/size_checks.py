"""Reading a file only as far as there is room for it."""

from __future__ import annotations

import gzip
import io
import os
from pathlib import Path

from ...engine.backends.resources import available_memory
from ...engine.errors import GradwireError
from .files import reading
from .limits import FREE_DATA_BYTES, MAX_GROWTH

_PIECE = 2**22


def megabytes(count: float) -> str:
    """Format a number of bytes as whole megabytes."""
    return f"{count / 10**6:,.0f} MB"


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse `what` if its bytes cannot be in memory beside the one copy that working on them takes."""
    if size > _PIECE and 2 * size > (room := available_memory()):
        raise GradwireError(
            f"{what} takes {megabytes(size)}, which is over half of the {megabytes(room)} of memory. {remedy}"
        )


def check_unpacked_size(path: Path, unpacked: int, packed: int, remedy: str) -> None:
    """Refuse a compressed file that unpacks to far more than real data does, as a zip bomb would."""
    if unpacked > MAX_GROWTH * packed + FREE_DATA_BYTES:
        raise GradwireError(
            f"{path} unpacks to over {MAX_GROWTH} times its size, which is unusual for real data. {remedy}"
        )


def check_unpacked_so_far(path: Path, file: io.BufferedIOBase, unpacked: int) -> None:
    """Refuse a gzip file from `open_data` whose part that has been read unpacks to too much."""
    packed = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    check_unpacked_size(path, unpacked, packed, "If you trust it, unpack it and choose the result.")


def read_at_most(path: Path, max_bytes: int, kind: str) -> bytes:
    """Read a whole file of a `kind`, such as "a graph". Raises if it has over `max_bytes` bytes."""
    with reading(path), path.open("rb") as file:
        size, content = os.fstat(file.fileno()).st_size, bytearray()
        # Some files of the system hold more than their size says.
        while max(size, len(content)) <= max_bytes and (piece := file.read(_PIECE)):
            content += piece
    if max(size, len(content)) > max_bytes:
        raise GradwireError(
            f"{path} is larger than {megabytes(max_bytes)}, the limit for {kind}. Check that it is the file you mean."
        )
    return bytes(content)


def require_memory_for_table(path: Path, size: int) -> None:
    """Refuse a table of `size` bytes if it does not fit in memory."""
    require_memory(size, str(path), "Use fewer rows or columns.")


def read_table_bytes(path: Path, file: io.BufferedIOBase) -> bytes:
    """Read all of a file that `open_data` gave. Raises if it does not fit in memory."""
    require_memory_for_table(path, os.fstat(file.fileno()).st_size)
    if not isinstance(file, gzip.GzipFile):
        return file.read()
    content = io.BytesIO()
    while content.write(file.read(4 * _PIECE)):
        check_unpacked_so_far(path, file, content.tell())
        require_memory(content.tell(), f"The start of {path}, unpacked,", "Use fewer rows or columns.")
    return content.getvalue()
