"""Getting along with a console or a locale that is not UTF-8."""

import codecs
import io
import os
import re
import sys

from ...nodes.storage.file_names import legible

# Our own signs, as a console that lacks them can show them.
_PLAIN = {"×": "x", "→": "->", "←": "<-", "±": "+/-", "≥": ">=", "≤": "<=", "…": "...", "·": "*", "∞": "inf"}
_PLAIN |= dict.fromkeys("−–—", "-") | dict.fromkeys("“”", '"') | dict.fromkeys("’′", "'") | {"›": ">", "‹": "<"}
_EXPONENT = re.compile("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def _spell(error: UnicodeError) -> tuple[str, int]:
    """Any other letter gets its code, so that names stay apart. So does a byte of a file's name that is no letter."""
    assert isinstance(error, UnicodeEncodeError)
    if exponent := _EXPONENT.match(error.object, error.start):
        return f"^{exponent[0].translate(_LOWERED)}", exponent.end()
    sign = error.object[error.start]
    return _PLAIN.get(sign) or legible(sign).encode("ascii", "backslashreplace").decode(), error.start + 1


def spell_out_signs() -> None:
    codecs.register_error("gradwire-spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="gradwire-spell")


def read_names_as_utf8() -> None:
    """Under an ASCII locale, no name with an accent could go into a graph or to Qt. Only a new start changes that."""
    if os.name == "posix" and sys.getfilesystemencoding() == "ascii":
        environment = {"PYTHONIOENCODING": "ascii", **os.environ, "PYTHONUTF8": "1"}
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], environment)
