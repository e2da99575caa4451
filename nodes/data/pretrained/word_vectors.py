"""Reading word vectors from a GloVe, fastText or word2vec text file. It is streamed, and only wanted words are kept."""

from __future__ import annotations

import codecs
import gzip
import unicodedata
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO, cast

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.progress import report_progress
from ...runtime.wording import listed
from ...storage.files import ZIP_DAMAGE, reading

_LONGEST_LINE = 2**22
_FIRST_LINES = 20
_LINES_A_REPORT = 20_000
_SUFFIXES = (".txt", ".vec", ".gz", ".tsv")


@dataclass(frozen=True)
class _Stream:
    """The lines of one file of vectors, after any header."""

    name: str
    size: int
    """How many numbers a vector has."""
    lines: Iterator[bytes]
    first_line: int


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _numbers_after_word(line: bytes) -> int:
    fields = line.split()[1:]
    return next((count for count, field in enumerate(reversed(fields)) if not _is_number(field)), len(fields))


def _stream(name: str, file: IO[bytes]) -> _Stream | None:
    """Look at the start of a file, and return None if it holds no vectors as text."""
    lines = iter(partial(file.readline, _LONGEST_LINE), b"")
    first = [line.removeprefix(codecs.BOM_UTF8) for line in islice(lines, _FIRST_LINES)]
    header = first[0].split() if first else []
    has_header = len(header) == 2 and all(map(bytes.isdigit, header))
    if has_header:
        first = first[1:]
    # A word may hold spaces and digits, which only adds to the numbers that seem to follow it.
    counts = [_numbers_after_word(line) for line in first if line.strip()]
    if not counts or not (size := sorted(counts)[(len(counts) - 1) // 2]) or (has_header and size != int(header[1])):
        return None
    return _Stream(name, size, chain(first, lines), 2 if has_header else 1)


def _unzipped(file: IO[bytes]) -> IO[bytes]:
    is_gzip = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return cast("IO[bytes]", gzip.GzipFile(fileobj=file)) if is_gzip else file


@contextmanager
def _streams(path: Path) -> Iterator[tuple[list[_Stream], IO[bytes]]]:
    """Open a file of vectors, or each such file in a zip archive. Also gives the file as it lies on the disk."""
    with reading(path), path.open("rb") as file, ExitStack() as stack:
        try:
            members: dict[str, IO[bytes]] = {path.name: file}
            if file.peek(4)[:4] == b"PK\x03\x04":
                archive = stack.enter_context(zipfile.ZipFile(file))
                names = [name for name in archive.namelist() if not PurePosixPath(name).name.startswith(".")]
                names = [name for name in names if name.lower().endswith(_SUFFIXES)]
                members = {name: stack.enter_context(archive.open(name)) for name in names}
            found = [stream for name, member in members.items() if (stream := _stream(name, _unzipped(member)))]
            if not found:
                raise GradwireError(
                    f"{path} does not hold word vectors as text, with a word and its numbers on each line. "
                    "Choose a GloVe .txt or a fastText .vec file. Binary .bin files are not read."
                )
            yield found, file
        except ZIP_DAMAGE:
            raise GradwireError(f"{path} is truncated or damaged. Copy or download it again.") from None


def vector_sizes(path: Path) -> list[int]:
    """List the sizes of the vectors in a file. Only an archive can have several."""
    with _streams(path) as (streams, _):
        return sorted({stream.size for stream in streams})


def _chosen(path: Path, streams: list[_Stream], size: int) -> _Stream:
    fitting = [stream for stream in streams if stream.size == size]
    if not fitting:
        sizes = " or ".join(str(one) for one in sorted({stream.size for stream in streams}))
        raise GradwireError(f"The vectors in {path.name} have {sizes} values, but size is {size}. Set size to {sizes}.")
    if len(fitting) > 1:
        names = listed([stream.name for stream in fitting], 4)
        raise GradwireError(f"{path.name} holds several files of that size: {names}. Unpack it, and choose one.")
    return fitting[0]


def _spelling(word: bytes) -> str:
    """Spell a word as the tokens of a text are."""
    text = word.decode(errors="replace")  # These formats are UTF-8, though word2vec may cut a word within a letter.
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'")


def _vector(fields: list[bytes], size: int) -> NDArray[np.float32] | None:
    if len(fields) != size or not all(map(_is_number, fields)):
        return None
    with np.errstate(over="ignore"):
        values = np.array([float(field) for field in fields], np.float32)
    return values if np.isfinite(values).all() else None


def read_vectors(path: Path, words: Collection[str], size: int) -> dict[str, NDArray[np.float32]]:
    """Return the vectors of those words that a file has. A word that it has only in other capitals gets the first."""
    wanted, folded = set(words), {word.casefold() for word in words}
    exact, similar = dict[str, NDArray[np.float32]](), dict[str, NDArray[np.float32]]()
    with _streams(path) as (streams, file):
        stream, total, last = _chosen(path, streams, size), path.stat().st_size, b""
        for number, line in enumerate(stream.lines, start=stream.first_line):
            if number % _LINES_A_REPORT == 0:
                report_progress(f"Reading {path.name}", file.tell(), total)
            if line.isspace():
                continue
            last = line
            word = _spelling(line.split(maxsplit=1)[0])
            is_exact = word in wanted and word not in exact
            if not is_exact and (word.casefold() not in folded or word.casefold() in similar):
                continue
            fields = line.split()[1:]
            if len(fields) > size or line[:1].isspace():  # The word has spaces, and no token does.
                continue
            if (vector := _vector(fields, size)) is None:
                raise GradwireError(
                    f"Line {number:,} of {stream.name} does not have {size} numbers after its word. "
                    "The file is truncated or damaged. Download it again."
                )
            similar.setdefault(word.casefold(), vector)
            if is_exact:
                exact[word] = vector
        if len(last.split()) <= size and not last.endswith(b"\n"):
            raise GradwireError(f"{stream.name} is truncated within its last line. Download it again.")
    return {word: similar[word.casefold()] for word in words if word.casefold() in similar} | exact
