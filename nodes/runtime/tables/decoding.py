"""From a file's bytes to text."""

from __future__ import annotations

import codecs
from pathlib import Path

from ....engine.errors import GradwireError
from ..notices import Notice
from .options import ReadOptions
from .parser import TableParser


def is_unicode(encoding: str) -> bool:
    """Whether an encoding is a form of Unicode, by any of its names."""
    return encoding.lower().replace("_", "-").startswith(("utf", "u8", "u16", "u32"))


def _encoding_error(text: str) -> GradwireError:
    return GradwireError(Notice(text, settings=["encoding"]))


def as_utf8(path: Path, content: bytes, parser: TableParser, options: ReadOptions) -> tuple[bytes, str]:
    """Convert text to UTF-8 with line feeds and no byte-order mark. Also return the encoding that it had."""
    usual = "" if is_unicode(options.usual_encoding) else options.usual_encoding
    if options.is_first_edition:
        usual = usual or "cp1252"
    is_plain = not options.encoding and content.isascii() and b"\0" not in content
    encoding = "utf-8" if is_plain else options.encoding or parser.encoding_of(content, usual)
    not_text = _encoding_error(
        f"{path} is not a text table in {encoding or 'a common encoding'}. "
        "Save it as CSV in UTF-8, or set the encoding."
    )
    if encoding is None:
        raise not_text
    try:
        converted = content if is_plain else content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        raise not_text from None
    except (LookupError, ValueError):
        raise _encoding_error(
            f'There is no encoding "{encoding}". Use a name such as utf-8, cp1250 or shift_jis.'
        ) from None
    if b"\0" in converted:
        line = converted.count(b"\n", 0, converted.index(b"\0")) + 1
        raise _encoding_error(
            f"{path} is not a text table in {encoding}: line {line} has a null character. "
            "Remove those, or set the encoding."
        )
    if b"\r" in converted:
        converted = converted.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return converted, encoding
