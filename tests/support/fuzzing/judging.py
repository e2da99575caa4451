"""Running a fuzzer over many seeds, and telling a refusal from a fault."""

import json
import os
import re
import shutil
import signal
import sys
import traceback
import warnings
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random

from gradwire.app import api
from support.fuzzing.originals import QUICK
from support.fuzzing.using import require_sentence
from support.mutations import (
    CANARY,
)
from support.samples import HEAD, chain

_SECONDS = 20
"""Of processor time for one input, where the usual one takes a few hundredths."""
_FORBIDDEN = ("os.system", "os.exec", "os.posix_spawn", "subprocess.Popen", "pickle.find_class", "socket.connect")


class _Hang(BaseException):
    """No handler in the product may take it for an error of its own."""


@cache
def _watch():
    """The list of forbidden things that have been tried. They are stopped too."""
    seen = []
    api.train(chain(("toy", {"points": 10}), HEAD), epochs=1, **QUICK)  # The first run asks the system about itself.

    def audit(event, arguments):
        if event in _FORBIDDEN or (event == "open" and str(arguments[0]) == CANARY):
            seen.append(event)
            raise PermissionError(event)

    sys.addaudithook(audit)
    return seen


def _place_of(error):
    frames = [one for one in traceback.extract_tb(error.__traceback__) if "gradwire" in one.filename]
    frames = [one for one in frames if not {"site-packages", "support"} & {*Path(one.filename).parts}][-3:]
    return " < ".join(f"{Path(one.filename).name}:{one.lineno}" for one in reversed(frames))


def campaign(module, name, originals, first, count):
    """Prints each seed as it starts, so that a crash names it, and at last the outcomes and faults as JSON."""

    def on_alarm(*_):
        raise _Hang

    signal.signal(signal.SIGPROF, on_alarm)
    warnings.simplefilter("ignore")
    fuzzer = getattr(import_module(module), name)
    outcomes, faults, home, forbidden = Counter(), {}, Path.cwd(), _watch()
    for seed in range(first, first + count):
        print(f"{name} {seed}", flush=True)
        shutil.rmtree(home / "case", ignore_errors=True)
        (home / "case").mkdir()
        os.chdir(home / "case")
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
        try:
            try:
                fuzzer(Random(f"{name} {seed}"), Path(originals))
                outcomes["accepted"] += 1
            except api.GradwireError as error:
                require_sentence(str(error))
                outcomes["refused"] += 1
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            assert not forbidden and not Path(CANARY).exists(), f"It ran code from a file: {forbidden}"
        except BaseException as error:
            kind = f"{type(error).__name__} at {_place_of(error) or re.sub(r'[0-9]+', '', str(error))[-90:]}"
            faults.setdefault(kind, f"seed {seed}: {str(error)[:240]}")
            forbidden.clear()
        os.chdir(home)
    print(json.dumps({"outcomes": outcomes, "faults": faults}))
