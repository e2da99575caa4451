"""The command line."""

from __future__ import annotations

import argparse
import io
import sys
from pathlib import Path
from typing import get_args

from ....engine.errors import GradwireError
from ...numerals import counted
from ..predictions.writing import unsure_text
from .model import Predictor
from .request import OPTIONS


def main(model: Predictor) -> int:
    """Run an exported `predict.py` as a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console may lack a letter of a file's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(description="Write every row of DATA to a CSV file, with its prediction.")
    parser.add_argument("data", metavar="DATA", help="a table, a file of texts, an image or a folder")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.csv", help="the file for the predictions")
    guesses = parser.add_argument_group("options that override how a table is read")
    for name, (kind, about) in OPTIONS.items():
        choices = get_args(kind) or None
        guesses.add_argument(f"--{name.replace('_', '-')}", type=str if choices else kind, choices=choices, help=about)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    try:
        result = model.write(Path(given.pop("data")), **given)
    except GradwireError as error:
        print(error, file=sys.stderr)
        return 1
    for notice in result["notices"]:
        print(notice, file=sys.stderr)
    print(f"Wrote {counted(result['rows'], 'row')} to {result['file']}")
    if text := unsure_text(result):
        print(text)
    return 0
